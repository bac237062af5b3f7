"""Extraction of the phrases that realize each slot value: an association test for each n-gram, then a greedy cover."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from e2e_core.preprocessing.schema_inference.ngram_index import PhraseTokens, build_ngram_index, match_literal_values
from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.preprocessing.schema_inference.significance import (
    MAX_P_VALUE,
    MAX_POST_HOC_P_VALUE,
    MIN_SUPPORT,
    is_significant,
)
from e2e_core.slots.phrases import get_name_tokens
from e2e_core.slots.schema import Schema, SlotValue

# Minimum P(slot value | phrase).
MIN_PRECISION = 0.9
# An n-gram with a word of a Boolean slot's name is likely to be a phrase a priori, so it needs less evidence.
MIN_SLOT_NAME_PRECISION = 0.8
MAX_SLOT_NAME_P_VALUE = 0.2
# Minimum fraction of a slot value's texts that a phrase must add to the covered texts.
MIN_COVERAGE_GAIN = 0.01
# Maximum number of an n-gram's texts whose MRs supply its candidate slot values.
MAX_CANDIDATE_SAMPLE_SIZE = 12


class PhraseCandidate(NamedTuple):
    """An n-gram that may realize a slot value. Candidates are ordered by `score`."""

    score: float  # precision times recall
    slot_value: SlotValue
    ngram: PhraseTokens
    true_positives: set[int]  # indices of the pairs whose text has the n-gram and whose MR agrees with it


def extract_phrases(schema: Schema, pairs: Sequence[MRTextPair]) -> Schema:
    """Return `schema` with the phrases of each lexicalized value, and only reliably matched values in `seen`."""
    literal_matches, tokenized_texts = match_literal_values(schema, pairs)
    phrases: dict[SlotValue, list[str]] = {}
    if not all(all(slot.values.values()) for slot in schema.slots.values()):  # corrections can list every phrase
        phrases = PhraseExtractor(schema, pairs, tokenized_texts).extract_phrases(literal_matches)
    for slot_value in literal_matches:
        phrases.setdefault(slot_value, []).insert(0, slot_value.value)
    slots = {
        name: slot.copy_with(
            values={value: phrases.get(SlotValue(name, value), []) for value in slot.values},
            seen=sorted(value for value in slot.seen if SlotValue(name, value) in literal_matches),
        )
        for name, slot in schema.slots.items()
    }
    return schema.copy_with(slots=slots)


class PhraseExtractor:
    """Assigns each n-gram to the slot value that it predicts best, then selects phrases by greedy set cover."""

    def __init__(self, schema: Schema, pairs: Sequence[MRTextPair], tokenized_texts: list[list[str]]) -> None:
        self.schema = schema
        self.pairs = pairs
        # A spreadsheet's freely written texts have many more n-grams that could pass by chance.
        self.max_p_value = MAX_POST_HOC_P_VALUE if schema.selects_content else MAX_P_VALUE
        self.ngram_index = build_ngram_index(tokenized_texts, schema.english)
        self.pair_indices: dict[SlotValue, set[int]] = defaultdict(set)  # the pairs whose MR has each slot value
        for index, pair in enumerate(pairs):
            for slot_value in pair.slot_values:
                self.pair_indices[slot_value].add(index)
        # The name of a Boolean slot separates perfectly correlated slots, such as Mac and Linux releases.
        slots_by_token: dict[str, set[str]] = defaultdict(set)
        for name in schema.slots:
            for token in get_name_tokens(name):
                slots_by_token[token].add(name)
        self.named_slots = {
            token: name for token, (name, *others) in slots_by_token.items() if schema.slots[name].yes_no and not others
        }

    def extract_phrases(self, literal_matches: dict[SlotValue, set[int]]) -> dict[SlotValue, list[str]]:
        """Return, for each slot value, a small set of phrases that covers as many of its texts as possible.

        :param literal_matches: For each slot value, the indices of the pairs that its literal value covers.
        """
        phrases = self._select_phrases(self.ngram_index, literal_matches)
        # The aligner prefers the longest match, so "north" is no false positive for `N` if "north east" is a phrase.
        nested_ngrams = set()
        for ngram in (tuple(phrase.split()) for value_phrases in phrases.values() for phrase in value_phrases):
            for token in ngram if len(ngram) > 1 else ():
                self.ngram_index[token,].affirmed.difference_update(self.ngram_index[ngram].affirmed)
                nested_ngrams.add((token,))
        return self._select_phrases(nested_ngrams, literal_matches) | phrases

    def _select_phrases(
        self, ngrams: Iterable[PhraseTokens], literal_matches: dict[SlotValue, set[int]]
    ) -> dict[SlotValue, list[str]]:
        groups: dict[str | SlotValue, list[PhraseCandidate]] = defaultdict(list)
        for ngram in sorted(ngrams):
            # Only the best slot value is a candidate, so that "Steam" does not realize PC.
            if candidate := max(self._iter_candidates(ngram), default=None):
                # With negation, a Boolean slot's phrases realize either value, so they cover the slot's texts jointly.
                is_joint = self.schema.english and self.schema.slots[candidate.slot_value.slot].yes_no
                groups[candidate.slot_value.slot if is_joint else candidate.slot_value].append(candidate)
        phrases: dict[SlotValue, list[str]] = {}
        for candidates in groups.values():
            for candidate in self._select_cover(candidates, literal_matches.get(candidates[0].slot_value, set())):
                phrases.setdefault(candidate.slot_value, []).append(" ".join(candidate.ngram))
        return phrases

    def _iter_candidates(self, ngram: PhraseTokens) -> Iterator[PhraseCandidate]:
        """Yield a candidate for each lexicalized slot value that `ngram` predicts."""
        indices = sorted(set.union(*self.ngram_index[ngram]))
        if len(indices) < MIN_SUPPORT:
            return
        named_slots = {self.named_slots[token] for token in ngram if token in self.named_slots}
        sample = indices[:: 1 + len(indices) // MAX_CANDIDATE_SAMPLE_SIZE]
        for name, value in {slot_value for index in sample for slot_value in self.pairs[index].slot_values}:
            slot = self.schema.slots[name]
            for key in {value, slot.get_opposite_value(value) or value} if named_slots <= {name} else ():
                if key in slot.values and (
                    candidate := self._test_association(SlotValue(name, key), ngram, bool(named_slots))
                ):
                    yield candidate

    def _test_association(
        self, slot_value: SlotValue, ngram: PhraseTokens, has_slot_name: bool
    ) -> PhraseCandidate | None:
        """Return the candidate that `ngram` realizes `slot_value`, or None if it is imprecise or not significant."""
        affirmed, negated = self.ngram_index[ngram]
        value_indices = self.pair_indices[slot_value]
        opposite_value = self.schema.slots[slot_value.slot].get_opposite_value(slot_value.value)
        opposite_indices: set[int] = set()
        if opposite_value:  # the negated n-gram predicts the opposite value
            opposite_indices = self.pair_indices[slot_value._replace(value=opposite_value)]
        predicted = affirmed | negated if opposite_value else affirmed
        true_positives = affirmed & value_indices | negated & opposite_indices
        min_precision = MIN_SLOT_NAME_PRECISION if has_slot_name else MIN_PRECISION
        if len(true_positives) < max(MIN_SUPPORT, min_precision * len(predicted)) or not value_indices:
            return None
        expected_count = (len(affirmed) * len(value_indices) + len(negated) * len(opposite_indices)) / len(self.pairs)
        max_p_value = MAX_SLOT_NAME_P_VALUE if has_slot_name else self.max_p_value
        if not is_significant(len(true_positives), len(predicted), expected_count / len(predicted), max_p_value):
            return None
        if opposite_value and not self._has_associated_token(ngram, value_indices):
            return None
        score = len(true_positives) ** 2 / len(predicted) / len(value_indices | opposite_indices)
        return PhraseCandidate(score, slot_value, ngram, true_positives)

    def _has_associated_token(self, ngram: PhraseTokens, value_indices: set[int]) -> bool:
        """Return whether `ngram` is one token, or has one that is associated with the pairs at `value_indices`.

        Other tokens are adjacent only where a phrase is omitted: "enjoy [a pool and] free parking".
        """
        base_rate = len(value_indices) / len(self.pairs)
        postings = filter(None, (self.ngram_index[token,].affirmed for token in ngram))
        return len(ngram) == 1 or any(is_significant(len(ids & value_indices), len(ids), base_rate) for ids in postings)

    def _select_cover(self, candidates: list[PhraseCandidate], covered_indices: set[int]) -> Iterator[PhraseCandidate]:
        """Yield the `candidates` that greedy set cover selects for the pairs outside `covered_indices`."""
        remaining = sorted(
            candidates, key=lambda candidate: (len(candidate.ngram), candidate.ngram[0] not in self.named_slots)
        )
        while remaining:
            gains = [len(candidate.true_positives - covered_indices) for candidate in remaining]
            best = remaining.pop(gains.index(max(gains)))
            new_indices = best.true_positives - covered_indices
            if len(new_indices) < max(MIN_SUPPORT, MIN_COVERAGE_GAIN * len(self.pair_indices[best.slot_value])):
                break
            if len({tuple(self.pairs[index].slot_values) for index in new_indices}) >= MIN_SUPPORT:  # distinct MRs
                yield best
                covered_indices = covered_indices | new_indices
