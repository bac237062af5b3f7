"""Tokenization, sentence splitting, negation detection and phrase matching for the slot aligner and verifier."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, product, takewhile
from math import prod

from e2e_core.data.spans import Span, normalize_text
from e2e_core.data.tokens import PLACEHOLDER_END, PLACEHOLDER_START, UNSPACED_SCRIPTS
from e2e_core.errors import InputError, quote_value
from e2e_core.slots.english import WORD_LISTS
from e2e_core.slots.schema import SlotValue

# Maximum number of phrases that one pattern may expand to.
MAX_PATTERN_EXPANSIONS = 20_000
# Maximum number of tokens between a negation cue that follows a span and the end of its clause.
MAX_NEGATED_PREDICATE_LENGTH = 3
SENTENCE_TERMINATORS = frozenset(".!?;。")
NEGATION_SCOPE_BOUNDARIES = SENTENCE_TERMINATORS | {","} | WORD_LISTS["negation_scope_boundaries"]
VALUE_TOKEN = PLACEHOLDER_START + PLACEHOLDER_END  # replaces a copied value
STATEMENT_TOKEN = "\x01"  # replaces a template sentence that the verifier has masked

_SYMBOLS = ".,!?;。、£$€¥%+<>\u2190-\u2bff\U0001f300-\U0001faff"  # the ranges are arrows, stars and emoji
# Replaces "n't", so that it is a separate token and the character offsets are preserved.
_CONTRACTION_MASK = "\x04" * len("n't")
_TOKEN_PATTERN = re.compile(
    rf"can(?=not)|[^\W\d_{UNSPACED_SCRIPTS}]++|\d+(?:\.\d+)?"
    rf"|[{UNSPACED_SCRIPTS}{_SYMBOLS}{STATEMENT_TOKEN}]|{_CONTRACTION_MASK}"
)
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<=[.!?]) (?=[\w£$€])|(?<=[。！？])(?=\w)")
_ALTERNATION_PATTERN = re.compile(r"\(([^()]*\|[^()]*)\)")


def tokenize_normalized(text: str) -> list[str]:
    """Return the lowercase tokens of `text`, without accents, hyphens and apostrophes. "n't" becomes "not"."""
    return _TOKEN_PATTERN.findall(normalize_text(text).replace("n't", " not"))


def tokenize_with_spans(text: str, value_spans: Sequence[Span]) -> tuple[list[str], list[tuple[int, int]]]:
    """Return the normalized tokens of `text`, and the start and end character offset of each token.

    :param value_spans: Sorted, non-overlapping character spans. Each becomes a single VALUE_TOKEN.
    """
    normalized_text = normalize_text(text).replace("n't", _CONTRACTION_MASK)
    tokens: list[str] = []
    character_spans: list[tuple[int, int]] = []
    offset = 0
    sentinel_span = (len(text), len(text), 0)  # makes the loop tokenize the text after the last value
    for start, end, _ in (*value_spans, sentinel_span):
        matches = list(_TOKEN_PATTERN.finditer(normalized_text, offset, start))
        tokens += (*map(re.Match.group, matches), VALUE_TOKEN)
        character_spans += (*map(re.Match.span, matches), (start, end))
        offset = end
    del tokens[-1], character_spans[-1]  # the sentinel
    if _CONTRACTION_MASK in normalized_text:
        tokens = ["not" if token == _CONTRACTION_MASK else token for token in tokens]
    return tokens, character_spans


def split_sentences(text: str) -> list[str]:
    """Return the sentences of `text`.

    There is no boundary after an initial or an abbreviation, nor before a lowercase letter in a cased text.
    """
    sentences: list[str] = []
    for segment in _SENTENCE_BOUNDARY_PATTERN.split(text):
        previous_word = _get_last_word(sentences[-1]) if sentences else ""
        if previous_word and (_is_abbreviation(previous_word) or (segment[0].islower() and not text.islower())):
            sentences[-1] += " " + segment
        else:
            sentences.append(segment)
    return sentences


def _get_last_word(sentence: str) -> str:
    """Return the last word without its period. For a dotted word such as "U.S.", return its last component."""
    return sentence.rpartition(" ")[2].removesuffix(".").rpartition(".")[2]


def _is_abbreviation(word: str) -> bool:
    return word.lower() in WORD_LISTS["abbreviations"] or (len(word) == 1 and word.isupper())


def find_sentence_terminator(tokens: Sequence[str], start: int) -> str | None:
    """Return the first sentence terminator in `tokens[start:]`, or None if there is none."""
    return next((token for token in tokens[start:] if token in SENTENCE_TERMINATORS), None)


@lru_cache(maxsize=1024)
def humanize_name(name: str) -> str:
    """Return the name of a slot or dialogue act as separate words: `familyFriendly` becomes "family friendly"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", name).split()
    return " ".join(word.lower() if word.istitle() else word for word in words) or name


def get_name_tokens(name: str) -> list[str]:
    """Return the normalized tokens of the name of a slot or dialogue act, without function words."""
    return [token for token in tokenize_normalized(humanize_name(name)) if token not in WORD_LISTS["function_words"]]


def expand_pattern(pattern: str) -> Iterator[tuple[str, ...]]:
    """Return the normalized tokens of each phrase that a pattern such as `(very|) (kid|child) friendly` matches.

    :raises InputError: If there are more than MAX_PATTERN_EXPANSIONS phrases.
    """
    alternations = [
        [tuple(tokenize_normalized(alternative)) for alternative in segment.split("|")]
        for segment in _ALTERNATION_PATTERN.split(pattern)
    ]
    if prod(map(len, alternations)) > MAX_PATTERN_EXPANSIONS:
        raise InputError(
            f"the pattern {quote_value(pattern)} expands to more than {MAX_PATTERN_EXPANSIONS:,} phrases. "
            "Reduce the number of alternatives."
        )
    return (sum(alternatives, ()) for alternatives in product(*alternations))


def find_preceding_negation(tokens: Sequence[str], span_start: int, min_index: int, window_size: int) -> int | None:
    """Return the index of the nearest negation cue before a span in the same clause, or None if there is none.

    :param tokens: Normalized tokens of the text.
    :param span_start: Index of the first token of the span.
    :param min_index: Lowest token index to search.
    :param window_size: Maximum number of tokens to search.
    """
    for index in reversed(range(max(min_index, span_start - window_size), span_start)):
        if tokens[index] in WORD_LISTS["negations"]:
            return index
        if tokens[index] in NEGATION_SCOPE_BOUNDARIES:
            break
    return None


def find_following_negation(tokens: Sequence[str], span_end: int) -> int | None:
    """Return the index of "not" in a short predicate after a span ("Pets are not allowed"), or None if there is none.

    :param tokens: Normalized tokens of the text.
    :param span_end: Index after the last token of the span.
    """
    cue_index = span_end + 1
    if cue_index >= len(tokens) or tokens[cue_index] != "not" or tokens[span_end] not in WORD_LISTS["auxiliaries"]:
        return None
    predicate = list(takewhile(lambda token: token not in NEGATION_SCOPE_BOUNDARIES, tokens[cue_index + 1 :]))
    return cue_index if len(predicate) <= MAX_NEGATED_PREDICATE_LENGTH else None


@dataclass(slots=True)
class PhraseTrie:
    """A node of a trie over token sequences. The root node represents the whole trie."""

    children: dict[str, "PhraseTrie"] = field(default_factory=dict)
    is_terminal: bool = False  # whether a phrase ends at this node
    slot_values: tuple[SlotValue, ...] = ()  # the phrase realizes one of these in any text
    # The phrase realizes one of these only if the MR contains it: the bare "high" does not entail a high price.
    weak_slot_values: tuple[SlotValue, ...] = ()
    is_slot_name: bool = False  # whether the phrase is only the name of a Boolean slot

    def add(self, phrase: Sequence[str]) -> "PhraseTrie":
        """Insert `phrase` and return its terminal node."""
        node = self
        for token in phrase:
            if token not in node.children:
                node.children[token] = PhraseTrie()
            node = node.children[token]
        node.is_terminal = True
        return node

    def find(self, phrase: Sequence[str]) -> "PhraseTrie":
        """Return the node of `phrase`, or a shared empty node if no phrase in the trie starts with it."""
        node = self
        for token in phrase:
            if token not in node.children:
                return _EMPTY_NODE
            node = node.children[token]
        return node

    def iter_phrases(self, prefix: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], "PhraseTrie"]]:
        """Yield each phrase with its terminal node. `prefix` is the token sequence that leads to this node."""
        if self.is_terminal:
            yield prefix, self
        for token, child in self.children.items():
            yield from child.iter_phrases((*prefix, token))

    def scan(self, tokens: Sequence[str]) -> Iterator[tuple[int, int, "PhraseTrie"]]:
        """Yield the start index, end index and node of each leftmost-longest match in `tokens`, without overlaps."""
        root_children = self.children
        match_end = 0
        for start, token in enumerate(tokens):
            if token not in root_children or start < match_end:
                continue
            node: PhraseTrie | None = root_children[token]
            matched_node = None
            end = start
            while node:
                end += 1
                if node.is_terminal:
                    matched_node = node
                    match_end = end
                node = node.children.get(tokens[end]) if end < len(tokens) else None
            if matched_node:
                yield start, match_end, matched_node


_EMPTY_NODE = PhraseTrie()


def build_pattern_trie(patterns: Iterable[str]) -> PhraseTrie:
    """Return a trie of the phrases that `patterns` match."""
    trie = PhraseTrie()
    for phrase in chain.from_iterable(map(expand_pattern, patterns)):
        trie.add(phrase)
    return trie
