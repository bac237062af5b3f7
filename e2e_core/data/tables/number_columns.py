"""Conversion of the cells of numeric columns to one notation, with a decimal point and without an exponent.

`1,5` and `1,295.00` have one reading. `1.295` has two, and is read like the other numbers of its column. Failing
that, the texts or the other columns decide. The default is a decimal point, except in a file with semicolons, where
the cell is refused: spreadsheets write those in the locales that have a decimal comma.

Full-width digits, `1.0` and exponents are normalized, unless the texts copy that spelling, as in "version 2.0".
"""

import re
from collections.abc import Callable, Container, Iterable, Sequence

from e2e_core.data.mr import clean_text
from e2e_core.data.quantities import (
    Quantity,
    drop_zero_fraction,
    expand_exponent,
    expand_unambiguous_exponent,
    fold_width,
    parse_quantity,
)
from e2e_core.data.tables.table import Record, Table, is_majority
from e2e_core.errors import InputError, quote_value

_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*(?:[eE][+-]\d+)?")

# Returns another spelling of the same number, or the cell itself if it does not apply.
Normalizer = Callable[[str], str]


class NumberColumns:
    """The numeric columns of a table, with the normalizers and the decimal separator of each.

    :param columns: The columns to convert.
    :param text_columns: The columns of the texts that realize the numbers.
    :param formatted_columns: For a table without texts, the columns whose numbers the model formats instead of copying.
    """

    def __init__(
        self,
        table: Table,
        columns: Sequence[str],
        text_columns: Sequence[str] = (),
        formatted_columns: Container[str] = (),
    ) -> None:
        self._normalizers = {
            column: _select_normalizers(table, column, text_columns, is_formatted=column in formatted_columns)
            for column in columns
        }
        if table.delimiter == ";":
            table_separators = _find_separators(table, find_numeric_columns(table, table.columns))
        else:
            table_separators = _find_separators(table, columns) or {"."}
        self._separators = {
            column: _find_separators(table, [column])
            or _find_separators_in_texts(table, column, text_columns)
            or table_separators
            or ({"."} if _is_copied_verbatim(table, column, text_columns) else set())  # which keeps the cell as it is
            for column in columns
        }

    def convert_record(self, record: Record) -> Record:
        """Return a copy of `record` with converted numbers, or raise InputError if one is ambiguous."""
        converted_cells = {
            column: self._convert_cell(column, cell)
            for column in self._separators
            if isinstance(cell := record.cells.get(column), str)
        }
        return record._replace(cells=record.cells | converted_cells) if converted_cells else record

    def _convert_cell(self, column: str, cell: str) -> str:
        for normalize in self._normalizers[column]:
            cell = normalize(cell)
        quantity = _parse_cell(cell)
        if quantity is None:
            return cell
        interpretations = quantity.interpretations
        if quantity.currency.strip() in ("£", "$") and "," in quantity.number and "." in interpretations:
            return cell  # these currencies are written with a decimal point
        separators = set(interpretations) if len(interpretations) == 1 else self._separators[column]
        if separators == {"."} or quantity.number.lstrip("-").isdecimal():
            return cell
        if separators == {","} or interpretations["."] == interpretations[","]:
            return quantity.currency + interpretations[","] + quantity.unit
        integer, fraction = sorted(interpretations.values(), key=len)
        raise InputError(
            f"{quote_value(cell)} in column {column} is ambiguous: it is {integer} with a thousands separator, or a "
            f"decimal fraction. Write {integer} or {fraction}0, or save the table as .xlsx."
        )


def find_numeric_columns(table: Table, columns: Iterable[str]) -> list[str]:
    """Return those of `columns` in which most values are quantities, and none is a list such as `1,2,5`."""
    numeric_columns = []
    for column in columns:
        values = [clean_text(str(cell)) for cell in table.get_nonempty_cells(column)]
        other_values = [value for value in values if not _parse_any_notation(value)]
        if 2 * len(other_values) < len(values) and not any(re.search(r"\d, ?\d", value) for value in other_values):
            numeric_columns.append(column)
    return numeric_columns


def has_number_lists(table: Table, column: str, text_columns: Sequence[str]) -> bool:
    """Return whether the cells such as `8,10` are lists, as opposed to numbers with a decimal comma.

    They are if a text has both numbers. Without texts, they are unless the file's delimiter suggests a decimal comma.
    """
    records = [record for record in table.head if re.fullmatch(r"\d+,\d\d?", str(record.cells.get(column)))]
    if not any(map(table.get_nonempty_cells, text_columns)):
        return bool(records) and table.delimiter not in (";", "\t")
    return is_majority(
        _extract_numbers(record, text_columns).issuperset(str(record.cells[column]).split(",")) for record in records
    )


def _select_normalizers(
    table: Table, column: str, text_columns: Sequence[str], *, is_formatted: bool
) -> list[Normalizer]:
    """Return the normalizers that lose no information in `column`, in order of application."""
    quantities = map(_parse_any_notation, {str(record.cells.get(column)) for record in table.head})
    has_fractions = any(quantity.magnitude % 1 for quantity in quantities if quantity)
    # Among integers, `4E-12` is a code. Among fractions, `2.0` can be a version, which only texts can rule out.
    normalizers: list[Normalizer] = [fold_width, expand_exponent if has_fractions else expand_unambiguous_exponent]
    if any(map(table.get_nonempty_cells, text_columns)) or (is_formatted and not has_fractions):
        normalizers.append(drop_zero_fraction)
    return [normalize for normalize in normalizers if not _is_spelling_copied(table, column, text_columns, normalize)]


def _is_spelling_copied(table: Table, column: str, text_columns: Sequence[str], normalize: Normalizer) -> bool:
    """Return whether more texts contain the original spelling of their cell than the normalized one."""
    original_count = normalized_count = 0
    for record in table.head:
        cell = str(record.cells.get(column))
        if (normalized_cell := normalize(cell)) != cell:
            numbers = _extract_numbers(record, text_columns)
            original_count += not numbers.isdisjoint(_NUMBER.findall(cell))
            normalized_count += not numbers.isdisjoint(_NUMBER.findall(normalized_cell))
    return original_count > normalized_count


def _extract_numbers(record: Record, text_columns: Sequence[str]) -> set[str]:
    text = " ".join(str(record.cells.get(text_column)) for text_column in text_columns)
    return set(_NUMBER.findall(text))


def _is_copied_verbatim(table: Table, column: str, text_columns: Sequence[str]) -> bool:
    quantities = ((_parse_cell(record.cells.get(column)), record) for record in table.head)
    return is_majority(
        quantity.number in _extract_numbers(record, text_columns) for quantity, record in quantities if quantity
    )


def _parse_cell(cell: object) -> Quantity | None:
    return parse_quantity(clean_text(cell)) if isinstance(cell, str) else None


def _parse_any_notation(value: str) -> Quantity | None:
    return parse_quantity(expand_unambiguous_exponent(fold_width(value)))


def _find_separators(table: Table, columns: Iterable[str]) -> set[str]:
    """Return the decimal separators of the numbers in `columns` that have only one reading."""
    quantities = {_parse_cell(record.cells.get(column)) for column in columns for record in table.head}
    return {
        separator
        for quantity in quantities
        if quantity and len(quantity.interpretations) == 1
        for separator in quantity.interpretations
    }


def _find_separators_in_texts(table: Table, column: str, text_columns: Sequence[str]) -> set[str]:
    """Return the decimal separators with which the ambiguous numbers of `column` equal the numbers in their texts.

    A text that has the same spelling as the cell is equally ambiguous, and is no evidence.
    """
    separators = set()
    for record in table.head:
        quantity = _parse_cell(record.cells.get(column))
        if quantity and len(set(quantity.interpretations.values())) > 1:
            numbers = {number.replace(",", "") for number in _extract_numbers(record, text_columns) - {quantity.number}}
            separators |= {separator for separator, number in quantity.interpretations.items() if number in numbers}
    return separators
