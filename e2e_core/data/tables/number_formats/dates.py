"""Rendering of a date, a time or a duration with a section of a number format."""

import calendar
import re
from datetime import datetime, time, timedelta
from functools import lru_cache

from e2e_core.data.cells import format_cell
from e2e_core.data.tables.number_formats.sections import FormatSection, FormatToken

# No locale, an English language tag, or an identifier whose low byte, 09, is the English language.
_ENGLISH_LOCALE = re.compile(r"|en\b.*|[0-9a-f]{0,6}09", re.IGNORECASE)
_SECONDS_PER_UNIT = {"h": 3600, "m": 60, "s": 1}
_SECONDS_PER_DAY = 86_400


def render_date(serial: float, section: FormatSection, epoch: datetime) -> tuple[str, datetime | time | timedelta]:
    """Return the text and the value of a date, time or duration. Raise an OverflowError if it is out of range.

    A full date is in ISO format, unless the section has an English month name and a four-digit year.

    :param serial: Number of days since `epoch`.
    """
    from openpyxl.utils.datetime import from_excel

    fields = _parse_fields(tuple(section.tokens))
    units = {code[0] for code in fields if code}
    has_date = not units.isdisjoint("ymd")
    seconds = _round_seconds(abs(serial) * _SECONDS_PER_DAY, fields)
    days = (-seconds if serial < 0 and has_date else seconds) / _SECONDS_PER_DAY
    moment = from_excel(days, epoch)
    if isinstance(moment, time):
        moment = datetime.combine(epoch, moment)

    is_duration = not has_date and ("[" in units or not 0 <= serial < 1)
    value = from_excel(serial, epoch, timedelta=is_duration)
    if _is_ambiguous_full_date(fields, section.locale):
        return _render_iso_date(moment, units), value
    is_12_hour = "am/pm" in fields or "a/p" in fields
    text = "".join(
        _render_field(code, moment, seconds, is_12_hour) if code else token.text
        for code, token in zip(fields, section.tokens)
    )
    return "-" + text if serial < 0 and not has_date else text, value


@lru_cache(maxsize=1024)
def _parse_fields(tokens: tuple[FormatToken, ...]) -> list[str]:
    """Return the date code of each token, or "" for a literal. The code of minutes is `n`, so that `m` is the month."""
    fields = [_normalize_code(token.code) for token in tokens]
    indices = [index for index, code in enumerate(fields) if code]
    units = ["", *(fields[index].lstrip("[")[0] for index in indices), ""]
    for index, previous_unit, next_unit in zip(indices, units, units[2:]):
        if fields[index] in ("m", "mm") and (previous_unit == "h" or next_unit == "s"):
            fields[index] = fields[index].replace("m", "n")
    return fields


def _round_seconds(seconds: float, fields: list[str]) -> float:
    """Return `seconds` rounded half up to the displayed decimals. Minutes and larger units are never rounded."""
    ticks_per_second: int = 10 ** max((len(code) - 1 for code in fields if code.startswith(".")), default=0)
    tick_count = round(seconds * ticks_per_second, 3)  # without the floating-point error of the serial
    return int(tick_count + 0.5) / ticks_per_second


def _normalize_code(code: str) -> str:
    if code.startswith(("e", "b")):  # the year in another calendar
        return "yyyy"
    if code.startswith("aaa"):  # the weekday in East Asian formats
        return code.replace("a", "d")
    return "" if code in (".", ",", "%") else code


def _is_ambiguous_full_date(fields: list[str], locale: str) -> bool:
    is_full_date = {"y", "m"} <= {code[:1] for code in fields} and ("d" in fields or "dd" in fields)
    has_month_name = "mmm" in fields or "mmmm" in fields
    return is_full_date and not (has_month_name and "yyyy" in fields and _ENGLISH_LOCALE.fullmatch(locale))


def _render_iso_date(moment: datetime, units: set[str]) -> str:
    """Return `moment` in ISO format, without the time or the seconds if `units` omit them."""
    if "h" not in units:
        return moment.date().isoformat()
    return format_cell(moment if "s" in units else moment.replace(second=0))


def _render_field(code: str, moment: datetime, seconds: float, is_12_hour: bool) -> str:
    """Return the text of one date code.

    :param seconds: The whole duration, for elapsed time such as `[h]`.
    """
    unit, width = code[0], len(code)
    if unit == "[":
        return str(int(seconds // _SECONDS_PER_UNIT[code[1]])).zfill(width - 2)
    if unit == ".":
        return f".{moment.microsecond:06}"[:width]
    if unit == "a":
        return code.upper().split("/")[moment.hour // 12]
    if unit == "y":
        return str(moment.year) if width > 2 else f"{moment.year % 100:02}"
    if unit in "md" and width > 2:
        name = calendar.month_name[moment.month] if unit == "m" else calendar.day_name[moment.weekday()]
        return {"mmm": name[:3], "ddd": name[:3], "mmmmm": name[0]}.get(code, name)
    hour = (moment.hour % 12 or 12) if is_12_hour else moment.hour
    numbers = {"m": moment.month, "d": moment.day, "h": hour, "n": moment.minute, "s": moment.second}
    return str(numbers[unit]).zfill(min(width, 2)) if unit in numbers else ""
