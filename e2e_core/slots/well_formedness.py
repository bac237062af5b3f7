"""Heuristics that detect malformed text regardless of its MR: truncation, repetition and grammar errors."""

from collections.abc import Iterator
from itertools import pairwise, zip_longest

from e2e_core.data.spans import normalize_text
from e2e_core.slots.aligner import SlotAlignment, SlotMention
from e2e_core.slots.english import WORD_LISTS, choose_article, find_plural_noun, is_plural, is_superlative
from e2e_core.slots.formats import parse_number
from e2e_core.slots.phrases import SENTENCE_TERMINATORS, STATEMENT_TOKEN, VALUE_TOKEN, find_sentence_terminator
from e2e_core.slots.schema import Schema

# An n-gram of this size that occurs twice in one text is a decoding loop.
REPEATED_NGRAM_SIZE = 5
# Maximum number of tokens between two mentions of a list item for the second to be a duplicate.
MAX_DUPLICATE_ITEM_GAP = 8
# Maximum number of tokens between consecutive items of one list.
MAX_LIST_ITEM_GAP = 4
# Tokens that may occur twice in a row.
_REPEATABLE_TOKENS = (VALUE_TOKEN, STATEMENT_TOKEN, ".", "!", "$", "£", "€", "+")
# Tokens that can start a question, but not a declarative sentence.
_QUESTION_INITIAL_WORDS = ("is", "has", "are", "what")
_PLURAL_VERBS = WORD_LISTS["light_verbs"] | {"are", "were", "have"}
# Tokens at which `_is_ungrammatical` has a rule to apply.
_GRAMMAR_RULE_TRIGGERS = WORD_LISTS["degree_words"] | {"a", "an", *_QUESTION_INITIAL_WORDS}


def find_malformed_spans(schema: Schema, alignment: SlotAlignment) -> Iterator[str]:
    """Yield each malformed substring of the aligned text.

    These are the last token if the sentence terminator is missing, then bigrams in text order, then list items.
    """
    tokens = alignment.tokens
    if tokens and schema.full_stops:
        last_character = normalize_text(alignment.text).rstrip("\"'”) ")[-1:]
        if last_character not in SENTENCE_TERMINATORS:
            yield alignment.get_substring(len(tokens) - 1, len(tokens))
    bigram_indices = {
        *_find_repeated_ngrams(tokens),
        *_find_repeated_tokens(alignment),
        *_find_syntax_errors(schema, alignment),
    }
    for index in sorted(bigram_indices):
        yield alignment.get_substring(index, index + 2)
    yield from _find_malformed_list_items(schema, alignment)
    yield from _find_agreement_errors(schema, alignment)


def _find_agreement_errors(schema: Schema, alignment: SlotAlignment) -> Iterator[str]:
    """Yield each number 1 that counts a plural noun, or whose noun is the subject of a plural verb."""
    for start, end, ((slot_name, value),), _ in alignment.mentions:
        slot = schema.slots[slot_name]
        if slot.numeric and parse_number(value) == 1 and alignment.is_followed_by(end, " "):
            words = [alignment.get_substring(index, index + 1) for index in range(end, len(alignment.tokens))]
            if (noun_offset := find_plural_noun(words, slot.verbs)) is not None:
                yield alignment.get_substring(start, end + noun_offset + 1)
            is_subject = not SENTENCE_TERMINATORS.isdisjoint([".", *alignment.tokens[:start]][-2:])
            if is_subject and not _PLURAL_VERBS.isdisjoint(words[1:2]):
                yield alignment.get_substring(start, end + 2)


def _find_repeated_ngrams(tokens: list[str]) -> Iterator[int]:
    """Yield the start index of each n-gram that occurred earlier, and of each bigram that repeats immediately."""
    if len(set(pairwise(tokens))) >= len(tokens) - 1:  # fast path: all bigrams are distinct
        return
    previous_ngrams = set()
    for index, ngram in enumerate(zip_longest(*(tokens[offset:] for offset in range(REPEATED_NGRAM_SIZE)))):
        is_repeated = ngram in previous_ngrams or ngram[:2] == ngram[2:4]
        if is_repeated and VALUE_TOKEN not in ngram and STATEMENT_TOKEN not in ngram:
            yield index
        previous_ngrams.add(ngram)


def _find_repeated_tokens(alignment: SlotAlignment) -> Iterator[int]:
    """Yield the index of each token that repeats immediately, or directly after "not"."""
    tokens = alignment.tokens
    for index, (token, next_token) in enumerate(pairwise(tokens)):
        if token == next_token and token not in _REPEATABLE_TOKENS and not _is_inside_mention(alignment, index + 1):
            yield index
        if next_token == "not" and tokens[index + 2 : index + 3] == [token] and token in WORD_LISTS["function_words"]:
            yield index  # "on not on"


def _is_inside_mention(alignment: SlotAlignment, index: int) -> bool:
    """Return whether a mention continues at token `index`. A token may repeat within a mention: "5/5"."""
    return any(start < index < end for start, end, _, _ in alignment.mentions)


def _find_syntax_errors(schema: Schema, alignment: SlotAlignment) -> Iterator[int]:
    """Yield the start index of each bigram that ends a sentence prematurely or violates an English grammar rule."""
    is_english = schema.english
    for index, (token, next_token) in enumerate(pairwise(alignment.tokens)):
        if next_token in SENTENCE_TERMINATORS and (
            token == "," or (next_token in (".", "!") and token in schema.never_last)
        ):
            yield index
        if (
            is_english
            and (token in _GRAMMAR_RULE_TRIGGERS or next_token == "it")
            and _is_ungrammatical(alignment, index)
        ):
            yield index


def _is_ungrammatical(alignment: SlotAlignment, index: int) -> bool:
    """Return whether the bigram at `index` lacks a period, fails to agree, or starts a statement like a question."""
    tokens = alignment.tokens
    token = tokens[index]
    if token.isalpha() and alignment.is_followed_by(index + 1, " It is "):
        return True
    if token in WORD_LISTS["degree_words"]:
        return is_superlative(alignment.get_substring(index + 1, index + 2))
    if token == "are" and tokens[index - 1] == "there":
        return alignment.get_substring(index + 1, index + 2) in ("one", "1")
    if token in ("a", "an"):
        return _is_mismatched_article(alignment, index)
    if token in _QUESTION_INITIAL_WORDS and (index == 0 or tokens[index - 1] == "."):
        return find_sentence_terminator(tokens, index) != "?" and alignment.text[0].isupper()
    return False


def _is_mismatched_article(alignment: SlotAlignment, index: int) -> bool:
    """Return whether the indefinite article at `index` precedes a plural noun or mismatches the next word's sound."""
    tokens = alignment.tokens
    if index in alignment.covered_indices or not alignment.is_followed_by(index + 1, " "):
        return False
    if tokens[index + 1] == STATEMENT_TOKEN:
        return False
    next_word = alignment.get_substring(index + 1, index + 2)
    if next_word.islower() and is_plural(next_word) and tokens[index + 2 : index + 3] in (["."], ["and"]):
        return True
    next_offset = alignment.character_spans[index + 1][0]
    return choose_article(alignment.text[next_offset:]) != tokens[index]


def _find_malformed_list_items(schema: Schema, alignment: SlotAlignment) -> Iterator[str]:
    """Yield each duplicate list item, and each final item that lacks the "and" that the training texts have."""
    items = [mention for mention in alignment.mentions if schema.slots[mention.slot_values[0].slot].is_list]
    for item in items:
        if _is_duplicate_item(alignment.tokens, item, items):
            yield alignment.get_substring(item.start, item.end)
        expects_conjunction = "and *" in schema.slots[item.slot_values[0].slot].contexts
        if expects_conjunction and _is_final_item_after_comma(alignment.tokens, item, items):
            yield alignment.get_substring(item.start, item.end)


def _is_duplicate_item(tokens: list[str], item: SlotMention, items: list[SlotMention]) -> bool:
    gaps = [
        tokens[other.end : item.start]
        for other in items
        if other.slot_values == item.slot_values and other.end < item.start
    ]
    return any(
        len(gap) <= MAX_DUPLICATE_ITEM_GAP and SENTENCE_TERMINATORS.isdisjoint(gap) and ("," in gap or "and" in gap)
        for gap in gaps
    )


def _is_final_item_after_comma(tokens: list[str], item: SlotMention, items: list[SlotMention]) -> bool:
    siblings = [other for other in items if other.slot_values[0].slot == item.slot_values[0].slot]
    follows_comma = any(tokens[sibling.end : item.start] == [","] for sibling in siblings)
    has_next_item = any(item.end <= sibling.start <= item.end + MAX_LIST_ITEM_GAP for sibling in siblings)
    ends_phrase = tokens[item.end : item.end + 1] in ([","], ["."], ["and"])
    return follows_comma and not has_next_item and ends_phrase
