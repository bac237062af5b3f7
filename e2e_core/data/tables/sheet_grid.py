"""The visible cells of a worksheet as a grid with one header row and no merged cells.

A merged range gives its value to each row and column that it covers and that has other content. There are two
exceptions for a range that covers several such columns:

1. If it is alone in its row, it is a title or a section heading, and the row is omitted.
2. In the header, it names a group of columns, whose labels are in the next row.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from e2e_core.data.tables.header import GridRow, HeaderLayout, find_header
from e2e_core.data.tables.table import HEAD_ROW_COUNT
from e2e_core.data.tables.xlsx import MergedRange, SparseRows, Worksheet
from e2e_core.errors import InputError


class _ColumnSpan(NamedTuple):
    """The part of a merged range in one row, if it covers several columns. The first column holds the value."""

    reference: str
    column_numbers: list[int]


class SheetGrid:
    """The grid of a worksheet. An ambiguous merged header raises an InputError.

    `heading_references` are the omitted ranges below the header, such as A5:D5.
    """

    def __init__(self, sheet: Worksheet) -> None:
        self._rows = _select_visible_cells(sheet)
        self._spans: dict[int, list[_ColumnSpan]] = {}  # by row number
        merged_values = list(_iter_visible_ranges(sheet))
        for merged, value in merged_values:
            self._rows.setdefault(merged.row_numbers[0], {})[merged.column_numbers[0]] = value
        self._column_numbers = sorted(set().union(*self._rows.values()))
        row_numbers = sorted(self._rows)
        for merged, value in merged_values:
            self._fill_down(merged, value, row_numbers)

        headings = {number: spans[0].reference for number, spans in self._spans.items() if len(self._rows[number]) == 1}
        # Keep one empty row after each nonempty row, because title detection depends on it.
        self._row_numbers = sorted({number + offset for number in row_numbers for offset in (0, 1)} - headings.keys())
        self._layout = self._resolve_header()
        self._row_numbers = self._row_numbers[self._layout.start_index :]
        first_row_number = min(self._row_numbers, default=0)
        self.heading_references = [headings[number] for number in sorted(headings) if number > first_row_number]
        for row_number in self._spans:
            self._fill_across(row_number)

    def split_rows(self) -> tuple[list[GridRow], Iterator[GridRow], HeaderLayout]:
        """Return the first rows of the table, its remaining rows, and its header layout."""
        rows = self._iter_rows()
        return list(islice(rows, HEAD_ROW_COUNT)), rows, self._layout._replace(start_index=0)

    def iter_table_cells(self) -> Iterator[object]:
        """Yield the nonempty cells of the header and of the rows below it."""
        for row_number in self._row_numbers:
            yield from self._rows.get(row_number, {}).values()

    def _iter_rows(self) -> Iterator[GridRow]:
        for row_number in self._row_numbers:
            yield GridRow(row_number, list(map(self._rows.get(row_number, {}).get, self._column_numbers)))

    def _fill_down(self, merged: MergedRange, value: object, row_numbers: list[int]) -> None:
        """Give each row of `merged` its value in the first column only, so that a title still fills one cell."""
        column_numbers = _intersect_sorted(self._column_numbers, merged.column_numbers)
        for row_number in _intersect_sorted(row_numbers, merged.row_numbers):
            cells = self._rows[row_number]
            cells[column_numbers[0]] = value
            for column_number in column_numbers[1:]:
                cells.pop(column_number, None)  # LibreOffice keeps the content of covered cells
            if len(column_numbers) > 1:
                self._spans.setdefault(row_number, []).append(_ColumnSpan(merged.reference, column_numbers))

    def _fill_across(self, row_number: int) -> None:
        cells = self._rows[row_number]
        for span in self._spans.get(row_number, []):
            cells.update(dict.fromkeys(span.column_numbers, cells[span.column_numbers[0]]))

    def _resolve_header(self) -> HeaderLayout:
        """Return the header layout, after combining the rows of a multi-row header in the last of them."""
        layout = find_header(list(islice(self._iter_rows(), HEAD_ROW_COUNT)))
        if not layout.has_header:
            return layout
        index = layout.start_index
        if index > 0 and self._row_numbers[index - 1] in self._spans:  # group names that have the shape of a title
            self._combine_labels(*self._row_numbers[index - 1 : index + 1])
        while self._row_numbers[index] in self._spans:
            self._validate_group_row(*self._row_numbers[index : index + 2])
            self._combine_labels(*self._row_numbers[index : index + 2])
            index += 1
        return layout._replace(start_index=index)

    def _validate_group_row(self, group_row_number: int, label_row_number: int) -> None:
        """Raise an InputError if the row below a merged header cell may contain data instead of labels."""
        spans = self._spans[group_row_number]
        labels = self._rows.get(label_row_number, {})
        grouped_columns = {number for span in spans for number in span.column_numbers}
        has_one_label_per_column = all(
            number in grouped_columns or labels.get(number, cell) == cell
            for number, cell in self._rows[group_row_number].items()
        )
        if not (labels and has_one_label_per_column):
            raise InputError(
                f"the header cell {spans[0].reference} is merged across several columns. "
                "Unmerge it, and give each column a name."
            )

    def _combine_labels(self, group_row_number: int, label_row_number: int) -> None:
        """Complete the labels from the row above: a missing label is copied, and a repeated one gets its group."""
        self._fill_across(group_row_number)
        labels = self._rows[label_row_number]
        label_counts = Counter(labels.values())
        covered_columns = {number for span in self._spans.get(label_row_number, []) for number in span.column_numbers}
        for number, group in self._rows[group_row_number].items():
            if number not in labels and number not in covered_columns:
                labels[number] = group
            elif label_counts[labels.get(number)] > 1:
                labels[number] = f"{group} {labels[number]}"


def _select_visible_cells(sheet: Worksheet) -> SparseRows:
    rows = {
        row_number: {
            number: cell for number, cell in cells.items() if number not in sheet.hidden_column_numbers and cell != ""
        }
        for row_number, cells in sheet.rows.items()
        if row_number not in sheet.hidden_row_numbers
    }
    return {row_number: cells for row_number, cells in rows.items() if cells}


def _iter_visible_ranges(sheet: Worksheet) -> Iterator[tuple[MergedRange, object]]:
    """Yield each nonempty merged range from its first visible cell, with the value, whose own cell can be hidden."""
    for reference, row_numbers, column_numbers in sheet.merged_ranges:
        value = sheet.rows.get(row_numbers[0], {}).get(column_numbers[0], "")
        top = next((number for number in row_numbers if number not in sheet.hidden_row_numbers), None)
        left = next((number for number in column_numbers if number not in sheet.hidden_column_numbers), None)
        if value != "" and top and left:
            yield MergedRange(reference, range(top, row_numbers.stop), range(left, column_numbers.stop)), value


def _intersect_sorted(sorted_numbers: list[int], bounds: range) -> list[int]:
    return sorted_numbers[bisect_left(sorted_numbers, bounds.start) : bisect_left(sorted_numbers, bounds.stop)]
