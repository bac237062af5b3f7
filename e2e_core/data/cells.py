"""Conversion of table cells to strings, for cells from CSV files, workbooks, JSON and pandas."""

import ast
import re
from collections.abc import Mapping
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from types import NoneType

from e2e_core.data.mr import clean_text
from e2e_core.errors import InputError, quote_value

# Maximum length of a reference or a hypothesis, in characters.
MAX_TEXT_CHARS = 5_000
# Separates the items of a list value. The price `5,-` is not a list.
LIST_SEPARATOR = re.compile(r"(?!(?<=\d),[-–—])[,;|，、；]")

_STRING_LITERAL = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_ARRAY_ITEM = rf"{_STRING_LITERAL.pattern}|np\.str_\((?:{_STRING_LITERAL.pattern})\)|nan|None|<NA>|\.\.\."
_ARRAY_ITEMS = rf"\s*+(?:(?:{_ARRAY_ITEM})\s*+,?\s*+)*+"
# The repr of a Python, NumPy or pandas collection of strings. Group 1 contains the items.
_ARRAY_REPR = re.compile(
    rf"(?:array\(|<\w+Array>\s*)?[\[({{]({_ARRAY_ITEMS})[\])}}](?:,\s*dtype=\S+\)|\s*Length: .*)?", re.DOTALL
)
# The error codes of Excel, LibreOffice and Google Sheets in any language, apart from #N/A, which is a missing value.
# A run of # is a number that did not fit its column.
_FORMULA_ERROR = re.compile(r"#[¡¿]?[A-ZÀ-Þ][A-ZÀ-Þ/0.]+[!?]|#GETTING_DATA|Err:5\d\d|#{5,}")


def is_empty(cell: object) -> bool:
    """Return whether `cell` is blank, None, or a marker that is never a value. `missing_values` has the others."""
    if isinstance(cell, str):
        return cell in ("", "NaN", "N/A", "n/a", "#N/A") or cell.isspace()
    return cell is None or (not isinstance(cell, list | tuple | Mapping) and str(cell) in ("nan", "<NA>", "NaT"))


def is_formula_error(cell: object) -> bool:
    """Return whether `cell` is the error code of a formula, such as #REF!."""
    return isinstance(cell, str) and bool(_FORMULA_ERROR.fullmatch(cell))


def reject_formula_error(cell: object) -> None:
    """Raise InputError if `cell` is the error code of a formula."""
    if is_formula_error(cell):
        raise InputError(
            f"{quote_value(cell)} is a formula's error code, not a value. Fix the formula, or clear the cell."
        )


def parse_list_cell(cell: object) -> list[object]:
    """Return the items of a cell that contains a collection, or `[cell]` for a scalar.

    :param cell: A scalar, a collection, or the repr of a collection of strings, as pandas and `datasets` write it.
    """
    if isinstance(cell, str):
        if cell.startswith(("[", "(", "{", "<", "array(")):
            return _parse_array_repr(cell)
        return [cell]
    if hasattr(cell, "tolist"):  # NumPy arrays and scalars
        cell = cell.tolist()
    if isinstance(cell, set):
        return sorted(cell, key=str)
    return list(cell) if isinstance(cell, list | tuple) else [cell]


def format_cell(cell: object) -> str:
    """Return `cell` as a slot value: its non-empty items, separated by commas. An empty cell yields ""."""
    return _format_hashable_cell(cell) if isinstance(cell, (str, int, NoneType)) else _format_items(cell)


def _format_items(cell: object) -> str:
    return ", ".join(filter(None, map(_format_scalar, parse_list_cell(cell))))


_format_hashable_cell = lru_cache(maxsize=8192, typed=True)(_format_items)  # a column repeats its values


def extract_texts(cell: object) -> list[str]:
    """Return the cleaned texts in a cell that contains one text or a list of texts. An empty cell yields `[""]`."""
    texts = []
    for item in parse_list_cell(cell):
        if isinstance(item, list | tuple | Mapping):
            raise InputError(f"{quote_value(item)} is not a text. Provide a string or a list of strings.")
        if isinstance(item, str) and len(item) > MAX_TEXT_CHARS:
            raise InputError(f"a text has {len(item):,} characters, over the limit of {MAX_TEXT_CHARS:,}. Shorten it.")
        if isinstance(item, str) and not item.startswith("#"):
            texts.append(clean_text(item))
        else:
            texts.append(_format_scalar(item))  # also rejects formula errors, which start with #
    return texts


def _parse_array_repr(cell: str) -> list[object]:
    """Return the strings in the repr of a collection, or `[cell]` if `cell` is not such a repr."""
    match = _ARRAY_REPR.fullmatch(cell)
    if not match:
        return [cell]
    literals = _STRING_LITERAL.findall(match[1])
    if not literals:
        return [] if cell == "[]" else [cell]
    if "..." in _STRING_LITERAL.sub("", match[1]):
        raise InputError(f"the list {quote_value(cell)} was truncated when it was saved. Save it as a Python list.")
    try:
        return list(map(ast.literal_eval, literals))
    except (ValueError, SyntaxError):
        return [cell]


def _format_scalar(item: object) -> str:
    """Return `item` as a spreadsheet displays it, except that Booleans become "yes" and "no"."""
    reject_formula_error(item)
    match item:
        case _ if is_empty(item):
            return ""
        case str():
            return clean_text(item)
        case bool():
            return "yes" if item else "no"
        case float():  # 2.0 becomes "2": pandas converts integers to floats in a column with missing values
            return format(Decimal(f"{item:.15g}"), "f")
        case datetime() if item.time() == time():
            return item.date().isoformat()
        case datetime() | time():
            return str(item).removesuffix(":00")
        case list() | tuple() | Mapping():
            raise InputError(f"{quote_value(item)} is not a valid slot value. Provide a string, or omit the slot.")
    return clean_text(str(item))
