"""Writers for the output formats of `e2e-nlg generate`: plain text, TSV, CSV, XLSX and JSON Lines."""

import sys
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from e2e_core.data.tables.table import Record, is_unnamed_column
from e2e_core.data.tables.writer import flatten_cell, format_json, open_sheet_writer
from e2e_core.errors import InputError, format_choices
from e2e_core.files import format_table, write_atomically
from e2e_core.text import Text

# The columns that CSV and XLSX output appends to the input columns. New ones go last; see `output_protection`.
RESULT_COLUMNS = ("MR", "output", "status", "faults", "method", "omitted")
# The submission format of the E2E challenge.
TSV_COLUMNS = ("MR", "output")
# Prepended to an input column that has the name of a result column.
COLLISION_PREFIX = "input_"

# Writes one generated text, with the input record that it belongs to.
ResultWriter = Callable[[Record, Text], None]


@contextmanager
def open_result_writer(
    output_path: Path | None, output_format: str, input_columns: Sequence[str], mr_column: str | None
) -> Iterator[ResultWriter]:
    """Yield a function that writes one text in `output_format`, after writing the header if the format has one.

    :param output_path: File to replace atomically when the block succeeds, or None for standard output.
    :param output_format: ".csv", ".tsv", ".xlsx" or ".jsonl". Any other value selects one text per line.
    :param input_columns: The columns that are copied to CSV, XLSX and JSON Lines output.
    :param mr_column: The input column that contains the MR, if any.
    """
    with ExitStack() as stack:
        path = stack.enter_context(write_atomically(output_path)) if output_path else None
        if path and output_format == ".xlsx":
            yield _create_table_writer(stack.enter_context(open_sheet_writer(path)), input_columns, mr_column)
            return
        encoding = "utf-8-sig" if output_format == ".csv" else "utf-8"  # Excel detects UTF-8 only by its BOM
        file = stack.enter_context(path.open("w", encoding=encoding, newline="\n")) if path else sys.stdout

        def write_string(content: str) -> None:
            is_regular_file = path is not None and path.is_file()
            print(content, end="", file=file, flush=not is_regular_file)

        if output_format == ".csv":
            yield _create_table_writer(
                lambda cells: write_string(format_table([map(flatten_cell, cells)])), input_columns, mr_column
            )
        elif output_format == ".tsv":
            write_string(format_table([TSV_COLUMNS], "\t"))
            yield lambda record, text: write_string(format_table([(_format_mr(record, text, mr_column), text)], "\t"))
        elif output_format == ".jsonl":
            yield lambda record, text: write_string(_format_json_line(record, text, mr_column))
        else:
            yield lambda _, text: write_string(text + "\n")


def _create_table_writer(
    write_row: Callable[[Sequence[object]], None], input_columns: Sequence[str], mr_column: str | None
) -> ResultWriter:
    """Write the header row, and return a writer for rows of input cells followed by RESULT_COLUMNS."""
    header = list(_merge_cells(dict.fromkeys(input_columns, ""), dict.fromkeys(RESULT_COLUMNS), mr_column))
    write_row(header)

    def write_result(record: Record, text: Text) -> None:
        if unexpected_columns := [column for column in record.cells if column not in input_columns]:
            raise InputError(
                f"{record.location}: unexpected columns that the first rows lack: "
                f"{format_choices(unexpected_columns)}. Use a .jsonl output file, or include all columns in each row."
            )
        input_cells = {column: record.cells.get(column, "") for column in input_columns}
        mr = _format_mr(record, text, mr_column)
        result_values = (mr, str(text), text.status, text.diagnostics, text.method, ", ".join(text.omitted))
        cells = _merge_cells(input_cells, dict(zip(RESULT_COLUMNS, result_values, strict=True)), mr_column)
        write_row(list(cells.values()))

    return write_result


def _format_json_line(record: Record, text: Text, mr_column: str | None) -> str:
    result_cells = text.to_dict() | {"mr": _format_mr(record, text, mr_column)}
    return format_json(_merge_cells(record.cells, result_cells, mr_column)) + "\n"


def _format_mr(record: Record, text: Text, mr_column: str | None) -> str:
    """Return the MR of `text`, or the raw MR cell of `record` if it could not be parsed."""
    return str(text.mr or record.cells.get(mr_column or "", ""))


def _merge_cells(
    input_cells: dict[str, object], result_cells: Mapping[str, object], mr_column: str | None
) -> dict[str, object]:
    """Return `input_cells` followed by `result_cells`. On a name collision, an input `status` becomes `input_status`.

    :param result_cells: Values by result column. The first one is the MR.
    :param mr_column: The input column that contains the MR, if any.
    """
    result_mr_column = next(iter(result_cells))
    if mr_column and is_unnamed_column(mr_column):  # the result's MR column replaces an unnamed one
        input_cells = {column: cell for column, cell in input_cells.items() if column != mr_column}
    if mr_column == result_mr_column and isinstance(input_cells[result_mr_column], str):
        # Keep the input MR verbatim, so that it can be used as a join key.
        result_cells = {column: cell for column, cell in result_cells.items() if column != result_mr_column}
    renamed_input_cells = {
        _resolve_name_collision(column, result_cells, input_cells): cell for column, cell in input_cells.items()
    }
    return renamed_input_cells | dict(result_cells)


def _resolve_name_collision(column: str, result_columns: Container[str], input_columns: Container[str]) -> str:
    """Return the output name of an input column: prefixed with `input_` until unique if it is in `result_columns`."""
    if column not in result_columns:
        return column
    while column in result_columns or column in input_columns:
        column = COLLISION_PREFIX + column
    return column
