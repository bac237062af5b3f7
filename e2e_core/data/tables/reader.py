"""Format detection, and reading a Table from a file, a pipe or a Python object."""

import codecs
import os
import re
import stat
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby, islice
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from e2e_core.data.tables.column_names import classify_column_name
from e2e_core.data.tables.delimited import detect_dialect, parse_single_column, read_grid
from e2e_core.data.tables.header import iter_records
from e2e_core.data.tables.objects import iter_json_records, iter_object_records
from e2e_core.data.tables.table import HEAD_ROW_COUNT, STDIN_PATH, Record, Table, get_display_name, is_majority
from e2e_core.data.tables.workbook import read_workbook
from e2e_core.data.triples import create_triples_error, has_rdf_syntax
from e2e_core.errors import InputError, quote_value

# Number of JSON records that determine the columns. It is large because any record can introduce a key.
JSON_HEAD_ROW_COUNT = 10_000
# Maximum length of a line, except in JSON.
MAX_LINE_CHARS = 1_000_000
# Number of characters per line that JSON detection examines.
_JSON_PREFIX_CHARS = 1000
# Maximum number of words in a typical column label.
_MAX_LABEL_WORDS = 3

# The start of a JSON object or array, after optional comment lines.
_JSON_START = re.compile(r'(?:\s*+(?:#|//).*\n)*+\s*+(?:\{\s*+(?:["}]|$)|\[\s*+(?:["{\[\]]|$))')
# A row number and a delimiter, but not a thousands separator as in `1,250`.
_ROW_NUMBER_PREFIX = re.compile(r"\d+(?:[\t;|]|,(?!\d{3}))")
# A line that starts with a triple. Unlike a header, it has a capitalized subject and then a lowercase predicate.
_TRIPLE_LINE = re.compile(r'"?[A-Z\d][^|,;\t]*+\| ?[a-z]\w*+ ?\|')

# What a table is read as: a corpus, the references or system outputs to score, or the input MRs for generation.
TablePurpose = Literal["corpus", "references", "outputs", "mrs"]


def read_table(source: Any, purpose: TablePurpose, encoding: str = "utf-8") -> Table:
    """Return the table in `source`, and raise an InputError if it has no rows.

    :param source: A path (`-` for standard input), a DataFrame, a Series, a dict or an iterable of rows.
    :param encoding: Encoding of a text file.
    """
    if not isinstance(source, str | PathLike):
        table = Table(f"the {purpose}", iter_object_records(source, f"{purpose}[{{}}]"))
    elif Path(source).suffix.lower() in (".xlsx", ".xlsm"):
        table = read_workbook(Path(source))
    else:
        table = _read_text_file(Path(source), purpose, encoding)
    if not table.head:
        raise InputError(
            f"{table.name}: there are no rows. A table requires a header, such as mr,ref, and at least one data row."
        )
    return table


def is_pipe(path: Path) -> bool:
    """Return whether `path` is a FIFO, or is standard input and not redirected from a regular file."""
    if path == STDIN_PATH:
        return not stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode)
    return path.is_fifo()


def _read_text_file(path: Path, purpose: TablePurpose, encoding: str) -> Table:
    source_name = get_display_name(path)
    suffix = path.suffix.lower()
    lines = _iter_lines(path, encoding)
    # The process that writes to a pipe may block until it receives the output for its first row.
    is_streaming = purpose == "mrs" and is_pipe(path)
    head_lines = _read_through_first_row(lines) if is_streaming else list(islice(lines, HEAD_ROW_COUNT))

    if suffix in (".jsonl", ".ndjson") or _JSON_START.match("".join(line[:_JSON_PREFIX_CHARS] for line in head_lines)):
        records = iter_json_records(source_name, chain(head_lines, lines))
        return Table(source_name, records, 1 if is_streaming else JSON_HEAD_ROW_COUNT)

    has_table_suffix = suffix in (".csv", ".tsv")
    if purpose in ("references", "outputs") and _is_plain_text(head_lines, has_table_suffix):
        texts: Iterator[str] = chain(head_lines, lines)
        if has_table_suffix:  # a single column, which can have quoted cells and a header
            texts = (str(row.cells[0]) for row in parse_single_column(source_name, texts))
        numbered_texts = enumerate(texts, 1)
        if has_table_suffix and _has_column_label(head_lines):
            next(numbered_texts)
        return Table(source_name, _iter_plain_text_records(source_name, numbered_texts, purpose))

    _reject_triple_lines(source_name, head_lines)
    head_rows, remaining_rows, layout, delimiter = read_grid(source_name, head_lines, lines)
    records = iter_records(source_name, head_rows, remaining_rows, layout, "line")
    return Table(source_name, records, 1 if is_streaming else HEAD_ROW_COUNT, delimiter)


def _reject_triple_lines(source_name: str, head_lines: list[str]) -> None:
    """Raise an InputError for lines of triples, which would otherwise be read as a table with pipes as delimiters."""
    matches = [bool(_TRIPLE_LINE.match(line)) and has_rdf_syntax(line) for line in head_lines if line.strip()]
    if is_majority(matches):
        raise create_triples_error(source_name)


def _iter_lines(path: Path, encoding: str) -> Iterator[str]:
    """Yield the decoded lines without byte order marks. A Markdown code fence becomes a blank line."""
    source_name = get_display_name(path)
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {quote_value(encoding)}. Try utf-8, cp1252 or utf-16.") from None
    is_stdin = path == STDIN_PATH
    with open(sys.stdin.fileno() if is_stdin else path, encoding=encoding, closefd=not is_stdin) as file:
        read_bounded_line = partial(file.readline, MAX_LINE_CHARS + 1)
        try:
            for line_number, line in enumerate(iter(read_bounded_line, ""), 1):
                line = line.removeprefix("\ufeff")
                if len(line) >= MAX_LINE_CHARS and not line.endswith("\n"):
                    if not _JSON_START.match(line[:_JSON_PREFIX_CHARS]):  # a JSON document can be a single line
                        raise InputError(
                            f"{source_name}, line {line_number} exceeds the limit of {MAX_LINE_CHARS:,} characters. "
                            "Split the line."
                        )
                    line += file.readline()
                if "\0" in line:
                    raise UnicodeError(f"line {line_number} has a NUL character")
                yield "\n" if line.startswith("```") else line
        except UnicodeError as error:
            raise InputError(
                f"{source_name} is not {encoding} text ({getattr(error, 'reason', error)}). Save it as UTF-8 CSV or "
                ".xlsx, or specify its encoding with --encoding or data.encoding (such as cp1252 or utf-16)."
            ) from None


def _read_through_first_row(lines: Iterator[str]) -> list[str]:
    """Consume and return only as many lines as are needed to detect the format and parse one data row."""
    head_lines = []
    for line in islice(lines, HEAD_ROW_COUNT):
        head_lines.append(line)
        if _JSON_START.match("".join(head_lines)):
            break
        match = detect_dialect(head_lines)
        rows = match.table_rows
        has_header_and_data_row = len(rows) > 1 and len(rows[0]) == len(rows[-1]) > 1
        if match.layout.mr_column_indices or has_header_and_data_row:
            break
    return head_lines


def _is_plain_text(head_lines: list[str], has_table_suffix: bool) -> bool:
    """Return whether each line is one text, whose commas are not delimiters.

    A table, in contrast, has MRs, tabs, row numbers or a header of short labels.
    """
    match = detect_dialect(head_lines)
    if match.layout.mr_column_indices or _has_tabs_or_row_numbers(head_lines):
        return False
    if not match.layout.has_header:
        return True
    header, *data_rows = match.table_rows
    labels = [str(cell) for cell in header]
    if not data_rows:  # a header alone, or a single text
        return len(labels) == 1 or not all(map(classify_column_name, labels))
    is_table = (
        len(labels) > 1
        and is_majority(len(cells) == len(labels) for cells in data_rows)
        and _has_short_labels(labels)
        and (has_table_suffix or any(map(classify_column_name, labels)))
    )
    return not is_table


def _has_tabs_or_row_numbers(lines: list[str]) -> bool:
    nonblank_lines = [line.strip() for line in lines if line.strip()]
    return is_majority("\t" in line or bool(_ROW_NUMBER_PREFIX.match(line)) for line in nonblank_lines)


def _has_short_labels(cells: list[str]) -> bool:
    """Return whether the cells look like column labels, as opposed to the clauses of a sentence."""
    return not cells[-1].endswith((".", "!")) and is_majority(len(cell.split()) <= _MAX_LABEL_WORDS for cell in cells)


def _has_column_label(head_lines: list[str]) -> bool:
    """Return whether the first line is a header: a conventional column name, or a single word above sentences."""
    if not head_lines:
        return False
    label = head_lines[0].strip(' ",;\n')
    if classify_column_name(label):
        return True
    return bool(re.fullmatch(r"\w+", label, re.ASCII)) and is_majority(" " in line for line in head_lines[1:])


def _iter_plain_text_records(
    source_name: str, numbered_texts: Iterator[tuple[int, str]], purpose: TablePurpose
) -> Iterator[Record]:
    """Yield one record per system output, or one per group of references.

    Blank lines separate the reference groups of different MRs. Without blank lines, each reference is a group.

    :param numbered_texts: The line number and content of each line.
    """
    if purpose == "outputs":
        for line_number, text in numbered_texts:
            yield Record(f"{source_name}, line {line_number}", {"text": text})
        return
    groups = [
        list(group) for is_blank, group in groupby(numbered_texts, lambda item: not item[1].strip()) if not is_blank
    ]
    if len(groups) == 1:
        groups = [[item] for item in groups[0]]
    for group in groups:
        first_line_number, _ = group[0]
        yield Record(f"{source_name}, line {first_line_number}", {"text": [text for _, text in group]})
