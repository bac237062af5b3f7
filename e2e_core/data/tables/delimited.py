"""Parsers for delimited text files: CSV, TSV, one MR per line, `MR||text` and `MR & text`."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from e2e_core.data.mr_parser import is_mr
from e2e_core.data.tables.header import GridRow, HeaderLayout, find_header
from e2e_core.data.tables.table import HEAD_ROW_COUNT, is_mr_like
from e2e_core.errors import InputError
from e2e_core.files import unescape_formula

# An unquoted TSV cell that starts with a quoted phrase: `"Okra" is a pub.`
_CELL_WITH_LEADING_QUOTE = re.compile(r'(?<![^\t])"(?:[^"\t]|"")*+"[^\t\n]++')
_AMPERSAND_DELIMITER = re.compile(r"(?<=[)\]]) *& ")
# Maximum number of ampersands per line to try as the delimiter. Each attempt parses an MR.
_MAX_AMPERSAND_CANDIDATES = 8

# A parser that takes a file's name (for error messages) and lines, and yields its rows.
Dialect = Callable[[str, Iterable[str]], Iterator[GridRow]]


class DialectMatch(NamedTuple):
    """The result of parsing the first lines of a file with one dialect."""

    dialect: Dialect
    delimiter: str
    layout: HeaderLayout
    rows: list[GridRow]

    @property
    def table_rows(self) -> list[Sequence[object]]:
        """The cells of each nonempty row after the title rows, including the header."""
        return [row.cells for row in self.rows[self.layout.start_index :] if any(row.cells)]


def detect_dialect(head_lines: Sequence[str]) -> DialectMatch:
    """Return the dialect that keeps MRs intact or, if there are no MRs, yields the most rows of equal width.

    :param head_lines: The first lines of the file.
    """
    has_tabs = any("\t" in line.strip() for line in head_lines)
    matches = []
    for dialect, delimiter in _DIALECTS:
        if not any(delimiter in line for line in head_lines) or (dialect is parse_single_column and has_tabs):
            continue
        rows: list[GridRow] = []
        with suppress(InputError):  # if this dialect is selected, the error is raised again when the row is read
            rows.extend(islice(dialect("", head_lines), HEAD_ROW_COUNT))
        matches.append(DialectMatch(dialect, delimiter, find_header(rows), rows))
    return max(matches, key=_score_match, default=DialectMatch(parse_single_column, "", find_header([]), []))


def read_grid(
    source_name: str, head_lines: Sequence[str], remaining_lines: Iterable[str]
) -> tuple[list[GridRow], Iterator[GridRow], HeaderLayout, str]:
    """Return the first rows of a delimited file, an iterator over the others, the header layout and the delimiter.

    :param source_name: Name of the file in error messages.
    :param head_lines: The first lines, which determine the dialect and the header layout.
    """
    dialect, delimiter, layout, sampled_rows = detect_dialect(head_lines)
    # In a single column of MRs, a first line that is not a conventional label is a malformed MR, not a header.
    if dialect is parse_single_column and layout.mr_column_indices and not layout.has_mr_label:
        layout = layout._replace(has_header=False)
    rows = dialect(source_name, chain(head_lines, remaining_lines))
    head_rows = list(islice(rows, max(1, len(sampled_rows))))
    return head_rows, rows, layout, delimiter


def parse_single_column(_source_name: str, lines: Iterable[str]) -> Iterator[GridRow]:
    """Yield each line as a row of one cell, which may contain commas whether or not it is quoted."""
    for line_number, line in enumerate(lines, 1):
        quoted_match = re.fullmatch(r'"((?:[^"]|"")*+)"[,;]*', line.strip())
        cell = quoted_match[1].replace('""', '"') if quoted_match else line.strip()
        yield GridRow(line_number, [unescape_formula(cell) if cell.strip(",;") else ""])


def _parse_double_pipe(_source_name: str, lines: Iterable[str]) -> Iterator[GridRow]:
    for line_number, line in enumerate(lines, 1):
        yield GridRow(line_number, [cell.strip() for cell in line.split("||", 1)])


def _parse_ampersand(_source_name: str, lines: Iterable[str]) -> Iterator[GridRow]:
    """Split each line at the first `&` that follows a complete MR. Slot values and texts may also contain `&`."""
    for line_number, line in enumerate(lines, 1):
        candidates = islice(_AMPERSAND_DELIMITER.finditer(line.replace("\n", " ")), _MAX_AMPERSAND_CANDIDATES)
        match = next((candidate for candidate in candidates if is_mr(line[: candidate.start()])), None)
        cells = [line[: match.start()], line[match.end() :]] if match else [line]
        yield GridRow(line_number, [cell.strip() for cell in cells])


def _parse_csv(delimiter: str, source_name: str, lines: Iterable[str]) -> Iterator[GridRow]:
    reader = csv.reader(_normalize_quoting(lines, delimiter), delimiter=delimiter, skipinitialspace=True, strict=True)
    line_number = 1  # the first line of the current row; a quoted cell can span several
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if all(len(cell) > 1 and cell[0] == cell[-1] == "'" for cell in cells):
                cells = [cell[1:-1] for cell in cells]
            yield GridRow(line_number, [unescape_formula(cell) for cell in cells])
            line_number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            message = (
                f"a cell exceeds the limit of {csv.field_size_limit():,} characters. "
                "Shorten it, or add its closing quote."
            )
        else:
            message = (
                f"{error}. Enclose a cell that contains {delimiter!r} in double quotes, close each quote, "
                'and escape a quote inside a cell as "".'
            )
        raise InputError(f"{source_name}, line {line_number}: {message}") from None


def _normalize_quoting(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Return the lines with the harmless quoting errors corrected that a strict `csv.reader` would reject."""
    spaces_after_quote = re.compile(rf'(?<=[^"]") +(?={re.escape(delimiter)}|$)')
    stripped_lines = (spaces_after_quote.sub("", line) if '" ' in line else line for line in lines)
    if delimiter != "\t":
        return stripped_lines
    # TSV is often written without quoting, so a leading quote can be a part of the text.
    return (_CELL_WITH_LEADING_QUOTE.sub(_quote_cell, line) for line in stripped_lines)


def _quote_cell(match: re.Match[str]) -> str:
    return '"' + match[0].replace('"', '""') + '"'


def _score_match(match: DialectMatch) -> tuple[bool, int, int, int]:
    """Return a sort key: higher is better."""
    rows = match.table_rows
    width = len(rows[0]) if rows else 0
    equal_width_count = sum(len(cells) == width for cells in rows) if width > 1 else 0
    mr_character_counts = []
    for index in match.layout.mr_column_indices:
        column_cells = [str(cells[index]) for cells in rows if index < len(cells)]
        mr_character_counts.append(sum(len(cell) for cell in column_cells if is_mr_like(cell)))
    return match.layout.has_mr_label, max(mr_character_counts, default=0), equal_width_count, width


# Each dialect, with the delimiter that must occur in the file. Ties go to the earlier dialect.
_DIALECTS: list[tuple[Dialect, str]] = [
    (parse_single_column, ""),
    (partial(_parse_csv, "\t"), "\t"),
    (_parse_double_pipe, "||"),
    (_parse_ampersand, "&"),
    *((partial(_parse_csv, delimiter), delimiter) for delimiter in ";,|"),
]
