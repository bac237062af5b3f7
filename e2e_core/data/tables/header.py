"""Header detection in a grid of cells. The rule depends on the shape of the rows, not on keywords in their cells:

1. Title rows come first. A title row fills one cell, or at most half of the table's width, or is narrower than the
   table and precedes an empty row.
2. The next row is the header, unless it contains an MR or a sentence, in which case the table has no header.

The one exception: a row that labels a column of MRs `mr` is the header, regardless of its shape.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from statistics import median_low
from typing import NamedTuple

from e2e_core.data.cells import format_cell, is_empty
from e2e_core.data.tables.column_names import classify_column_name
from e2e_core.data.tables.table import Record, format_unnamed_column, is_majority, is_mr_like
from e2e_core.data.tokens import UNSPACED_SCRIPTS
from e2e_core.errors import InputError, quote_value

# At least three words and a sentence terminator; at least eight words that don't end like a label; or a terminated
# sentence in a script without spaces.
_SENTENCE = re.compile(rf"(?:\S++ ){{2}}.*[.!]|(?:\S++ ){{7}}.*[^?)\]:]|[{UNSPACED_SCRIPTS}].*[。！]", re.DOTALL)
# At least three words, or four characters of a script without spaces.
_PROSE = re.compile(rf" \S++ |[{UNSPACED_SCRIPTS}]{{4}}")


class GridRow(NamedTuple):
    """A row of cells, before column names are assigned."""

    number: int  # 1-based line or row number in the source
    cells: Sequence[object]


class HeaderLayout(NamedTuple):
    """The result of header detection."""

    start_index: int  # index of the header row, or of the first data row if there is no header
    has_header: bool
    mr_column_indices: list[int]
    has_mr_label: bool  # whether the header has a conventional name, such as `mr`, above a column of MRs


def find_header(head_rows: Sequence[GridRow]) -> HeaderLayout:
    """Return the header layout of a grid.

    :param head_rows: The first rows of the grid, including empty rows.
    """
    # Index of each nonempty row -> column indices of its MR cells.
    mr_cells = {index: _find_mr_indices(row) for index, row in enumerate(head_rows) if _find_nonempty_indices(row)}
    if not mr_cells:
        return HeaderLayout(len(head_rows), has_header=False, mr_column_indices=[], has_mr_label=False)
    start_index = _find_start_index(head_rows, mr_cells)
    body_indices = [index for index in mr_cells if index > start_index] or [start_index]

    mr_counts = Counter(chain.from_iterable(mr_cells[index] for index in body_indices))
    mr_columns = sorted(
        column
        for column, count in mr_counts.items()
        if 2 * count > len(body_indices) or column in mr_cells[start_index]
    )
    for label_index, column in _iter_mr_labels(head_rows, mr_cells, mr_counts):
        if column in mr_columns or label_index == start_index:
            labeled_columns = sorted({column, *mr_columns})
            return HeaderLayout(label_index, has_header=True, mr_column_indices=labeled_columns, has_mr_label=True)

    has_mr = not mr_cells[start_index].isdisjoint(mr_columns)
    has_sentence = _has_sentence(head_rows, start_index, body_indices)
    return HeaderLayout(
        start_index, has_header=not (has_mr or has_sentence), mr_column_indices=mr_columns, has_mr_label=False
    )


def iter_records(
    source_name: str,
    head_rows: Sequence[GridRow],
    remaining_rows: Iterable[GridRow],
    layout: HeaderLayout,
    row_unit: str,
) -> Iterator[Record]:
    """Yield a record for each nonempty row below the header.

    :param source_name: Name of the file in record locations and error messages.
    :param head_rows: The rows from which `layout` was detected.
    :param row_unit: The term for a row in locations: "line" or "row".
    """
    table_rows = head_rows[layout.start_index :]
    if not table_rows:
        return
    first_row = table_rows[0]
    width = len(first_row.cells)
    if layout.has_header:
        labels = _parse_labels(first_row, f"{source_name}, {row_unit} {first_row.number}")
        data_rows = table_rows[1:]
    else:
        labels = []
        data_rows = table_rows
    column_names = _assign_column_names(table_rows, labels)

    for row_number, cells in chain(data_rows, remaining_rows):
        if all(map(is_empty, cells)) or _is_repeated_header(cells, labels):
            continue
        location = f"{source_name}, {row_unit} {row_number}"
        if len(cells) > width and not all(map(is_empty, cells[width:])):
            raise InputError(
                f"{location}: the row has {len(cells)} cells, but the table has {width} columns. "
                "Enclose a cell that contains the delimiter in double quotes."
            )
        cells_by_column = {name: cells[index] if index < len(cells) else "" for index, name in column_names.items()}
        if len(column_names) < width:
            cells_by_column |= _collect_unnamed_cells(cells, column_names)
        yield Record(location, cells_by_column)


def _find_start_index(head_rows: Sequence[GridRow], mr_cells: dict[int, set[int]]) -> int:
    """Return the index of the first nonempty row that contains an MR or is not a title, or else of the first title."""
    row_indices = list(mr_cells)
    title_indices = _find_title_indices(head_rows, row_indices)
    return next((index for index in row_indices if mr_cells[index] or index not in title_indices), row_indices[0])


def _find_title_indices(head_rows: Sequence[GridRow], row_indices: list[int]) -> set[int]:
    """Return those of `row_indices` whose row has the shape of a title."""
    nonempty_columns = {index: _find_nonempty_indices(head_rows[index]) for index in row_indices}
    first_column = min(columns[0] for columns in nonempty_columns.values())
    row_widths = {index: columns[-1] + 1 - first_column for index, columns in nonempty_columns.items()}
    # The median of the widest two thirds of the rows.
    table_width = median_low(sorted(row_widths.values())[len(row_indices) // 3 :])

    def is_title(index: int) -> bool:
        cell_count = len(nonempty_columns[index])
        precedes_empty_row = index + 1 not in nonempty_columns
        if row_widths[index] < table_width and (cell_count == 1 or precedes_empty_row):
            return True
        # A half-empty row of two columns can be a header: pandas leaves its index column unnamed.
        return table_width > 2 and 2 * cell_count <= table_width

    return set(filter(is_title, row_indices))


def _iter_mr_labels(
    head_rows: Sequence[GridRow], mr_cells: dict[int, set[int]], column_indices: Iterable[int]
) -> Iterator[tuple[int, int]]:
    """Yield the row and column index of each label such as `mr` or `act` that is above its column's first MR."""
    for column in column_indices:
        first_mr_index = next(index for index, columns in mr_cells.items() if column in columns)
        for index in range(first_mr_index):
            if classify_column_name(_get_cell_text(head_rows[index], column)) in ("mr", "act"):
                yield index, column


def _has_sentence(head_rows: Sequence[GridRow], row_index: int, body_indices: list[int]) -> bool:
    """Return whether the row has a sentence above a column of prose. Above numbers, `Size in sq. ft.` is a label."""
    return any(
        _SENTENCE.fullmatch(str(cell))
        and is_majority(bool(_PROSE.search(_get_cell_text(head_rows[index], column))) for index in body_indices)
        for column, cell in enumerate(head_rows[row_index].cells)
    )


def _parse_labels(header: GridRow, location: str) -> list[str]:
    """Return the header's cells as strings, and raise an InputError if a nonempty one is repeated."""
    labels = [format_cell(cell) for cell in header.cells]
    for label, count in Counter(filter(None, labels)).items():
        if count > 1:
            raise InputError(f"{location}: duplicate column name {quote_value(label)}. Rename one of the columns.")
    return labels


def _assign_column_names(table_rows: Sequence[GridRow], labels: list[str]) -> dict[int, str]:
    """Return the column names by index, omitting columns that are empty in all of `table_rows`."""
    nonempty_indices = {index for row in table_rows for index in _find_nonempty_indices(row)}
    return {
        index: labels[index] if labels and labels[index] else format_unnamed_column(index)
        for index in range(len(table_rows[0].cells))
        if index in nonempty_indices
    }


def _collect_unnamed_cells(cells: Sequence[object], column_names: dict[int, str]) -> dict[str, object]:
    """Return the nonempty cells of the columns that had neither a label nor a value in the first rows."""
    return {
        format_unnamed_column(index): cell
        for index, cell in enumerate(cells)
        if index not in column_names and not is_empty(cell)
    }


def _find_nonempty_indices(row: GridRow) -> list[int]:
    return [index for index, cell in enumerate(row.cells) if not is_empty(cell)]


def _find_mr_indices(row: GridRow) -> set[int]:
    return {index for index, cell in enumerate(row.cells) if is_mr_like(cell)}


def _get_cell_text(row: GridRow, column_index: int) -> str:
    return str(row.cells[column_index]) if column_index < len(row.cells) else ""


def _is_repeated_header(cells: Sequence[object], labels: list[str]) -> bool:
    """Return whether the row repeats the header, as it does in concatenated files."""
    return len(labels) > 1 and cells[0] == labels[0] and list(cells) == labels
