"""The format-independent representation of a table."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from e2e_core.data.cells import is_empty
from e2e_core.data.missing_values import is_missing_marker
from e2e_core.data.mr import MR
from e2e_core.data.mr_parser import is_mr

STDIN_PATH = Path("-")
# Number of leading rows that are used to detect the dialect, the header and the content of each column.
HEAD_ROW_COUNT = 50

_MR_PREFIX = re.compile(r"[\w ]*\w\[|\??[\w-]+\(")  # `name[` or `inform(`


class Record(NamedTuple):
    """A data row of a table."""

    location: str  # file and line, for error messages
    cells: dict[str, object]  # unparsed cells by column name


class Table:
    """A lazy, single-pass sequence of records. The first records are buffered in `head`, and determine `columns`.

    :param name: Name of the source in error messages.
    :param head_size: Number of records to buffer.
    :param delimiter: The delimiter of a CSV file, or "" for any other source.
    """

    def __init__(
        self, name: str, records: Iterable[Record], head_size: int = HEAD_ROW_COUNT, delimiter: str = ""
    ) -> None:
        self.name = name
        self.delimiter = delimiter
        self._remaining_records = iter(records)
        self.head = list(islice(self._remaining_records, head_size))
        self.columns = list(dict.fromkeys(column for record in self.head for column in record.cells))

    def __iter__(self) -> Iterator[Record]:
        return chain(self.head, self._remaining_records)

    def load_all(self) -> "Table":
        """Consume this table, and return one that has all of its records in `head`."""
        records = list(self)
        return Table(self.name, records, len(records), self.delimiter)

    def get_nonempty_cells(self, column: str, max_count: int = HEAD_ROW_COUNT) -> list[object]:
        """Return the first `max_count` cells of `column` in `head` that are neither empty nor missing values."""
        cells = (record.cells.get(column) for record in self.head)
        return list(islice((cell for cell in cells if not (is_empty(cell) or is_missing_marker(cell))), max_count))


def get_display_name(path: Path) -> str:
    """Return the name of `path` in error messages."""
    return "standard input" if path == STDIN_PATH else str(path)


def format_unnamed_column(index: int) -> str:
    """Return the default name of a column without a label: "column 1" for `index` 0."""
    return f"column {index + 1}"


def is_unnamed_column(column: str) -> bool:
    """Return whether `column` is a default name from `format_unnamed_column`."""
    return bool(re.fullmatch(r"column \d+", column))


def is_mr_like(cell: object) -> bool:
    """Return whether `cell` is an MR or a truncated MR, so that a malformed first row is not mistaken for a header."""
    if not isinstance(cell, str):
        return isinstance(cell, MR | Mapping)
    has_unclosed_bracket = cell.count("[") > cell.count("]") or cell.count("(") > cell.count(")")
    return is_mr(cell) or (has_unclosed_bracket and "\t" not in cell and bool(_MR_PREFIX.match(cell)))


def is_majority(conditions: Iterable[bool]) -> bool:
    """Return whether more than half of `conditions` are true. An empty iterable returns False."""
    conditions = list(conditions)
    return 2 * sum(conditions) > len(conditions)
