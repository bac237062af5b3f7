"""Word licensing for a spreadsheet, whose writers add words that fit only one row: "compact", "thatched roof".

In a hundred texts, co-occurrence cannot tell such words from those that only relate the values. But they are rarer, and
the sentence is complete without them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from e2e_core.preprocessing.schema_inference.significance import MAX_POST_HOC_P_VALUE, MIN_SUPPORT
from e2e_core.preprocessing.schema_inference.word_statistics import WordStatistics
from e2e_core.slots.english import WORD_LISTS, is_light_word, is_plural, singularize
from e2e_core.slots.features import iter_numbers
from e2e_core.slots.phrases import get_name_tokens
from e2e_core.slots.schema import SlotValue

# Minimum fraction of the texts with a word's required features that must have the word, unless it is a light word.
MIN_WORD_RATE = 0.1
# The same minimum for an English word that requires nothing in freely written texts. It would be claimed of any row.
MIN_UNCONDITIONAL_WORD_RATE = 0.25
# Minimum fraction of a word's occurrences that are nearest to one slot's mentions, for the word to require that slot.
MIN_ATTACHMENT_RATE = 0.7


def iter_spreadsheet_licenses(statistics: WordStatistics) -> Iterator[tuple[str, set[str]]]:
    """Yield the light words, the words of the column names and the typical words, each with its required features."""
    schema = statistics.schema
    slots_by_word: dict[str, list[str]] = defaultdict(list)  # the mentioned slots whose name has each singular word
    for name, slot in schema.slots.items():
        for word in () if slot.unmentioned else set(map(singularize, get_name_tokens(name))):
            slots_by_word[word].append(name)
    unverifiable_words = _find_unverifiable_words(statistics)
    numbers = [dict(iter_numbers(schema, pair.slot_values)) for pair in statistics.pairs]

    for word in statistics.indices_by_word:
        named_slots = slots_by_word[singularize(word)]
        features = _estimate_features(statistics, word, named_slots)
        is_neutral = named_slots or (schema.english and is_light_word(word))
        if is_neutral or (word not in unverifiable_words and _is_typical(statistics, word, features, numbers)):
            yield word, features
            if schema.english and is_plural(word):
                yield singularize(word), features


def _estimate_features(statistics: WordStatistics, word: str, named_slots: list[str]) -> set[str]:
    """Return the features that `word` predicts, restricted to the slot that it names or is attached to."""
    indices = statistics.indices_by_word[word]
    if len(indices) < MIN_SUPPORT:
        return set(named_slots[:1])
    features = statistics.find_predicted_features(indices)
    slot_name = named_slots[0] if len(named_slots) == 1 else statistics.find_attached_slot(word, MIN_ATTACHMENT_RATE)
    return statistics.restrict_to_slot(features, slot_name) if slot_name else features


def _is_typical(
    statistics: WordStatistics, word: str, features: set[str], numbers: Sequence[dict[str, Decimal]]
) -> bool:
    """Return whether `word` is a regular part of the texts that have `features`, and claims nothing further.

    :param numbers: The copied numbers of each pair, by slot name.
    """
    schema = statistics.schema
    indices, population = statistics.indices_by_word[word], statistics.find_pairs(features)
    # A word that only goes with a copied value makes a further claim about it: "for adults" with `kind[class]`.
    slot_values = [SlotValue(*feature[:-1].split("[", 1)) for feature in features if feature.endswith("]")]
    is_claim = any(schema.is_copied(value) and not schema.slots[value.slot].is_list for value in slot_values)
    if schema.is_free_form and (is_claim or word[0].isdigit() or word in WORD_LISTS["numbers"]):
        return False
    min_rate = MIN_UNCONDITIONAL_WORD_RATE if schema.is_free_form and schema.english and not features else MIN_WORD_RATE
    return len(indices) >= max(MIN_SUPPORT, min_rate * len(population)) and not _depends_on_magnitude(
        numbers, indices, population
    )


def _depends_on_magnitude(numbers: Sequence[dict[str, Decimal]], indices: set[int], population: set[int]) -> bool:
    """Return whether a word's pairs span only part of a slot's range in `population`, as for "highly rated"."""
    for name in {name for index in indices for name in numbers[index]}:
        word_numbers = [numbers[index][name] for index in indices if name in numbers[index]]
        low, high = min(word_numbers), max(word_numbers)
        matches = [low <= numbers[index][name] <= high for index in population if name in numbers[index]]
        if (
            matches
            and len(word_numbers) * (sum(matches) / len(matches)) ** (len(word_numbers) - 1) < MAX_POST_HOC_P_VALUE
        ):
            return True
    return False


def _find_unverifiable_words(statistics: WordStatistics) -> frozenset[str]:
    """Return the modifiers, the words of gender or degree, and the names of unmentioned or ignored columns."""
    schema = statistics.schema
    column_names = [name for name, slot in schema.slots.items() if slot.unmentioned] + schema.columns.ignore_columns
    words = WORD_LISTS["exhaustivity_words"].union(WORD_LISTS["gendered_pronouns"], *map(get_name_tokens, column_names))
    return words | _find_modifiers(statistics)


def _find_modifiers(statistics: WordStatistics) -> set[str]:
    """Return the words that mostly stand optionally between a determiner and a mention: "a shared garden"."""
    trigrams = [
        (*["", "", *alignment.tokens[:start]][-2:], slot_value.slot)
        for alignment in statistics.alignments
        for start, _, (slot_value,), _ in alignment.mentions
    ]
    determined_slots = {(token, name) for _, token, name in trigrams if token in WORD_LISTS["determiners"]}
    counts = Counter(word for token, word, name in trigrams if (token, name) in determined_slots)
    return {word for word, count in counts.items() if 2 * count > len(statistics.indices_by_word.get(word, ()))}
