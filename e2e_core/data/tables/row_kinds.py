"""Detection of the rows of a spreadsheet that describe no item: a row of units under the header, and summary rows.

A summary row has a label such as "Total", and otherwise only numbers. An item named Total or Max can have the same
shape, so the numbers must also be aggregates of the rows above, or the row must lack the text cells that items have.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from e2e_core.data.cells import is_empty, is_formula_error
from e2e_core.data.missing_values import is_missing_marker
from e2e_core.data.mr import clean_text
from e2e_core.data.quantities import parse_quantity
from e2e_core.data.tables.column_names import is_metadata_column
from e2e_core.data.tables.table import Record, Table, is_majority

RowKind = Literal["item", "summary row", "row of units", "row of missing values"]

# With fewer rows, each aggregate equals a row's own value, so a match proves nothing.
MIN_AGGREGATED_ROW_COUNT = 2

_AGGREGATE_PATTERNS = {
    "sum": r"(?:sub[- ]?)?totals?|sum|summe|gesamt(?:ergebnis)?|totaal|totale",
    "mean": r"average|avg|mean|durchschnitt|mittelwert|moyenne",
    "count": r"count",
    "min": r"min|minimum|lowest",
    "max": r"max|maximum|highest",
    "other": r"median|std?\.? ?dev|std|standard deviation|variance",
}
_AGGREGATE = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _AGGREGATE_PATTERNS.items())
# The first word that names an aggregate, with the words before and after it.
_LABEL = re.compile(
    rf"(?:grand |overall )?(?P<prefix>.*?)\b(?P<word>{_AGGREGATE})\b\.?(?: \(.*\))? ?:? ?(?P<suffix>.*)"
)
# The words that make a label in any context, as in Excel's "Northgate Total". In contrast, "Dim Sum" is a name.
_CONTEXT_FREE_WORDS = ("total", "totals", "subtotal", "subtotals", "average", "avg")
# Maximum length of a summary label or a number, in characters. It excludes most texts.
_MAX_LABEL_CHARS = 40
_UNIT = re.compile(
    r"[(\[].*[)\]]|(?:in )?(?:[£$€¥₹%#]|°[CF]?|gbp|usd|eur|chf|pounds|dollars|euros?|pcm|[kcm]?m[²³23]?"
    r"|ft[²2]?|inch(?:es)?|sq\.? ?(?:m|ft)\.?|(?:square )?(?:met(?:re|er)s|feet)|miles"
    r"|[km]?g|lbs?|oz|m?l|k?wh?|[kmgt]b|mph|h|hours|mins?"
    r"|minutes|days|weeks|months|years|count|number|no\.|pcs|units?)(?: ?(?:/|per ) ?\w+| pcm)?",
    re.IGNORECASE,
)


class _Label(NamedTuple):
    """A cell that names an aggregate."""

    aggregate_name: str  # a key of _AGGREGATE_PATTERNS
    is_plain: bool  # the cell has no other word, and is seldom a name


class _RowValues(NamedTuple):
    """The cells of a row that have a value, by column."""

    words: dict[str, str]
    numbers: dict[str, float]

    @property
    def columns(self) -> set[str]:
        return self.words.keys() | self.numbers.keys()


@dataclass
class _ColumnAggregates:
    """Running aggregates of the cells of one column."""

    count: int = 0
    sum: float = 0
    min: float = math.inf
    max: float = -math.inf

    @property
    def mean(self) -> float:
        return self.sum / max(1, self.count)

    def add_number(self, number: float) -> None:
        self.count += 1
        self.sum += number
        self.min = min(self.min, number)
        self.max = max(self.max, number)

    def matches_number(self, aggregate_name: str, number: float, min_count: int) -> bool:
        """Return whether `number` is the named aggregate of at least `min_count` cells, rounded to its own digits."""
        decimal_count = len(f"{number:.6f}".rstrip("0").partition(".")[2])
        difference = abs(getattr(self, aggregate_name, math.inf) - number)
        return self.count >= min_count and difference <= 0.5001 * 10.0**-decimal_count


_RangeAggregates = defaultdict[str, _ColumnAggregates]  # of a range of rows, by column


def classify_rows(table: Table) -> Iterator[tuple[Record, RowKind]]:
    """Yield each record of `table` with its kind."""
    head_rows = [_extract_values(record) for record in table.head]
    item_rows = [row for row in head_rows if not _find_label(row)]
    word_columns = {column for column in table.columns if is_majority(column in row.words for row in item_rows)}
    # A total aggregates all rows, and a subtotal aggregates the rows since the previous summary row.
    ranges = [_RangeAggregates(_ColumnAggregates)]
    follows_summary = False
    for index, record in enumerate(table):
        row = _extract_values(record)
        if index == 0 and _is_unit_row(row, head_rows[1:]):
            yield record, "row of units"
        elif not any(row) and sum(map(is_missing_marker, record.cells.values())) > 1:  # a single one can be a name
            yield record, "row of missing values"
        elif _is_summary_row(row, word_columns, ranges):
            follows_summary = True
            yield record, "summary row"
        else:
            if follows_summary:
                ranges[1:] = [_RangeAggregates(_ColumnAggregates)]
                follows_summary = False
            _add_row(row, ranges)
            yield record, "item"


def _add_row(row: _RowValues, ranges: list[_RangeAggregates]) -> None:
    for aggregates in ranges:
        for column in row.words:
            aggregates[column].count += 1
        for column, number in row.numbers.items():
            aggregates[column].add_number(number)


def _extract_values(record: Record) -> _RowValues:
    row = _RowValues({}, {})
    for column, cell in record.cells.items():
        value = None if is_empty(cell) else _parse_value(column, str(cell).strip())
        if isinstance(value, str):
            row.words[column] = value
        elif value is not None:
            row.numbers[column] = value
    return row


_is_metadata_column = lru_cache(maxsize=1024)(is_metadata_column)


@lru_cache(maxsize=4096)
def _parse_value(column: str, cell: str) -> str | float | None:
    """Return the number in `cell`, or else `cell`. A missing value is None, as is an id or a note that is no label."""
    if is_missing_marker(cell) or is_formula_error(cell):
        return None
    if _is_metadata_column(column):
        label = _parse_label(cell, ())
        return cell if label and label.is_plain else None
    quantity = parse_quantity(clean_text(cell)) if len(cell) <= _MAX_LABEL_CHARS else None
    return quantity.magnitude if quantity else cell


def _parse_label(cell: str, columns: Iterable[str]) -> _Label | None:
    """Return the summary label in `cell`, if any. The aggregate can precede one of `columns`, as in "Max rent"."""
    match = _LABEL.fullmatch(cell.casefold()) if len(cell) <= _MAX_LABEL_CHARS else None
    if not match:
        return None
    prefix, word, suffix = match.group("prefix", "word", "suffix")
    has_label_suffix = not suffix or suffix.startswith("of ") or suffix in map(str.casefold, columns)
    if word not in _CONTEXT_FREE_WORDS and (prefix or not has_label_suffix):
        return None
    aggregate_name = next(filter(match.group, _AGGREGATE_PATTERNS))
    return _Label(aggregate_name, is_plain=not (prefix or suffix or match[0] in ("min", "max")))


def _find_label(row: _RowValues) -> _Label | None:
    """Return the first summary label of a row that has such labels and otherwise only numbers."""
    labels = (_parse_label(word, row.numbers) for word in row.words.values())
    first_label = next(labels, None)
    return first_label if first_label and row.numbers and all(labels) else None


def _is_summary_row(row: _RowValues, word_columns: set[str], ranges: list[_RangeAggregates]) -> bool:
    """Return whether `row` is a summary row.

    :param word_columns: The columns in which most items have a value that is not a number.
    :param ranges: The aggregates of each range of rows that `row` may summarize, starting with the whole table.
    """
    is_sparse = not word_columns <= row.columns
    if is_sparse and row.numbers and not row.words:  # a total without a label
        return all(_compare_numbers(row, "sum", ranges[0], MIN_AGGREGATED_ROW_COUNT))
    label = _find_label(row)
    if label is None:
        return False
    if is_sparse and label.is_plain:
        return True
    # A row of totals can also have counts and means, but an item can have the extreme of one column by chance.
    combine_matches = any if label.aggregate_name == "sum" else all
    min_count = 1 if is_sparse else MIN_AGGREGATED_ROW_COUNT
    return any(
        combine_matches(_compare_numbers(row, label.aggregate_name, aggregates, min_count)) for aggregates in ranges
    )


def _compare_numbers(row: _RowValues, aggregate_name: str, aggregates: _RangeAggregates, min_count: int) -> list[bool]:
    """Return, for each number of `row`, whether it is the named aggregate of at least `min_count` cells."""
    return [
        aggregates[column].matches_number(aggregate_name, number, min_count) for column, number in row.numbers.items()
    ]


def _is_unit_row(row: _RowValues, following_rows: list[_RowValues]) -> bool:
    """Return whether `row` has no number, and has a unit above a column of numbers."""
    unit_columns = [column for column, word in row.words.items() if _UNIT.fullmatch(word)]
    if not unit_columns or row.numbers:
        return False
    if not following_rows:  # a pipe has not delivered them yet
        return len(unit_columns) == len(row.words) > 1
    return any(
        is_majority(column in other_row.numbers for other_row in following_rows if column in other_row.columns)
        for column in unit_columns
    )
