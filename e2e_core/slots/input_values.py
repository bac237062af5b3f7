"""Interpretation of the values of an input MR according to a model's schema: missing values, currencies and units."""

import re
import unicodedata
from decimal import Decimal
from functools import partial

from e2e_core.data.missing_values import drop_missing_values
from e2e_core.data.mr import MR, normalize_slot_name, normalize_value
from e2e_core.data.quantities import expand_unambiguous_exponent, fold_width, parse_quantity, reject_infinity
from e2e_core.errors import InputError, quote_value
from e2e_core.slots.formats import MAX_PERCENT_FRACTION, VERBATIM_FORMAT, get_unit
from e2e_core.slots.schema import Schema, Slot, split_list_value

# The missing-value markers that can also be proper names.
_NAME_LIKE_MARKERS = ("NA", "None", "Null")
# Alternative spellings of a currency or unit, as `_normalize_unit` matches them.
_UNIT_PATTERNS = {
    "£": r"gbp|pounds?",
    "$": r"usd|dollars?",
    "€": r"eur|euros?",
    "%": r"percent",
    "m2": r"sqm|squaremet(?:re|er)s?",
    "ft2": r"sqft|squaref(?:ee|oo)t",
    "m": r"met(?:re|er)s?",
    "cm": r"centimet(?:re|er)s?",
    "km": r"kilomet(?:re|er)s?",
    "kg": r"kilo(?:gram)?s?",
}


def drop_unknown_markers(mr: MR, schema: Schema) -> MR:
    """Return `mr` without the missing-value markers that were not real values in the training data.

    :raises InputError: If a value can be either a missing-value marker or a name.
    """
    return drop_missing_values(mr, partial(_is_real_value, schema))


def convert_numbers(mr: MR, schema: Schema) -> MR:
    """Return `mr` with bare numbers in the slots that were trained on bare numbers."""
    acts = []
    for act in mr.acts:
        pairs = tuple((name, _convert_number(name, _find_slot(schema, name), value)) for name, value in act.pairs)
        acts.append(act._replace(pairs=pairs))
    return MR(tuple(acts))


def _find_slot(schema: Schema, name: str) -> Slot:
    return schema.get_slot(schema.slot_names_by_key.get(normalize_slot_name(name), name))


def _is_real_value(schema: Schema, name: str, marker: str) -> bool:
    """Return whether `marker` is a value of the slot `name`, as opposed to a missing value."""
    slot = _find_slot(schema, name)
    known_items = (item for value in (*slot.values, *slot.seen) for item in split_list_value(value))
    if normalize_value(marker) in map(normalize_value, known_items):
        return True
    if slot.names and marker in _NAME_LIKE_MARKERS:
        raise InputError(
            f"{quote_value(marker)} in slot {name} is ambiguous: it can be a name or a missing value. "
            "Leave a missing value empty. For a name, add a training text that has it."
        )
    # People write a lowercase `none` as a statement: "It has no allergens."
    return marker == "none" and slot.verbatim and not (slot.numeric or slot.names)


def _convert_number(name: str, slot: Slot, value: str) -> str:
    """Return a value of a numeric slot without an exponent, and without the currency and unit that the texts add."""
    if not slot.numeric:
        return value
    reject_infinity(name, value)
    value = expand_unambiguous_exponent(fold_width(value))
    quantity = parse_quantity(value)
    # With the format `cents`, a bare number and the same number with a currency are different amounts.
    if not quantity or "." not in quantity.interpretations or "" not in slot.frames or "cents" in slot.formats:
        return value
    units = {_normalize_unit(quantity.currency), _normalize_unit(quantity.unit)} - {""}
    if not units or get_unit(value) in filter(None, slot.frames) or not units <= _collect_units(name, slot):
        return value
    number = quantity.interpretations["."]
    if "percent" in slot.formats:  # the slot has fractions
        fraction = Decimal(number) / 100
        return f"{fraction:f}" if abs(fraction) <= MAX_PERCENT_FRACTION else value
    return number if VERBATIM_FORMAT in slot.formats else re.sub(r"\.0+$", "", number)


def _collect_units(name: str, slot: Slot) -> set[str]:
    """Return the currencies and units in the slot's texts, and the one that ends its name, as in `size_sqm`."""
    name_suffix = re.split(r"[_ (]", name.removesuffix(")"))[-1]
    return set(map(_normalize_unit, [*slot.measure.split("{value}"), *slot.units, name_suffix]))


def _normalize_unit(unit: str) -> str:
    key = re.sub(r"[ .-]", "", unicodedata.normalize("NFKC", unit).casefold())
    return next((symbol for symbol, pattern in _UNIT_PATTERNS.items() if re.fullmatch(pattern, key)), key)
