"""Named formats that map a value to a surface form: `1250` to "1,250", `2` to "two", `2026-03-05` to "5 March 2026"."""

import calendar
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import lru_cache, partial

from e2e_core.errors import InputError, quote_value
from e2e_core.slots.english import WORD_SEQUENCES, get_ordinal_suffix, spell_number

ValueFormatter = Callable[[str], str | None]  # returns None if the format does not apply to the value

VERBATIM_FORMAT = "typed"
ORDINAL_FORMATS = ("ordinal", "ordinal words")
# Formats that scale the number. Where generation uses one, the value as it is typed is not a surface form.
SCALING_FORMATS = ("percent", "cents")
# The largest fraction that is written as a percentage. A larger number, such as 95, is probably a percentage already.
MAX_PERCENT_FRACTION = 5
UNITLESS_FORMAT_PREFIX = "without "  # `without cm` drops the unit, for texts that write "centimeters" instead

_NUMBER_PATTERN = re.compile(
    r"(?P<currency>[£$€¥]? ?)"
    r"(?P<number>-?(?:[1-9]\d{0,2}(?:[, ]\d{3})+|[1-9]\d{0,17}|0)(?:\.\d{1,9})?)"
    r"(?P<unit> ?[^\W\d]{1,6}|%|)"
)
_RANGE_PATTERN = re.compile(r"(?P<low>[£$€¥]?\d[\d,.]{0,12})(?: ?[-–] ?| to )(?P<high>[£$€¥]?\d[\d,.]{0,12})")
_TIME_PATTERN = re.compile(r"(?P<hour>[01]?\d|2[0-3]):(?P<minutes>[0-5]\d)(?::00)?")
_DATE_PATTERNS = {  # keyed by the field order of the input value
    "ymd": re.compile(r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"),
    "dmy": re.compile(r"(?P<day>\d\d?)[/.](?P<month>\d\d?)[/.](?P<year>\d{4})"),
    "mdy": re.compile(r"(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>\d{4})"),
}
_TIME_TEMPLATES = ["H:MM"] + [
    f"h{minutes}{meridiem}"
    for minutes in (":MM", ".MM", "[:MM]", "[.MM]")
    for meridiem in (" pm", "pm", " PM", " p.m.")
]
_DATE_TEMPLATES = [
    weekday + day_and_month + year
    for day_and_month in ("D Month", "D Mon", "Dth Month", "Dth of Month", "Month D", "Mon D", "Month Dth")
    for year in (" Y", ", Y", "")
    for weekday in ("", "Weekday ", "Weekday, ")
] + ["DD/MM/Y", "MM/DD/Y", "D/M/Y", "M/D/Y", "DD.MM.Y", "Y年M月D日"]
_SWAP_SEPARATORS = str.maketrans(",.", ".,")


def _format_quantity(format_number: Callable[[Decimal], str | None], value: str) -> str | None:
    """Return `value` with `format_number` applied to its number. The currency and the unit are unchanged."""
    match = _NUMBER_PATTERN.fullmatch(value)
    if not match:
        return None
    formatted_number = format_number(Decimal(re.sub("[, ]", "", match["number"])))
    return f"{match['currency']}{formatted_number}{match['unit']}" if formatted_number else None


def _format_decimal(number: Decimal) -> str:
    """Return `number` without trailing zeros or thousands separators."""
    return f"{number.normalize():f}"


def _format_grouped(number: Decimal) -> str:
    """Return `number` without trailing zeros, and with commas as thousands separators."""
    return f"{number.normalize():,f}"


def _has_cents(number: Decimal) -> bool:
    """Return whether `number` has a nonzero fractional part of at most two digits."""
    return number % 1 != 0 and number == round(number, 2)


def _format_integer(format_number: Callable[[int], str], min_value: int, max_value: int, value: str) -> str | None:
    """Return `format_number` applied to `value`, if that is a unitless integer in [`min_value`, `max_value`]."""
    digits = _format_quantity(_format_decimal, value) or ""
    return format_number(int(digits)) if digits.isdecimal() and min_value <= int(digits) <= max_value else None


def _format_range(format_number: ValueFormatter, separator: str, value: str) -> str | None:
    """Return a range with `format_number` applied to both ends, if it applies to both."""
    match = _RANGE_PATTERN.fullmatch(value)
    if not match:
        return None
    low, high = format_number(match["low"]), format_number(match["high"])
    return f"{low}{separator}{high}" if low and high else None


def _format_time(template: str, value: str) -> str | None:
    """Return a 24-hour time in `template`. A part in square brackets is omitted if the minutes are 00."""
    match = _TIME_PATTERN.fullmatch(value)
    if not match:
        return None
    hour = int(match["hour"])
    meridiem = "pm" if hour >= 12 else "am"
    template = template.replace("p.m.", f"{meridiem[0]}.m.")
    fields = {"MM": match["minutes"], "PM": meridiem.upper(), "pm": meridiem, "H": hour, "h": hour % 12 or 12}
    template = re.sub(r"\[(.*)\]", "" if match["minutes"] == "00" else r"\1", template)
    return _substitute_fields(template, fields)


def _format_date(field_order: str, template: str, value: str) -> str | None:
    """Return a date in `template`, if `value` is a valid date whose fields are in `field_order`."""
    match = _DATE_PATTERNS[field_order].fullmatch(value)
    if not match:
        return None
    year, month, day = int(match["year"]), int(match["month"]), int(match["day"])
    try:
        weekday = date(year, month, day).weekday()
    except ValueError:
        return None
    fields = {
        "Weekday": calendar.day_name[weekday],
        "Month": calendar.month_name[month],
        "Mon": calendar.month_abbr[month],
        "Dth": _format_ordinal(day),
        "DD": f"{day:02}",
        "MM": f"{month:02}",
        "D": day,
        "M": month,
        "Y": year,
    }
    return _substitute_fields(template, fields)


def _substitute_fields(template: str, fields: dict[str, object]) -> str:
    """Replace each key of `fields` in `template`. Keys are tried in order, so "Month" must precede "Mon"."""
    return re.sub("|".join(fields), lambda match: str(fields[match[0]]), template)


def _format_ordinal(number: int) -> str:
    return f"{number}{get_ordinal_suffix(number)}"


# Formats of the number in a quantity, most of them named by an example.
_DECIMAL_FORMATS: dict[str, Callable[[Decimal], str | None]] = {
    "1,234.5": _format_grouped,
    "1234.5": _format_decimal,
    "1.234,5": lambda number: _format_grouped(number).translate(_SWAP_SEPARATORS),
    "1 234,5": lambda number: _format_grouped(number).replace(",", " ").replace(".", ","),
    "1,234.50": lambda number: f"{number:,.2f}" if _has_cents(number) else None,
    "1.234,50": lambda number: f"{number:,.2f}".translate(_SWAP_SEPARATORS) if _has_cents(number) else None,
    "1,234.00": lambda number: f"{number:,.2f}" if number % 1 == 0 else None,
    "1234.0": lambda number: f"{number:.1f}" if number % 1 == 0 else None,
    "percent": lambda number: _format_decimal(100 * number) if abs(number) <= MAX_PERCENT_FRACTION else None,
    "absolute": lambda number: _format_grouped(-number) if number < 0 else None,
    "1.2k": lambda number: _format_decimal(number / 1000) + "k" if number >= 1000 and number % 100 == 0 else None,
    "cents": lambda number: f"{number / 100:,.2f}" if number % 1 == 0 else None,
}
# The order breaks ties: of two formats that match a corpus equally well, schema inference selects the first.
NUMBER_FORMATS: dict[str, ValueFormatter] = {
    **{name: partial(_format_quantity, format_number) for name, format_number in _DECIMAL_FORMATS.items()},
    "words": partial(_format_integer, spell_number, 0, 12),
    "long words": partial(_format_integer, spell_number, 13, 99),
    "ordinal": partial(_format_integer, _format_ordinal, 1, 10**6),
    "ordinal words": partial(_format_integer, lambda number: WORD_SEQUENCES["ordinals"][number - 1], 1, 12),
    **{f"1{separator}2": partial(_format_range, str, separator) for separator in ("-", "–", " to ")},
    "1,000-2,000": partial(_format_range, partial(_format_quantity, _format_grouped), "-"),
    "one to two": partial(_format_range, partial(_format_integer, spell_number, 0, 99), " to "),
    **{template: partial(_format_time, template) for template in _TIME_TEMPLATES},
    **{
        f"{field_order} as {template}": partial(_format_date, field_order, template)
        for field_order in _DATE_PATTERNS
        for template in _DATE_TEMPLATES
    },
}
TEXT_FORMATS: dict[str, ValueFormatter] = {
    "lower case": str.lower,
    "title case": lambda value: " ".join(word[:1].upper() + word[1:] for word in value.split()),
    "weekday": dict(zip(calendar.day_abbr, calendar.day_name)).get,
    "month": dict(zip(calendar.month_abbr, calendar.month_name)).get,
}
FORMATS: dict[str, ValueFormatter] = {VERBATIM_FORMAT: str, **TEXT_FORMATS, **NUMBER_FORMATS}


@lru_cache(maxsize=1 << 14)
def apply_format(format_name: str, value: str) -> str | None:
    """Return the surface form of `value` in a format, or None if the format does not apply to it.

    :param format_name: A key of `FORMATS`, or `UNITLESS_FORMAT_PREFIX` followed by a unit.
    """
    if not format_name.startswith(UNITLESS_FORMAT_PREFIX):
        return FORMATS[format_name](value)
    if get_unit(value) != format_name.removeprefix(UNITLESS_FORMAT_PREFIX):
        return None
    return _format_quantity(_format_grouped, strip_unit(value))


@lru_cache(maxsize=1 << 14)
def is_number(value: str) -> bool:
    """Return whether `value` is a quantity, a range, a time or a date."""
    patterns = (_NUMBER_PATTERN, _RANGE_PATTERN, _TIME_PATTERN, *_DATE_PATTERNS.values())
    return any(pattern.fullmatch(value) for pattern in patterns)


@lru_cache(maxsize=1 << 14)
def parse_number(value: str) -> Decimal | None:
    """Return the number of a quantity, or None if `value` is not a quantity."""
    match = _NUMBER_PATTERN.fullmatch(value)
    return Decimal(re.sub("[, ]", "", match["number"])) if match else None


def join_range(surface_form: str, conjunction: str) -> str:
    """Return a range with `conjunction` between its ends: "3 and 5" for "3-5"."""
    return re.sub(r" to |(?<=\d) ?[-–] ?", f" {conjunction} ", surface_form, count=1)


def is_range(value: str) -> bool:
    return bool(_RANGE_PATTERN.fullmatch(value))


def get_unit(value: str) -> str:
    """Return the currency symbol and the unit of a quantity, or the empty string if `value` has neither."""
    match = _NUMBER_PATTERN.fullmatch(value)
    return (match["currency"] + match["unit"]).strip() if match else ""


def strip_unit(value: str) -> str:
    """Return a quantity without its currency symbol and unit. Any other value is returned unchanged."""
    match = _NUMBER_PATTERN.fullmatch(value)
    return match["number"] if match else value


def validate_format_name(format_name: str) -> str:
    """Return `format_name`, or raise `InputError` if `apply_format` does not accept it."""
    if format_name not in FORMATS and not format_name.startswith(UNITLESS_FORMAT_PREFIX):
        raise InputError(
            f"{quote_value(format_name)} is not a format name. "
            f"Use a name from `formats` in data/prepared/schema.yaml, or {VERBATIM_FORMAT}"
        )
    return format_name
