"""String matching of slot values in a text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

from e2e_core.data.tokens import UNSPACED_SCRIPTS

_ASCII_PUNCTUATION = {"’": "'", "−": "-"}
# Accented Latin letters, full-width forms, and the keys of _ASCII_PUNCTUATION.
_NORMALIZABLE_CHARACTER = re.compile("[À-ɏ！-～’−]")
# Two adjacent characters with no word boundary between them.
_WORD_CHARACTER_PAIR = re.compile(rf"[^\W{UNSPACED_SCRIPTS}]{{2}}")
# A digit that continues a number: the value 5 must not match in 2.5, 1,500, 7:55 or -5.
_NUMBER_CONTINUATION = re.compile(r"(?<=\d[.,:])\d|(?<=\s[-−])\d|(?<=^[-−])\d")
# A unit directly after a number: the value 5 matches in 5kg, but not in 5th, 5s or 5k.
_UNIT_SUFFIX = re.compile(r"(?!st|nd|rd|th|[sk]\b)[a-zA-Z]{1,4}\b")
_WORD_START = re.compile(r"(?<!\w)")
_SENTENCE_START = re.compile(r"^|(?<=[.!?] )")


class Span(NamedTuple):
    """An occurrence of a slot value, at `text[start:end]`."""

    start: int
    end: int
    value_index: int  # index into the `values` argument of `find_value_spans`


@lru_cache(maxsize=4096)  # verification normalizes each text several times
def normalize_text(text: str) -> str:
    """Return `text` in lowercase, without accents or full-width forms. Character offsets are preserved."""
    if not text.isascii():
        text = _NORMALIZABLE_CHARACTER.sub(_normalize_character, text)
    return text.lower()


def _normalize_character(match: re.Match[str]) -> str:
    character = match[0]
    if character in _ASCII_PUNCTUATION:
        return _ASCII_PUNCTUATION[character]
    is_full_width = character >= "！"
    return unicodedata.normalize("NFKD" if is_full_width else "NFD", character)[0]


def find_value_spans(text: str, values: Sequence[str], *, prefer_exact: bool = False) -> list[Span]:
    """Return the non-overlapping whole-word occurrences of `values` in `text`, sorted by position.

    Matching ignores case and accents, and longer values take precedence.

    :param values: Slot values. The occurrences of a duplicated value are assigned to its indices round-robin.
    :param prefer_exact: If a value occurs verbatim, skip its other spellings. The value `Family` then does not also
        match in "family friendly".
    """
    normalized_text = normalize_text(text)
    spans: list[Span] = []
    for value in sorted(dict.fromkeys(values), key=len, reverse=True):
        if not value or (value not in text and normalize_text(value.removeprefix("The ")) not in normalized_text):
            continue
        for occurrences in _iter_occurrences_by_spelling(text, value, prefer_exact):
            for span in spans:
                occurrences = [(start, end) for start, end in occurrences if start >= span.end or span.start >= end]
            if occurrences:
                value_indices = cycle([index for index, other in enumerate(values) if other == value])
                spans += [Span(start, end, next(value_indices)) for start, end in occurrences]
                break
    return sorted(spans)


def contains_value(text: str, values: Sequence[str]) -> bool:
    """Return whether `find_value_spans(text, values)` would return at least one span."""
    return any(any(_iter_occurrences_by_spelling(text, value, prefer_exact=False)) for value in values if value)


def _iter_occurrences_by_spelling(text: str, value: str, prefer_exact: bool) -> Iterator[list[tuple[int, int]]]:
    """Yield the (start, end) offsets of each spelling of `value`, in order of preference."""
    if value in ("A", "I"):  # a grade or a size; at the start of a sentence, it is an article or a pronoun
        yield [(start, end) for start, end in _find_occurrences(text, value) if not _SENTENCE_START.match(text, start)]
        return
    if prefer_exact:
        yield _find_occurrences(text, value)
    yield _find_occurrences(normalize_text(text), normalize_text(value))
    if value.startswith("The "):
        yield _find_occurrences(text, value.removeprefix("The "))


def _find_occurrences(text: str, substring: str) -> list[tuple[int, int]]:
    """Return the (start, end) offsets of the non-overlapping whole-word occurrences of `substring`."""
    occurrences = []
    start = text.find(substring)
    while start >= 0:
        if _is_whole_word(text, substring, start):
            end = start + len(substring)
            occurrences.append((start, end))
            start = text.find(substring, end)
        else:
            start = text.find(substring, start + 1)
    return occurrences


def _is_whole_word(text: str, substring: str, start: int) -> bool:
    """Return whether `substring` at offset `start` is not part of a longer word or number. A unit suffix is allowed."""
    end = start + len(substring)
    ends_with_digit = substring[-1].isdigit()
    if ends_with_digit or substring[0].isdigit():
        if _NUMBER_CONTINUATION.match(text, start) or _NUMBER_CONTINUATION.match(text, end + 1):
            return False
        if ends_with_digit and _WORD_START.match(text, start) and _UNIT_SUFFIX.match(text, end):
            return True
    if start > 0 and _WORD_CHARACTER_PAIR.match(text, start - 1):
        return False
    return not _WORD_CHARACTER_PAIR.match(text, end - 1)
