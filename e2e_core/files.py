"""File input and output. All writes to regular files are atomic."""

import csv
import hashlib
import io
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

# The start of a cell, or a position inside it at which a spreadsheet may split it, depending on its locale. It drops
# the double quotes that follow such a split.
_CELL_START = r"""(\A|[\t\r\n;]"*+)"""
# The start of a formula, after any escaping apostrophes.
_FORMULA_START = r"(?='*+[=+\-@])"
# A lone sign, or a signed number such as -5, -1,250, -2.5% or -£20. It is not a formula.
_SIGNED_NUMBER = r"[+-][\d.,%$£€]*+(?:;|\Z)"
_UNESCAPED_FORMULA = re.compile(f"{_CELL_START}(?!{_SIGNED_NUMBER}){_FORMULA_START}")
_ESCAPED_FORMULA = re.compile(f"{_CELL_START}'{_FORMULA_START}")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` if the block succeeds, and deleted otherwise.

    Missing parent directories are created. Symbolic links and the permissions of an existing file are preserved.
    If `path` is locked, the content is saved under another name, which the PermissionError states.
    """
    if path.exists() and not path.is_file():  # a device or pipe, such as /dev/stdout, cannot be replaced by a rename
        yield path
        return
    target_path = path.resolve()
    target_path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target_path.with_name(f".{os.getpid()}.{target_path.name}")
    try:
        yield temporary_path
        if target_path.exists():
            shutil.copymode(target_path, temporary_path)
        _replace_or_save_copy(temporary_path, target_path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary_path)):  # report `path`, which the user knows
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def _replace_or_save_copy(source_path: Path, target_path: Path) -> None:
    try:
        source_path.replace(target_path)
    except PermissionError:  # on Windows, a file that is open in Excel can't be replaced
        candidate_paths = (target_path.with_stem(f"{target_path.stem}-{number}") for number in count(1))
        copy_path = next(path for path in candidate_paths if not os.path.lexists(path))
        source_path.rename(copy_path)
        raise PermissionError(
            f"{target_path} is locked or protected, so the new content is in {copy_path}. "
            f"If {target_path.name} is open in another program, close it before the next run."
        ) from None


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_bytes(path: Path, content: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_json_lines(path: Path, values: Iterable[object]) -> None:
    """Write one value per line, or a blank line if there are no values, because DVC warns about empty files."""
    with write_atomically(path) as temporary_path, temporary_path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(value, ensure_ascii=False) + "\n" for value in values)
        if not file.tell():
            file.write("\n")


def read_json_lines(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from (json.loads(line) for line in file if not line.isspace())


def format_table(rows: Iterable[Iterable[object]], delimiter: str = ",") -> str:
    """Return `rows` as CSV text, with an apostrophe before each formula that a spreadsheet could evaluate."""
    return "".join(_format_row(row, delimiter) for row in rows)


def _format_row(row: Iterable[object], delimiter: str) -> str:
    buffer = io.StringIO()
    # Python 3.11 quotes a cell with a carriage return only if the line terminator has one, as the default does.
    csv.writer(buffer, delimiter=delimiter).writerow(map(_escape_formula, row))
    return buffer.getvalue().removesuffix("\r\n") + "\n"


def _escape_formula(cell: object) -> object:
    return _UNESCAPED_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell


def unescape_formula(cell: str) -> str:
    """Return `cell` without the apostrophes that `format_table` puts before formulas."""
    return _ESCAPED_FORMULA.sub(r"\1", cell) if "'" in cell else cell
