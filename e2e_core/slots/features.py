"""The features of an MR, on which words and collocations can depend.

A feature is a string: `slot`, `slot[value]`, `act()`, or a comparison such as `change<0` or `away<home`.
"""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations

from e2e_core.slots.formats import parse_number
from e2e_core.slots.schema import DialogueActs, Schema, SlotValue

ZERO_OPERAND = "0"  # the second operand of the comparison that gives the sign of a number


def collect_mr_features(
    slot_values: Sequence[SlotValue], acts: DialogueActs, omitted_slot_values: Sequence[SlotValue] = ()
) -> set[str]:
    """Return the `slot`, `slot[value]` and `act()` features of an MR.

    :param omitted_slot_values: Those of `slot_values` that the text omits. Each is true, but licenses no word that
        only introduces its slot.
    """
    slot_names = (slot_value.slot for slot_value in slot_values if slot_value not in omitted_slot_values)
    return {*slot_names, *map(str, slot_values), *(f"{act}()" for act, _ in acts)}


def compare_numbers(schema: Schema, slot_values: Sequence[SlotValue]) -> dict[tuple[str, ...], str]:
    """Return the comparison feature of each pair of numeric slots, and of each numeric slot with ZERO_OPERAND.

    The keys are the operands. Two slot names are in alphabetical order.
    """
    operands = [*sorted(iter_numbers(schema, slot_values)), (ZERO_OPERAND, Decimal(0))]
    return {
        (first_name, second_name): f"{first_name}{'<=>'[(first >= second) + (first > second)]}{second_name}"
        for (first_name, first), (second_name, second) in combinations(operands, 2)
    }


def collect_sign_features(schema: Schema, slot_values: Sequence[SlotValue]) -> set[str]:
    """Return the sign of each number whose slot is written without signs: "fell 2.5%"."""
    unsigned_values = [
        slot_value for slot_value in slot_values if "absolute" in schema.get_slot(slot_value.slot).formats
    ]
    return {
        feature for operands, feature in compare_numbers(schema, unsigned_values).items() if ZERO_OPERAND in operands
    }


def iter_numbers(schema: Schema, slot_values: Sequence[SlotValue]) -> Iterator[tuple[str, Decimal]]:
    """Yield the slot name and the number of each copied quantity in a numeric slot."""
    for slot_name, value in filter(schema.is_copied, slot_values):
        if schema.get_slot(slot_name).numeric and (number := parse_number(value)) is not None:
            yield slot_name, number
