"""The unit of training data for schema inference."""

from typing import NamedTuple

from e2e_core.slots.schema import DialogueActs, SlotValue


class MRTextPair(NamedTuple):
    """A normalized MR and one of its reference texts."""

    acts: DialogueActs
    slot_values: list[SlotValue]
    text: str
