"""METEOR 1.5 (Denkowski and Lavie, 2014), computed by the official Java implementation."""

import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from e2e_core.data.ngrams import FloatArray
from e2e_core.errors import log_message, quote_value
from e2e_core.scoring.corpus import EvaluationCorpus
from e2e_core.scoring.overlap import Metric, MetricUnavailableError

# The locale is fixed because METEOR cannot parse the statistics that it prints in a locale with a decimal comma.
_JAVA_COMMAND = ("java", "-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US")
# Relative to the jar. METEOR's default path is URL-encoded twice, so it is not found if a directory name has a space.
_PARAPHRASE_PATH = "data/paraphrase-en.gz"
# METEOR's English normalizer splits words at the letters and marks of most scripts beyond Latin Extended-A.
_NON_LATIN_PATTERN = re.compile(r"[^\x00-\u017e]")
_NUMBERS_PATTERN = re.compile(r"[-\d.E ]+|NaN")  # a result line, as opposed to a warning of the JVM
_FIELD_SEPARATOR = " ||| "
_MAX_MESSAGE_LENGTH = 300  # characters of Java's error message in a note
_FAILURE_HINT = (
    "Check that `java -version` works and that 2 GB of memory is free, "
    "or reinstall the jar with `pip install --force-reinstall --no-deps pycocoevalcap`."
)

# Columns of METEOR's statistics. Each slice has the hypothesis column, then the reference column.
_LENGTH_COLUMNS = slice(0, 2)
_CHUNK_COUNT_COLUMN = 20
_MATCH_COUNT_COLUMNS = slice(21, 23)


def compute_metric(corpus: EvaluationCorpus) -> Metric | None:
    """Return METEOR, or None if the `meteor` setting is off."""
    if not corpus.settings.meteor:
        return None
    vocabulary = list(map(_escape_non_latin_characters, corpus.ptb_tokens.vocabulary))
    requests = []
    for hypothesis, references in corpus.iter_ptb_segments():
        texts = [" ".join(vocabulary[token_id] for token_id in token_ids) for token_ids in (*references, hypothesis)]
        requests.append(_FIELD_SEPARATOR.join(["SCORE", *texts]) + " ")
    statistics = np.array([line.split() for line in _run_meteor(requests, len(requests))], np.float64)

    # A segment that matches completely, in a single chunk, adds no chunk to the corpus total.
    is_fully_matched = (statistics[:, _LENGTH_COLUMNS] == statistics[:, _MATCH_COUNT_COLUMNS]).all(axis=1)
    is_single_chunk = statistics[:, _CHUNK_COUNT_COLUMN] == 1
    statistics[is_fully_matched & is_single_chunk, _CHUNK_COUNT_COLUMN] = 0
    return Metric(statistics, _compute_scores)


def warn_if_meteor_is_missing() -> None:
    """Log a note with the remedy if Java or the METEOR jar is not installed, before the pipeline trains."""
    try:
        _find_meteor_jar()
    except MetricUnavailableError as error:
        log_message(f"note: METEOR will be null: {error} Then run: dvc repro --force --single-item evaluate predict")


def _find_meteor_jar() -> Path:
    """Return the path of the METEOR jar. Raise MetricUnavailableError if it or Java is not installed."""
    package_spec = find_spec("pycocoevalcap")
    package_directories = (package_spec and package_spec.submodule_search_locations) or []
    jar_paths = (Path(directory, "meteor", "meteor-1.5.jar") for directory in package_directories)
    jar_path = next(filter(Path.is_file, jar_paths), None)
    if not jar_path:
        raise MetricUnavailableError(
            "its jar file is missing. Install it with `pip install pycocoevalcap` (the `meteor` extra)."
        )
    if not shutil.which("java"):
        raise MetricUnavailableError(
            "Java is not on the PATH. Install a runtime, for example with `apt install default-jre-headless`."
        )
    return jar_path


def _escape_non_latin_characters(token: str) -> str:
    """Return the token with each non-Latin character as `u` and its code point, so that METEOR does not split it."""
    return _NON_LATIN_PATTERN.sub(lambda match: f"u{ord(match[0])}", token)


def _compute_scores(statistics: FloatArray) -> FloatArray:
    fields = [" ".join(map(str, row)) for row in statistics.tolist()]
    output_lines = _run_meteor([_FIELD_SEPARATOR.join(["EVAL", *fields])], len(statistics), load_paraphrases=False)
    return np.nan_to_num(np.array(output_lines, np.float64))


def _run_meteor(requests: list[str], line_count: int, *, load_paraphrases: bool = True) -> list[str]:
    """Send the requests to a METEOR process, one per line, and return its first `line_count` output lines."""
    jar_path = _find_meteor_jar()
    command = [*_JAVA_COMMAND, "-jar", jar_path.name, "-", "-", "-stdio", "-l", "en", "-norm", "-a", _PARAPHRASE_PATH]
    if not load_paraphrases:
        # EVAL requests need the four module weights, but not the paraphrase table, which is slow to load.
        command += ["-m", "exact exact exact exact", "-w", "1.0 0.6 0.8 0.6"]
    request_text = "\n".join(requests) + "\n"
    try:
        result = subprocess.run(
            command, input=request_text, capture_output=True, encoding="utf-8", errors="replace", cwd=jar_path.parent
        )
    except OSError as error:
        raise MetricUnavailableError(f"Java did not start ({error}). {_FAILURE_HINT}") from None
    output_lines = list(filter(_NUMBERS_PATTERN.fullmatch, result.stdout.splitlines()))
    if result.returncode or len(output_lines) < line_count:
        # The JVM reports a failure to reserve its heap on standard output.
        message = quote_value(" ".join((result.stderr or result.stdout).split()), _MAX_MESSAGE_LENGTH)
        raise MetricUnavailableError(f"Java failed with exit code {result.returncode}: {message}. {_FAILURE_HINT}")
    return output_lines[:line_count]
