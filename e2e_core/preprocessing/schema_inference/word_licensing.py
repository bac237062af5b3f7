"""Word licensing: the MR features that each word of the corpus requires.

For example, "landlord" requires `pets`, and "terrible" requires `rating[poor]`. A word can have several alternative
feature sets, and is licensed by an MR that has any one of them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.preprocessing.schema_inference.significance import MAX_P_VALUE, MIN_SUPPORT
from e2e_core.preprocessing.schema_inference.spreadsheet_licensing import iter_spreadsheet_licenses
from e2e_core.preprocessing.schema_inference.word_statistics import (
    MIN_COOCCURRENCE_RATE,
    WordStatistics,
    iter_unaligned_tokens,
)
from e2e_core.slots.aligner import SlotAlignment
from e2e_core.slots.english import WORD_LISTS, is_dont_care, is_plural, singularize
from e2e_core.slots.features import collect_mr_features
from e2e_core.slots.phrases import tokenize_normalized
from e2e_core.slots.schema import Schema, SlotValue, WordGroup

# Minimum number of one dialogue act's texts that contain a word for the word to get a feature set for that act.
MIN_ACT_TEXT_COUNT = 8
# Maximum distance in tokens at which a rare word is adjacent to a mention.
MAX_ADJACENT_DISTANCE = 2
# Minimum P(number | required features) for a number to be part of a phrase instead of a hallucinated value.
MIN_NUMBER_RATE = 0.1
# Minimum fraction of a dialogue act's texts with a question mark for it to be a question act.
MIN_QUESTION_FRACTION = 0.7
# Minimum fraction of a dialogue act's texts with an unaligned negation for it to be a negative act.
MIN_NEGATION_FRACTION = 0.5


def learn_word_licensing(schema: Schema, pairs: Sequence[MRTextPair], alignments: Sequence[SlotAlignment]) -> Schema:
    """Return `schema` with its word groups (`words`), `question_acts` and `negative_acts`.

    :param alignments: The slot alignment of each pair.
    """
    statistics = WordStatistics(schema, pairs, alignments)
    constant_words = set(tokenize_normalized(" ".join(schema.constants))) - statistics.indices_by_word.keys()
    word_groups: dict[tuple[str, ...], set[str]] = defaultdict(set, {(): constant_words})
    for word, features in (iter_spreadsheet_licenses if schema.selects_content else _iter_licenses)(statistics):
        implied_slots = {feature.partition("[")[0] for feature in features if "[" in feature}
        word_groups[tuple(sorted(features - implied_slots))].add(word)

    negated_pairs = [  # the negation in "I don't mind" belongs to the value, not to the act
        pair
        for pair, alignment in zip(pairs, alignments)
        if any(token in WORD_LISTS["negations"] for _, token in iter_unaligned_tokens(alignment))
        and not any(is_dont_care(value) for _, value in pair.slot_values)
    ]
    return schema.copy_with(
        words=[WordGroup(needs=list(key), words=" ".join(sorted(words))) for key, words in sorted(word_groups.items())],
        question_acts=_find_acts(pairs, [pair for pair in pairs if "?" in pair.text], MIN_QUESTION_FRACTION),
        negative_acts=_find_acts(pairs, negated_pairs, MIN_NEGATION_FRACTION),
    )


def _find_acts(pairs: Sequence[MRTextPair], subset: Sequence[MRTextPair], min_fraction: float) -> list[str]:
    """Return the sorted dialogue acts that have at least `min_fraction` of their `pairs` in `subset`."""
    counts, subset_counts = (Counter(act for pair in group for act, _ in pair.acts) for group in (pairs, subset))
    return sorted(act for act, count in counts.items() if act and subset_counts[act] >= min_fraction * count)


def _iter_licenses(statistics: WordStatistics) -> Iterator[tuple[str, set[str]]]:
    """Yield each word of a corpus of MRs with each feature set that licenses it."""
    schema = statistics.schema
    for word, slot_counts in statistics.nearest_slot_counts.items():
        if word in WORD_LISTS["exhaustivity_words"] and any(schema.get_slot(name).is_list for name in slot_counts):
            continue  # no MR licenses "only on PC"
        slot_name = statistics.find_attached_slot(word, MIN_COOCCURRENCE_RATE)
        is_unit = schema.english and schema.get_slot(slot_name).numeric and is_plural(word)
        for indices, features in _iter_feature_sets(statistics, word):
            features = statistics.restrict_to_slot(features, slot_name) if slot_name else features
            if not _is_spurious_number(statistics, word, features):
                yield from product(
                    [word, singularize(word)] if is_unit else [word], _split_by_value(statistics, indices, features)
                )


def _iter_feature_sets(statistics: WordStatistics, word: str) -> Iterator[tuple[set[int], set[str]]]:
    """Yield the pairs of `word` and the features that it predicts: overall, and in each act where it predicts fewer."""
    schema, indices = statistics.schema, statistics.indices_by_word[word]
    features = statistics.find_predicted_features(indices)
    if len(indices) < MIN_SUPPORT and indices.isdisjoint(statistics.indices_by_feature[f"{schema.plain_act}()"]):
        features &= {feature for index in indices for feature in _collect_candidate_features(statistics, word, index)}
    yield indices, features
    for act in filter(None, schema.acts):
        act_indices = indices & statistics.indices_by_feature[f"{act}()"]
        act_indices = {index for index in act_indices if len(statistics.pairs[index].acts) == 1}
        if MIN_ACT_TEXT_COUNT <= len(act_indices) < len(indices):
            # A slot that the act always has can never be significant, so it is required unconditionally.
            act_features = {name for name in schema.slots if statistics.base_rates[act].get(name) == 1}
            act_features |= {f"{act}()", *statistics.find_predicted_features(act_indices, act)}
            if not features <= act_features:
                yield act_indices, act_features


def _split_by_value(statistics: WordStatistics, indices: set[int], features: set[str]) -> list[set[str]]:
    """Return `features`, or one set for each value if a word selects some of a slot's: "north" with `N`, `NE` or `NW`.

    :param indices: The pairs whose text has the word.
    """
    base_rates = statistics.base_rates[""]
    candidates = []
    for name, slot in statistics.schema.slots.items():
        keys = (str(SlotValue(name, value)) for value in slot.values)
        counts = {key: count for key in keys if (count := len(indices & statistics.indices_by_feature[key]))}
        values = list(counts)
        if not slot.is_list and features.isdisjoint(values) and sum(counts.values()) >= len(indices):
            base_rate = sum(base_rates[key] for key in values) / (base_rates[name] if name in features else 1)
            candidates.append((min(1, base_rate) ** len(indices), values))
    p_value, values = min(candidates, default=(1, []))
    # Both the slot and its values are selected post hoc, so the significance level is squared.
    return [features | {key} for key in values] if p_value < MAX_P_VALUE**2 else [features]


def _collect_candidate_features(statistics: WordStatistics, word: str, index: int) -> set[str]:
    """Return the features that a rare word may realize in a text whose dialogue act has its own vocabulary.

    For a word in "Did you really mean ...?", these are the acts, the slot values that are unaligned or that have low
    phrase recall, and the slot values adjacent to the word.
    """
    schema, pair, alignment = statistics.schema, statistics.pairs[index], statistics.alignments[index]
    low_recall_slots = {name for name, slot in schema.slots.items() if slot.unchecked and not slot.is_list}
    certain_values = {value for _, _, (value,), _ in alignment.mentions if value.slot not in low_recall_slots}
    features = collect_mr_features([value for value in pair.slot_values if value not in certain_values], pair.acts)
    for start, end, (slot_value,), _ in alignment.mentions:
        if word in alignment.tokens[max(0, start - MAX_ADJACENT_DISTANCE) : end + MAX_ADJACENT_DISTANCE]:
            features.add(slot_value.slot if schema.is_copied(slot_value) else str(slot_value))
    return features


def _is_spurious_number(statistics: WordStatistics, word: str, features: set[str]) -> bool:
    """Return whether `word` is a number that is rare in the texts whose MR has `features`."""
    if not word[0].isdigit() and (word not in WORD_LISTS["numbers"] or word == "one"):
        return False
    indices = statistics.find_pairs(features)
    return len(statistics.indices_by_word[word] & indices) < max(MIN_SUPPORT, MIN_NUMBER_RATE * len(indices))
