"""A workbook cell that has a number format."""

from typing import Self


class FormattedCell(str):
    """The text that Excel displays for a cell. It keeps the stored value, so that a workbook can be written back."""

    value: object  # a number, date, time or duration
    number_format: str

    @classmethod
    def create(cls, text: str, value: object, number_format: str) -> Self:
        cell = cls(text)
        cell.value = value
        cell.number_format = number_format
        return cell
