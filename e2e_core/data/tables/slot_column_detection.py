"""Detection of the spreadsheet columns whose values are realized in the texts."""

import calendar
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from statistics import median

from e2e_core.data.cells import format_cell
from e2e_core.data.missing_values import is_missing_marker
from e2e_core.data.quantities import expand_unambiguous_exponent
from e2e_core.data.spans import normalize_text
from e2e_core.data.tables.column_names import is_metadata_column
from e2e_core.data.tables.table import Record
from e2e_core.data.tokens import UNSPACED_SCRIPTS
from e2e_core.errors import InputError

# Maximum number of rows in a TableSample.
MAX_SAMPLE_SIZE = 1000
# Minimum sample size for the association test. With fewer rows, even a realized column can fail to be significant.
MIN_ASSOCIATION_TEST_ROWS = 40
# Significance level of the association test, after Bonferroni correction for the number of (value, token) pairs.
MAX_P_VALUE = 0.01
# A column that this fraction of the texts contain is realized, regardless of the chance match rate.
MIN_UNCONDITIONAL_MATCH_RATE = 0.8
# Below that rate, the matches must reach this rate, this multiple of the chance matches, and this count.
MIN_MATCH_RATE = 0.3
MIN_MATCH_TO_BASELINE_RATIO = 2
MIN_MATCH_COUNT = 3
# The minimum rate once the text column is known. Writers mention some columns in only a few texts.
MIN_SLOT_MATCH_RATE = 0.1
# Minimum fraction of a cell's tokens that a text must contain for a match.
MIN_TOKEN_OVERLAP = 0.7
# The same for a cell with only numbers. It is lower because dates and times have many surface forms.
MIN_NUMERIC_TOKEN_OVERLAP = 0.5
# The same for the name of a column: "step-free" for `step_free_access`.
MIN_NAME_OVERLAP = 0.6
# Minimum median word count of the cells of a prose column.
MIN_PROSE_WORDS = 3
# A column of integers or codes identifies the rows if it has this many distinct values. Fewer are distinct by chance.
MIN_IDENTIFIER_COUNT = 4
# The mean number of rows per identifier is below this. A sorted column of counts has more rows per value.
MAX_ROWS_PER_IDENTIFIER = 4
# Serial numbers have gaps where rows were deleted, but increase by at most this on average.
MAX_MEAN_SERIAL_NUMBER_STEP = 10
# Number of row offsets at which the chance matches of such a column are counted. The highest count is used.
IDENTIFIER_OFFSET_COUNT = 10

_TOKEN = re.compile(rf"[^\W\d_{UNSPACED_SCRIPTS}]+|(?<![\d.])\d+\.\d(?![\d.]\d|\d)|\d+|[{UNSPACED_SCRIPTS}]")
# Thousands separators and all-zero decimal parts.
_NUMBER_FORMATTING = re.compile(r"(?<=\d)[,. ](?=\d{3}\b)|\.0+\b")
# An integer, a code with letters and digits, or a serial number after a prefix, as in 2024-017.
_IDENTIFIER = re.compile(r"#?\d+\.?|[^\W\d][\w./#-]*\d[\w./-]*|\d+[-/_]\d{3,}|[\da-f-]{12,}")
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS_BY_WORD = {
    word.lower(): str(number)
    for words in (_NUMBER_WORDS, calendar.month_name[1:], calendar.month_abbr[1:])
    for number, word in enumerate(words, 1)
}
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")


class TableSample:
    """Evenly spaced rows of a table, with the text and the token set of each cell."""

    def __init__(self, records: Sequence[Record], columns: Sequence[str]) -> None:
        stride = 1 + len(records) // MAX_SAMPLE_SIZE
        sampled_records = records[::stride]
        self._row_count = len(sampled_records)
        self._cells = {
            column: [_format_cell_or_empty(record.cells.get(column)) for record in sampled_records]
            for column in columns
        }
        self._token_sets = {column: list(map(_extract_token_set, cells)) for column, cells in self._cells.items()}

    def is_prose(self, column: str) -> bool:
        """Return whether the column's nonempty cells have a median of at least MIN_PROSE_WORDS words."""
        word_counts = [_estimate_word_count(cell) for cell in self._cells[column] if cell]
        return bool(word_counts) and median(word_counts) >= MIN_PROSE_WORDS

    def contains_values(
        self, text_column: str, value_column: str, min_rate: float = MIN_MATCH_RATE, *, is_exact: bool = False
    ) -> bool:
        """Return whether the cells of `text_column` contain the tokens of `value_column` in sufficiently many rows.

        :param is_exact: Whether a text must have all tokens of a value. Half of a range often matches by chance.
        """
        text_token_sets = self._token_sets[text_column]
        values = [
            (row_index, value_tokens)
            for row_index, value_tokens in enumerate(self._token_sets[value_column])
            if value_tokens and text_token_sets[row_index]
        ]

        # Texts often contain a part of an identifier, such as the category in SOFA-OAK-017.
        has_identifiers = self._has_identifiers(value_column)
        is_match = frozenset.issuperset if has_identifiers or is_exact else _contains_tokens

        def count_matches(row_offset: int) -> int:
            return sum(
                is_match(text_token_sets[(row_index + row_offset) % self._row_count], value_tokens)
                for row_index, value_tokens in values
            )

        match_count = count_matches(0)
        if match_count == 0:
            return False
        if match_count >= MIN_UNCONDITIONAL_MATCH_RATE * len(values):
            return True
        # An offset pairs each value with the text of an unrelated row.
        offsets = range(1, self._row_count)[:IDENTIFIER_OFFSET_COUNT] if has_identifiers else [self._row_count // 2]
        baseline_match_count = max(map(count_matches, offsets))
        return match_count >= max(
            min_rate * len(values), MIN_MATCH_TO_BASELINE_RATIO * baseline_match_count, MIN_MATCH_COUNT
        )

    def find_realized_columns(self, text_columns: Sequence[str], candidates: Sequence[str]) -> list[str]:
        """Return the candidate columns that the texts realize, either by copying their values or by paraphrase."""
        copied_columns = [
            column
            for column in candidates
            if any(
                self.contains_values(text_column, column, MIN_SLOT_MATCH_RATE, is_exact=is_exact)
                for text_column in text_columns
                for is_exact in (False, True)
            )
        ]
        # Copied values are removed from the texts. Otherwise, a postcode would be associated with the name of its town.
        residual_token_sets = [
            self._merge_token_sets(text_columns, row_index) - self._merge_token_sets(copied_columns, row_index)
            for row_index in range(self._row_count)
        ]
        return [
            column
            for column in candidates
            if column in copied_columns
            or self._is_paraphrased(column, residual_token_sets, has_copied_columns=bool(copied_columns))
        ]

    def _has_identifiers(self, column: str) -> bool:
        """Return whether the column has a different integer or code for each item. An item can span adjacent rows."""
        values = [value for value, _ in groupby(filter(None, self._cells[column]))]
        has_distinct_values = MIN_IDENTIFIER_COUNT <= len(set(values)) == len(values)
        return (
            has_distinct_values
            and len(values) * MAX_ROWS_PER_IDENTIFIER > self._row_count
            and all(map(_IDENTIFIER.fullmatch, values))
        )

    def _merge_token_sets(self, columns: Sequence[str], row_index: int) -> frozenset[str]:
        return frozenset().union(*(self._token_sets[column][row_index] for column in columns))

    def _is_paraphrased(self, column: str, text_token_sets: list[frozenset[str]], *, has_copied_columns: bool) -> bool:
        """Return whether the texts realize a column whose values they do not copy."""
        cells = self._cells[column]
        if is_metadata_column(column) or not any(cells):
            return False
        if self._has_identifiers(column) and not _are_quantities(cells):
            return False
        if self._row_count < MIN_ASSOCIATION_TEST_ROWS:
            is_identifier_column = all(_is_identifier(cell) for cell in cells if cell)
            return has_copied_columns and not self.is_prose(column) and not is_identifier_column
        name_tokens = _extract_token_set(_CAMEL_CASE_BOUNDARY.sub(" ", column))
        name_rate = (
            sum(_contains_tokens(tokens, name_tokens, MIN_NAME_OVERLAP) for tokens in text_token_sets) / self._row_count
        )
        if len(set(cells)) == 1:  # a constant has no association with any token, but the texts can mention its name
            return name_rate >= MIN_UNCONDITIONAL_MATCH_RATE
        is_boolean = len(set(map(str.casefold, filter(None, cells)))) <= 2
        return (is_boolean and name_rate >= MIN_SLOT_MATCH_RATE) or _has_associated_token(cells, text_token_sets)


def _are_quantities(cells: Sequence[str]) -> bool:
    """Return whether `cells` are integers that, unlike serial numbers, do not increase in small steps."""
    values = list(filter(None, cells))
    if not all(map(str.isdecimal, values)):
        return False
    numbers = list(map(int, values))
    return numbers != sorted(numbers) or numbers[-1] - numbers[0] > MAX_MEAN_SERIAL_NUMBER_STEP * len(numbers)


def _format_cell_or_empty(cell: object) -> str:
    with suppress(InputError):  # raised again, with its location, when the row is parsed
        return "" if is_missing_marker(cell) else expand_unambiguous_exponent(format_cell(cell))
    return ""


def _estimate_word_count(text: str) -> int:
    """Return the number of words, counting two characters of a script without spaces as one."""
    return len(text.split()) + len(re.findall(f"[{UNSPACED_SCRIPTS}]", text)) // 2


@lru_cache(maxsize=4096)
def _extract_token_set(text: str) -> frozenset[str]:
    """Return the words without a plural -s, and the numbers and months as digits without leading zeros."""
    normalized_text = normalize_text(unicodedata.normalize("NFKC", text))
    normalized_text = re.sub(r"(?<=\d)k\b", "000", _NUMBER_FORMATTING.sub("", normalized_text))
    tokens = [_NUMBERS_BY_WORD.get(token, token) for token in _TOKEN.findall(normalized_text)]
    return frozenset(token.lstrip("0").removesuffix("s") or token for token in tokens)


def _contains_tokens(
    text_tokens: frozenset[str], value_tokens: frozenset[str], min_overlap: float = MIN_TOKEN_OVERLAP
) -> bool:
    if all(map(str.isdigit, value_tokens)):
        min_overlap = MIN_NUMERIC_TOKEN_OVERLAP
    return len(value_tokens & text_tokens) >= min_overlap * len(value_tokens)


def _is_identifier(cell: str) -> bool:
    """Return whether the cell looks like a product code, a URL or an email address."""
    return " " not in cell and bool(re.search(r"[A-Za-z]\W?\d{2}|://|@", cell))


def _has_associated_token(cells: list[str], text_token_sets: list[frozenset[str]]) -> bool:
    """Return whether any value is significantly associated with any token, by Dunning's (1993) likelihood ratio."""
    row_count = len(text_token_sets)
    token_counts = Counter(token for tokens in text_token_sets for token in tokens)
    ratios = []
    for row_indices in _group_rows_by_value(cells):
        if not 1 < len(row_indices) < row_count:
            continue
        joint_counts = Counter(token for index in row_indices for token in text_token_sets[index])
        for token, joint_count in joint_counts.items():
            if joint_count > 1:
                ratios.append(_compute_likelihood_ratio(joint_count, len(row_indices), token_counts[token], row_count))
    if not ratios:
        return False
    p_value = math.erfc(math.sqrt(max(0, *ratios) / 2))  # chi-squared distribution with one degree of freedom
    return p_value * len(ratios) < MAX_P_VALUE


def _group_rows_by_value(cells: list[str]) -> list[list[int]]:
    """Return the row indices of each distinct value, and of the numbers above and not above the median."""
    groups: dict[str, list[int]] = defaultdict(list)
    for row_index, cell in enumerate(cells):
        groups[cell.casefold()].append(row_index)
    numbers = {index: float(cell) for index, cell in enumerate(cells) if re.fullmatch(r"-?\d+(\.\d+)?", cell)}
    if not numbers:
        return list(groups.values())
    median_number = median(numbers.values())
    lower_half = [index for index, number in numbers.items() if number <= median_number]
    upper_half = [index for index, number in numbers.items() if number > median_number]
    return [*groups.values(), lower_half, upper_half]


def _compute_likelihood_ratio(joint_count: int, value_count: int, token_count: int, row_count: int) -> float:
    """Return the G statistic of the 2x2 contingency table of a value and a token."""

    def compute_entropy(*counts: int) -> float:
        return -sum(count * math.log(count / row_count) for count in counts if count)

    neither_count = row_count - value_count - token_count + joint_count
    joint_entropy = compute_entropy(joint_count, value_count - joint_count, token_count - joint_count, neither_count)
    value_entropy = compute_entropy(value_count, row_count - value_count)
    token_entropy = compute_entropy(token_count, row_count - token_count)
    return 2 * (value_entropy + token_entropy - joint_entropy)
