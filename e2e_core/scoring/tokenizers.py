"""Tokenizers for the metrics."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise

from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_zh import TokenizerZh

from e2e_core.data.tokens import HAN_SCRIPT, UNSPACED_SCRIPTS

# Maximum fraction of characters in unspaced scripts for the `13a` tokenizer. Such a corpus only quotes those scripts.
MAX_UNSPACED_FRACTION = 0.2
# Minimum fraction of Han characters, among the characters in unspaced scripts, for the `zh` tokenizer.
MIN_HAN_FRACTION = 0.95
# Maximum number of references that are sampled to select the tokenizer.
MAX_SAMPLE_SIZE = 500

# The zero-width non-joiner and joiner, the word joiner and the Mongolian vowel separator, which occur inside words.
_JOINERS = "\u200c\u200d\u2060\u180e"
_WORD_OR_SPACE_PATTERN = re.compile(r"[\w\s]")
_UNSPACED_PATTERN = re.compile(f"[{UNSPACED_SCRIPTS}]")
_PTB_ESCAPES = {"£": "#", "(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_PTB_TOKEN_PATTERN = re.compile(
    r"""
      (?:mr|mrs|ms|dr|st|etc|inc|ltd|co|vs|jr|ave|blvd|rd)\.(?!\w)       # abbreviations
    | (?:[a-z]\.){2,}(?!\w)                                              # initialisms
    | can(?=not\b) | (?:gon|wan)(?=na\b) | got(?=ta\b)                   # first half of cannot, gonna, wanna, gotta
    | [^\W\d]+?(?=n't\b) | n't\b | '(?:s|re|ve|ll|d|m|n'|em)(?![^\W\d])  # contractions
    | \d*(?:[.,:]\d+)+(?![\d.,]*-\w) | [-+]\d+(?:[.,:]\d+)*              # numbers with separators or a sign
    | [^\W\d]\w*(?:[.!?][^\W\d]\w*)+(?![.,]*-\w)                         # words joined by a period without a space
    | (?:[dlo]'(?=\w\w))?\w+(?:(?:[.,\w]*-|/)(?:[dlo]'(?=\w\w))?\w+)*(?:\.(?=[,;:]))?  # words and compounds
    | [!?]{2,} | \*+ | [^\s\w.,!?:;'"`\-]                          # symbols, except ASCII punctuation
    """,
    re.VERBOSE,
)

# Tokenizers for BLEU and NIST, by sacreBLEU name. Each returns the tokens separated by spaces.
TOKENIZERS: dict[str, Callable[[str], str]] = {
    "13a": Tokenizer13a(),
    "zh": TokenizerZh(),
    "char": lambda text: " ".join(_split_graphemes(text)),
}


def select_tokenizer_name(references: Sequence[Sequence[str]]) -> str:
    """Return `zh` for Chinese references, `char` for other scripts written without spaces, and otherwise `13a`."""
    stride = 1 + len(references) // MAX_SAMPLE_SIZE
    sample = "".join(texts[0] for texts in references[::stride] if texts)
    unspaced_count = len(_UNSPACED_PATTERN.findall(sample))
    if unspaced_count <= MAX_UNSPACED_FRACTION * len(sample):
        return "13a"
    han_count = len(re.findall(f"[{HAN_SCRIPT}]", sample))
    return "zh" if han_count >= MIN_HAN_FRACTION * unspaced_count else "char"


def tokenize_ptb(text: str) -> list[str]:
    """Return lowercased Penn Treebank (PTB) tokens without punctuation, for ROUGE-L, CIDEr and METEOR."""
    graphemes = _split_graphemes(_separate_unspaced_graphemes(text).lower().replace("’", "'"))
    # `\w` does not match combining marks, so the pattern is matched against the base character of each grapheme.
    base_characters = "".join(grapheme[0] for grapheme in graphemes)
    tokens = ("".join(graphemes[match.start() : match.end()]) for match in _PTB_TOKEN_PATTERN.finditer(base_characters))
    return [_PTB_ESCAPES.get(token, token) for token in tokens if not _is_non_ascii_punctuation(token[0])]


def tokenize_without_punctuation(text: str) -> list[str]:
    """Return the lowercased words that remain when punctuation and symbols are deleted, for pooled BLEU."""
    graphemes = _split_graphemes(_separate_unspaced_graphemes(text).lower())
    return "".join(filter(_WORD_OR_SPACE_PATTERN.match, graphemes)).split()


def _split_graphemes(text: str) -> list[str]:
    """Return each base character together with the combining marks and joiners that follow it."""
    if text.isascii():
        return list(text)
    starts = [
        index
        for index, character in enumerate(text)
        if index == 0 or not (unicodedata.category(character).startswith("M") or character in _JOINERS)
    ]
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]


def _separate_unspaced_graphemes(text: str) -> str:
    """Return the text with spaces around each grapheme of a script that is written without spaces."""
    if not _UNSPACED_PATTERN.search(text):
        return text
    graphemes = _split_graphemes(text)
    return "".join(f" {grapheme} " if _UNSPACED_PATTERN.match(grapheme) else grapheme for grapheme in graphemes)


def _is_non_ascii_punctuation(character: str) -> bool:
    """Return whether `character` is punctuation outside ASCII, such as a danda, or a text direction mark."""
    return not character.isascii() and unicodedata.category(character).startswith(("P", "Cf"))
