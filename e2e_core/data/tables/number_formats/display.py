"""Application of a number format to a cell's value."""

import re
from datetime import datetime

from e2e_core.data.tables.formatted_cell import FormattedCell
from e2e_core.data.tables.number_formats.dates import render_date
from e2e_core.data.tables.number_formats.numbers import render_number
from e2e_core.data.tables.number_formats.sections import parse_number_format, select_section


def apply_number_format(value: str | float, number_format: str, epoch: datetime) -> str | float:
    """Return the text that Excel displays as a FormattedCell, or `value` itself if `number_format` doesn't apply.

    The text has no alignment padding. A date that is out of range raises an OverflowError.

    :param epoch: The date of the serial number 0 in the workbook.
    """
    if number_format.lower() in ("general", ""):
        return value
    number_sections, text_section = parse_number_format(number_format)
    if isinstance(value, str):
        if text_section is None:
            return value
        text = "".join(value if code == "@" else text for code, text in text_section.tokens).strip()
        return value if text == value.strip() else FormattedCell.create(text, value, number_format)

    selection = select_section(number_sections, value)
    if selection is None:
        return value
    section, expresses_sign = selection
    if section.is_date:
        text, date_value = render_date(abs(value) if expresses_sign else value, section, epoch)
        return FormattedCell.create(_strip_padding(text), date_value, number_format)
    text = _strip_padding(render_number(abs(value), section))
    if value < 0 and not expresses_sign and text != _strip_padding(render_number(0, section)):
        text = "-" + text
    return FormattedCell.create(text, value, number_format)


def _strip_padding(text: str) -> str:
    return re.sub(" +", " ", text).strip()
