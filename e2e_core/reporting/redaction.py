"""Removing a custom corpus's values and words from the heat maps that are committed to Git."""

from e2e_core.data.attention_map import AttentionMap
from e2e_core.slots.english import WORD_LISTS

MASK = "…"
TITLE = "Values and content words are masked, since this picture is committed to Git"
# The tokens that reveal nothing about a corpus.
_PUBLIC_TOKENS = WORD_LISTS["function_words"] | set(".,;:!?()")


def redact_attention_map(attention_map: AttentionMap) -> AttentionMap:
    """Return the same weights, labeled only with slot names, punctuation and English function words."""
    slots = list(map(_redact_column_label, attention_map.slots))
    words = []
    for word, slot_index in zip(attention_map.words, attention_map.aligned_slot_indices, strict=True):
        if slot_index is not None:
            words.append(f"<{slots[slot_index]}>")
        else:
            words.append(word if word.lower() in _PUBLIC_TOKENS else MASK)
    return attention_map._replace(mr=TITLE, slots=slots, words=words)


def _redact_column_label(label: str) -> str:
    """Return `slot` for `slot[value]`. A label without a value is a dialogue act, or the absent slots."""
    slot, bracket, _ = label.partition("[")
    return slot if bracket or label == "(absent slots)" else "(act)"
