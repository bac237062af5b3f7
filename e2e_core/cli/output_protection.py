"""Validation of --output before any work, so that a command replaces only its own results.

An existing file is a result if its checksum is the one recorded when a command wrote it, or if it is a table with the
columns that `generate` writes. Plain text and images have no columns, so only the checksum identifies them.
"""

import csv
import hashlib
import os
import tempfile
import warnings
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path
from zipfile import BadZipFile

from platformdirs import user_cache_path

from e2e_core.errors import InputError
from e2e_core.files import compute_sha256, read_json_lines, unescape_formula, write_text
from e2e_core.output_writers import COLLISION_PREFIX, RESULT_COLUMNS, TSV_COLUMNS
from e2e_core.text import Text

# The keys that JSON Lines output appends to the input columns.
_RESULT_KEYS = tuple(Text.create_refusal(None, "").to_dict())
# This many leading result columns of a format identify a result. The others are optional, so columns can be added.
_IDENTIFYING_COLUMN_COUNT = 4


def validate_output_path(
    path: Path, output_format: str = "", input_columns: Collection[str] = (), *, overwrite: bool
) -> None:
    """Raise an InputError if `path` is not writable, or has content other than an earlier result.

    :param output_format: The format that the command writes, as in `open_result_writer`.
    :param input_columns: The columns that the command copies from its input.
    :param overwrite: Accept any content.
    """
    _require_writable(path)
    if overwrite or not has_content(path):
        return
    try:
        is_result = _has_recorded_checksum(path) or _is_result_table(path, output_format, input_columns)
    except PermissionError:
        raise InputError(f"{path} is locked or unreadable. Close it, or specify another --output path.") from None
    if not is_result:
        raise InputError(
            f"{path} exists, and is not an earlier result of this command, or was modified since. "
            "Specify another --output path, or add --overwrite to replace it."
        )


def has_content(path: Path) -> bool:
    """Return whether `path` is a nonempty regular file."""
    return path.is_file() and path.stat().st_size > 0


def record_checksum(path: Path) -> None:
    """Record the checksum of the result in `path` in the user's cache directory."""
    with suppress(OSError):  # without a record, the next run is refused at worst
        if has_content(path):
            write_text(_get_checksum_path(path), compute_sha256(path))


def _require_writable(path: Path) -> None:
    """Raise an InputError if `path` can't be created or replaced. Nothing is left on disk."""
    remedy = "Specify another --output path."
    if path.is_dir():
        raise InputError(f"{path} is a directory. {remedy}")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only. {remedy}")
    if path.is_file() or not path.exists():  # devices and pipes require no temporary file
        directory = next(filter(Path.exists, path.resolve().parents))
        try:
            tempfile.NamedTemporaryFile(dir=directory).close()
        except OSError as error:
            raise InputError(f"{path} can't be written in {directory} ({error.strerror}). {remedy}") from None


def _has_recorded_checksum(path: Path) -> bool:
    try:
        return _get_checksum_path(path).read_text("utf-8") == compute_sha256(path)
    except OSError:
        return False


def _get_checksum_path(path: Path) -> Path:
    return user_cache_path("e2e-nlg") / "outputs" / hashlib.sha256(bytes(path.resolve())).hexdigest()


def _is_result_table(path: Path, output_format: str, input_columns: Collection[str]) -> bool:
    """Return whether `path` is a table in `output_format` whose header is that of a result."""
    try:
        match output_format:
            case ".tsv":
                return _has_columns(_read_delimited_header(path, "\t"), TSV_COLUMNS, ())
            case ".csv":
                return _has_columns(_read_delimited_header(path, ","), RESULT_COLUMNS, input_columns)
            case ".xlsx":
                return _has_columns(_read_sheet_header(path), RESULT_COLUMNS, input_columns)
            case ".jsonl":
                headers = {tuple(record) if isinstance(record, dict) else () for record in read_json_lines(path)}
                return all(_has_columns(header, _RESULT_KEYS, input_columns) for header in headers)
    except (ValueError, KeyError, SyntaxError, csv.Error, BadZipFile):  # the file has another format
        return False
    return False


def _has_columns(header: Sequence[str], result_columns: Sequence[str], input_columns: Collection[str]) -> bool:
    """Return whether `header` has the identifying `result_columns`, and only result and input columns, each once."""
    identifying_columns = set(result_columns[:_IDENTIFYING_COLUMN_COUNT])
    renamed_columns = [COLLISION_PREFIX + column for column in input_columns if column in result_columns]
    allowed_columns = {*result_columns, *input_columns, *renamed_columns}
    return identifying_columns <= set(header) <= allowed_columns and len(set(header)) == len(header)


def _read_delimited_header(path: Path, delimiter: str) -> list[str]:
    """Return the column names, or an empty list if a row has cells beyond them."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file, delimiter=delimiter)
        header = [unescape_formula(cell) for cell in next(rows, [])]
        return [] if any(any(row[len(header) :]) for row in rows) else header


def _read_sheet_header(path: Path) -> list[str]:
    """Return the first row, padded to the width of the sheet, or an empty list if there are several sheets."""
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"), closing(load_workbook(path, read_only=True)) as workbook:
        if len(workbook.sheetnames) > 1:
            return []
        return [str(cell) for sheet in workbook.worksheets for cell in next(sheet.values, ())]
