"""Track which lexical constraints a partial hypothesis satisfies, and which tokens may follow it."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from e2e_core.decoding.constraint_builder import CLAUSE_END_TOKEN, NEGATION_TOKEN, ConstraintBuilder, WordSet
from e2e_core.slots.delexicalization import DelexicalizedMR

TokenScores = np.typing.NDArray[np.float32]


class ConstraintState(NamedTuple):
    """The state of one partial hypothesis. The default is the state of an empty hypothesis."""

    satisfied_mask: int = 0  # one bit per satisfied constraint
    clause_mask: int = 0  # one bit per tracked word in the current clause


class ConstraintTracker:
    """A state machine over the lexical constraints of one MR.

    The tracked words are those of the constraints' surface forms, plus NEGATION_TOKEN and CLAUSE_END_TOKEN.
    Sets of them are stored as bitmasks, because a search evaluates thousands of sets.
    """

    def __init__(
        self,
        constraint_builder: ConstraintBuilder,
        source: DelexicalizedMR,
        token_word_sets: Sequence[WordSet],
        *,
        is_ordered: bool = False,
    ) -> None:
        """Build the constraints of `source` and index the vocabulary.

        :param token_word_sets: The normalized words of each token in the model's vocabulary, by token id.
        :param is_ordered: Whether the constraints must be satisfied in the order of `source.slot_values`.
        """
        self._is_ordered = is_ordered
        constraints = constraint_builder.build_constraints(source)
        licensed_words = constraint_builder.get_licensed_words(source)
        tracked_words = {NEGATION_TOKEN, CLAUSE_END_TOKEN}
        for constraint in constraints:
            tracked_words.update(*constraint.surface_forms)
        word_bits = {word: 1 << index for index, word in enumerate(tracked_words)}

        def encode_mask(words: Iterable[str]) -> int:
            return sum(word_bits.get(word, 0) for word in words)

        # For each constraint: the masks of its surface forms, and whether it may be negated.
        self._constraints = [
            (list(map(encode_mask, constraint.surface_forms)), constraint.may_negate) for constraint in constraints
        ]
        self._all_satisfied_mask = (1 << len(constraints)) - 1
        self._negation_bit = word_bits[NEGATION_TOKEN]
        self._clause_end_bit = word_bits[CLAUSE_END_TOKEN]

        self._is_licensed = np.array([words <= licensed_words for words in token_word_sets])  # [V]
        self._conjunction_ids = [
            token_id
            for token_id, words in enumerate(token_word_sets)
            if words - {CLAUSE_END_TOKEN} in constraint_builder.conjunctions
        ]
        # By token id, for the licensed tokens that contain a tracked word. All other tokens have the mask 0.
        self._token_masks = {
            token_id: encode_mask(words)
            for token_id, words in enumerate(token_word_sets)
            if self._is_licensed[token_id] and words & tracked_words
        }

        # Memoized per instance, so that the caches are freed with the tracker.
        self._get_transition = cache(self._compute_transition)
        self.get_unsatisfied_counts = cache(self._compute_unsatisfied_counts)

    def is_complete(self, state: ConstraintState) -> bool:
        """Return whether `state` satisfies all constraints."""
        return state.satisfied_mask == self._all_satisfied_mask

    def advance_state(self, state: ConstraintState, token_id: int) -> ConstraintState:
        """Return the state after appending `token_id` to a hypothesis in `state`."""
        return self._get_transition(state, self._token_masks.get(token_id, 0))[0]

    def _compute_unsatisfied_counts(self, state: ConstraintState) -> TokenScores:
        """Return the number of unsatisfied constraints after each next token [V]; infinity if it is forbidden."""
        _, untracked_token_count = self._get_transition(state, 0)
        counts = np.where(self._is_licensed, untracked_token_count, np.inf).astype(np.float32)
        counts[list(self._token_masks)] = [self._get_transition(state, mask)[1] for mask in self._token_masks.values()]
        if self.is_complete(state):  # a further clause could only be redundant or hallucinated
            counts[self._conjunction_ids] = np.inf
        return counts

    def _compute_transition(self, state: ConstraintState, token_mask: int) -> tuple[ConstraintState, float]:
        """Return the state and the number of unsatisfied constraints after a token with the words of `token_mask`.

        A partially matched constraint counts as the fraction of its words that are missing. The number is infinity if
        the token repeats a slot value, or completes one out of order or in a negated clause.
        """
        satisfied_mask = state.satisfied_mask
        clause_mask = state.clause_mask | token_mask
        content_mask = token_mask & ~(self._negation_bit | self._clause_end_bit)
        is_clause_end = bool(token_mask & self._clause_end_bit)
        unsatisfied_count = 0.0
        matches_unsatisfied = False
        repeats_satisfied = False

        for index, (surface_masks, may_negate) in enumerate(self._constraints):
            constraint_bit = 1 << index
            if satisfied_mask & constraint_bit:
                repeats_satisfied |= self._is_repeated_mention(surface_masks, state.clause_mask, content_mask)
                continue
            matches_unsatisfied |= any(mask & content_mask for mask in surface_masks)
            matched_masks = [mask for mask in surface_masks if mask & clause_mask == mask]
            if matched_masks:
                is_negated = not may_negate and self._is_negated(matched_masks, clause_mask)
                if is_negated or self._is_premature(constraint_bit, satisfied_mask):
                    return state, np.inf
                satisfied_mask |= constraint_bit
            elif is_clause_end:  # a partial match does not extend into the next clause
                unsatisfied_count += 1
            else:
                unsatisfied_count += min((mask & ~clause_mask).bit_count() / mask.bit_count() for mask in surface_masks)

        if repeats_satisfied and not matches_unsatisfied:
            return state, np.inf
        return ConstraintState(satisfied_mask, 0 if is_clause_end else clause_mask), unsatisfied_count

    def _is_premature(self, constraint_bit: int, satisfied_mask: int) -> bool:
        """Return whether the constraints are ordered, and one before that of `constraint_bit` is unsatisfied."""
        return self._is_ordered and satisfied_mask != constraint_bit - 1

    def _is_repeated_mention(self, surface_masks: Sequence[int], clause_mask: int, content_mask: int) -> bool:
        """Return whether a token completes a second mention of a satisfied constraint.

        :param surface_masks: The surface forms of the constraint.
        :param clause_mask: The tracked words of the clause before the token.
        :param content_mask: The tracked words of the token, except NEGATION_TOKEN and CLAUSE_END_TOKEN.
        """
        missing_mask = ~(clause_mask | content_mask | self._negation_bit)
        if not any(mask & content_mask and not mask & missing_mask for mask in surface_masks):
            return False
        # "T (for Teen)" is a single mention, although "T" and "Teen" are both complete surface forms.
        extends_mention = not content_mask & clause_mask and any(mask & clause_mask == mask for mask in surface_masks)
        return not extends_mention

    def _is_negated(self, matched_masks: Sequence[int], clause_mask: int) -> bool:
        """Return whether the clause has a negation that is not part of a matched surface form."""
        return bool(clause_mask & self._negation_bit) and not any(mask & self._negation_bit for mask in matched_masks)
