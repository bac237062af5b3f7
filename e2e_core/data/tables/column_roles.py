"""Inference of each column's role. Explicit settings take precedence, and an ambiguous role raises an InputError.

- The MR column is named `mr` or contains MRs. A table without one is a *spreadsheet*: it has one column per slot.
- The text column has the name that best matches the table's purpose. In a spreadsheet, it is the prose column that
  contains the values of other columns.
- A spreadsheet's slot columns are those that its texts realize, or those that match the slots of a model or of a
  related file.
"""

import re
from collections.abc import Collection, Sequence
from itertools import filterfalse
from typing import NamedTuple

from e2e_core.data.columns import AUTO, ColumnSettings
from e2e_core.data.missing_values import MarkerValues
from e2e_core.data.mr import normalize_slot_name
from e2e_core.data.mr_parser import sanitize_slot_name
from e2e_core.data.tables.column_names import ColumnKind, classify_column_name, is_metadata_column
from e2e_core.data.tables.reader import TablePurpose
from e2e_core.data.tables.slot_column_detection import TableSample
from e2e_core.data.tables.table import Table, is_majority, is_mr_like, is_unnamed_column
from e2e_core.data.triples import (
    contains_triples,
    create_triples_error,
    has_rdf_syntax,
    has_triple_roles,
    is_triple_sequence,
)
from e2e_core.errors import InputError, format_choices, quote_value

# The option that selects the text column, for error messages.
_TEXT_COLUMN_OPTIONS: dict[TablePurpose, str] = {
    "corpus": "--text-column or data.text_column",
    "references": "--text-column",
    "outputs": "--text-column, or with --output-column if the references have a column of that name",
}
_TRIPLE_COLUMN_NAME = re.compile(r"triple|rdf|graph", re.IGNORECASE)


class MissingColumnError(InputError):
    """An explicit column name matches no column."""

    def __init__(self, name: str, available_columns: str) -> None:
        super().__init__(name, available_columns)
        self.name = name
        self.available_columns = available_columns

    def __str__(self) -> str:
        return f"there is no column {quote_value(self.name)}. The columns are: {self.available_columns}."


class ColumnRoles(NamedTuple):
    """The column names of a table, grouped by role."""

    mr_column: str | None
    act_column: str | None
    text_columns: list[str]
    slot_columns: list[str]
    ignored_columns: list[str]
    # The missing-value markers that are real values. If None, the texts of the table decide.
    marker_values: MarkerValues | None = None
    inferred_columns: Sequence[str] = ()  # the named columns that have no explicit role

    def __str__(self) -> str:
        ignored_label = "ignored" if self.mr_column else "ignored (not realized in the texts)"
        columns_by_role = {
            "text": self.text_columns,
            "MR": [self.mr_column] if self.mr_column else [],
            "act": [self.act_column] if self.act_column else [],
            "slots": self.slot_columns,
            ignored_label: self.ignored_columns,
        }
        return "; ".join(f"{role}: {format_choices(columns)}" for role, columns in columns_by_role.items() if columns)

    def to_settings(self) -> ColumnSettings:
        """Return the settings that assign these roles to another table with the same columns."""
        text_columns = [column for column in self.text_columns if not is_unnamed_column(column)]
        if not self.mr_column:
            ignored_columns = [column for column in self.ignored_columns if not is_unnamed_column(column)]
            return ColumnSettings(
                text_column=text_columns, ignore_columns=ignored_columns, slot_columns=self.slot_columns
            )
        is_auto_detected = classify_column_name(self.mr_column) == "mr" or is_unnamed_column(self.mr_column)
        return ColumnSettings(
            mr_column=AUTO if is_auto_detected else self.mr_column,
            text_column=[column for column in text_columns if classify_column_name(column) != "reference"],
        )


def infer_column_roles(
    table: Table, purpose: TablePurpose, settings: ColumnSettings, known_slots: Collection[str] | None = None
) -> ColumnRoles:
    """Return the role of each column of `table`.

    :param settings: Explicit roles. Names that match no column of `table` are skipped.
    :param known_slots: Slot names of a model or of a related file. If None, slot columns are detected from the texts.
    """
    text_columns = resolve_column_names(table, settings.text_column)
    unassigned = _exclude_columns(table.columns, *resolve_column_names(table, settings.ignore_columns), *text_columns)
    mr_column = find_mr_column(table, settings, known_slots or ())
    act_column = _find_act_column(table, _exclude_columns(unassigned, mr_column), mr_column)
    unassigned = _exclude_columns(unassigned, mr_column, act_column)
    slot_columns = [] if mr_column else _find_declared_slot_columns(table, unassigned, settings, known_slots or ())

    if not mr_column and purpose != "outputs":
        _reject_triples(table, _exclude_columns(unassigned, *slot_columns), purpose)
    if purpose == "mrs":
        if not mr_column:
            _reject_unknown_columns(table, _exclude_columns(unassigned, *slot_columns), known_slots or ())
    else:
        sample = TableSample(table.head, table.columns)
        if not text_columns:
            text_columns = _find_text_columns(
                table, sample, unassigned, slot_columns, purpose, is_spreadsheet=not mr_column
            )
        if not mr_column and known_slots is None and text_columns:
            unassigned = _exclude_columns(unassigned, *text_columns)
            slot_columns = _detect_slot_columns(table, sample, unassigned, slot_columns, text_columns)

    ignored_columns = _exclude_columns(table.columns, mr_column, act_column, *text_columns, *slot_columns)
    explicit_columns = resolve_column_names(table, settings.names)
    inferred_columns = list(filterfalse(is_unnamed_column, _exclude_columns(table.columns, *explicit_columns)))
    return ColumnRoles(mr_column, act_column, text_columns, slot_columns, ignored_columns, None, inferred_columns)


def resolve_column_names(table: Table, names: Sequence[str]) -> list[str]:
    """Return the column of `table` that each of `names` refers to, skipping names that match none.

    :param names: Exact column names, names that are equal after normalization, or 1-based column numbers.
    """
    resolved_columns = []
    for name in names:
        matches = [column for column in table.columns if normalize_column_name(column) == normalize_column_name(name)]
        if name in table.columns:
            resolved_columns.append(name)
        elif matches:
            resolved_columns.append(matches[0])
        elif name.isdecimal() and 1 <= int(name) <= len(table.columns):
            resolved_columns.append(table.columns[int(name) - 1])
    return resolved_columns


def require_columns(tables: Sequence[Table], names: Sequence[str]) -> None:
    """Raise a MissingColumnError if one of `names` matches no column in any of `tables`."""
    for name in names:
        if not any(resolve_column_names(table, [name]) for table in tables):
            available_columns = "; ".join(f"in {table.name}, {format_choices(table.columns)}" for table in tables)
            raise MissingColumnError(name, available_columns)


def find_mr_column(table: Table, settings: ColumnSettings, known_slots: Collection[str] = ()) -> str | None:
    """Return the name of the MR column, or None if `table` has none.

    :param settings: Explicit roles. A column with another explicit role is not a candidate.
    :param known_slots: Slot names of a model or of a related file, which help to recognize a spreadsheet.
    """
    if settings.mr_column != AUTO and (explicit_columns := resolve_column_names(table, [settings.mr_column])):
        return explicit_columns[0]
    unassigned = _exclude_columns(table.columns, *resolve_column_names(table, settings.names))
    columns_with_mrs = [column for column in unassigned if _contains_mrs(table, column)]
    candidates = _filter_by_kind(unassigned, "mr") or _filter_by_kind(columns_with_mrs, "act")
    # A spreadsheet can also have cells that parse as MRs, such as `L=20cm, W=40cm`.
    if not candidates and columns_with_mrs and not _has_slot_columns(table, columns_with_mrs, known_slots):
        candidates = columns_with_mrs
    if "MR" in candidates and "output" in unassigned:  # `generate` appends these two columns to those of its input
        return "MR"
    if len(candidates) > 1:
        raise InputError(
            f"{table.name}: ambiguous MR column; the candidates are {format_choices(candidates)}. Select one with "
            "--mr-column or data.mr_column. If they are parts of one MR, enclose the MR in double quotes."
        )
    return candidates[0] if candidates else None


def normalize_column_name(column: str) -> str:
    """Return the key by which a column name is compared with slot names and with other column names."""
    return normalize_slot_name(sanitize_slot_name(column))


def _exclude_columns(columns: Sequence[str], *excluded: str | None) -> list[str]:
    return [column for column in columns if column not in excluded]


def _filter_by_kind(columns: Sequence[str], kind: ColumnKind | None) -> list[str]:
    """Return the columns whose name is of `kind`. None selects the columns without a conventional name."""
    return [column for column in columns if classify_column_name(column) == kind]


def _contains_mrs(table: Table, column: str) -> bool:
    """Return whether at least half of the column's first nonempty cells look like MRs."""
    cells = table.get_nonempty_cells(column)
    return bool(cells) and 2 * sum(map(is_mr_like, cells)) >= len(cells)


def _has_slot_columns(table: Table, columns_with_mrs: list[str], known_slots: Collection[str]) -> bool:
    """Return whether a column outside `columns_with_mrs` is a known slot or is copied into a prose column."""
    sample = TableSample(table.head, table.columns)
    other_columns = _exclude_columns(table.columns, *columns_with_mrs)
    prose_columns = [column for column in other_columns if sample.is_prose(column)]
    value_columns = [
        column
        for column in _filter_by_kind(other_columns, None)
        if not (column in prose_columns or is_unnamed_column(column) or is_metadata_column(column))
    ]
    slot_keys = set(map(normalize_slot_name, known_slots))
    if any(normalize_column_name(column) in slot_keys for column in value_columns):
        return True
    return any(sample.contains_values(prose, column) for prose in prose_columns for column in value_columns)


def _find_act_column(table: Table, columns: list[str], mr_column: str | None) -> str | None:
    candidates = _filter_by_kind(columns, "act")
    if mr_column:
        candidates = [column for column in candidates if not _contains_mrs(table, column)]
    if len(candidates) > 1:
        raise InputError(
            f"{table.name}: ambiguous dialogue act column; the candidates are {format_choices(candidates)}. "
            "Exclude all but one with --ignore-column."
        )
    return candidates[0] if candidates else None


def _find_text_columns(
    table: Table,
    sample: TableSample,
    columns: list[str],
    slot_columns: list[str],
    purpose: TablePurpose,
    *,
    is_spreadsheet: bool,
) -> list[str]:
    """Return the text columns among `columns`, apart from `slot_columns`. Only references can span several columns."""
    unassigned = _exclude_columns(columns, *slot_columns)
    candidates = [column for column in unassigned if not is_metadata_column(column)]
    if not candidates:
        candidates = list(filter(sample.is_prose, unassigned))
    prose_columns = list(filter(sample.is_prose, candidates))

    if purpose == "outputs":
        # `generate` writes a `faithful` column to JSON Lines.
        text_columns = _select_output_columns(candidates, prose_columns, is_generated="faithful" in unassigned)
    else:
        if is_spreadsheet:
            prose_columns = _select_realizing_columns(sample, prose_columns, columns)
        # Beside a prose column, a `ref` or `target` column that is not prose is an identifier or a slot.
        eligible = prose_columns or candidates
        text_columns = _filter_by_kind(eligible, "reference") or _filter_by_kind(eligible, "text")
        if _is_multi_reference(text_columns):
            return text_columns
        if not text_columns:
            requires_prose = is_spreadsheet and len(table.columns) > 1
            text_columns = prose_columns if prose_columns or requires_prose else candidates

    if len(text_columns) > 1:
        raise InputError(
            f"{table.name}: ambiguous text column; the candidates are {format_choices(text_columns)}. "
            f"Select one with {_TEXT_COLUMN_OPTIONS[purpose]}."
        )
    return text_columns


def _is_multi_reference(columns: list[str]) -> bool:
    """Return whether the names denote references, or differ only in a numeric suffix, as `text1` and `text2` do."""
    stems = {normalize_column_name(column).rstrip("0123456789") for column in columns}
    return len(stems) == 1 or bool(_filter_by_kind(columns, "reference"))


def _select_output_columns(candidates: list[str], prose_columns: list[str], *, is_generated: bool) -> list[str]:
    """Return the candidates that may contain system outputs. Outputs can be empty or degenerate, so need not be prose.

    :param is_generated: Whether `generate` wrote the table, in which case its `text` column is unambiguous.
    """
    if output_columns := _filter_by_kind(candidates, "output"):
        return output_columns
    if text_columns := _filter_by_kind(candidates, "text"):
        return text_columns if is_generated else text_columns + _filter_by_kind(prose_columns, None)
    if _filter_by_kind(candidates, "reference"):  # accepted as the outputs only if there is no other candidate
        return candidates
    return prose_columns or candidates


def _select_realizing_columns(sample: TableSample, prose_columns: list[str], columns: list[str]) -> list[str]:
    """Return the prose columns that contain the values of another of `columns`.

    If there are none, return those named like references, or else all of `prose_columns`.
    """
    realizing_columns = [
        prose
        for prose in prose_columns
        if any(sample.contains_values(prose, column) for column in columns if column != prose)
    ]
    # A title column also contains other columns' values, but is itself a part of the text column.
    outermost_columns = [
        column
        for column in realizing_columns
        if not any(_is_part_of(sample, column, other) for other in realizing_columns)
    ]
    named_columns = [column for column in prose_columns if classify_column_name(column) in ("reference", "text")]
    return outermost_columns or named_columns or prose_columns


def _is_part_of(sample: TableSample, column: str, text_column: str) -> bool:
    """Return whether `text_column` contains the values of `column`, but not vice versa."""
    return sample.contains_values(text_column, column) and not sample.contains_values(column, text_column)


def _find_declared_slot_columns(
    table: Table, columns: list[str], settings: ColumnSettings, known_slots: Collection[str]
) -> list[str]:
    """Return those of `columns` that are in `settings.slot_columns` or match one of `known_slots`."""
    explicit_columns = resolve_column_names(table, settings.slot_columns)
    slot_keys = set(map(normalize_slot_name, known_slots))
    return [column for column in columns if column in explicit_columns or normalize_column_name(column) in slot_keys]


def _detect_slot_columns(
    table: Table, sample: TableSample, columns: list[str], declared_columns: list[str], text_columns: list[str]
) -> list[str]:
    """Return those of `columns` that are in `declared_columns` or that the texts realize."""
    candidates = [
        column
        for column in _exclude_columns(columns, *declared_columns)
        if not _is_alternative_text(sample, column, text_columns[0])
    ]
    realized_columns = sample.find_realized_columns(text_columns, candidates)
    if unnamed_columns := list(filter(is_unnamed_column, realized_columns)):
        raise InputError(
            f"{table.name}: the texts realize {format_choices(unnamed_columns)}, but a slot column requires a name. "
            "Add a header row that names each column."
        )
    return [column for column in columns if column in declared_columns or column in realized_columns]


def _is_alternative_text(sample: TableSample, column: str, text_column: str) -> bool:
    """Return whether `column` is a second text for the same row, and therefore not a slot."""
    return (
        classify_column_name(column) in ("reference", "text", "output")
        and sample.is_prose(column)
        and not _is_part_of(sample, column, text_column)
    )


def _reject_triples(table: Table, columns: list[str], purpose: TablePurpose) -> None:
    """Raise an InputError if `columns` are the parts of a triple, or if one of them contains triples."""
    if has_triple_roles(columns):
        raise create_triples_error(f"the columns of {table.name}")
    if purpose == "references" and len(table.columns) == 1:  # only texts
        return
    for column in columns:
        cells = table.get_nonempty_cells(column)
        is_only_column = len(table.columns) == 1
        if not cells or not all(
            contains_triples(cell) or (is_only_column and is_triple_sequence(cell)) for cell in cells
        ):
            continue
        # Beside other slot columns, a cell with pipes is more likely a list.
        is_only_input = all(classify_column_name(other) for other in table.columns if other != column)
        if is_only_input or _TRIPLE_COLUMN_NAME.search(column) or is_majority(map(has_rdf_syntax, cells)):
            raise create_triples_error(f"column {column} of {table.name}")


def _reject_unknown_columns(table: Table, columns: list[str], known_slots: Collection[str]) -> None:
    """Raise an InputError if one of `columns` has values, and a name that is neither conventional nor metadata."""
    unknown_columns = [
        column
        for column in _filter_by_kind(columns, None)
        if table.get_nonempty_cells(column) and not is_metadata_column(column)
    ]
    if unknown_columns:
        raise InputError(
            f"{table.name}: the model has no slot for {format_choices(unknown_columns)}; "
            f"its slots are {format_choices(known_slots)}. "
            "Exclude a column with --ignore-column, or select the MR column with --mr-column."
        )
