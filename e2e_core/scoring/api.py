"""The public functions `score` and `compare`, which evaluate the outputs of any system."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr import normalize_slot_name
from e2e_core.data.rows import Row
from e2e_core.errors import log_message
from e2e_core.paths import PACKAGED_MODEL_DIRECTORY, find_default_model_directory
from e2e_core.preprocessing.schema_inference.inference import infer_schema, is_english
from e2e_core.scoring.bootstrap import run_paired_test
from e2e_core.scoring.corpus import drop_ignored_columns
from e2e_core.scoring.inputs import ReadOptions, TextSource, match_hypotheses_to_references
from e2e_core.scoring.scorer import CorpusScorer
from e2e_core.scoring.settings import ScoreSettings
from e2e_core.slots.schema import Schema

# Minimum fraction of the slot occurrences in the MRs that a trained model's schema must define to be used for scoring.
MIN_SLOT_COVERAGE = 0.95

SchemaSource = str | PathLike[str] | None


def score(
    references: TextSource,
    outputs: TextSource,
    *,
    schema: SchemaSource = None,
    encoding: str = "utf-8",
    **options: object,
) -> dict[str, Any]:
    """Return the scores of one system: the keys of a metrics file, and further statistics under `details`.

    :param references: Reference texts, as a file path, a DataFrame, a Series, a dict keyed by MR, or a list.
    :param outputs: The system's hypotheses, in any of the same formats.
    :param schema: Schema file or model directory for slot verification. Defaults to the schema of a trained model
        that covers the MRs, or else to one inferred from the references.
    :param encoding: Encoding of the input files.
    :param options: The keys of the `score` section of params.yaml, and `mr_column`, `text_column`, `output_column`,
        `ignore_columns` and `slot_columns`.
    """
    return score_systems(references, [outputs], schema, encoding, options)[0].to_dict()


def compare(
    references: TextSource,
    a: TextSource,
    b: TextSource,
    *,
    schema: SchemaSource = None,
    encoding: str = "utf-8",
    **options: object,
) -> dict[str, Any]:
    """Return, for each metric, both scores and the difference b - a with its 95% confidence interval and p-value.

    The entry of an unavailable metric is None. The other parameters are those of `score`.

    :param a: Hypotheses of the baseline system.
    :param b: Hypotheses of the system that is compared with the baseline.
    """
    return compare_scores(*score_systems(references, [a, b], schema, encoding, options))


def compare_scores(scorer_a: CorpusScorer, scorer_b: CorpusScorer) -> dict[str, Any]:
    """Return the fields of a `PairedTestResult` for each resampled metric of both systems; None if unavailable."""
    samples_a = scorer_a.resample_metrics()
    samples_b = scorer_b.resample_metrics()
    results: dict[str, Any] = {}
    for name in [name for name in scorer_a.scores if name in scorer_b.scores]:
        score_a, score_b = scorer_a.scores[name], scorer_b.scores[name]
        if score_a is None or score_b is None:
            results[name] = None
        elif name in samples_a:
            results[name] = run_paired_test(score_a, score_b, samples_a[name], samples_b[name])._asdict()
    return results


def score_systems(
    references: TextSource | None,
    systems: Sequence[TextSource],
    schema_source: SchemaSource,
    encoding: str,
    options: Mapping[str, object],
) -> list[CorpusScorer]:
    """Return a scorer for each system. Its scores do not depend on the other systems. Log any notes.

    :param references: The references, or None if each system's table contains them.
    :param systems: The hypotheses of each system.
    :param schema_source: Schema file or model directory, or None to select a schema automatically.
    :param options: The keyword options of `score`.
    """
    score_options = dict(options)
    column_options = {key: score_options.pop(key) for key in ColumnSettings.model_fields if key in score_options}
    output_column = score_options.pop("output_column", None)
    settings = ScoreSettings.parse(score_options)
    read_options = ReadOptions(encoding, ColumnSettings.parse(column_options), str(output_column or ""))

    segments_by_system = match_hypotheses_to_references(references, systems, read_options)
    explicit_schema = _load_schema(Path(schema_source)) if schema_source else None
    select_schema = cache(_select_schema)  # systems usually have the same MRs and references
    scorers = []
    for segments in segments_by_system:
        rows = tuple(Row(segment.mr, segment.references, "") for segment in segments if segment.mr)
        scorers.append(CorpusScorer(segments, explicit_schema or select_schema(rows), settings))

    notes = [note for scorer in scorers for note in scorer.notes]
    for note in dict.fromkeys([*notes, *_iter_alignment_notes(scorers)]):
        log_message(f"note: {note}")
    return scorers


def _iter_alignment_notes(scorers: Sequence[CorpusScorer]) -> Iterator[str]:
    """Yield a note for each system whose segments do not correspond to those of the first system."""
    first_scorer = scorers[0]
    for system_number, scorer in enumerate(scorers[1:], 2):
        if scorer.references_hash != first_scorer.references_hash:
            yield (
                f"the references form {len(first_scorer.segments)} groups for system 1, and {len(scorer.segments)} "
                f"other groups for system {system_number}, so their scores are not comparable and a test is not "
                "paired. Give both systems the same MR or ID column."
            )
            continue
        for expected, actual in zip(first_scorer.segments, scorer.segments):
            if expected.mr and actual.mr and expected.mr.key != actual.mr.key:
                yield (
                    f"outputs are matched by position, but system {system_number} has {actual.mr} where system 1 has "
                    f"{expected.mr}. If their rows are in different orders, provide references with MRs."
                )
                break


def _load_schema(path: Path) -> Schema:
    return Schema.load(path / "schema.json" if path.is_dir() else path)


def _select_schema(rows: Sequence[Row]) -> Schema:
    """Return a trained model's schema if it matches the language and covers the slots; otherwise infer a schema."""
    if not any(row.mr.pairs for row in rows):
        return Schema()
    is_english_corpus = is_english(rows)
    for model_directory in dict.fromkeys([find_default_model_directory(), PACKAGED_MODEL_DIRECTORY]):
        schema = _load_schema(model_directory)
        mrs = [drop_ignored_columns(row.mr, schema) for row in rows]
        slot_keys = [normalize_slot_name(slot) for mr in mrs for slot, _ in mr.pairs]
        covered_count = sum(key in schema.slot_names_by_key for key in slot_keys)
        if schema.english == is_english_corpus and covered_count >= MIN_SLOT_COVERAGE * len(slot_keys):
            return schema
    return infer_schema(rows)
