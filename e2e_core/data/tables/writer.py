"""Serialization of table cells to JSON and XLSX. Strings are never interpreted as formulas or links."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from io import BytesIO
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from e2e_core.data.cells import is_empty
from e2e_core.data.tables.formatted_cell import FormattedCell
from e2e_core.errors import InputError

# Limits of an Excel worksheet.
_MAX_SHEET_CELL_CHARS = 32_767
_MAX_SHEET_ROWS = 1_048_576
_MAX_SHEET_COLUMNS = 16_384
_MAX_SHEET_DIGITS = 15  # significant digits of a number


def format_json(value: object) -> str:
    """Return `value` as one line of JSON. It may contain workbook and pandas cell types, such as dates."""
    try:
        return json.dumps(value, ensure_ascii=False)
    except TypeError:
        match value:
            case dict():
                members = (f"{format_json(str(key))}: {format_json(item)}" for key, item in value.items())
                return "{" + ", ".join(members) + "}"
            case list():
                return "[" + ", ".join(map(format_json, value)) + "]"
            case Decimal():  # the `default` hook of `json.dumps` would require a float, which loses digits
                return format(value, "f")
        return format_json(flatten_cell(value))


def flatten_cell(cell: object) -> object:
    """Return `cell` as a string or a number. Strings are unchanged, containers become JSON, and nulls become ""."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | dict):
        return format_json(cell)
    if isinstance(cell, Decimal):
        return format(cell, "f")
    if isinstance(cell, date | time):
        return str(cell).removesuffix(" 00:00:00")
    if is_empty(cell):
        return ""
    return cell if isinstance(cell, int | float) else str(cell)


@contextmanager
def open_sheet_writer(path: Path) -> Iterator[Callable[[Sequence[object]], None]]:
    """Yield a function that appends a row to a new XLSX file. Equal rows produce byte-identical files."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS_REVERSE

    with _open_workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        row_indices = count()

        @cache
        def get_format(number_format: str) -> Any:
            # A built-in format is stored by its id, so that Excel displays it in the reader's locale.
            return workbook.add_format({"num_format": BUILTIN_FORMATS_REVERSE.get(number_format, number_format)})

        def write_cell(row_index: int, column_index: int, cell: object) -> Any:
            """Return XlsxWriter's error code, which is 0 on success."""
            value, number_format = _convert_to_sheet_value(cell)
            if not isinstance(value, str):
                return sheet.write(row_index, column_index, value, get_format(number_format) if number_format else None)
            if value.startswith("<r>") and value.endswith("</r>"):  # `write_string` would insert it as raw XML
                return sheet.write_rich_string(row_index, column_index, value[0], value[1], value[2:])
            return sheet.write_string(row_index, column_index, value) if value else 0

        def append_row(cells: Sequence[object]) -> None:
            row_index = next(row_indices)
            for column_index, cell in enumerate(cells):
                if write_cell(row_index, column_index, cell):
                    raise InputError(
                        f"row {row_index + 1}, column {column_index + 1} exceeds the worksheet limits of "
                        f"{_MAX_SHEET_ROWS:,} rows, {_MAX_SHEET_COLUMNS:,} columns and {_MAX_SHEET_CELL_CHARS:,} "
                        "characters per cell. Write a .csv file instead."
                    )

        yield append_row


@contextmanager
def _open_workbook(path: Path) -> Iterator[Any]:
    """Yield a new workbook, and save it to `path` if the block succeeds. A failure leaves no temporary file."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError, FileSizeError

    # After a failed write, XlsxWriter leaves its ZipFile open, whose finalizer would fail again on a full disk.
    archive = BytesIO()
    try:
        with (
            TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory,
            Workbook(archive, {"constant_memory": True, "tmpdir": temporary_directory}) as workbook,
        ):
            workbook.set_properties({"created": datetime(2000, 1, 1)})  # a fixed timestamp, for reproducibility
            yield workbook
    except FileCreateError as error:
        raise error.args[0] from None  # the underlying OSError
    except FileSizeError:
        raise InputError("the worksheet exceeds the size limit of an .xlsx file. Write a .csv file instead.") from None
    path.write_bytes(archive.getvalue())


def _convert_to_sheet_value(cell: object) -> tuple[object, str]:
    """Return the value to store for `cell`, and its number format, which is "" for the default."""
    match cell:
        case FormattedCell():
            return cell.value, cell.number_format
        case time():
            return cell, "hh:mm"
        case datetime():
            return cell, "yyyy-mm-dd" if cell.time() == time() else "yyyy-mm-dd hh:mm"
        case float() if math.isinf(cell):
            return str(cell), ""
        case int() | Decimal() if len(Decimal(cell).as_tuple().digits) > _MAX_SHEET_DIGITS:
            return str(cell), ""  # as a number, a long id would be rounded
        case Decimal():  # keep trailing zeros, as in 4.50
            return cell, "0." + "0" * len(format(cell, "f").partition(".")[2])
    return flatten_cell(cell), ""
