"""Selection of the training values that can identify a row, such as names, streets and codes: `Slot.private`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from e2e_core.data.missing_values import is_missing_marker
from e2e_core.data.mr import normalize_value
from e2e_core.data.rows import Row
from e2e_core.preprocessing.schema_inference.slot_types import MAX_CLOSED_CLASS_SIZE
from e2e_core.slots.schema import Schema, Slot

# Minimum number of distinct MRs with a copied value for it to be a category. A rarer value can identify its rows.
MIN_CATEGORY_MR_COUNT = 3
# The same minimum for a name or a code in an open-class slot.
MIN_CATEGORY_NAME_MR_COUNT = 20
# An open-class slot holds identifiers if at least this fraction of its MRs have a value that no other MR has.
MIN_UNIQUE_FRACTION = 0.8

_PLAIN_WORDS = re.compile(r"[^\W\d_]+(?:[ '’/&-]+[^\W\d_]+)*")  # not a code, an e-mail address or a URL


def mark_private_values(schema: Schema, rows: Sequence[Row], corrections: Sequence[Schema]) -> Schema:
    """Return `schema` with each slot's `private` values.

    :param rows: The training rows.
    :param corrections: The corrections of `schema`. A value that they list in `seen` or `values` is not private.
    """
    mr_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for slot_values in {frozenset(schema.extract_slot_values(row.mr)) for row in rows}:
        for name, value in slot_values:
            mr_counts[name][value] += 1
    listed_keys = {
        normalize_value(value)
        for correction in corrections
        for slot in correction.slots.values()
        for value in (*slot.seen, *slot.values)
    }
    slots = {}
    # A missing-value marker identifies no row, and records that it is a real value of the slot: NA for Namibia.
    for name, slot in schema.slots.items():
        private_values = [
            value
            for value in _find_identifying_values(slot, mr_counts[name])
            if value and normalize_value(value) not in listed_keys and not is_missing_marker(value)
        ]
        slots[name] = slot.copy_with(private=sorted(private_values))
    return schema.copy_with(slots=slots)


def _find_identifying_values(slot: Slot, mr_counts: Counter[str]) -> set[str]:
    """Return the values of `slot` that are not categories.

    :param mr_counts: The number of distinct MRs that have each value.
    """
    is_open_class = len(mr_counts) > MAX_CLOSED_CLASS_SIZE
    values = {value for value in {*mr_counts, *slot.seen} if mr_counts[value] < MIN_CATEGORY_MR_COUNT}
    if is_open_class and not slot.numeric:
        values.update(
            value
            for value, count in mr_counts.items()
            if count < MIN_CATEGORY_NAME_MR_COUNT and (slot.names or not _PLAIN_WORDS.fullmatch(value))
        )
    unique_count = sum(count == 1 for count in mr_counts.values())
    if is_open_class and unique_count >= MIN_UNIQUE_FRACTION * mr_counts.total():
        return values - {value for value in slot.values if mr_counts[value] > 1}
    return values - slot.values.keys()  # the model generates the surface form of a lexicalized value
