"""Conversion of JSON, Python containers and pandas objects to records."""

import json
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from e2e_core.data.mr import MR, normalize_slot_name
from e2e_core.data.tables.column_names import classify_column_name
from e2e_core.data.tables.table import HEAD_ROW_COUNT, Record, is_majority, is_mr_like
from e2e_core.errors import InputError


def iter_json_records(source_name: str, lines: Iterable[str]) -> Iterator[Record]:
    """Yield the records of a JSON document or of JSON Lines. Variants of a key, such as `mr` and `MR`, are unified.

    :param source_name: Name of the file in record locations and error messages.
    """
    first_spellings: dict[str, str] = {}
    for location, cells in _iter_raw_json_records(source_name, lines):
        keys = [first_spellings.setdefault(normalize_slot_name(key), key) for key in cells]
        has_key_collision = len(set(keys)) < len(keys)
        yield Record(location, cells if has_key_collision else dict(zip(keys, cells.values())))


def iter_object_records(source: Any, location_template: str, first_number: int = 0) -> Iterator[Record]:
    """Return an iterator over the records of an in-memory table.

    :param source: A DataFrame, a Series, a dict keyed by MR or by column, or an iterable of rows.
    :param location_template: Location of a record, whose last `{}` is replaced by the row number.
    :param first_number: Row number of the first record.
    """
    prefix, _, suffix = location_template.rpartition("{}")  # not str.format: a file name can contain braces
    rows = _extract_rows(source)
    return (Record(f"{prefix}{number}{suffix}", cells) for number, cells in enumerate(rows, first_number))


def _iter_raw_json_records(source_name: str, lines: Iterable[str]) -> Iterator[Record]:
    """Yield records with their original keys, skipping blank lines and comment lines."""
    numbered_lines = (
        (line_number, line)
        for line_number, line in enumerate(lines, 1)
        if line.strip() and not line.lstrip().startswith(("#", "//"))
    )
    for index, (line_number, line) in enumerate(numbered_lines):
        try:
            value = _parse_json(source_name, line_number, line)
        except InputError:
            if index > 0 or line.rstrip().endswith("}"):
                raise
            # The first line starts a multi-line document.
            document = line + "".join(next_line for _, next_line in numbered_lines)
            value = _parse_json(source_name, line_number, document)
        if index == 0 and _is_whole_table(value):
            yield from iter_object_records(value, f"{source_name}, item {{}}", first_number=1)
        else:
            yield Record(f"{source_name}, line {line_number}", _convert_item_to_cells(value))


def _extract_rows(source: Any) -> Iterable[dict[str, object]]:
    if hasattr(source, "iloc"):  # duck typing, because pandas is slow to import
        return _extract_pandas_rows(source)
    if isinstance(source, Mapping):
        return _extract_mapping_rows(source)
    return _extract_sequence_rows(source)


def _extract_pandas_rows(source: Any) -> Iterable[dict[str, object]]:
    """Return the rows of a DataFrame or Series. An index that is named or contains MRs becomes a column."""
    has_mr_index = is_majority(is_mr_like(label) for label in source.index[:HEAD_ROW_COUNT])
    is_series = source.ndim == 1
    if is_series and not has_mr_index:
        return _extract_sequence_rows(source)
    frame = source.to_frame("text") if is_series else source
    if has_mr_index and source.index.name not in frame.columns:
        frame = frame.reset_index(names="mr", allow_duplicates=True)
    elif any(name not in frame.columns for name in frame.index.names if name is not None):
        frame = frame.reset_index(allow_duplicates=True)
    columns = list(map(str, frame.columns))
    if len(set(columns)) < len(columns):
        raise InputError(f"the DataFrame has duplicate column names: {', '.join(columns)}. Rename the duplicates.")
    return (dict(zip(columns, row)) for row in frame.itertuples(index=False, name=None))


def _extract_mapping_rows(source: Mapping[Any, Any]) -> Iterable[dict[str, object]]:
    if _is_split_oriented(source):
        return (dict(zip(source["columns"], row)) for row in source["data"])
    if not _is_keyed_by_mr(source):
        if wrapped_rows := _get_wrapped_rows(source):
            return _extract_sequence_rows(wrapped_rows)
        if _is_keyed_by_row_number(source):  # pandas' orient="index"
            return _extract_sequence_rows(source.values())
        if _is_keyed_by_column(source):
            columns = [list(cells.values() if isinstance(cells, Mapping) else cells) for cells in source.values()]
            return (dict(zip(source, row)) for row in zip(*columns))
    return ({"mr": mr, "text": texts} for mr, texts in source.items())


def _extract_sequence_rows(items: Iterable[Any]) -> list[dict[str, object]]:
    items = list(items)
    if all(isinstance(item, str) for item in items) and is_majority(map(is_mr_like, items[:HEAD_ROW_COUNT])):
        return [{"mr": item} for item in items]
    rows = list(map(_convert_item_to_cells, items))
    if any("mr" not in row and not isinstance(item, Mapping) for row, item in zip(rows, items)):
        return [{"text": item} for item in items]  # MRs are used only if every text has one
    return rows


def _convert_item_to_cells(item: Any) -> dict[str, object]:
    """Return the cells of one row: a dict, an `[MR, text]` array, a list of texts, a text or an MR."""
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, list | tuple) and not isinstance(item, MR):
        if item and is_mr_like(item[0]):  # RNNLG and FewShotWOZ have a third element, a template text
            return dict(zip(("mr", "text"), item))
        distinct_mrs = {getattr(text, "mr", None) for text in item}
        if len(distinct_mrs) == 1 and None not in distinct_mrs:
            return {"mr": distinct_mrs.pop(), "text": item}
        return {"text": item}
    if hasattr(item, "mr"):  # a generated Text
        return {"mr": item.mr, "text": item}
    return {"mr": item} if is_mr_like(item) else {"text": item}


def _is_whole_table(value: Any) -> bool:
    """Return whether the first JSON value of a file is the whole table, as opposed to its first row."""
    if isinstance(value, list):
        is_mr_text_pair = (
            len(value) > 1 and is_mr_like(value[0]) and isinstance(value[1], str) and not is_mr_like(value[1])
        )
        return not is_mr_text_pair
    if not isinstance(value, dict):
        return False
    return (
        _is_split_oriented(value)
        or _is_keyed_by_mr(value)
        or bool(_get_wrapped_rows(value))
        or _is_keyed_by_column(value)
        or _is_keyed_by_row_number(value)
    )


def _is_split_oriented(source: Mapping[Any, Any]) -> bool:
    """Return whether `source` has the keys of pandas' orient="split"."""
    return {"columns", "data"} <= source.keys()


def _is_keyed_by_mr(source: Mapping[Any, Any]) -> bool:
    return is_majority(is_mr_like(key) for key in list(source)[:HEAD_ROW_COUNT])


def _get_wrapped_rows(source: Mapping[Any, Any]) -> list[Any]:
    """Return the rows in a wrapper such as `{"data": [...]}`, or an empty list if `source` is not a wrapper."""
    row_lists = [
        value for value in source.values() if isinstance(value, list) and value and isinstance(value[0], dict | list)
    ]
    if len(row_lists) != 1 or any(classify_column_name(str(key)) == "mr" for key in source):
        return []
    return row_lists[0]


def _is_keyed_by_row_number(value: Any) -> bool:
    return isinstance(value, Mapping) and "".join(map(str, value)).isdigit()


def _is_keyed_by_column(source: Mapping[Any, Any]) -> bool:
    """Return whether the values are columns of equal length: lists, or dicts keyed by row number as in pandas."""
    if all(classify_column_name(str(key)) in ("reference", "text") for key in source):  # the texts of a single row
        return False
    columns = list(source.values())
    if not all(isinstance(cells, list) or _is_keyed_by_row_number(cells) for cells in columns):
        return False
    return len(set(map(len, columns))) == 1


def _parse_json(source_name: str, first_line_number: int, text: str) -> Any:
    try:
        return json.loads(text, parse_float=_parse_float)
    except (ValueError, RecursionError) as error:
        line_number = first_line_number + getattr(error, "lineno", 1) - 1
        if getattr(error, "pos", 0) > len(text.rstrip()):  # truncated input is reported after its final newline
            line_number -= 1
        reason = getattr(error, "msg", error)
        raise InputError(f"{source_name}, line {line_number}: invalid JSON ({reason}). Correct the syntax.") from None


def _parse_float(literal: str) -> float | Decimal:
    """Return a Decimal where a float would lose digits, such as the trailing zero of the price 4.50."""
    value = float(literal)
    return value if repr(value) == literal or "e" in literal.lower() else Decimal(literal)
