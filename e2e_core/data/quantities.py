"""Parsing of numbers as spreadsheets display them: with separators, a currency and a unit."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from e2e_core.errors import InputError, quote_value

_QUANTITY = re.compile(
    r"(?P<sign>[-−]?)(?P<currency>(?:[£$€¥₹]|GBP|USD|EUR|CHF) ?|)"
    r"(?P<number>-?\d++(?:[.,'’ ]\d++)*+)"
    r"(?P<unit> ?(?:[£$€¥₹%°]|[^\W\d])[^\d\s]*+[23]?(?: [^\d\s]++)?|)"
)
# The syntax of a number for each decimal separator.
_NUMBER_PATTERNS = {
    ".": re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:[,'’ ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?"),
    ",": re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:[.'’ ]\d{3})+)(?:,\d+)?"),
}
_SCIENTIFIC_NOTATION = re.compile(r"-?\d(?:[.,]\d+)?[eE][+-]\d\d")
# The form of scientific notation that product codes also have.
_CODE_WITH_EXPONENT = re.compile(r"\dE-\d\d")
_FULL_WIDTH_CHARACTERS = re.compile("[！-～￠-￦]+")
# An integer as a program writes a float. Two zeros, as in the price 12.00, are a deliberate format.
_INTEGRAL_FLOAT = re.compile(r"(-?\d+)[.,]0")
_INFINITY = re.compile(r"[-+−]?(?:inf|infinity|∞)", re.IGNORECASE)


class Quantity(NamedTuple):
    """A number with its currency and unit. Each field keeps its spaces, so that they concatenate to the value."""

    currency: str
    number: str
    unit: str

    @property
    def interpretations(self) -> dict[str, str]:
        """The number without thousands separators and with a decimal point, by each decimal separator that fits."""
        return {
            separator: re.sub(rf"[^-\d{separator}]", "", self.number).replace(",", ".")
            for separator, pattern in _NUMBER_PATTERNS.items()
            if pattern.fullmatch(self.number)
        }

    @property
    def magnitude(self) -> float:
        """The value of the number. An ambiguous separator is taken as a decimal point."""
        return float(next(iter(self.interpretations.values())))


@lru_cache(maxsize=4096)
def parse_quantity(value: str) -> Quantity | None:
    """Return the parts of a value such as `£1,295.00`, `1,5` or `65 m²`, or None if it is not a quantity."""
    match = _QUANTITY.fullmatch(value)
    if not match:
        return None
    sign = "-" if match["sign"] else ""
    quantity = Quantity(match["currency"], sign + match["number"], match["unit"])
    return quantity if quantity.interpretations else None


def is_quantity(value: str) -> bool:
    """Return whether `value` is a number, with an optional currency and unit."""
    return parse_quantity(value) is not None


def is_infinity(value: str) -> bool:
    """Return whether `value` is infinity as a program writes it, such as `inf` after a division by zero."""
    return bool(_INFINITY.fullmatch(value))


def reject_infinity(slot: str, value: str) -> None:
    """Raise InputError if `value`, which is in the numeric `slot`, is infinity."""
    if is_infinity(value):
        raise InputError(f"{quote_value(value)} in slot {slot} is not a finite number. Correct it, or leave it empty.")


def fold_width(value: str) -> str:
    """Return `value` with ordinary characters for full-width ones. Unlike NFKC normalization, this preserves `m²`."""
    return _FULL_WIDTH_CHARACTERS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), value)


def drop_zero_fraction(value: str) -> str:
    """Return `2.0` as `2`: pandas converts integers to floats in a column with missing values."""
    return match[1] if (match := _INTEGRAL_FLOAT.fullmatch(value)) else value


def expand_unambiguous_exponent(value: str) -> str:
    """Return `expand_exponent(value)`, unless `value` can be a code such as `4E-12`."""
    return value if _CODE_WITH_EXPONENT.fullmatch(value) else expand_exponent(value)


def expand_exponent(value: str) -> str:
    """Return `1e-05` as `0.00001`. Use this only where a number is expected, because `4E-12` can be a name."""
    return format(Decimal(value.replace(",", ".")), "f") if _SCIENTIFIC_NOTATION.fullmatch(value) else value
