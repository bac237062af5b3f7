"""Conversion of a table's records to MRs and texts, according to its column roles."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from e2e_core.data.cells import extract_texts, format_cell
from e2e_core.data.columns import ColumnSettings
from e2e_core.data.missing_values import (
    collect_marker_values,
    drop_missing_values,
    find_realized_markers,
    is_missing_marker,
    normalize_pair,
)
from e2e_core.data.mr import MR
from e2e_core.data.mr_parser import ACT_KEY, MAX_MR_CHARS, convert_to_mr
from e2e_core.data.quantities import is_infinity, is_quantity, reject_infinity
from e2e_core.data.rows import Row, group_rows_by_mr
from e2e_core.data.tables.column_roles import ColumnRoles, infer_column_roles, require_columns
from e2e_core.data.tables.number_columns import NumberColumns, find_numeric_columns, has_number_lists
from e2e_core.data.tables.reader import read_table
from e2e_core.data.tables.row_kinds import classify_rows
from e2e_core.data.tables.slot_column_detection import MIN_PROSE_WORDS
from e2e_core.data.tables.table import Record, Table, is_majority, is_mr_like
from e2e_core.errors import InputError, add_error_location, format_choices, quote_value


class TableEntry(NamedTuple):
    """A parsed table row. `mr` is None if the table has only texts."""

    mr: MR | None
    texts: tuple[str, ...]
    location: str


class Corpus(NamedTuple):
    """The rows of a corpus file, one per distinct MR, and the column roles that they were parsed with."""

    rows: list[Row]
    roles: ColumnRoles


def read_corpus(
    path: Path,
    encoding: str = "utf-8",
    columns: ColumnSettings | None = None,
    train_roles: ColumnRoles | None = None,
    *,
    texts_required: bool = True,
) -> Corpus:
    """Return the rows and column roles of a training, dev or test file.

    :param columns: Explicit column roles.
    :param train_roles: For a dev or test file, the column roles of the training file. `columns` overrides them.
    :param texts_required: Whether references are required. If False, either all MRs or none must have one.
    """
    table = read_table(path, "corpus", encoding).load_all()
    settings = columns or ColumnSettings()
    if train_roles is None:
        require_columns([table], settings.names)
        roles = infer_column_roles(table, "corpus", settings)
    else:
        roles = infer_evaluation_roles(table, train_roles.to_settings(), settings)
        roles = roles._replace(marker_values=train_roles.marker_values)
    if texts_required and not any(map(table.get_nonempty_cells, roles.text_columns)):
        raise InputError(
            f"{table.name}: no text column; the columns are {format_choices(table.columns)}. "
            "Add a column named ref, or select one with --text-column or data.text_column."
        )
    if not _has_mrs(roles):
        raise InputError(
            f"{table.name}: no MR column, and the texts realize none of {format_choices(table.columns)}. "
            "Add a header row, and select the MR column with --mr-column or each slot column with --slot-column."
        )
    rows = group_rows_by_mr(Row(mr, texts, location) for mr, texts, location in iter_entries(table, roles) if mr)
    _reject_infinite_numbers(rows)
    if texts_required or any(row.texts for row in rows):
        require_texts(rows)
    if train_roles is None:
        roles = roles._replace(marker_values=collect_marker_values(row.mr for row in rows))
    return Corpus(rows, roles)


def infer_evaluation_roles(table: Table, train_columns: ColumnSettings, overrides: ColumnSettings) -> ColumnRoles:
    """Return the column roles of a dev or test table: those of the training file, except for `overrides`."""
    return infer_column_roles(
        table, "corpus", train_columns.merge_overrides(overrides), train_columns.slot_columns or None
    )


def iter_entries(table: Table, roles: ColumnRoles) -> Iterator[TableEntry]:
    """Yield the MR and texts of each record, without missing values, summary rows and a row of units.

    If `roles.marker_values` is None, the texts decide which markers are real values. Without texts, all are kept.
    """
    entries = list(_parse_entries(table, roles))
    marker_values = roles.marker_values
    if marker_values is None:
        examples = [(mr, text) for mr, texts, _ in entries if mr for text in texts if text]
        marker_values = (
            find_realized_markers(examples) if examples else collect_marker_values(mr for mr, _, _ in entries)
        )

    @cache  # an MR is repeated for each of its texts
    def drop_markers(mr: MR) -> MR:
        return drop_missing_values(mr, lambda slot, marker: normalize_pair(slot, marker) in marker_values)

    for mr, texts, location in entries:
        with add_error_location(location):
            entry = TableEntry(mr and drop_markers(mr), texts, location)
        yield entry


def parse_record_mr(record: Record, roles: ColumnRoles) -> MR:
    """Return the MR in the record's MR column, or else the MR formed by its nonempty slot columns.

    The act column supplies the dialogue act of an MR that has none.
    """
    cells: dict[str, Any] = record.cells
    act_cell = cells.get(roles.act_column) if roles.act_column else ""
    act = "" if is_missing_marker(act_cell) else format_cell(act_cell)
    if not roles.mr_column:
        slot_cells = {column: cells[column] for column in roles.slot_columns if format_cell(cells.get(column))}
        return convert_to_mr({ACT_KEY: act} | slot_cells)
    mr_cell = cells.get(roles.mr_column, "")
    # pandas serializes a dict cell as a Python literal.
    if isinstance(mr_cell, str) and mr_cell.startswith("{") and len(mr_cell) <= MAX_MR_CHARS:
        with suppress(ValueError, SyntaxError, TypeError):
            mr_cell = ast.literal_eval(mr_cell)
    mr = convert_to_mr(mr_cell)
    if act and not mr.acts[0].name:
        act_name = convert_to_mr({ACT_KEY: act}).acts[0].name
        return MR.from_pairs(mr.pairs, act_name)
    return mr


def require_texts(rows: Iterable[Row | TableEntry]) -> None:
    """Raise an InputError for the first row that has no reference text."""
    for row in rows:
        if not row.texts:
            raise InputError(
                f"{row.location}: {quote_value(row.mr or 'this item')} has no reference text. "
                "Add one, or remove the row."
            )


def _reject_infinite_numbers(rows: list[Row]) -> None:
    """Raise an InputError for the first infinity in a slot whose other values are mostly quantities."""
    distinct_pairs = {pair for row in rows for pair in row.mr.pairs}
    infinite_slots = {slot for slot, value in distinct_pairs if is_infinity(value)}
    numeric_slots = {slot for slot in infinite_slots if _has_quantities(rows, slot)}
    if not numeric_slots:
        return
    for row in rows:
        with add_error_location(row.location):
            for slot, value in row.mr.pairs:
                if slot in numeric_slots:
                    reject_infinity(slot, value)


def _has_quantities(rows: list[Row], slot: str) -> bool:
    values = (value for row in rows for name, value in row.mr.pairs if name == slot)
    return is_majority(is_quantity(value) for value in values if not is_infinity(value))


def _parse_entries(table: Table, roles: ColumnRoles) -> Iterator[TableEntry]:
    """Yield the MR, with its missing-value markers, and the texts of each record that describes an item."""
    has_mrs = _has_mrs(roles)
    numeric_columns = [
        column
        for column in find_numeric_columns(table, roles.slot_columns)
        if not has_number_lists(table, column, roles.text_columns)
    ]
    number_columns = NumberColumns(table, numeric_columns, roles.text_columns)
    for record in _select_item_records(table, roles):
        with add_error_location(record.location):
            texts: list[str] = []
            # Deduplicate across columns: a `target` cell usually repeats one of the `references`.
            for column in roles.text_columns:
                previous_texts = set(texts)
                cell = record.cells.get(column)
                cell_texts = [""] if has_mrs and is_missing_marker(cell) else extract_texts(cell)
                texts += [text for text in cell_texts if text not in previous_texts]
            mr = parse_record_mr(number_columns.convert_record(record), roles) if has_mrs else None
        yield TableEntry(mr, tuple(texts), record.location)


def _select_item_records(table: Table, roles: ColumnRoles) -> list[Record]:
    """Return the records that describe an item. Each record with a sentence does."""
    records = list(table)
    # In the common case, no record needs to be classified.
    if all(_has_sentence(record, roles) or is_mr_like(record.cells.get(roles.mr_column or "")) for record in records):
        return records
    classified_rows = classify_rows(Table(table.name, records))
    return [record for record, kind in classified_rows if kind == "item" or _has_sentence(record, roles)]


def _has_sentence(record: Record, roles: ColumnRoles) -> bool:
    """Return whether a text cell has several words. A summary row can have its label or a count there."""
    return any(len(str(record.cells.get(column)).split()) >= MIN_PROSE_WORDS for column in roles.text_columns)


def _has_mrs(roles: ColumnRoles) -> bool:
    return bool(roles.mr_column or roles.act_column or roles.slot_columns)
