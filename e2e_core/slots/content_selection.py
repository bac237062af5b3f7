"""Content selection: which of a spreadsheet row's slot values a text realizes, and in which order."""

import zlib
from collections.abc import Collection, Sequence

from e2e_core.data.mr import normalize_value
from e2e_core.slots.formats import parse_number
from e2e_core.slots.schema import Schema, Slot, SlotValue
from e2e_core.slots.slot_templates import ANY_VALUE, group_list_values, render_custom_sentences

# In `decode.required_slots`, this requires every slot.
ALL_SLOTS = "all"
# Number of content plans that generation tries for a row before it falls back to templates.
MAX_PLAN_COUNT = 16
# The cost of dropping a slot from a training plan. Adding one costs 1, and the noise is up to 1.
DROPPED_SLOT_COST = 0.1
# The part of the noise that depends only on the first two slots, so that an opening with many plans does not dominate.
OPENING_NOISE = 0.6


def select_required(
    schema: Schema, slot_values: Sequence[SlotValue], required_slots: Collection[str] = ()
) -> list[SlotValue]:
    """Return the slot values that every text for a row must realize. The others are optional.

    :param required_slots: Slots to require in addition to those that the schema requires, or ALL_SLOTS.
    """
    if not schema.selects_content:
        return list(slot_values)
    is_all_required = ALL_SLOTS in required_slots
    redundant_slots = _find_redundant_slots(schema, slot_values)
    required = {
        slot_value
        for slot_value in slot_values
        if is_all_required or slot_value.slot in required_slots or _is_required(schema, slot_value)
    }
    groups = group_list_values(schema, slot_values)
    for _, indices in render_custom_sentences(schema, groups):  # a custom sentence can name further slots
        if groups[indices[0]][0] in required:
            required.update(*(groups[index] for index in indices[1:]))
    return [
        slot_value for slot_value in slot_values if slot_value in required and slot_value.slot not in redundant_slots
    ]


def is_mentionable(schema: Schema, slot_value: SlotValue) -> bool:
    """Return whether a text may realize `slot_value` although it is not required."""
    slot = schema.get_slot(slot_value.slot)
    return not slot.unmentioned and not _is_suppressed(slot, slot_value.value)


def get_plan_key(schema: Schema, slot_value: SlotValue) -> str:
    """Return the entry of `ContentPlan.slots` that `slot_value` matches."""
    is_copied = schema.is_copied(slot_value) or schema.slots[slot_value.slot].is_list
    return slot_value.slot if is_copied else str(slot_value)


def rank_content_plans(
    schema: Schema, slot_values: Sequence[SlotValue], required: Sequence[SlotValue], max_words: int = 0
) -> list[list[SlotValue]]:
    """Return up to MAX_PLAN_COUNT ordered subsets of `slot_values` that include `required`, best first.

    Each is a training plan without the slots that the row lacks, followed by the required slots that the plan lacks.
    Such edits have a cost, to which noise from a hash of the row is added, so that similar rows get different texts.

    :param max_words: If nonzero, the plans of longer training texts come last, shortest first.
    """
    groups = _group_by_plan_key(schema, slot_values, required)
    required_keys = dict.fromkeys(
        get_plan_key(schema, slot_value)
        for slot_value in sorted(required, key=lambda slot_value: schema.slots[slot_value.slot].position)
    )
    row_hash = hash_row(slot_values)

    ranked_plans = []
    for plan in schema.plans:
        kept_keys = [key for key in plan.slots if key in groups]
        added_keys = [key for key in required_keys if key not in plan.slots]
        excess_word_count = max(0, plan.word_count - max_words) if max_words else 0
        cost = len(added_keys) + DROPPED_SLOT_COST * (len(plan.slots) - len(kept_keys))
        noise = OPENING_NOISE * _hash_keys(row_hash, plan.slots[:2]) + (1 - OPENING_NOISE) * _hash_keys(
            row_hash, plan.slots
        )
        ranked_plans.append(((excess_word_count, cost + noise), (*kept_keys, *added_keys)))
    key_sequences = list(dict.fromkeys(keys for _, keys in sorted(ranked_plans) if keys))
    return [[slot_value for key in keys for slot_value in groups[key]] for keys in key_sequences[:MAX_PLAN_COUNT]]


def hash_row(slot_values: Sequence[SlotValue]) -> int:
    """Return the seed of a row's pseudo-random choices. It ignores spelling: `1,295` has the hash of `1295`."""
    return zlib.crc32(str(sorted((slot, normalize_value(value)) for slot, value in slot_values)).encode())


def _hash_keys(row_hash: int, keys: Sequence[str]) -> float:
    """Return a pseudo-random number in [0, 1). CRC-32 is linear, so it is applied twice."""
    return zlib.crc32(str(zlib.crc32(" ".join(keys).encode(), row_hash)).encode()) / 2**32


def _group_by_plan_key(
    schema: Schema, slot_values: Sequence[SlotValue], required: Sequence[SlotValue]
) -> dict[str, list[SlotValue]]:
    """Return the slot values that a plan may contain. An optional value must be of a type that training had."""
    groups: dict[str, list[SlotValue]] = {}
    for slot_value in slot_values:
        if slot_value in required or (is_mentionable(schema, slot_value) and schema.has_known_value_type(slot_value)):
            groups.setdefault(get_plan_key(schema, slot_value), []).append(slot_value)
    return groups


def _is_required(schema: Schema, slot_value: SlotValue) -> bool:
    slot = schema.slots.get(slot_value.slot)
    if slot is None:
        return True
    is_absence = slot.is_list and slot.get_value_type(slot_value.value) == "negated"  # "no lift" is not a feature
    is_exempt = is_absence or slot_value.value in slot.optional_values
    return slot.required and not is_exempt and not _is_suppressed(slot, slot_value.value)


def _is_suppressed(slot: Slot, value: str) -> bool:
    """Return whether the custom sentence for `value` is empty."""
    has_sentence = isinstance(slot.sentence, dict) and bool(slot.sentence.get(value))
    return value in slot.suppressed_values or (ANY_VALUE in slot.suppressed_values and not has_sentence)


def _find_redundant_slots(schema: Schema, slot_values: Sequence[SlotValue]) -> set[str]:
    """Return the upper end of each range whose ends are equal. One number realizes such a range."""
    numbers = {slot_name: parse_number(value) for slot_name, value in slot_values}
    return {
        upper for lower, upper in schema.ranges.items() if lower in numbers and numbers[lower] == numbers.get(upper)
    }
