"""The articles that belong to a spreadsheet's values: "in the Cotswolds" but "in Devon", "a sunroof" but "sat nav"."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from e2e_core.slots.aligner import SlotAlignment
from e2e_core.slots.english import WORD_LISTS, choose_article, is_phrase_end
from e2e_core.slots.phrases import VALUE_TOKEN
from e2e_core.slots.schema import Schema, Slot, SlotValue


def learn_articles(schema: Schema, alignments: Sequence[SlotAlignment]) -> Schema:
    """Return `schema` with each slot's `definite_values`, and with `items` for the list items that take an article."""
    article_counts: dict[SlotValue, Counter[str | None]] = defaultdict(Counter)
    for alignment in alignments:
        tokens = [*alignment.tokens, ".", "."]
        for start, end, (slot_value,), _ in alignment.mentions:
            if is_phrase_end(tokens[end]) and tokens[end] != VALUE_TOKEN:
                article_counts[slot_value][_get_article(tokens[start - 2], tokens[start - 1])] += 1

    slots = {}
    for name, slot in schema.slots.items():
        counts_by_value = {value: article_counts[SlotValue(name, value)] for value in slot.seen}
        slots[name] = _add_articles(slot, counts_by_value, len(alignments))
    return schema.copy_with(slots=slots)


def _add_articles(slot: Slot, counts_by_value: dict[str, Counter[str | None]], text_count: int) -> Slot:
    if slot.is_list:
        countable_values = [value for value, counts in counts_by_value.items() if 2 * counts["a"] > counts.total()]
        return slot.copy_with(items={value: f"{choose_article(value)} {value}" for value in countable_values})
    if 2 * len(slot.seen) >= text_count:  # the article before a unique name does not depend on the name
        return slot
    definite_values = [value for value, counts in counts_by_value.items() if counts["the"] > counts[""]]
    return slot.copy_with(definite_values=[value for value in definite_values if value[0].isupper()])


def _get_article(first_token: str, second_token: str) -> str | None:
    """Return "a" for an indefinite article, "the" for one after a preposition, "" for a preposition, or else None."""
    if second_token in ("a", "an"):
        return "a"
    if second_token == "the" and first_token in WORD_LISTS["prepositions"]:
        return "the"
    return "" if second_token in WORD_LISTS["prepositions"] else None
