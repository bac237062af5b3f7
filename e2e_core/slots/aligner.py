"""Slot alignment: locate the slot values that a text realizes, and derive its slot errors with respect to an MR."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple

from e2e_core.data.spans import find_value_spans, normalize_text
from e2e_core.slots.context_classifier import SlotContextClassifier
from e2e_core.slots.english import WORD_LISTS, singularize
from e2e_core.slots.phrases import (
    SENTENCE_TERMINATORS,
    PhraseTrie,
    build_pattern_trie,
    expand_pattern,
    find_following_negation,
    find_preceding_negation,
    find_sentence_terminator,
    get_name_tokens,
    tokenize_normalized,
    tokenize_with_spans,
)
from e2e_core.slots.results import AlignedSpan, SlotError
from e2e_core.slots.schema import Schema, SlotValue

# Number of tokens before a mention of a Boolean slot that are searched for a negation cue: "does not have a release
# for Linux".
BOOLEAN_NEGATION_WINDOW_SIZE = 7
# The same window for all other slots: "not located in the center".
NEGATION_WINDOW_SIZE = 4
# Maximum number of tokens between two mentions that belong to one statement: "a low rating of 1 out of 5".
MAX_MENTION_GAP = 4
# Tokens across which a negation extends to the next Boolean slot: "not on Steam, Linux or Mac".
_NEGATION_CONNECTORS = WORD_LISTS["negation_scope_extenders"] | {","}
# A text that contains none of these tokens negates no mention.
_NEGATION_TRIGGERS = WORD_LISTS["negations"] | {"free"}

# copy: a surface form of a copied slot value.
# phrase: a schema phrase, which realizes its slot value in any text.
# weak: a phrase that realizes a slot value only if the MR contains that value, such as the bare "high".
# slot_name: the name of a Boolean slot, which realizes the true value unless its clause negates it.
MatchType = Literal["copy", "phrase", "weak", "slot_name"]


class SlotMention(NamedTuple):
    """A token span that matches one or more slot values."""

    start: int  # index of the first token
    end: int  # index after the last token
    slot_values: tuple[SlotValue, ...]  # the candidates, or exactly one once resolved; empty for an ignored phrase
    match_type: MatchType


@dataclass(slots=True)
class SlotAlignment:
    """The alignment of one text with the slot values of one MR."""

    text: str
    tokens: list[str]  # normalized; each copied value is one VALUE_TOKEN
    character_spans: list[tuple[int, int]]  # start and end offset of each token in `text`
    mentions: list[SlotMention] = field(default_factory=list)  # each resolved to one slot value
    # Indices of the tokens that belong to a mention, to its negation cue or to an ignored phrase.
    covered_indices: set[int] = field(default_factory=set)
    realized_slot_values: list[SlotValue] = field(default_factory=list)  # includes those that are not in the MR
    negated_slot_values: list[SlotValue] = field(default_factory=list)
    # Not aligned, but the recall of their phrases is too low to report them as missing.
    unchecked_slot_values: list[SlotValue] = field(default_factory=list)
    omitted_slot_values: list[SlotValue] = field(default_factory=list)  # optional, and not realized
    slot_errors: list[SlotError] = field(default_factory=list)

    def get_substring(self, start: int, end: int) -> str:
        """Return the original text of `tokens[start:end]`."""
        return self.text[self.character_spans[start][0] : self.character_spans[end - 1][1]]

    def is_followed_by(self, end: int, substring: str) -> bool:
        """Return whether `substring` directly follows `tokens[:end]` in the original text."""
        return self.text.startswith(substring, self.character_spans[end - 1][1])

    @property
    def aligned_spans(self) -> list[AlignedSpan]:
        """The mentions, with character offsets instead of token indices."""
        aligned_spans = []
        for start, end, (slot_value,), _ in self.mentions:
            start_offset = self.character_spans[start][0]
            end_offset = self.character_spans[end - 1][1]
            aligned_spans.append(AlignedSpan(slot_value, self.text[start_offset:end_offset], start_offset, end_offset))
        return aligned_spans


class SlotAligner:
    """Aligns texts with slot values by matching copied values and the phrases of a schema."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.context_classifier = SlotContextClassifier(schema)
        self.phrase_trie = _build_phrase_trie(schema)
        self.slot_names_by_cue = {
            cue: slot_name
            for slot_name, slot in schema.slots.items()
            for pattern in slot.cues
            for cue in expand_pattern(pattern)
        }
        self.cue_lengths = sorted({len(cue) for cue in self.slot_names_by_cue})

    def align_slots(
        self, slot_values: Sequence[SlotValue], text: str, optional: Collection[SlotValue] = ()
    ) -> SlotAlignment:
        """Return the mentions, the realized slot values and the slot errors of `text`.

        :param slot_values: Slot values of the MR, in the schema's canonical spelling.
        :param text: Text to align, not tokenized.
        :param optional: Those of `slot_values` that the text may omit.
        """
        # A number that equals the value of an unmentioned slot is a chance match.
        copied_slot_values = self._index_by_surface_form(
            [
                value
                for value in slot_values
                if value not in optional or not self.schema.get_slot(value.slot).unmentioned
            ]
        )
        surface_forms = list(copied_slot_values)
        # The constants are matched and then discarded, so that the 5 in "out of 5" is not aligned with a slot value.
        matched_spans = find_value_spans(text, [*surface_forms, *self.schema.constants], prefer_exact=True)
        value_spans = [span for span in matched_spans if span.value_index < len(surface_forms)]
        alignment = SlotAlignment(text, *tokenize_with_spans(text, value_spans))

        mentions = self._find_phrase_mentions(slot_values, alignment.tokens)
        for span in value_spans:
            token_index = bisect_left(alignment.character_spans, (span.start,))
            candidates = self._find_equal_values(slot_values, copied_slot_values, surface_forms[span.value_index])
            candidates = self._disambiguate_copied_value(alignment.tokens, token_index, candidates)
            mentions.append(SlotMention(token_index, token_index + 1, candidates, "copy"))

        repeated_slot_values = self._resolve_mentions(slot_values, alignment, sorted(mentions))
        for slot_value in slot_values:
            if slot_value in alignment.realized_slot_values:
                continue
            if slot_value in optional:
                alignment.omitted_slot_values.append(slot_value)
            elif alignment.tokens and not self._is_checkable(slot_value):  # an empty text certainly lacks it
                alignment.unchecked_slot_values.append(slot_value)
        alignment.slot_errors = [SlotError("repeated", *slot_value) for slot_value in repeated_slot_values]
        alignment.slot_errors += self._find_slot_errors(slot_values, alignment)
        if self._is_truncated(alignment.tokens):
            alignment.slot_errors.append(SlotError("cut_off", "", ""))
        return alignment

    def _is_checkable(self, slot_value: SlotValue) -> bool:
        """Return whether a text with no mention of `slot_value` is likely to omit it."""
        slot = self.schema.slots.get(slot_value.slot)
        value = slot_value.value
        if slot is None or value in slot.unchecked:
            return False
        if value not in slot.values:
            return self.schema.is_copied(slot_value)
        opposite_value = slot.get_opposite_value(value) if self.schema.english else None
        return bool(
            slot.values[value] or (opposite_value and slot.values.get(opposite_value)) or (slot.verbatim and value)
        )

    def _index_by_surface_form(self, slot_values: Sequence[SlotValue]) -> dict[str, tuple[SlotValue, ...]]:
        """Map each surface form of the copied slot values to the slot values that it can realize."""
        index: dict[str, tuple[SlotValue, ...]] = {}
        for slot_value in filter(self.schema.is_copied, slot_values):
            for surface_form in self.schema.slots[slot_value.slot].get_surface_forms(slot_value.value):
                index[surface_form] = (*index.get(surface_form, ()), slot_value)
        return index

    def _find_equal_values(
        self, slot_values: Sequence[SlotValue], index: dict[str, tuple[SlotValue, ...]], surface_form: str
    ) -> tuple[SlotValue, ...]:
        """Return the copied slot values that have `surface_form`, then the others that are spelled like it."""
        normalized_form = normalize_text(surface_form)
        homographs = (
            slot_value
            for slot_value in slot_values
            if normalize_text(slot_value.value) == normalized_form
            and not self.schema.get_slot(slot_value.slot).unmentioned
        )
        return tuple(dict.fromkeys((*index[surface_form], *homographs)))

    def _disambiguate_copied_value(
        self, tokens: list[str], token_index: int, candidates: tuple[SlotValue, ...]
    ) -> tuple[SlotValue, ...]:
        """Return the candidates that best fit the context of a copied value. A cue overrides the classifier."""
        for cue_length in self.cue_lengths:
            slot_name = self.slot_names_by_cue.get(tuple(tokens[max(0, token_index - cue_length) : token_index]))
            if slot_name:
                cued_candidates = tuple(candidate for candidate in candidates if candidate.slot == slot_name)
                return cued_candidates or (SlotValue(slot_name, candidates[0].value),)
        if len(candidates) > 1:
            return self.context_classifier.select_most_probable(tokens, token_index, candidates)
        return candidates

    def _find_phrase_mentions(self, slot_values: Sequence[SlotValue], tokens: list[str]) -> list[SlotMention]:
        """Return the unresolved mentions of all phrases in the trie, including ignored phrases."""
        mentions = []
        may_be_question = "?" in tokens or not self.schema.full_stops
        for start, end, node in self.phrase_trie.scan(tokens):
            weak_candidates: tuple[SlotValue, ...] = ()
            for candidate in node.weak_slot_values:
                # Only a question can realize a requested slot, whose value is empty.
                is_realizable = candidate.value or may_be_question
                if is_realizable and candidate not in node.slot_values and candidate in slot_values:
                    weak_candidates += (candidate,)
            candidates = weak_candidates + node.slot_values
            if candidates:
                match_type: MatchType = "weak" if weak_candidates else "phrase"
                mentions.append(SlotMention(start, end, candidates, "slot_name" if node.is_slot_name else match_type))
            elif not node.weak_slot_values:  # an ignored phrase, which consumes any negation cue that it contains
                mentions.append(SlotMention(start, end, (), "phrase"))
        return _drop_redundant_slot_names(tokens, mentions)

    def _resolve_mentions(
        self, slot_values: Sequence[SlotValue], alignment: SlotAlignment, mentions: list[SlotMention]
    ) -> list[SlotValue]:
        """Resolve each mention to one slot value and record it in `alignment`. Return the repeated slot values."""
        repeated_slot_values = []
        previous_ends: dict[SlotValue, int] = {}
        for mention, is_negated in self._resolve_negations(alignment, mentions):
            start, end, candidates, match_type = mention
            # Ambiguity is resolved in favor of the MR, and then of a slot value that is not yet realized.
            mr_candidates = [candidate for candidate in candidates if candidate in slot_values]
            if mr_candidates:
                slot_value = min(mr_candidates, key=alignment.realized_slot_values.__contains__)
            else:
                slot_value = candidates[0]
            alignment.mentions.append(SlotMention(start, end, (slot_value,), match_type))

            is_strong_match = match_type != "weak"
            if is_negated:
                if is_strong_match:
                    alignment.negated_slot_values += mr_candidates[:1]
            elif slot_value not in alignment.realized_slot_values:
                alignment.realized_slot_values.append(slot_value)
            elif (
                is_strong_match
                and mr_candidates
                and slot_value in previous_ends
                and not self.schema.slots[slot_value.slot].may_repeat
                and _is_new_statement(alignment.tokens, previous_ends[slot_value], start)
            ):
                repeated_slot_values.append(slot_value)
            if is_strong_match:
                previous_ends[slot_value] = end
        return repeated_slot_values

    def _resolve_negations(
        self, alignment: SlotAlignment, mentions: list[SlotMention]
    ) -> list[tuple[SlotMention, bool]]:
        """Return each mention that has candidates, and whether it is negated. Update `alignment.covered_indices`.

        A negated mention of a Boolean slot is returned as a mention of the opposite value that is not negated.
        """
        results = []
        has_negation = self.schema.english and not _NEGATION_TRIGGERS.isdisjoint(alignment.tokens)
        previous_end = 0  # a negation cue before the previous mention does not apply to this one
        follows_negated_boolean = False
        for mention in mentions:
            start, end, candidates, _ = mention
            if not candidates:
                self._cover_ignored_phrase(alignment, start, end)
                previous_end = end
                continue
            alignment.covered_indices.update(range(start, end))
            if not has_negation:
                results.append((mention, False))
            elif self.schema.slots[candidates[0].slot].yes_no:
                is_negated = _cover_boolean_negation(alignment, mention, previous_end) or (
                    follows_negated_boolean and _NEGATION_CONNECTORS.issuperset(alignment.tokens[previous_end:start])
                )
                results.append((self._invert_mention(mention) if is_negated else mention, False))
                follows_negated_boolean = is_negated
            else:
                results.append((mention, self._is_negated(alignment, mention, previous_end)))
                follows_negated_boolean = False
            previous_end = end
        return results

    def _cover_ignored_phrase(self, alignment: SlotAlignment, start: int, end: int) -> None:
        # Weak matches stay uncovered: "high quality" realizes no price range, but "high" still has to be licensed.
        for index in range(start, end):
            if not self.phrase_trie.find([alignment.tokens[index]]).weak_slot_values:
                alignment.covered_indices.add(index)

    def _invert_mention(self, mention: SlotMention) -> SlotMention:
        """Return `mention` with each Boolean candidate replaced by its opposite value."""
        opposites = tuple(
            SlotValue(slot_name, self.schema.slots[slot_name].get_opposite_value(value) or value)
            for slot_name, value in mention.slot_values
        )
        return mention._replace(slot_values=opposites)

    def _is_negated(self, alignment: SlotAlignment, mention: SlotMention, min_index: int) -> bool:
        """Return whether the text negates a mention of a non-Boolean slot, with a cue at or after `min_index`."""
        tokens = alignment.tokens
        slot_name = mention.slot_values[0].slot
        if slot_name == self.schema.subject:  # "Don't miss Okra" does not negate the subject
            return False
        if "free" in tokens and _is_negated_by_free(alignment, mention):
            return True
        if find_preceding_negation(tokens, mention.start, min_index, NEGATION_WINDOW_SIZE) is None:
            return False
        # A question negates nothing: "Don't you like shooters?"
        return not self.schema.slots[slot_name].may_negate and find_sentence_terminator(tokens, mention.end) != "?"

    def _find_slot_errors(self, slot_values: Sequence[SlotValue], alignment: SlotAlignment) -> list[SlotError]:
        """Return the slot errors of the kinds `missing`, `wrong` and `added`."""
        slot_errors = []
        # Phrases whose recall is too low to report a missing value are not trusted to report an added one either.
        extra_slot_values = [
            slot_value
            for slot_value in alignment.realized_slot_values
            if slot_value not in slot_values and slot_value.value not in self.schema.slots[slot_value.slot].unchecked
        ]
        for slot_value in slot_values:
            is_negated = slot_value in alignment.negated_slot_values
            is_omitted = is_negated or slot_value not in alignment.realized_slot_values
            if is_omitted and slot_value not in alignment.unchecked_slot_values:
                substitute = self._find_substitute(slot_value, extra_slot_values)
                if substitute:
                    extra_slot_values.remove(substitute)
                if substitute or is_negated:
                    slot_errors.append(SlotError("wrong", *slot_value))
                elif slot_value not in alignment.omitted_slot_values:
                    slot_errors.append(SlotError("missing", *slot_value))
        if extra_slot_values:
            slot_errors += self._build_added_errors(slot_values, extra_slot_values)
        return slot_errors

    def _find_substitute(self, slot_value: SlotValue, extra_slot_values: list[SlotValue]) -> SlotValue | None:
        """Return the first extra slot value that has the slot of `slot_value`, or its copied value in another slot."""
        copied_value = slot_value.value if self.schema.is_copied(slot_value) else None
        for extra_slot_value in extra_slot_values:
            if extra_slot_value.slot == slot_value.slot or extra_slot_value.value == copied_value:
                return extra_slot_value
        return None

    def _build_added_errors(
        self, slot_values: Sequence[SlotValue], extra_slot_values: list[SlotValue]
    ) -> list[SlotError]:
        """Return an `added` error for each extra slot value, unless the MR has an uncheckable value in its slot."""
        unchecked_slots = {slot_value.slot for slot_value in slot_values if not self._is_checkable(slot_value)}
        return [
            SlotError("added", *slot_value)
            for slot_value in extra_slot_values
            if slot_value.slot not in unchecked_slots
        ]

    def _is_truncated(self, tokens: list[str]) -> bool:
        last_word = next((token for token in reversed(tokens) if token not in SENTENCE_TERMINATORS), "")
        return last_word in self.schema.never_last and tokens[-1] != "?"


def _build_phrase_trie(schema: Schema) -> PhraseTrie:
    """Return a trie of the ignored phrases and of every phrase that can realize a slot value of `schema`."""
    trie = build_pattern_trie(schema.ignore)
    for slot_name, slot in schema.slots.items():
        for value, patterns in slot.values.items():
            slot_value = SlotValue(slot_name, value)
            for weak_phrase in _list_weak_phrases(schema, slot_value):
                trie.add(weak_phrase).weak_slot_values += (slot_value,)
            for phrase in set(chain.from_iterable(map(expand_pattern, patterns))):
                node = trie.add(phrase)
                node.slot_values += (slot_value,)
                node.is_slot_name = slot.yes_no and set(phrase) <= set(get_name_tokens(slot_name))
        for value in slot.seen:
            trie.add(tokenize_normalized(value)).slot_values += (SlotValue(slot_name, value),)
    return trie


def _list_weak_phrases(schema: Schema, slot_value: SlotValue) -> list[list[str]]:
    """Return the tokens of the literal value and of its plural. A requested slot is matched by its name instead."""
    slot_name, value = slot_value
    phrases = []
    tokens = tokenize_normalized(value) if value else get_name_tokens(slot_name)
    is_boolean = bool(schema.slots[slot_name].get_opposite_value(value))
    if not is_boolean and not WORD_LISTS["function_words"].issuperset(tokens):
        phrases.append(tokens)
        if schema.english and tokens[-1].isalpha():
            phrases.append([*tokens[:-1], tokens[-1] + "s"])
    if not value:
        phrases += [[alias] for alias in _find_slot_aliases(schema, slot_name)]
    return phrases


def _find_slot_aliases(schema: Schema, slot_name: str) -> set[str]:
    """Return the tokens of `slot_name` that are in no other slot's name. A question can use one ("Which year?")."""
    name_tokens = get_name_tokens(slot_name)
    other_tokens = {token for name in schema.slots if name != slot_name for token in get_name_tokens(name)}
    unique_tokens = [token for token in name_tokens if token not in other_tokens]
    return {alias for token in unique_tokens for alias in (token, singularize(token)) if [alias] != name_tokens}


def _drop_redundant_slot_names(tokens: list[str], mentions: list[SlotMention]) -> list[SlotMention]:
    """Drop each slot name whose value a nearby phrase specifies: in "Pets are banned", "Pets" realizes no value."""
    return [
        mention
        for mention in mentions
        if mention.match_type != "slot_name" or not any(_is_specified_by(tokens, mention, other) for other in mentions)
    ]


def _is_specified_by(tokens: list[str], name_mention: SlotMention, other: SlotMention) -> bool:
    """Return whether `other` is a phrase for the slot of `name_mention`, in the same statement."""
    slot_name = name_mention.slot_values[0].slot
    if other.match_type != "phrase" or all(candidate.slot != slot_name for candidate in other.slot_values):
        return False
    gap_tokens = tokens[min(other.end, name_mention.end) : max(other.start, name_mention.start)]
    return len(gap_tokens) <= MAX_MENTION_GAP and SENTENCE_TERMINATORS.isdisjoint(gap_tokens)


def _cover_boolean_negation(alignment: SlotAlignment, mention: SlotMention, min_index: int) -> bool:
    """Add the negation cue of a Boolean slot's mention to `covered_indices`, and return whether there is one."""
    cue_index = find_preceding_negation(alignment.tokens, mention.start, min_index, BOOLEAN_NEGATION_WINDOW_SIZE)
    if cue_index is None:
        cue_index = find_following_negation(alignment.tokens, mention.end)
    if cue_index is None:
        return False
    alignment.covered_indices.add(cue_index)
    return True


def _is_negated_by_free(alignment: SlotAlignment, mention: SlotMention) -> bool:
    """Return whether `mention` occurs as in "free of nuts", "free from nuts" or "nut-free"."""
    preceding_tokens = alignment.tokens[max(0, mention.start - 2) : mention.start]
    return preceding_tokens in (["free", "of"], ["free", "from"]) or alignment.is_followed_by(mention.end, "-free")


def _is_new_statement(tokens: list[str], previous_end: int, start: int) -> bool:
    """Return whether a mention at `start` restates the slot value of the mention that ends at `previous_end`.

    Nearby mentions in one sentence are a single statement, and a sentence-initial "This pub" is an anaphor.
    """
    if start - previous_end <= MAX_MENTION_GAP and SENTENCE_TERMINATORS.isdisjoint(tokens[previous_end:start]):
        return False
    is_anaphor = tokens[start - 1] in ("this", "the") and tokens[start - 2] in SENTENCE_TERMINATORS
    return not is_anaphor
