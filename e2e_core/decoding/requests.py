"""A generation request: an MR with the model inputs that may realize it."""

from collections.abc import Collection
from typing import NamedTuple, Self

from e2e_core.data.mr import MR
from e2e_core.slots.content_selection import rank_content_plans
from e2e_core.slots.delexicalization import DelexicalizedMR
from e2e_core.slots.schema import DialogueActs, Schema, SlotValue


class GenerationRequest(NamedTuple):
    mr: MR
    acts: DialogueActs
    slot_values: list[SlotValue]
    required: list[SlotValue]  # those of `slot_values` that a text must realize
    sources: list[DelexicalizedMR]  # one per content plan, best first; without content selection, the whole MR

    def add_sources(self, schema: Schema, known_placeholders: Collection[str], max_words: int = 0) -> Self:
        """Return this request with its `sources`.

        :param known_placeholders: Placeholders in the model's vocabulary.
        :param max_words: The value of `decode.max_words`.
        """
        plans = [self.slot_values]
        if schema.selects_content:
            plans = rank_content_plans(schema, self.slot_values, self.required, max_words)
        return self._replace(
            sources=[DelexicalizedMR.from_slot_values(schema, self.acts, plan, known_placeholders) for plan in plans]
        )
