"""An inverted index of the n-grams that may be phrases: those outside the literal mentions of slot values."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from e2e_core.data.spans import find_value_spans
from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.slots.aligner import BOOLEAN_NEGATION_WINDOW_SIZE
from e2e_core.slots.english import WORD_LISTS
from e2e_core.slots.phrases import (
    SENTENCE_TERMINATORS,
    VALUE_TOKEN,
    PhraseTrie,
    find_following_negation,
    find_preceding_negation,
    tokenize_normalized,
    tokenize_with_spans,
)
from e2e_core.slots.schema import Schema, SlotValue

# Maximum number of tokens in a phrase.
MAX_PHRASE_LENGTH = 3
# Minimum ratio of true to false positives for the literal value to be a phrase.
MIN_LITERAL_MATCH_ODDS = 4

_NEGATIONS = WORD_LISTS["negations"]
_STOP_WORDS = _NEGATIONS | WORD_LISTS["function_words"] | WORD_LISTS["non_final_words"] | WORD_LISTS["auxiliaries"]
_NGRAM_BOUNDARIES = SENTENCE_TERMINATORS | {",", VALUE_TOKEN}

PhraseTokens = tuple[str, ...]


class NgramPostings(NamedTuple):
    """The indices of the pairs whose text has an n-gram, by its polarity."""

    affirmed: set[int]
    negated: set[int]


def match_literal_values(
    schema: Schema, pairs: Sequence[MRTextPair]
) -> tuple[dict[SlotValue, set[int]], list[list[str]]]:
    """Find the slot values, neither Boolean nor numeric, that are reliably realized by their literal value.

    Return the indices of the matching pairs for each such slot value, and each text's tokens with the matches masked.
    """
    trie = PhraseTrie()
    for name, slot in schema.slots.items():
        for value in () if slot.yes_no or slot.numeric else (*slot.values, *slot.seen):
            trie.add(tokenize_normalized(value)).slot_values += (SlotValue(name, value),)
    tokenized_texts = [_tokenize_delexicalized(schema, pair) for pair in pairs]
    literal_matches = _find_reliable_matches(schema, pairs, tokenized_texts, trie)
    for tokens in tokenized_texts:
        for start, end, node in reversed(list(trie.scan(tokens))):
            if not literal_matches.keys().isdisjoint(node.slot_values):
                tokens[start:end] = ["."]  # no n-gram crosses a period
    return literal_matches, tokenized_texts


def _tokenize_delexicalized(schema: Schema, pair: MRTextPair) -> list[str]:
    """Return the normalized tokens of the text, with each copied value replaced by VALUE_TOKEN."""
    forms = [form for value in filter(schema.is_copied, pair.slot_values) for form in schema.get_surface_forms(value)]
    return tokenize_with_spans(pair.text, find_value_spans(pair.text, forms))[0]


def _find_reliable_matches(
    schema: Schema, pairs: Sequence[MRTextPair], tokenized_texts: list[list[str]], trie: PhraseTrie
) -> dict[SlotValue, set[int]]:
    true_positives: dict[SlotValue, set[int]] = defaultdict(set)
    false_positive_counts: Counter[SlotValue] = Counter()
    for index, (pair, tokens) in enumerate(zip(pairs, tokenized_texts)):
        for slot_value in filter(schema.is_copied, pair.slot_values):
            true_positives[slot_value].add(index)
        for _, _, node in trie.scan(tokens):
            if mr_slot_values := [slot_value for slot_value in node.slot_values if slot_value in pair.slot_values]:
                true_positives[mr_slot_values[0]].add(index)
            else:
                false_positive_counts.update(node.slot_values)
    return {
        slot_value: indices
        for slot_value, indices in true_positives.items()
        if len(indices) >= MIN_LITERAL_MATCH_ODDS * false_positive_counts[slot_value]
    }


def build_ngram_index(tokenized_texts: list[list[str]], is_english: bool) -> dict[PhraseTokens, NgramPostings]:
    """Return the postings of each n-gram within a clause. Only an English n-gram can be negated."""
    ngram_index: dict[PhraseTokens, NgramPostings] = defaultdict(lambda: NgramPostings(set(), set()))
    for index, tokens in enumerate(tokenized_texts):
        has_negation = is_english and not _NEGATIONS.isdisjoint(tokens)
        for start, end in _iter_ngram_spans(tokens, is_english):
            is_negated = has_negation and (
                find_preceding_negation(tokens, start, 0, BOOLEAN_NEGATION_WINDOW_SIZE) is not None
                or find_following_negation(tokens, end) is not None
            )
            postings = ngram_index[tuple(tokens[start:end])]
            (postings.negated if is_negated else postings.affirmed).add(index)
    return ngram_index


def _iter_ngram_spans(tokens: list[str], is_english: bool) -> Iterator[tuple[int, int]]:
    """Yield the spans of the n-grams within each clause. None separates a number from its unit, as "TB" would.

    An English n-gram has no negation, and neither starts nor ends with a stop word. It may end with "and" or "or", as
    "first or" does in "first or third person".
    """
    for start, first_token in enumerate(tokens):
        if (is_english and first_token in _STOP_WORDS) or (start > 0 and tokens[start - 1].isdigit()):
            continue
        for end, token in enumerate(tokens[start : start + MAX_PHRASE_LENGTH], start + 1):
            if token in _NGRAM_BOUNDARIES or (is_english and token in _NEGATIONS):
                break
            if not is_english or token not in _STOP_WORDS or token in ("and", "or"):
                yield start, end
