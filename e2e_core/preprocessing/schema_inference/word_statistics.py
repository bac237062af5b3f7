"""Co-occurrence of the words outside slot mentions with MR features: `slot`, `slot[value]`, `act()` and signs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.preprocessing.schema_inference.significance import MIN_SUPPORT, is_significant
from e2e_core.slots.aligner import SlotAlignment
from e2e_core.slots.english import WORD_LISTS
from e2e_core.slots.features import collect_mr_features, collect_sign_features
from e2e_core.slots.phrases import SENTENCE_TERMINATORS
from e2e_core.slots.schema import Schema
from e2e_core.slots.verifier import PUNCTUATION

# Minimum P(feature | word) for a word to require an MR feature.
MIN_COOCCURRENCE_RATE = 0.9
# A word in fewer than MIN_SUPPORT texts requires each co-occurring feature whose base rate is below this.
MAX_BASE_RATE = 0.6
# Distance in tokens that is added between a word and a mention in another clause.
CLAUSE_DISTANCE_PENALTY = 4


class WordStatistics:
    """An inverted index of the pairs by word and by MR feature. Pairs are identified by their indices."""

    def __init__(self, schema: Schema, pairs: Sequence[MRTextPair], alignments: Sequence[SlotAlignment]) -> None:
        self.schema = schema
        self.pairs = pairs
        self.alignments = alignments
        self.mr_features: list[set[str]] = []
        self.indices_by_word: dict[str, set[int]] = defaultdict(set)
        self.indices_by_feature: dict[str, set[int]] = defaultdict(set)
        self.nearest_slot_counts: dict[str, Counter[str]] = defaultdict(Counter)  # by word, then by slot name
        ignored_words = PUNCTUATION | WORD_LISTS["function_words"] if schema.english else PUNCTUATION
        for index, ((acts, slot_values, _), alignment) in enumerate(zip(pairs, alignments)):
            features = collect_mr_features(slot_values, acts, alignment.omitted_slot_values)
            self.mr_features.append(features | collect_sign_features(schema, slot_values))
            for feature in self.mr_features[index]:
                self.indices_by_feature[feature].add(index)
            for token_index, word in iter_unaligned_tokens(alignment):
                if word not in ignored_words:
                    self.indices_by_word[word].add(index)
                    self.nearest_slot_counts[word][_find_nearest_slot(alignment, token_index)] += 1
        # P(feature | act) by dialogue act. The key "" holds P(feature) over all pairs.
        self.base_rates = {act: self._compute_feature_rates(self.find_pairs({f"{act}()"})) for act in schema.acts}
        self.base_rates[""] = self._compute_feature_rates(self.find_pairs(set()))

    def _compute_feature_rates(self, indices: set[int]) -> dict[str, float]:
        counts = Counter(feature for index in indices for feature in self.mr_features[index])
        return {feature: count / len(indices) for feature, count in counts.items()}

    def find_pairs(self, features: set[str]) -> set[int]:
        """Return the pairs whose MR has all `features`."""
        return set(range(len(self.pairs))).intersection(*(self.indices_by_feature[feature] for feature in features))

    def find_predicted_features(self, indices: set[int], act: str = "") -> set[str]:
        """Return the features that nearly all pairs at `indices` have, significantly more often than those of `act`."""
        count, base_rates = len(indices), self.base_rates[act]
        rates = {
            key: rate for key, rate in self._compute_feature_rates(indices).items() if rate >= MIN_COOCCURRENCE_RATE
        }
        if count < MIN_SUPPORT:
            return {feature for feature in rates if base_rates[feature] < MAX_BASE_RATE}
        return {key for key, rate in rates.items() if is_significant(round(rate * count), count, base_rates[key])}

    def find_attached_slot(self, word: str, min_rate: float) -> str:
        """Return the name of the slot whose mention is the nearest to `word` at `min_rate`, or "" if there is none.

        This finds the words of a slot that every MR has, for which co-occurrence is uninformative.
        """
        slot_counts = self.nearest_slot_counts[word]
        slot_name, count = slot_counts.most_common(1)[0]
        return slot_name if word != "?" and count >= max(MIN_SUPPORT, min_rate * slot_counts.total()) else ""

    def restrict_to_slot(self, features: set[str], slot_name: str) -> set[str]:
        """Return `slot_name` and `features`, without other slots, their values, and this slot's copied numbers."""
        slot = self.schema.slots[slot_name]
        restricted_features = {slot_name}
        for feature in features:
            name, _, value = feature.removesuffix("]").partition("[")
            if name not in self.schema.slots or (name == slot_name and (value in slot.values or not slot.numeric)):
                restricted_features.add(feature)
        return restricted_features


def iter_unaligned_tokens(alignment: SlotAlignment) -> Iterator[tuple[int, str]]:
    """Yield (index, token) for each token that the alignment does not cover."""
    return ((index, token) for index, token in enumerate(alignment.tokens) if index not in alignment.covered_indices)


def _find_nearest_slot(alignment: SlotAlignment, token_index: int) -> str:
    """Return the slot name of the mention nearest to a token in its sentence, or "" if the sentence has no mention.

    CLAUSE_DISTANCE_PENALTY applies across a comma or "and", and across a function word after the mention. Ties go to
    the preceding mention.
    """
    candidates = []
    for start, end, (slot_value,), _ in alignment.mentions:
        gap_tokens = alignment.tokens[min(token_index + 1, end) : max(token_index, start)]
        if SENTENCE_TERMINATORS.isdisjoint(gap_tokens):
            is_following = start > token_index
            crosses_clause = "," in gap_tokens or "and" in gap_tokens
            crosses_clause |= not (is_following or WORD_LISTS["function_words"].isdisjoint(gap_tokens))
            candidates.append(
                (len(gap_tokens) + CLAUSE_DISTANCE_PENALTY * crosses_clause, is_following, slot_value.slot)
            )
    return min(candidates)[2] if candidates else ""
