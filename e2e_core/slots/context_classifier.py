"""Classification of a mention's slot from its context: in "from York to Bath", York is the origin.

The classifier is naive Bayes over the left and right contexts, with the context counts of the training texts.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

from e2e_core.slots.english import WORD_LISTS, ValueShape, classify_value_shape
from e2e_core.slots.formats import is_number
from e2e_core.slots.phrases import VALUE_TOKEN
from e2e_core.slots.schema import Schema, SlotValue

# Minimum log-likelihood ratio over every alternative for the context to indicate a slot or a dialogue act.
MIN_LOG_LIKELIHOOD_RATIO = math.log(2)
# A value that is plausible in only one slot is accepted there unless another leads by this log-likelihood ratio.
MAX_OTHER_SLOT_LOG_LIKELIHOOD_RATIO = 5 * MIN_LOG_LIKELIHOOD_RATIO
MAX_LEFT_CONTEXT_LENGTH = 2  # in tokens
# Maximum number of tokens in an extended right context: "km from the beach".
MAX_RIGHT_CONTEXT_LENGTH = 4
# A context with at least this many tokens has double weight: a unit and its complement outweigh the preceding verb.
_MIN_LONG_CONTEXT_LENGTH = 3
# Minimum training count for a context to be typical of a slot.
_MIN_TYPICAL_CONTEXT_COUNT = 5
# Minimum training count, summed over the classes, to score a context instead of backing off to a shorter one.
_MIN_BACKOFF_COUNT = 2
# Additive smoothing of the context counts.
_SMOOTHING = 0.1
# Adjacent tokens that depend more on the neighboring phrase than on the value, and are smoothed more strongly.
_UNINFORMATIVE_LEFT_TOKENS = {".", ",", "and", "a", "an", "the", VALUE_TOKEN}
_UNINFORMATIVE_RIGHT_TOKENS = (
    _UNINFORMATIVE_LEFT_TOKENS | WORD_LISTS["function_words"] | WORD_LISTS["verbs"] | WORD_LISTS["prepositions"]
)

ContextCounts = Mapping[str, int]


def extract_contexts(tokens: Sequence[str], start: int, end: int, extend_right: bool) -> tuple[list[str], list[str]]:
    """Return the left and the right contexts of `tokens[start:end]`, each longest first, with `*` for the span.

    Contexts have two tokens or one, and are padded with periods at the boundaries of the text.

    :param extend_right: Whether to extend the right context to the end of the clause, up to
        MAX_RIGHT_CONTEXT_LENGTH tokens. This captures the unit after a number: "* km from the beach".
    """
    left_tokens = [".", ".", *tokens[max(0, start - MAX_LEFT_CONTEXT_LENGTH) : start]][-MAX_LEFT_CONTEXT_LENGTH:]
    right_tokens = [*tokens[end : end + MAX_RIGHT_CONTEXT_LENGTH], ".", "."]
    max_length = 2
    if extend_right:
        clause_length = next(index for index, token in enumerate(right_tokens) if token in (".", ",", "and"))
        max_length = max(max_length, clause_length)
    left_contexts = [f"{left_tokens[0]} {left_tokens[1]} *", f"{left_tokens[1]} *"]
    right_contexts = [" ".join(["*", *right_tokens[:length]]) for length in range(max_length, 0, -1)]
    return left_contexts, right_contexts


class SlotContextClassifier:
    """Decides which slot or dialogue act a mention belongs to, from the tokens around it."""

    def __init__(self, schema: Schema) -> None:
        self.slots = schema.slots
        self.slots_by_value: dict[str, set[str]] = {}  # the slots in which each casefolded value occurs in training
        for slot_name, slot in schema.slots.items():
            for value in (*slot.values, *slot.seen):
                self.slots_by_value.setdefault(value.casefold(), set()).add(slot_name)
        # The value shapes of each open-class slot, which is a slot whose training values are mostly copied.
        self.shapes_by_open_slot = {
            slot_name: set(map(_coarsen_shape, [*map(classify_value_shape, slot.seen), *slot.redacted.shapes]))
            for slot_name, slot in schema.slots.items()
            if len(slot.seen) + slot.redacted.count > len(slot.values)
        }
        self._get_slot_verdict = lru_cache(maxsize=8192)(self._classify_window)  # texts repeat their contexts

    def select_most_probable(
        self, tokens: Sequence[str], token_index: int, candidates: tuple[SlotValue, ...]
    ) -> tuple[SlotValue, ...]:
        """Return the candidates whose slots score within MIN_LOG_LIKELIHOOD_RATIO of the best one.

        :param token_index: Index in `tokens` of the copied value that each of `candidates` matches.
        """
        counts_by_class = [self.slots[candidate.slot].contexts for candidate in candidates]
        scores = _compute_scores(tokens, token_index, token_index + 1, counts_by_class)
        threshold = max(scores) - MIN_LOG_LIKELIHOOD_RATIO
        return tuple(candidate for candidate, score in zip(candidates, scores) if score > threshold)

    def is_slot_indicated(self, tokens: Sequence[str], start: int, end: int, slot_value: SlotValue) -> bool:
        """Return whether the mention `tokens[start:end]` belongs to the slot of `slot_value`.

        The context decides. If it is inconclusive, the value must be plausible in this slot and in no other.
        """
        slot = self.slots[slot_value.slot]
        is_numeric = slot.numeric and is_number(slot_value.value)
        if is_numeric and slot.units and [*tokens, "."][end] not in slot.units:
            return False
        window_start = max(0, start - MAX_LEFT_CONTEXT_LENGTH)
        window = tuple(tokens[window_start : end + MAX_RIGHT_CONTEXT_LENGTH])
        verdict = self._get_slot_verdict(window, start - window_start, end - window_start, slot_value.slot, is_numeric)
        return self._find_candidate_slots(slot_value.value) == {slot_value.slot} if verdict is None else verdict

    def _classify_window(
        self, tokens: tuple[str, ...], start: int, end: int, slot_name: str, is_numeric: bool
    ) -> bool | None:
        """Return whether the context of `tokens[start:end]` indicates `slot_name`, or None if it is inconclusive."""
        slot = self.slots[slot_name]
        other_slot_counts = [
            other_slot.contexts
            for other_name, other_slot in self.slots.items()
            if other_name != slot_name and other_slot.contexts and other_slot.numeric == is_numeric
        ]
        if not other_slot_counts:
            return slot.numeric == is_numeric or _has_known_contexts(tokens, start, end, slot.contexts)
        score, *other_slot_scores = _compute_scores(tokens, start, end, [slot.contexts, *other_slot_counts])
        if score - max(other_slot_scores) >= MIN_LOG_LIKELIHOOD_RATIO:
            return True
        is_inconclusive = (
            not is_numeric
            and max(other_slot_scores) - score < MAX_OTHER_SLOT_LOG_LIKELIHOOD_RATIO
            and not _has_other_slot_context(tokens, start, end, slot.contexts, other_slot_counts)
        )
        return None if is_inconclusive else False

    def is_act_indicated(
        self, tokens: Sequence[str], start: int, end: int, slot_name: str, act: str, competing_acts: Sequence[str]
    ) -> bool:
        """Return whether the context of the mention `tokens[start:end]` indicates the dialogue act `act`.

        :param slot_name: Slot of the mention.
        :param competing_acts: The other dialogue acts of the MR that have a value in this slot.
        """
        counts_by_act = self.slots[slot_name].contexts_by_act
        counts_by_class = [counts_by_act.get(act_name, {}) for act_name in (act, *competing_acts)]
        score, *other_slot_scores = _compute_scores(tokens, start, end, counts_by_class)
        return score - max(other_slot_scores) >= MIN_LOG_LIKELIHOOD_RATIO

    def _find_candidate_slots(self, value: str) -> set[str]:
        """Return the slots that have `value` in training, or else the open-class slots with values of its shape."""
        return self.slots_by_value.get(value.casefold()) or {
            slot_name
            for slot_name, shapes in self.shapes_by_open_slot.items()
            if _coarsen_shape(classify_value_shape(value)) in shapes
        }


def _coarsen_shape(shape: ValueShape) -> ValueShape:
    """Return `shape`, with adjectives merged into nouns because spelling distinguishes them poorly."""
    return "noun" if shape == "adjective" else shape


def _has_known_contexts(tokens: Sequence[str], start: int, end: int, slot_counts: ContextCounts) -> bool:
    """Return whether the one-token contexts on both sides of the span occur in `slot_counts`."""
    return all(contexts[-1] in slot_counts for contexts in extract_contexts(tokens, start, end, extend_right=False))


def _has_other_slot_context(
    tokens: Sequence[str], start: int, end: int, slot_counts: ContextCounts, other_slot_counts: Sequence[ContextCounts]
) -> bool:
    """Return whether the two-token context on either side is typical of another slot and absent from `slot_counts`."""
    longest_contexts = [contexts[0] for contexts in extract_contexts(tokens, start, end, extend_right=False)]
    return any(
        counts.get(context, 0) >= _MIN_TYPICAL_CONTEXT_COUNT
        for context in longest_contexts
        if context not in slot_counts and "." not in context.split()
        for counts in other_slot_counts
    )


def _compute_scores(
    tokens: Sequence[str], start: int, end: int, counts_by_class: Sequence[ContextCounts]
) -> list[float]:
    """Return the unnormalized log-likelihood of each class, using the longest known context on each side."""
    scores = [0.0] * len(counts_by_class)
    left_contexts, right_contexts = extract_contexts(tokens, start, end, extend_right=True)
    for contexts, uninformative_tokens in (
        (left_contexts, _UNINFORMATIVE_LEFT_TOKENS),
        (right_contexts, _UNINFORMATIVE_RIGHT_TOKENS),
    ):
        for context in contexts:
            counts = [class_counts.get(context, 0) for class_counts in counts_by_class]
            if sum(counts) >= _MIN_BACKOFF_COUNT:
                break
        adjacent_token = contexts[-1].strip("* ")
        smoothing = _SMOOTHING * (1 + sum(counts)) if adjacent_token in uninformative_tokens else _SMOOTHING
        context_length = len(context.split()) - 1  # without the `*`
        weight = 2 if context_length >= _MIN_LONG_CONTEXT_LENGTH else 1
        scores = [score + weight * math.log(count + smoothing) for score, count in zip(scores, counts)]
    return scores
