"""Reversible tokenization. A token includes its leading space, so concatenating the tokens restores the text."""

import re
from collections.abc import Iterable

# Placeholders are delimited by control characters. `clean_text` strips these from all input, so no input text can
# collide with a placeholder.
PLACEHOLDER_START = "\x02"
PLACEHOLDER_END = "\x03"

HAN_SCRIPT = "\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Character ranges of the scripts without spaces between words: Han, kana, Thai, Lao, Burmese and Khmer.
# Each of their characters is a token.
UNSPACED_SCRIPTS = f"{HAN_SCRIPT}\u3040-\u30ff\uff66-\uff9f\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"

# Includes combining accents and the vowel signs of Indic scripts, which `\w` does not match.
_WORD_CHARACTER = rf"(?:[^\W{UNSPACED_SCRIPTS}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
# Word boundaries follow BLEU's 13a tokenizer, so that MBR counts the same n-grams as the metric.
_WORD = rf"[£€]?{_WORD_CHARACTER}+(?:(?:['’]|(?<!\d)-|(?<=\d)[.,](?=\d)){_WORD_CHARACTER}+)*"
_PLACEHOLDER = f"{PLACEHOLDER_START}[^{PLACEHOLDER_END}]*{PLACEHOLDER_END}"
_TOKEN = re.compile(rf" ?(?:{_PLACEHOLDER}|{_WORD}|\S)")


def tokenize(text: str) -> list[str]:
    """Return the placeholders, words and punctuation of `text`. The first token also gets a leading space."""
    return _TOKEN.findall(" " + text)


def detokenize(tokens: Iterable[str]) -> str:
    return "".join(tokens).strip()


def format_placeholder(slot: str, value_index: int = 0) -> str:
    """Return the placeholder token for a delexicalized value of `slot`.

    :param value_index: Zero-based index among the delexicalized values of that slot in the MR.
    """
    suffix = f"[{value_index + 1}]" if value_index else ""
    return f"{PLACEHOLDER_START}{slot}{suffix}{PLACEHOLDER_END}"
