"""The `e2e-nlg generate` and `e2e-nlg attention` subcommands."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from e2e_core.cli.options import (
    EncodingOption,
    IgnoreColumnsOption,
    MRColumnOption,
    SeedOption,
    TextColumnsOption,
    build_column_options,
    drop_unset_options,
)
from e2e_core.errors import InputError, log_message
from e2e_core.paths import PACKAGED_MODEL_DIRECTORY, PROJECT_MODEL_DIRECTORY, find_project_directory
from e2e_core.reporting.proofreading import (
    NOT_VERIFIED,
    REFUSED,
    format_proofreading_summary,
    get_proofreading_reason,
    select_row_reason,
)

if TYPE_CHECKING:
    from e2e_core.data.tables.table import Record
    from e2e_core.generator import Generator
    from e2e_core.output_writers import ResultWriter
    from e2e_core.text import Text

EXIT_CODE_REFUSED = 1  # at least one MR was refused
EXIT_CODE_UNFAITHFUL = 3  # with --strict: at least one text has a slot error or a warning
# Values of --output that select standard output.
STDOUT_PATHS = (Path("-"), Path("/dev/stdout"))
# A spreadsheet application can't open a text file that has one of these suffixes.
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

ModelOption = Annotated[
    Path | None,
    Option(
        "--model",
        metavar="DIR",
        help="Model bundle. Default: this project's model, else the packaged E2E model (not for a custom corpus).",
    ),
]
StrategyOption = Annotated[
    str | None, Option("--strategy", metavar="S", help="Decoding strategy: greedy, beam, sample or mbr (the default).")
]
OverwriteOption = Annotated[
    bool, Option("--overwrite", help="Replace the --output file even if it is not an earlier result.")
]


def generate_texts(
    mrs: Annotated[
        list[str] | None, Argument(metavar="[MR]...", help="Default: read MRs from --input or standard input.")
    ] = None,
    input_path: Annotated[
        Path | None, Option("--input", "-i", metavar="FILE", help="Input file: a table, JSON, or one MR per line.")
    ] = None,
    output_path: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Output file, replaced atomically on completion.")
    ] = None,
    overwrite: OverwriteOption = False,
    model_directory: ModelOption = None,
    strategy: StrategyOption = None,
    text_count: Annotated[int, Option("--count", "-n", help="Maximum number of distinct texts per MR.")] = 1,
    required_slots: Annotated[
        list[str] | None,
        Option("--require", metavar="SLOT", help="Optional slot that each text must realize, or all. May be repeated."),
    ] = None,
    max_words: Annotated[
        int | None, Option(metavar="N", help="Maximum text length, met by omitting optional slots. 0 for no limit.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", "--jsonl", help="Write JSON Lines, including the slot errors of each text.")
    ] = False,
    strict: Annotated[
        bool, Option("--strict", help=f"Exit with code {EXIT_CODE_UNFAITHFUL} if any text is not verified.")
    ] = False,
    beam_size: Annotated[int | None, Option(help="Number of hypotheses kept at each step of beam search.")] = None,
    length_penalty: Annotated[float | None, Option(help="Values above 0 favor longer texts in beam search.")] = None,
    temperature: Annotated[float | None, Option(help="Sampling temperature. Values above 1 add diversity.")] = None,
    top_p: Annotated[float | None, Option(help="Cumulative probability threshold of nucleus sampling.")] = None,
    sample_count: Annotated[int | None, Option("--samples", help="Number of samples per MR for MBR reranking.")] = None,
    batch_size: Annotated[int | None, Option(help="Number of hypotheses that each thread decodes in a batch.")] = None,
    seed: SeedOption = None,
    device: Annotated[str, Option(help="cpu, cuda, mps or auto.")] = "cpu",
    mr_column: MRColumnOption = None,
    text_columns: TextColumnsOption = None,
    ignore_columns: IgnoreColumnsOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Generate one line of text for each MR.

    An --output file with the suffix .csv, .xlsx or .jsonl contains the input columns, followed by the text, status,
    slot errors, method and omitted slots of each row. A .tsv file contains the two columns of the E2E challenge's
    submission format.
    An existing file is replaced only if it is an earlier result, or with --overwrite.

    \b
    e2e-nlg generate "name[The Eagle], food[French]"
    e2e-nlg generate --input new.xlsx --output described.xlsx
    e2e-nlg generate --input new.xlsx --require price --max-words 30
    e2e-nlg generate --count 3 --json < mrs.txt
    """
    from tqdm import tqdm

    from e2e_core.cli.batch_generation import generate_for_records
    from e2e_core.cli.output_protection import has_content, record_checksum, validate_output_path
    from e2e_core.data.columns import ColumnSettings
    from e2e_core.data.tables.reader import is_pipe, read_table
    from e2e_core.data.tables.table import Record, Table, format_unnamed_column
    from e2e_core.mr_table import MRTable
    from e2e_core.output_writers import open_result_writer

    input_path, output_path = _resolve_paths(input_path, output_path, has_mr_arguments=bool(mrs))
    output_format = _select_output_format(output_path, as_json)
    if mrs:
        is_streaming = False
        mr_column = format_unnamed_column(0)
        records = (Record(f"MR {number}", {mr_column: mr}) for number, mr in enumerate(mrs, 1))
        table = Table("the arguments", records)
    else:
        is_streaming = is_pipe(input_path)
        table = read_table(input_path, "mrs", encoding)
    if output_path:
        validate_output_path(output_path, output_format, table.columns, overwrite=overwrite)

    generator, decode_options = _load_generator(model_directory, device)
    decode_options |= drop_unset_options(
        strategy=strategy,
        required_slots=required_slots,
        max_words=max_words,
        beam_size=beam_size,
        length_penalty=length_penalty,
        temperature=temperature,
        top_p=top_p,
        samples=sample_count,
        batch_size=batch_size,
        seed=seed,
    )
    column_overrides = ColumnSettings.parse(build_column_options(mr_column, text_columns, ignore_columns))
    mr_table = MRTable(table, column_overrides, generator.schema.columns, generator.schema.slots)

    is_file_input = not mrs and not is_streaming
    # In these cases the output itself shows the progress. `disable=None` hides the bar unless stderr is a terminal.
    hide_progress = not is_file_input or (not output_path and sys.stdout.isatty())
    results = generate_for_records(generator, mr_table, text_count, decode_options, is_streaming=is_streaming)
    with open_result_writer(output_path, output_format, table.columns, mr_table.roles.mr_column) as write_result:
        progress_bar = tqdm(results, unit=" MRs", delay=1, leave=False, disable=True if hide_progress else None)
        row_counts = _write_results(progress_bar, write_result, text_count)
        if row_counts[REFUSED] == row_counts.total() and output_path and has_content(output_path):
            raise InputError(f"no row has a text, so {output_path} is not replaced.")
    if output_path:
        record_checksum(output_path)
    _report_outcome(row_counts, is_file_input=is_file_input, strict=strict)


def plot_attention(
    mr: Annotated[str, Argument(metavar="MR")],
    output_path: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Output file: .png, .svg or .pdf.")],
    overwrite: OverwriteOption = False,
    model_directory: ModelOption = None,
    strategy: StrategyOption = None,
) -> None:
    """Generate a text, and plot its attention heat map.

    \b
    e2e-nlg attention "name[The Eagle], food[French]" --output eagle.png
    """
    from e2e_core.cli.output_protection import record_checksum, validate_output_path

    validate_output_path(output_path, overwrite=overwrite)
    generator, decode_options = _load_generator(model_directory, "cpu")
    from e2e_core.reporting.figures import draw_heat_map

    decode_options |= drop_unset_options(strategy=strategy)
    text = generator.generate(mr, **decode_options)
    draw_heat_map(generator.attention(text), output_path)
    record_checksum(output_path)
    print(text)
    if not text.faithful:
        log_message(f"{text.status.capitalize()}: {text.diagnostics}")


def _resolve_paths(
    input_path: Path | None, output_path: Path | None, *, has_mr_arguments: bool
) -> tuple[Path, Path | None]:
    """Validate --input and --output, and return them. Standard input is STDIN_PATH, and standard output is None."""
    from e2e_core.data.tables.table import STDIN_PATH

    has_both_sources = has_mr_arguments and input_path
    has_no_source = not has_mr_arguments and not input_path and sys.stdin.isatty()
    if has_both_sources or has_no_source:
        raise BadParameter("provide MRs from exactly one source: arguments, --input or standard input.")
    input_path = input_path or STDIN_PATH
    if output_path is None or output_path in STDOUT_PATHS:
        return input_path, None
    if output_path.exists() and input_path != STDIN_PATH and output_path.samefile(input_path):
        raise BadParameter("--output would overwrite --input. Use a different path.")
    return input_path, output_path


def _select_output_format(output_path: Path | None, as_json: bool) -> str:
    """Return the output format as a file suffix, or "" for plain text."""
    suffix = output_path.suffix.lower() if output_path else ""
    output_format = ".jsonl" if as_json else suffix
    if suffix in WORKBOOK_SUFFIXES and output_format != ".xlsx":
        raise BadParameter(
            f"--output {output_path} would contain text, not a workbook. "
            "Use the suffix .xlsx without --json, or the suffix .jsonl."
        )
    return output_format


def _write_results(
    results: Iterable[tuple["Record", list["Text"]]], write_result: "ResultWriter", expected_text_count: int
) -> Counter[str | None]:
    """Write each text and log its diagnostics. Return the number of rows by proofreading reason."""
    row_counts: Counter[str | None] = Counter()
    for record, texts in results:
        row_counts[select_row_reason([get_proofreading_reason(text.status, text.method) for text in texts])] += 1
        if texts[0].refusal_reason:
            log_message(f"error: {record.location}: {texts[0].refusal_reason}")
        elif len(texts) < expected_text_count:
            log_message(f"Generated only {len(texts)} of {expected_text_count} distinct texts for {texts[0].mr}")
        for text in texts:
            write_result(record, text)
            if not text.faithful and not text.refusal_reason:
                label = "Unfaithful" if text.faults else "Unverified"
                log_message(f"{label}: {text.mr}: {text.diagnostics}")
    return row_counts


def _report_outcome(row_counts: Counter[str | None], *, is_file_input: bool, strict: bool) -> None:
    """Log the number of rows to proofread, and exit on failures. A count of 0 is logged only for an input file."""
    if is_file_input or row_counts[None] < row_counts.total():
        log_message(format_proofreading_summary(row_counts))
    if row_counts[REFUSED]:
        raise Exit(EXIT_CODE_REFUSED)
    if strict and row_counts[NOT_VERIFIED]:
        raise Exit(EXIT_CODE_UNFAITHFUL)


def _load_generator(model_directory: Path | None, device: str) -> tuple["Generator", dict[str, object]]:
    """Return the generator and its default decoding options. If `model_directory` is None, load the default model."""
    from e2e_core.default_model import require_default_model_directory
    from e2e_core.generator import Generator

    if model_directory is None:
        model_directory = require_default_model_directory()
        if model_directory != PACKAGED_MODEL_DIRECTORY:
            log_message(f"Using this project's model, {model_directory}")
        elif find_project_directory():
            log_message("Using the packaged E2E model: this project has no trained model yet.")
    decode_options = _read_project_decode_options(model_directory)
    return Generator.load(model_directory, device=device), decode_options


def _read_project_decode_options(model_directory: Path) -> dict[str, object]:
    """Return the `decode` section of params.yaml if the model is the current project's, and otherwise an empty dict.

    With these options, the command generates the same texts that the pipeline scored.
    """
    from e2e_core.decoding.settings import DecodeSettings
    from e2e_core.settings import PARAMS_PATH

    project_directory = find_project_directory()
    if project_directory is None:
        return {}
    params_path = project_directory / PARAMS_PATH
    is_project_model = model_directory.resolve() == (project_directory / PROJECT_MODEL_DIRECTORY).resolve()
    if is_project_model and params_path.is_file():
        return DecodeSettings.from_params(params_path).model_dump()
    return {}
