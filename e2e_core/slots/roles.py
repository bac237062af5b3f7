"""Role checks: whether a text gives each value the slot, and the dialogue act, that it has in the MR.

"From York to Bath" and "from Bath to York" mention the same values, so only the context of a mention confirms its role.
"""

from collections.abc import Iterator, Mapping, Sequence

from e2e_core.slots.aligner import SlotAligner, SlotAlignment, SlotMention
from e2e_core.slots.collocations import find_attested_mentions
from e2e_core.slots.phrases import STATEMENT_TOKEN, VALUE_TOKEN, build_pattern_trie
from e2e_core.slots.schema import DialogueActs, SlotValue

# Maximum distance in tokens from a mention to a phrase, cue or list item that indicates its slot.
MAX_CONTEXT_DISTANCE = 4
# The match types that come from a phrase of the schema, which identifies the slot as well as the value.
_PHRASE_MATCH_TYPES = ("phrase", "slot_name")


class RoleChecker:
    """Confirms the role of a mention from its phrase, its collocations or its context."""

    def __init__(self, aligner: SlotAligner, required_features: Mapping[str, list[frozenset[str]]]) -> None:
        """:param required_features: The feature sets that license each word."""
        self.aligner = aligner
        self.schema = aligner.schema
        self.required_features = required_features
        self.inconclusive_phrases = build_pattern_trie(self.schema.weak)

    def find_unconfirmed_mentions(
        self, alignment: SlotAlignment, slot_values: Sequence[SlotValue], acts: DialogueActs
    ) -> list[SlotMention]:
        """Return the mentions of `slot_values` whose role the text does not confirm."""
        has_multivalued_slot = len({slot_value.slot for slot_value in slot_values}) < len(slot_values)
        attested_mentions = set(self._find_attested_mentions(alignment)) if self.schema.collocations else ()
        return [
            mention
            for mention in alignment.mentions
            if mention.slot_values[0] in slot_values
            and (
                not (mention in attested_mentions or self._is_slot_confirmed(alignment, mention))
                or (has_multivalued_slot and not self._has_correct_act_and_order(alignment, mention, slot_values, acts))
            )
        ]

    def _find_attested_mentions(self, alignment: SlotAlignment) -> Iterator[SlotMention]:
        """Yield the mentions whose collocations confirm their slot, unless training had the value only in others."""
        for mention in find_attested_mentions(self.schema, alignment):
            slot_name, value = mention.slot_values[0]
            if slot_name in self.aligner.context_classifier.slots_by_value.get(value.casefold(), {slot_name}):
                yield mention

    def _is_slot_confirmed(self, alignment: SlotAlignment, mention: SlotMention) -> bool:
        """Return whether a schema phrase, or else the context, confirms the slot that `mention` is resolved to."""
        slot_value = mention.slot_values[0]
        if slot_value not in alignment.realized_slot_values:
            return False
        if mention.match_type in _PHRASE_MATCH_TYPES and not self._is_inconclusive(alignment, mention):
            return True
        phrase_mentions = [
            other
            for other in alignment.mentions
            if other.slot_values == mention.slot_values and other.match_type in _PHRASE_MATCH_TYPES
        ]
        if phrase_mentions:
            if all(self._is_inconclusive(alignment, other) for other in phrase_mentions):
                return False
            # A weak match such as "high" belongs to a nearby phrase. At a distance, it may describe another slot.
            distance = min(abs(other.start - mention.start) for other in phrase_mentions)
            if mention.match_type != "weak" or distance <= MAX_CONTEXT_DISTANCE:
                return True
        is_requested_slot = not slot_value.value
        return is_requested_slot or self._is_slot_confirmed_by_context(alignment, mention)

    def _is_inconclusive(self, alignment: SlotAlignment, mention: SlotMention) -> bool:
        """Return whether `mention` is in `schema.weak`: "coffee" suggests a coffee shop but does not entail one."""
        return self.inconclusive_phrases.find(alignment.tokens[mention.start : mention.end]).is_terminal

    def _is_slot_confirmed_by_context(self, alignment: SlotAlignment, mention: SlotMention) -> bool:
        """Return whether a cue, the subject position, a nearby list item or the classifier confirms the slot."""
        start, end, (slot_value,), _ = mention
        slot_name = slot_value.slot
        slot = self.schema.slots[slot_name]
        classifier = self.aligner.context_classifier
        if slot_name == self.schema.subject:
            if alignment.tokens[: end + 1] == [VALUE_TOKEN, STATEMENT_TOKEN]:  # the subject of a custom sentence
                return True
        elif slot.cues:
            context = alignment.tokens[max(0, start - MAX_CONTEXT_DISTANCE) : end + MAX_CONTEXT_DISTANCE]
            if not self._has_slot_specific_word(context, slot_name):
                return self._has_cue(context, slot_name)
        if slot.is_list:  # an item takes the slot of a nearby item, unless training had its value in other slots only
            if slot_name not in classifier.slots_by_value.get(slot_value.value.casefold(), {slot_name}):
                return False
            if any(
                other.slot_values[0].slot == slot_name and 0 < abs(other.start - start) <= MAX_CONTEXT_DISTANCE
                for other in alignment.mentions
            ):
                return True
        return classifier.is_slot_indicated(alignment.tokens, start, end, slot_value)

    def _has_slot_specific_word(self, tokens: list[str], slot_name: str) -> bool:
        """Return whether one of `tokens` requires the feature `slot_name` and no other."""
        features = frozenset([slot_name])
        return any(features in self.required_features.get(token, ()) for token in tokens)

    def _has_cue(self, tokens: list[str], slot_name: str) -> bool:
        """Return whether `tokens` contains the first token of one of the slot's cues."""
        return any(cue[0] in tokens for cue, name in self.aligner.slot_names_by_cue.items() if name == slot_name)

    def _has_correct_act_and_order(
        self, alignment: SlotAlignment, mention: SlotMention, slot_values: Sequence[SlotValue], acts: DialogueActs
    ) -> bool:
        """Return whether one of several values of a slot is realized under its dialogue act, or else in MR order."""
        start, end, (slot_value,), _ = mention
        siblings = [
            other for other in slot_values if other.slot == slot_value.slot and other.value and other != slot_value
        ]
        if not slot_value.value or not siblings:
            return True
        expected_acts = [act for act, act_slot_values in acts if slot_value in act_slot_values]
        competing_acts = [
            act
            for act, act_slot_values in acts
            if act not in expected_acts and any(map(act_slot_values.__contains__, siblings))
        ]
        if expected_acts and competing_acts:
            return self.aligner.context_classifier.is_act_indicated(
                alignment.tokens, start, end, slot_value.slot, expected_acts[0], competing_acts
            )
        return self.schema.slots[slot_value.slot].is_list or _is_in_mr_order(
            alignment, slot_value, siblings, slot_values
        )


def _is_in_mr_order(
    alignment: SlotAlignment, slot_value: SlotValue, siblings: list[SlotValue], slot_values: Sequence[SlotValue]
) -> bool:
    """Return whether every sibling that precedes `slot_value` in the text also precedes it in `slot_values`."""
    preceding_slot_values = alignment.realized_slot_values[: alignment.realized_slot_values.index(slot_value)]
    mr_index = slot_values.index(slot_value)
    return all(slot_values.index(other) < mr_index for other in preceding_slot_values if other in siblings)
