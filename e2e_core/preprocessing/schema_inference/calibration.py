"""Calibration of the slot error checks on the training texts: phrase recall, repetition, negation and truncation."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.slots.aligner import SlotAlignment
from e2e_core.slots.english import WORD_LISTS
from e2e_core.slots.phrases import SENTENCE_TERMINATORS
from e2e_core.slots.schema import Schema, SlotValue

# Minimum fraction of a value's texts that its phrases must match. A value with lower recall is `unchecked`.
MIN_RECALL = 0.8
# If the corpus repeats or negates a larger fraction of a slot's values, doing so is not a slot error.
MAX_REPETITION_RATE = 0.02
MAX_NEGATION_RATE = 0.005
# Maximum fraction of a word's occurrences that are sentence-final for it to indicate a truncated text.
MAX_SENTENCE_FINAL_RATE = 0.005
# In a non-English corpus, the most frequent tokens are tested for that: their maximum rank and minimum count.
MAX_FREQUENT_TOKEN_RANK = 10
MIN_FREQUENT_TOKEN_COUNT = 300


def calibrate_slot_checks(schema: Schema, pairs: Sequence[MRTextPair], alignments: Sequence[SlotAlignment]) -> Schema:
    """Return `schema` with `never_last`, and with each slot's `unchecked`, `may_repeat` and `may_negate`.

    :param alignments: The slot alignment of each pair.
    """
    aligned_counts: Counter[SlotValue] = Counter()
    repetition_counts: Counter[str] = Counter()
    negation_counts: Counter[str] = Counter()
    for pair, alignment in zip(pairs, alignments):
        aligned_counts.update({*alignment.realized_slot_values, *alignment.negated_slot_values} & {*pair.slot_values})
        negation_counts.update({slot_value.slot for slot_value in alignment.negated_slot_values})
        repetition_counts.update({error.slot for error in alignment.slot_errors if error.kind == "repeated"})

    value_counts = Counter(slot_value for pair in pairs for slot_value in pair.slot_values)
    slot_counts = Counter(slot_value.slot for slot_value in value_counts.elements())
    slots = {}
    for name, slot in schema.slots.items():
        slot_values = [SlotValue(name, value) for value in slot.values]
        recalls = {key.value: aligned_counts[key] / max(1, value_counts[key]) for key in slot_values}
        slots[name] = slot.copy_with(
            unchecked=_select_unchecked_values(recalls),
            may_repeat=repetition_counts[name] > MAX_REPETITION_RATE * slot_counts[name],
            may_negate=negation_counts[name] > MAX_NEGATION_RATE * slot_counts[name],
        )
    return schema.copy_with(slots=slots, never_last=_find_non_final_words(schema, alignments))


def _find_non_final_words(schema: Schema, alignments: Sequence[SlotAlignment]) -> list[str]:
    """Return the sorted frequent words that almost never end a sentence of the corpus."""
    bigrams = [bigram for alignment in alignments for bigram in pairwise([*alignment.tokens, "."])]
    counts = Counter(token for token, _ in bigrams)
    final_counts = Counter(token for token, next_token in bigrams if next_token in SENTENCE_TERMINATORS)
    frequent_tokens = {
        token for token, count in counts.most_common(MAX_FREQUENT_TOKEN_RANK) if count >= MIN_FREQUENT_TOKEN_COUNT
    }
    words = filter(str.isalpha, WORD_LISTS["non_final_words"] if schema.english else frequent_tokens)
    return sorted(word for word in words if final_counts[word] <= MAX_SENTENCE_FINAL_RATE * counts[word])


def _select_unchecked_values(recalls: dict[str, float]) -> list[str]:
    """Return the values with a recall below MIN_RECALL, or all values if those are the majority.

    In a slot whose values mostly have low recall, the remaining values probably reach the threshold by chance.
    """
    low_recall_values = [value for value, recall in recalls.items() if recall < MIN_RECALL]
    if len(set(low_recall_values) - {""}) > len(recalls.keys() - {""}) / 2:
        return list(recalls)
    return low_recall_values
