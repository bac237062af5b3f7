"""The policy of each column of a spreadsheet: whether its texts always, sometimes or never realize it."""

from collections import Counter
from collections.abc import Sequence

from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.preprocessing.schema_inference.slot_types import UNMENTIONED_SLOT
from e2e_core.slots.aligner import SlotAlignment
from e2e_core.slots.schema import Schema, Slot

# Minimum fraction of the texts for a slot or a lexicalized value that realize it, for it to be required.
MIN_REQUIRED_RATE = 0.9
# Minimum number of those texts, if they are freely written and are under half of all. A few can all agree by chance.
MIN_REQUIRED_COUNT = 15
# Maximum number of words that occur only once in a formulaic corpus, per text.
MAX_FORMULAIC_HAPAX_RATE = 0.2

_COPIED_VALUES = None  # the key under which all copied values of a slot are counted


def learn_slot_policies(schema: Schema, pairs: Sequence[MRTextPair], alignments: Sequence[SlotAlignment]) -> Schema:
    """Return `schema` with `formulaic`, and with each slot's `required`, `optional_values` and `unmentioned`.

    :param alignments: The slot alignment of each pair.
    """
    row_counts: dict[str, Counter[str | None]] = {name: Counter() for name in schema.slots}
    realized_counts: dict[str, Counter[str | None]] = {name: Counter() for name in schema.slots}
    for pair, alignment in zip(pairs, alignments):
        for slot_value in pair.slot_values:
            key = _COPIED_VALUES if schema.is_copied(slot_value) else slot_value.value
            row_counts[slot_value.slot][key] += 1
            realized_counts[slot_value.slot][key] += slot_value in alignment.realized_slot_values

    word_counts = Counter(token for alignment in alignments for token in alignment.tokens)
    is_formulaic = sum(count == 1 for count in word_counts.values()) < MAX_FORMULAIC_HAPAX_RATE * len(pairs)
    min_count = 1 if is_formulaic else min(MIN_REQUIRED_COUNT, len(pairs) // 2)
    slots = {
        name: _apply_policy(slot, row_counts[name], realized_counts[name], min_count)
        for name, slot in schema.slots.items()
    }
    return schema.copy_with(slots=slots, formulaic=is_formulaic)


def _apply_policy(
    slot: Slot, row_counts: Counter[str | None], realized_counts: Counter[str | None], min_count: int
) -> Slot:
    if not realized_counts.total() or not (slot.verbatim or any(slot.values.values())):
        if slot.yes_no:  # its values are kept for a custom sentence
            return slot.copy_with(required=False, unmentioned=True)
        return UNMENTIONED_SLOT.copy_with(numeric=slot.numeric)
    required_keys = {
        key for key, count in row_counts.items() if realized_counts[key] >= max(min_count, MIN_REQUIRED_RATE * count)
    }
    is_required = _COPIED_VALUES in required_keys if slot.verbatim else bool(required_keys)
    return slot.copy_with(
        required=is_required,
        optional_values=[value for value in slot.values if value not in required_keys] if is_required else [],
        may_negate=False,
        unchecked=[],  # a low recall is due to omission
    )
