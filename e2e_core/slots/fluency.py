"""An n-gram fluency filter.

A model trained on a small corpus can generate licensed words in an ungrammatical order, which the verifier does not
detect. The filter compares each candidate with the n-grams of the delexicalized training texts.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from e2e_core.data.tokens import PLACEHOLDER_START, format_placeholder, tokenize
from e2e_core.slots.english import WORD_LISTS
from e2e_core.slots.phrases import SENTENCE_TERMINATORS, split_sentences
from e2e_core.slots.results import AlignedSpan
from e2e_core.slots.schema import Schema

# Number of training texts above which a model trained from scratch is fluent, and as good as a pretrained model.
MIN_FROM_SCRATCH_TEXT_COUNT = 2000
# Maximum number of novel bigrams in a pretrained model's candidate. A candidate with more is usually incoherent.
MAX_NOVEL_BIGRAM_COUNT = 2
# Maximum number of a freely written text's sentences that start with the same two words.
MAX_EQUAL_START_COUNT = 2
# Matches a first- or second-person copula at the end of a string: "are you a ".
_PERSONAL_COPULA_PATTERN = re.compile(
    r"(?i)\b(?:you are|are you|you're|I am|I'm)(?: \w+ly| not| also| an?| the| on)* $"
)
_NON_CONTENT_WORDS = WORD_LISTS["prepositions"] | WORD_LISTS["determiners"] | {"and"}
# Words that assign a semantic role to the value after them.
_ROLE_MARKERS = WORD_LISTS["prepositions"] | WORD_LISTS["linking_words"]


class FluencyFilter:
    """Compares candidates with `schema.trigrams`, which is empty for a large corpus."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.trigrams = frozenset(schema.trigrams)
        self.bigrams = set(map(_get_final_bigram, self.trigrams))
        self.slot_collocations = set(chain.from_iterable(map(_extract_slot_collocations, self.trigrams)))

    def has_only_known_trigrams(self, text: str, aligned_spans: Sequence[AlignedSpan]) -> bool:
        """Return whether every trigram of `text` occurs in training, or True if the schema stores no trigrams.

        This is the filter for a model trained from scratch.
        """
        return not self.trigrams or self.trigrams.issuperset(extract_trigrams(self.schema, text, aligned_spans))

    def count_novel_bigrams(self, text: str, aligned_spans: Sequence[AlignedSpan]) -> int | None:
        """Return the number of bigrams of `text` that do not occur in training, or None if `text` is rejected.

        This is the filter for a pretrained model, whose novel bigrams are mostly grammatical. It rejects sentence
        fragments, novel slot collocations, and more novel bigrams than `schema.novelty` or MAX_NOVEL_BIGRAM_COUNT.
        For a formulaic corpus, `schema.novelty` is 0, so that any novel bigram is an error.
        """
        trigrams = list(extract_trigrams(self.schema, text, aligned_spans))
        if self.schema.english and _has_sentence_fragment([trigram.rpartition(" ")[2] for trigram in trigrams]):
            return None
        if not self.trigrams:
            return 0
        novel_bigram_count = sum(_get_final_bigram(trigram) not in self.bigrams for trigram in trigrams)
        if novel_bigram_count > min(self.schema.novelty, MAX_NOVEL_BIGRAM_COUNT):
            return None
        # "Are you a puzzle game?" has only known bigrams, but predicates the value of the addressee.
        if any(_PERSONAL_COPULA_PATTERN.search(text, 0, span.start) for span in aligned_spans):
            is_attested = self.trigrams.issuperset(trigrams)
        else:
            collocations = chain.from_iterable(map(_extract_slot_collocations, trigrams))
            is_attested = self.slot_collocations.issuperset(collocations)
        return novel_bigram_count if is_attested else None


def is_repetitive(text: str) -> bool:
    """Return whether more than MAX_EQUAL_START_COUNT sentences of `text` start with the same two words."""
    start_counts = Counter(tuple(sentence.split()[:2]) for sentence in split_sentences(text))
    return max(start_counts.values()) > MAX_EQUAL_START_COUNT


def extract_trigrams(schema: Schema, text: str, aligned_spans: Sequence[AlignedSpan]) -> Iterable[str]:
    """Return the trigrams of the delexicalized, lowercase `text`, each as three space-separated tokens.

    Empty tokens pad both ends, "an" becomes "a", and consecutive equal tokens are merged.

    :param aligned_spans: Aligned spans of `text`, in text order.
    """
    delexicalized_text = _replace_literal_values(schema, text, aligned_spans)
    tokens = ("a" if token == "an" else token for token in map(str.strip, tokenize(delexicalized_text.lower())))
    padded_tokens = ["", "", *(token for token, _ in groupby(tokens)), ""]
    return map(" ".join, zip(padded_tokens, padded_tokens[1:], padded_tokens[2:]))


def estimate_novel_bigram_count(trigrams_by_text: Sequence[Iterable[str]]) -> int:
    """Return the expected number of novel bigrams in a held-out text, rounded down.

    The estimate is the number of bigrams that occur exactly once, divided by the number of texts (Good, 1953).

    :param trigrams_by_text: Result of `extract_trigrams` for each training text.
    """
    bigram_counts = Counter(_get_final_bigram(trigram) for trigrams in trigrams_by_text for trigram in trigrams)
    return sum(count == 1 for count in bigram_counts.values()) // len(trigrams_by_text)


def _replace_literal_values(schema: Schema, text: str, aligned_spans: Sequence[AlignedSpan]) -> str:
    """Replace each copied or literally realized value with a placeholder for its slot and value type."""
    segments = []
    offset = 0
    for slot_value, surface_form, start, end in aligned_spans:
        slot_name, value = slot_value
        slot = schema.slots[slot_name]
        if schema.is_copied(slot_value) or (slot.verbatim and surface_form.lower() == value.lower()):
            placeholder_name = f"{slot_name}/{slot.get_value_type(value)}".replace(" ", "_")
            segments += [text[offset:start], format_placeholder(placeholder_name)]
            offset = end
    return "".join(segments) + text[offset:]


def _get_final_bigram(trigram: str) -> str:
    return trigram.partition(" ")[2]


def _extract_slot_collocations(trigram: str) -> Iterator[tuple[str, ...]]:
    """Yield each placeholder of `trigram`, without its value type, together with the tokens that assign its role.

    A collocation that does not occur in training indicates a wrong role, such as "from T (for Teen)" for a rating.
    """
    first, second, third = (token.partition("/")[0] for token in trigram.split(" "))
    if PLACEHOLDER_START in first and second == "," and PLACEHOLDER_START in third:  # "like Tetris, PC"
        yield first, third
    if PLACEHOLDER_START in third:
        preceding_word = first if second in WORD_LISTS["determiners"] else second
        if preceding_word in _ROLE_MARKERS:
            yield preceding_word, third
    if (
        PLACEHOLDER_START in second
        and third in SENTENCE_TERMINATORS
        and (first in _ROLE_MARKERS or first in WORD_LISTS["determiners"])
    ):
        yield first, second, "."  # "by PC games" does not license a sentence-final "made by PC"


def _has_sentence_fragment(tokens: Sequence[str]) -> bool:
    """Return whether a sentence is only a noun phrase ("The train from York to Bath") or a prepositional phrase."""
    for _, (first_token, *other_tokens) in groupby(tokens, SENTENCE_TERMINATORS.__contains__):
        content_words = [token for token in other_tokens if token[:1].isalpha() and token not in _NON_CONTENT_WORDS]
        if first_token in ("the", "this") and len(content_words) == 1 and content_words[0] not in WORD_LISTS["verbs"]:
            return True
        if first_token in WORD_LISTS["prepositions"] and not content_words:
            return True
    return False
