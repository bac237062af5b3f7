"""Lexical constraints for constrained beam search, derived from the verifier's phrases and word licensing.

The constraints are sets of words and ignore word order, so they only approximate the verifier. Each finished hypothesis
is still verified.
"""

from collections import defaultdict
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from e2e_core.data.tokens import PLACEHOLDER_START
from e2e_core.slots.delexicalization import DelexicalizedMR
from e2e_core.slots.english import WORD_LISTS
from e2e_core.slots.features import collect_mr_features
from e2e_core.slots.ngram_graph import build_successor_map
from e2e_core.slots.phrases import NEGATION_SCOPE_BOUNDARIES, tokenize_normalized
from e2e_core.slots.schema import SlotValue
from e2e_core.slots.slot_templates import group_list_values, render_custom_sentences
from e2e_core.slots.verifier import SlotVerifier

WordSet = frozenset[str]
NEGATION_TOKEN = "not"  # represents every negation cue in a word set
CLAUSE_END_TOKEN = "."  # represents every negation scope boundary in a word set
# Maximum number of surface forms in one constraint. The shortest are kept.
MAX_SURFACE_FORM_COUNT = 40


class LexicalConstraint(NamedTuple):
    """A slot value, or the question mark of a question, that a hypothesis must realize."""

    surface_forms: list[WordSet]  # satisfied when one clause contains all words of one surface form
    may_negate: bool  # whether that clause may contain a negation cue


class ConstraintBuilder:
    """Builds the lexical constraints and the licensed vocabulary of an MR."""

    def __init__(self, verifier: SlotVerifier) -> None:
        self.verifier = verifier
        self.schema = verifier.schema
        # These caches belong to the instance, because the results depend on its schema.
        self.get_word_set = cache(self._compute_word_set)
        self._get_surface_forms = cache(self._select_surface_forms)
        conjunctions = WORD_LISTS["negation_scope_boundaries"] if self.schema.english else ()
        self.ngram_successors = build_successor_map(self.schema.ngrams)
        self.conjunctions = {frozenset([word]) for word in conjunctions}

    def build_constraints(self, source: DelexicalizedMR) -> list[LexicalConstraint]:
        """Return a constraint for each slot value that has a surface form, and one for "?" if the MR is a question."""
        copied_slot_values = set(chain(*source.placeholders.values()))
        surface_forms_by_slot_value = {
            slot_values[0]: [frozenset([placeholder])] for placeholder, slot_values in source.placeholders.items()
        }
        for slot_value in source.slot_values:
            if slot_value not in copied_slot_values:
                surface_forms_by_slot_value[slot_value] = self._get_surface_forms(slot_value)

        constraints = []
        has_negative_act = self.schema.has_negative_act(source.acts)
        for slot_value in source.slot_values:
            if surface_forms := surface_forms_by_slot_value.get(slot_value):
                slot = self.schema.slots[slot_value.slot]
                may_negate = not slot.yes_no and (has_negative_act or slot.may_negate)
                constraints.append(LexicalConstraint(surface_forms, may_negate))
        if self._has_question_act(source):
            constraints.append(LexicalConstraint([frozenset(["?"])], may_negate=True))
        return constraints

    def get_licensed_words(self, source: DelexicalizedMR) -> WordSet:
        """Return the words and placeholders that a hypothesis for `source` may contain."""
        # Copied values license no words, because MRs that differ only in their copied values share one search.
        copied_value_features = set(map(str, chain(*source.placeholders.values())))
        mr_features = collect_mr_features(source.slot_values, source.acts) - copied_value_features
        if self.schema.selects_content:  # a word that depends on a value is left to the verifier
            mr_features |= self._value_features
        licensed_words = {
            word
            for word, feature_sets in self.verifier.required_features.items()
            if any(map(mr_features.issuperset, feature_sets))
        }
        licensed_words.update(self.verifier.always_licensed_words, [CLAUSE_END_TOKEN], *self._lexicon[None])
        # Only the surface form of a slot value or a negative dialogue act licenses a negation.
        licensed_words.discard(NEGATION_TOKEN)
        for slot_value in source.slot_values:
            if not self.schema.is_copied(slot_value):
                licensed_words.update(*self._lexicon[slot_value])
        licensed_words.update(source.placeholders)
        if self.schema.selects_content:  # the model is trained on the custom sentences too
            groups = group_list_values(self.schema, source.slot_values)
            licensed_words.update(
                *(self._compute_word_set(text) for text, _ in render_custom_sentences(self.schema, groups))
            )
        if self.schema.has_negative_act(source.acts):
            licensed_words.add(NEGATION_TOKEN)
        if self._has_question_act(source):
            licensed_words.add("?")
        return frozenset(licensed_words)

    @cached_property
    def _value_features(self) -> set[str]:
        """The features that any word requires, other than slots."""
        return {feature for group in self.schema.words for feature in group.needs} - self.schema.slots.keys()

    @cached_property
    def _lexicon(self) -> dict[SlotValue | None, set[WordSet]]:
        """The word sets of each slot value's phrases. The key None holds the ignored phrases."""
        lexicon: dict[SlotValue | None, set[WordSet]] = defaultdict(set)
        for phrase, node in self.verifier.aligner.phrase_trie.iter_phrases():
            word_set = self.get_word_set(" ".join(phrase))
            slot_values = node.slot_values + node.weak_slot_values
            if not slot_values:
                lexicon[None].add(word_set)
            for slot_value in slot_values:
                lexicon[slot_value].add(word_set)
                opposite_value = self.schema.slots[slot_value.slot].get_opposite_value(slot_value.value)
                if opposite_value and self.schema.english:
                    lexicon[slot_value._replace(value=opposite_value)].add(word_set | {NEGATION_TOKEN})
        return lexicon

    def _has_question_act(self, source: DelexicalizedMR) -> bool:
        return any(act in self.schema.question_acts for act, _ in source.acts)

    def _compute_word_set(self, text: str) -> WordSet:
        """Return the normalized words of a phrase or a token, with NEGATION_TOKEN and CLAUSE_END_TOKEN as classes."""
        if PLACEHOLDER_START in text:
            return frozenset([text.strip()])
        negation_cues = WORD_LISTS["negations"] if self.schema.english else ()
        words = [NEGATION_TOKEN if word in negation_cues else word for word in tokenize_normalized(text)]
        if not NEGATION_SCOPE_BOUNDARIES.isdisjoint(words):
            words.append(CLAUSE_END_TOKEN)
        return frozenset(words)

    def _select_surface_forms(self, slot_value: SlotValue) -> list[WordSet]:
        """Return the smallest sets of content words that realize `slot_value`. None is a superset of another."""
        non_content_words = self.verifier.always_licensed_words | {CLAUSE_END_TOKEN}
        candidates = {word_set - non_content_words for word_set in self._lexicon[slot_value]}
        candidates -= {frozenset(), frozenset([NEGATION_TOKEN])}
        surface_forms: list[WordSet] = []
        for candidate in sorted(candidates, key=lambda word_set: (len(word_set), sorted(word_set))):
            if len(surface_forms) == MAX_SURFACE_FORM_COUNT:
                break
            if not any(surface_form <= candidate for surface_form in surface_forms):
                surface_forms.append(candidate)
        return surface_forms
