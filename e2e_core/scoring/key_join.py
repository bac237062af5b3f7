"""Join hypotheses to references on a column that both tables have, such as an ID."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from e2e_core.data.mr import normalize_slot_name
from e2e_core.data.tables.column_names import classify_column_name, is_metadata_column
from e2e_core.data.tables.column_roles import resolve_column_names
from e2e_core.data.tables.corpus import TableEntry
from e2e_core.data.tables.table import Table
from e2e_core.errors import InputError, quote_value

# An integer as spreadsheets and pandas rewrite it: `007` and `7.0` are the key `7`.
_INTEGER_PATTERN = re.compile(r"(\d+)(?:\.0+)?")
# Normalized names of columns that usually number the rows of their own file. Any other key column takes precedence.
_ROW_NUMBER_NAME_PATTERN = re.compile(r"#|idx|index|row|unnamed:\d+|column\d+")


class KeyColumn(NamedTuple):
    """A candidate for the join key."""

    name: str
    keys: list[str]  # one for each entry of the table


def read_key_columns(table: Table, entries: list[TableEntry], excluded_columns: Sequence[str]) -> dict[str, KeyColumn]:
    """Return the columns of `table` other than `excluded_columns`, by normalized name, in order of precedence."""
    excluded_names = resolve_column_names(table, excluded_columns)
    cells_by_location = {record.location: record.cells for record in table.head}
    columns = {
        normalize_slot_name(name): KeyColumn(
            name, [_normalize_key(cells_by_location[entry.location].get(name)) for entry in entries]
        )
        for name in table.columns
        if name not in excluded_names
    }
    return dict(sorted(columns.items(), key=lambda item: bool(_ROW_NUMBER_NAME_PATTERN.fullmatch(item[0]))))


def align_by_key(
    references: list[TableEntry],
    hypotheses: list[TableEntry],
    reference_columns: dict[str, KeyColumn],
    hypothesis_columns: dict[str, KeyColumn],
) -> tuple[list[TableEntry], list[TableEntry]]:
    """Return the reference rows and the hypothesis of each; or both unchanged, if there is no key column.

    A key column is unique among the hypotheses, and has the same set of values in both tables.
    """
    for name, (_, keys) in hypothesis_columns.items():
        if name in reference_columns and sorted(keys) == sorted(set(reference_columns[name].keys)):
            return _join_on_keys(references, reference_columns[name].keys, dict(zip(keys, hypotheses)))
    for name, column in hypothesis_columns.items():
        if is_metadata_column(column.name) and classify_column_name(column.name) != "note":
            _validate_id_order(hypotheses, column, reference_columns.get(name))
    return references, hypotheses


def _normalize_key(cell: object) -> str:
    key = "" if cell is None else str(cell).strip()
    match = _INTEGER_PATTERN.fullmatch(key)
    return match[1].lstrip("0") or "0" if match else key


def _join_on_keys(
    references: list[TableEntry], reference_keys: list[str], hypotheses_by_key: dict[str, TableEntry]
) -> tuple[list[TableEntry], list[TableEntry]]:
    """Return the reference rows and the hypothesis of each. Rows without MRs are merged if they have the same key."""
    if references[0].mr:
        return references, [hypotheses_by_key[key]._replace(mr=row.mr) for key, row in zip(reference_keys, references)]
    rows_by_key: dict[str, list[TableEntry]] = {}
    for key, row in zip(reference_keys, references):
        rows_by_key.setdefault(key, []).append(row)
    merged_rows = [
        rows[0]._replace(texts=tuple(text for row in rows for text in row.texts)) for rows in rows_by_key.values()
    ]
    return merged_rows, [hypotheses_by_key[key] for key in rows_by_key]


def _validate_id_order(hypotheses: list[TableEntry], column: KeyColumn, reference_column: KeyColumn | None) -> None:
    """Reject a join by position that the ID column of the hypotheses contradicts.

    :param reference_column: The references' column of the same name, if they have one.
    """
    ids = list(filter(None, column.keys))
    reference_ids = list(filter(None, reference_column.keys)) if reference_column else []
    is_row_numbering = any(ids == list(map(str, range(start, start + len(ids)))) for start in (0, 1))
    if is_row_numbering or ids == reference_ids:
        return
    if not set(ids).isdisjoint(reference_ids):
        # The references may number their rows, so an output can have the ID of any one reference of its MR.
        remaining_ids = iter(reference_ids)
        for hypothesis, key in zip(hypotheses, column.keys):
            if key and key not in remaining_ids:
                raise InputError(
                    f"{hypothesis.location}: {column.name} {quote_value(key)} is repeated, out of order or not in the "
                    "references. Give each ID of the references one output, or exclude the column with --ignore-column."
                )
    elif classify_column_name(column.name) == "id" and all(map(str.isdecimal, ids)) and sorted(ids, key=int) != ids:
        raise InputError(
            f"{hypotheses[0].location}: without MRs to join on, outputs are matched by position, but column "
            f"{column.name} is out of order. Sort the rows, or exclude the column with --ignore-column."
        )
