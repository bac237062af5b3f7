"""Read references and hypotheses, and join them into segments.

Error messages call hypotheses "outputs", as the command line and the public API do.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from os import PathLike, fspath
from typing import Any, NamedTuple

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.missing_values import collect_marker_values
from e2e_core.data.mr import MR
from e2e_core.data.rows import Row, group_rows_by_mr
from e2e_core.data.tables.column_names import classify_column_name
from e2e_core.data.tables.column_roles import (
    ColumnRoles,
    find_mr_column,
    infer_column_roles,
    require_columns,
    resolve_column_names,
)
from e2e_core.data.tables.corpus import TableEntry, iter_entries, require_texts
from e2e_core.data.tables.reader import read_table
from e2e_core.data.tables.table import Table
from e2e_core.errors import InputError, add_error_location, format_choices, log_message, quote_value
from e2e_core.scoring.corpus import Segment
from e2e_core.scoring.key_join import align_by_key, read_key_columns

_MAX_QUOTE_LENGTH = 300  # characters of an MR or text in an error message
_REFERENCES_HINT = "Pass a reference file as the first argument: REFS A B."
_MAX_LOCATION_COUNT = 10  # locations that a note lists

# A file path, a DataFrame, a mapping from MRs to texts, or a sequence of texts. An element is one text or several.
TextSource = str | PathLike[str] | Mapping[Any, Any] | Iterable[Any]


class ReadOptions(NamedTuple):
    """The encoding and the column overrides for reading references and hypotheses."""

    encoding: str
    columns: ColumnSettings  # `text_column` applies to the references if they have it, and otherwise to the hypotheses
    output_column: str  # the column of the hypotheses, or "" to infer it


class _ParsedTable(NamedTuple):
    """A table, the roles of its columns, and the entries that were read with those roles."""

    table: Table
    roles: ColumnRoles
    entries: list[TableEntry]


def match_hypotheses_to_references(
    references: TextSource | None, systems: Sequence[TextSource], options: ReadOptions
) -> list[list[Segment]]:
    """Return the segments of each system, in the order of the references.

    The join key is the MR if both tables have MRs, else a column that both have, such as an ID, else the row order.

    :param references: The references, or None if each system's table contains the same references.
    :param systems: The hypotheses of each system. Each is joined as if it were the only system.
    """
    reference_tables = [] if references is None else [read_table(references, "references", options.encoding).load_all()]
    hypothesis_tables = _read_hypothesis_tables(systems, options.encoding)
    require_columns([*reference_tables, *hypothesis_tables], options.columns.names)
    if options.output_column:
        require_columns(hypothesis_tables, [options.output_column])

    parsed_references = None
    segments_by_system = []
    notes: list[str] = []
    for system_number, table in enumerate(hypothesis_tables, 1):
        reference_table = reference_tables[0] if reference_tables else table
        roles = _infer_reference_roles(reference_table, table, options.columns)
        if references is None:
            _require_reference_column(table, roles, options)
        if not parsed_references or (parsed_references.table, parsed_references.roles) != (reference_table, roles):
            parsed_references = _parse_table(reference_table, roles)
        parsed_hypotheses = _parse_hypotheses(
            table, parsed_references, _resolve_hypothesis_columns(reference_table, options)
        )
        with add_error_location(f"system {system_number}") if len(systems) > 1 else nullcontext():
            aligned_entries = _align_entries(parsed_references, parsed_hypotheses, options.columns.ignore_columns)
            segments_by_system.append(_build_segments(*aligned_entries))
        notes += _iter_empty_text_notes(parsed_references, parsed_hypotheses)
    for note in dict.fromkeys(notes):
        log_message(f"note: {note}")
    if references is None:
        return [_reorder_segments(segments, segments_by_system[0]) for segments in segments_by_system]
    return segments_by_system


def _read_hypothesis_tables(systems: Sequence[TextSource], encoding: str) -> list[Table]:
    """Return the table of each system. A repeated source is read once, because a pipe or an iterator is consumed."""
    source_keys = [fspath(source) if isinstance(source, str | PathLike) else id(source) for source in systems]
    sources_by_key = dict(zip(source_keys, systems))
    tables_by_key = {key: read_table(source, "outputs", encoding).load_all() for key, source in sources_by_key.items()}
    return [tables_by_key[key] for key in source_keys]


def _require_reference_column(table: Table, reference_roles: ColumnRoles, options: ReadOptions) -> None:
    """Raise an InputError unless `table` has references in another column than its hypotheses."""
    hypothesis_roles = infer_column_roles(table, "outputs", _resolve_hypothesis_columns(table, options), ())
    if not set(reference_roles.text_columns) - set(hypothesis_roles.text_columns):
        raise InputError(f"there are no references beside the output column in {table.name}. {_REFERENCES_HINT}")


def _iter_empty_text_notes(references: _ParsedTable, hypotheses: _ParsedTable) -> Iterator[str]:
    """Yield a note with the locations of the empty references, and one if all hypotheses are empty."""
    if locations := [entry.location for entry in references.entries if "" in entry.texts or not entry.texts]:
        yield f"empty references are ignored: {format_choices(locations, _MAX_LOCATION_COUNT)}."
    if not any(text for entry in hypotheses.entries for text in entry.texts):
        yield f"{hypotheses.table.name}: every output in column {hypotheses.roles.text_columns[0]} is empty."


def _reorder_segments(segments: list[Segment], expected_segments: list[Segment]) -> list[Segment]:
    """Return `segments` in the order of `expected_segments`, which must have the same MRs and references."""
    if Counter(map(_get_segment_key, segments)) != Counter(map(_get_segment_key, expected_segments)):
        raise InputError(f"the systems have different MRs or references. {_REFERENCES_HINT}")
    segments_by_key: dict[Hashable, list[Segment]] = {}
    for segment in reversed(segments):
        segments_by_key.setdefault(_get_segment_key(segment), []).append(segment)
    return [segments_by_key[_get_segment_key(expected)].pop() for expected in expected_segments]


def _get_segment_key(segment: Segment) -> Hashable:
    return segment.mr and segment.mr.key, *sorted(segment.references)


def _resolve_hypothesis_columns(reference_table: Table, options: ReadOptions) -> ColumnSettings:
    """Return the column settings that apply to a hypothesis table."""
    if options.output_column:
        text_columns = [options.output_column]
    else:
        text_columns = [
            name for name in options.columns.text_column if not resolve_column_names(reference_table, [name])
        ]
    return options.columns.copy_with(text_column=text_columns)


def _infer_reference_roles(table: Table, hypothesis_table: Table, columns: ColumnSettings) -> ColumnRoles:
    """Return roles for the reference table under which its MRs can be joined with those of `hypothesis_table`."""
    # If the hypotheses have MRs, their slots identify the slot columns of a reference spreadsheet.
    roles = infer_column_roles(table, "references", columns, _find_mr_column_slots(hypothesis_table, columns))
    # MRs without dialogue acts would never equal reference MRs that take an act from a separate column.
    if roles.mr_column and roles.act_column and _has_mrs_without_acts(hypothesis_table, columns):
        return roles._replace(act_column=None)
    return roles


def _parse_hypotheses(table: Table, references: _ParsedTable, columns: ColumnSettings) -> _ParsedTable:
    """Parse a hypothesis table, using the slots of the references to identify its slot columns."""
    roles = infer_column_roles(table, "outputs", columns, _collect_slots(references.entries))
    reference_slot_columns = set(map(str.casefold, references.roles.slot_columns))
    missing_slot_columns = reference_slot_columns - set(map(str.casefold, roles.slot_columns))
    if missing_slot_columns and not roles.mr_column:
        # A partial MR, such as a name column alone, is not a join key.
        roles = roles._replace(slot_columns=[], act_column=None)
    if table.columns == references.table.columns and set(references.roles.text_columns) & set(roles.text_columns):
        _validate_shared_text_column(table, roles)
    roles = roles._replace(marker_values=collect_marker_values(entry.mr for entry in references.entries))
    hypotheses = _parse_table(table, roles)
    if _has_only_integers(hypotheses.entries) and not _has_only_integers(references.entries):
        raise InputError(
            f"{table.name}: the outputs are all integers, such as {hypotheses.entries[0].texts[0]}, so they are IDs "
            "rather than texts. Add a text column, or specify it with --output-column."
        )
    return hypotheses


def _has_only_integers(entries: list[TableEntry]) -> bool:
    return all("".join(entry.texts).isdecimal() for entry in entries)


def _parse_table(table: Table, roles: ColumnRoles) -> _ParsedTable:
    if not roles.text_columns:
        raise InputError(
            f"{table.name}: no text column found among {format_choices(table.columns)}. Specify it with --text-column."
        )
    entries = list(iter_entries(table, roles))
    if not entries:
        raise InputError(f"{table.name}: there are only summary rows. Add a row with a text.")
    return _ParsedTable(table, roles, entries)


def _collect_slots(entries: Iterable[TableEntry]) -> set[str]:
    return {slot for entry in entries if entry.mr for slot, _ in entry.mr.pairs}


def _find_mr_column_slots(table: Table, columns: ColumnSettings) -> set[str] | None:
    """Return the slot names that occur in the table's MR column, or None if it has no MR column."""
    mr_column = find_mr_column(table, columns)
    if not mr_column:
        return None
    return _collect_slots(iter_entries(table, ColumnRoles(mr_column, None, [], [], [])))


def _has_mrs_without_acts(table: Table, columns: ColumnSettings) -> bool:
    """Return whether the table has an MR column, but no dialogue acts in it or in a separate column."""
    mr_column = find_mr_column(table, columns)
    if not mr_column or any(str(cell).endswith(")") for cell in table.get_nonempty_cells(mr_column)):
        return False
    return "act" not in map(classify_column_name, table.columns)


def _validate_shared_text_column(table: Table, roles: ColumnRoles) -> None:
    """Allow one column as both references and hypotheses only if no other column could be either."""
    candidate_columns = [
        column for column in roles.ignored_columns if classify_column_name(column) in ("reference", "text", "output")
    ]
    if candidate_columns:
        raise InputError(
            f"{table.name}: column {roles.text_columns[0]} would be both the references and the outputs, although the "
            f"table also has {format_choices(candidate_columns)}. Specify the reference column with --text-column "
            "and the output column with --output-column."
        )


def _align_entries(
    references: _ParsedTable, hypotheses: _ParsedTable, ignored_columns: list[str]
) -> tuple[list[TableEntry], list[TableEntry]]:
    """Return the reference rows and the hypotheses, ready to be joined on MRs or by position."""
    if hypotheses.entries[0].mr and references.entries[0].mr:
        return references.entries, hypotheses.entries
    reference_keys, hypothesis_keys = (
        read_key_columns(table, entries, [*roles.text_columns, *ignored_columns])
        for table, roles, entries in (references, hypotheses)
    )
    return align_by_key(references.entries, hypotheses.entries, reference_keys, hypothesis_keys)


def _build_segments(reference_rows: list[TableEntry], hypotheses: list[TableEntry]) -> list[Segment]:
    """Return the segments, joined on the MR if both sides have MRs, and otherwise by position."""
    for hypothesis in hypotheses:
        if len(hypothesis.texts) != 1:
            raise InputError(
                f"{hypothesis.location}: found {len(hypothesis.texts)} texts. Provide exactly one output for each MR."
            )
    references = _group_references(reference_rows)
    if not (hypotheses[0].mr and references[0].mr):
        hypotheses = _strip_trailing_blank_lines(hypotheses, len(references), len(reference_rows))
    if len(references) < len(reference_rows) == len(hypotheses) and not hypotheses[0].mr:
        # There is one hypothesis per reference row, not per distinct MR.
        hypotheses = [hypothesis._replace(mr=row.mr) for hypothesis, row in zip(hypotheses, reference_rows)]

    count_summary = f"{len(hypotheses)} outputs for {len(references)} MRs"
    if hypotheses[0].mr and references[0].mr:
        hypotheses = _align_by_mr(references, _deduplicate_by_mr(hypotheses, count_summary), count_summary)
    elif hypotheses[0].mr and len(hypotheses) != len(references):
        hypotheses = list(_deduplicate_by_mr(hypotheses, count_summary).values())
    return _join_by_position(references, hypotheses, count_summary)


def _group_references(rows: list[TableEntry]) -> list[TableEntry]:
    """Return one entry per distinct MR, or per row if there are no MRs. Empty references are dropped."""
    grouped_rows = group_rows_by_mr(Row(mr, texts, location) for mr, texts, location in rows if mr)
    if grouped_rows:
        references = [TableEntry(*row) for row in grouped_rows]
    else:
        references = [row._replace(texts=tuple(filter(None, row.texts))) for row in rows]
    require_texts(references)
    return references


def _strip_trailing_blank_lines(hypotheses: list[TableEntry], segment_count: int, row_count: int) -> list[TableEntry]:
    """Drop trailing empty hypotheses until there is one hypothesis per segment or per reference row."""
    end = len(hypotheses)
    while end > segment_count and end != row_count:
        last_hypothesis = hypotheses[end - 1]
        if last_hypothesis.mr is not None or last_hypothesis.texts != ("",):
            break
        end -= 1
    return hypotheses[:end]


def _deduplicate_by_mr(hypotheses: list[TableEntry], count_summary: str) -> dict[MR, TableEntry]:
    """Return the hypotheses by MR key. Identical duplicates count once; conflicting duplicates are an error."""
    hypotheses_by_mr: dict[MR, TableEntry] = {}
    for hypothesis in hypotheses:
        if not hypothesis.mr:
            continue
        first_hypothesis = hypotheses_by_mr.setdefault(hypothesis.mr.key, hypothesis)
        if first_hypothesis.texts != hypothesis.texts:
            raise InputError(
                f"{hypothesis.location}: {count_summary}; {_quote_entry(hypothesis)} has a different output at "
                f"{first_hypothesis.location}. Remove one of them."
            )
    return hypotheses_by_mr


def _align_by_mr(
    references: list[TableEntry], hypotheses_by_mr: dict[MR, TableEntry], count_summary: str
) -> list[TableEntry]:
    """Return the hypotheses in the order of the references. Both must have the same set of MRs."""
    references_by_mr = {reference.mr.key: reference for reference in references if reference.mr}
    for mr_key, hypothesis in hypotheses_by_mr.items():
        if mr_key not in references_by_mr:
            raise InputError(
                f"{hypothesis.location}: {count_summary}; {_quote_entry(hypothesis)} has no references. "
                "Check both files."
            )
    for mr_key, reference in references_by_mr.items():
        if mr_key not in hypotheses_by_mr:
            raise InputError(
                f"{count_summary}; the first MR without an output is {_quote_entry(reference)} "
                f"({reference.location}). Add its output."
            )
    return [hypotheses_by_mr[mr_key] for mr_key in references_by_mr]


def _join_by_position(references: list[TableEntry], hypotheses: list[TableEntry], count_summary: str) -> list[Segment]:
    if len(hypotheses) != len(references):
        shorter, longer = sorted([hypotheses, references], key=len)
        unmatched = longer[len(shorter)]
        raise InputError(
            f"{count_summary}; the first unmatched entry is {_quote_entry(unmatched)} ({unmatched.location}). "
            "Provide one output for each distinct MR, in the order of the references."
        )
    return [
        Segment(reference.mr or hypothesis.mr, hypothesis.texts[0], reference.texts)
        for reference, hypothesis in zip(references, hypotheses)
    ]


def _quote_entry(entry: TableEntry) -> str:
    """Return the entry's MR, or its first text if it has no MR, quoted for an error message."""
    return quote_value(entry.mr or entry.texts[0], _MAX_QUOTE_LENGTH)
