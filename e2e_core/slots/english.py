"""English word lists, and the morphology rules that relexicalization needs: articles, plurals and numerals."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

from e2e_core.data.spans import normalize_text
from e2e_core.settings import read_yaml

# The lists of english.yaml, in file order and as sets.
WORD_SEQUENCES: dict[str, list[str]] = {
    name: text.split() for name, text in read_yaml(Path(__file__).with_suffix(".yaml")).items()
}
WORD_LISTS = {name: frozenset(words) for name, words in WORD_SEQUENCES.items()}

# Maximum number of words from a number to the noun that it counts: "5 steep stone flights".
MAX_NOUN_DISTANCE = 4

# The syntactic category of a value, which determines the contexts that it fits: "serves Thai food" but
# "serves sushi"; "in Soho" but "by the sea". "indifferent" is `dontcare`, and "phrase" is a prepositional phrase.
ValueShape = Literal["indifferent", "none", "negated", "phrase", "amount", "adjective", "proper", "noun"]
# Shapes of the values that denote the absence of a value, and so do not fit the slot's usual sentences.
NULL_VALUE_SHAPES: tuple[ValueShape, ...] = ("indifferent", "none")

# Matches a normalized word or number whose pronunciation starts with a vowel.
_VOWEL_SOUND_PATTERN = re.compile(
    r"(?!uni(?!d(?!ir)|[mn])|u[bfgklrstv][aeiou]|ukr|eu|ew|on[c]?e\b|oui)[aeiou]"
    r"|hour|honest|honou?r|heir|8|1[18](\d\d|(,\d{3})*)(?!\d)|x[^aeiouy]"
)
# Matches an abbreviation that is pronounced letter by letter: "HDMI", but not "NASA".
_INITIALISM_PATTERN = re.compile(
    r"(?:[A-Z]{1,3}|[B-DF-HJ-NP-TV-Z]+|(?!S[CHKLMNPTW]|F[LR])[FHLMNRSX][B-DF-HJ-NP-TV-XZ][A-Z]*)s?(?![^\W\d]|['’])"
)
_DEFINITE_NAME_PATTERN = re.compile(r"(?:Isles?|Republic) of .+|(?![Tt]he ).+ (?:Islands|Isles|Republic)")
_IRREGULAR_SINGULARS = dict(pair.split(":") for pair in WORD_SEQUENCES["irregular_plurals"])
_PHRASE_BOUNDARIES = WORD_LISTS["function_words"] | WORD_LISTS["prepositions"] | WORD_LISTS["negation_scope_boundaries"]
_LIGHT_WORDS = WORD_LISTS["light_verbs"] | WORD_LISTS["light_nouns"]
_ARTICLE_TOKENS = (" a", " an", " A", " An", " the", " The")


def choose_article(word: str) -> str:
    """Return "a" or "an", depending on the initial sound of `word`."""
    word = word.lstrip("\"'“‘(£$€")
    if _INITIALISM_PATTERN.match(word):
        return "an" if word[0] in "AEFHILMNORSX" else "a"
    return "an" if _VOWEL_SOUND_PATTERN.match(normalize_text(word)) else "a"


@lru_cache(maxsize=1 << 12)
def classify_value_shape(value: str) -> ValueShape:
    """Return the syntactic category of `value`, estimated from its spelling and the word lists."""
    if is_dont_care(value):
        return "indifferent"
    if value in ("none", "None", "NONE"):
        return "none"
    words = (value or "-").split()
    first_word, last_word = words[0], words[-1]
    if first_word in WORD_LISTS["negations"] and first_word != last_word:
        return "negated"
    if first_word in WORD_LISTS["prepositions"] and first_word != last_word:
        return "phrase"
    if re.search(r"[\d£$€¥]", value):
        return "amount"
    if value[:1].isupper() and not last_word.islower():
        return "proper"
    has_adjective_suffix = last_word[2:].endswith(tuple(WORD_SEQUENCES["adjective_endings"]))  # not "bed" or "van"
    return "adjective" if has_adjective_suffix or last_word in WORD_LISTS["adjectives"] else "noun"


def is_dont_care(value: str) -> bool:
    """Return whether `value` means that any value is acceptable, as `dontcare` does."""
    return value.lower().replace("'", "").replace(" ", "_") in WORD_LISTS["dont_care_values"]


def takes_definite_article(name: str) -> bool:
    """Return whether `name` is a geographical name that follows "the": "USA", "Isle of Wight", "Czech Republic"."""
    return name.replace(" ", "_") in WORD_LISTS["definite_names"] or bool(_DEFINITE_NAME_PATTERN.fullmatch(name))


def is_superlative(word: str) -> bool:
    return word.islower() and word.endswith(("est", "worst")) and word not in WORD_LISTS["not_superlatives"]


def is_plural(word: str) -> bool:
    return word in _IRREGULAR_SINGULARS or (len(word) > 3 and word[-1] == "s" and not word.endswith(("ss", "us", "is")))


def singularize(plural: str) -> str:
    """Return the singular of a plural noun: "box" for "boxes", "battery" for "batteries", "foot" for "feet"."""
    if plural in _IRREGULAR_SINGULARS:
        return _IRREGULAR_SINGULARS[plural]
    stem = re.sub(r"(?:(?<=ch|sh|ss)|(?<=x))es$|(?<!ie)s$", "", plural)
    return re.sub(r"(?<=\w[^aeiou])ies$", "y", stem)


def find_plural_noun(words: Sequence[str], verbs: Collection[str]) -> int | None:
    """Return the index of the plural noun of the noun phrase that starts `words`, or None if it has none.

    :param words: The words and punctuation after a number.
    :param verbs: Words that end the noun phrase although they look like plurals.
    """
    for index, word in enumerate(words[:MAX_NOUN_DISTANCE]):
        if not word.isalpha() or word in verbs or word in _PHRASE_BOUNDARIES or word.endswith("ing"):
            break
        if is_plural(word):
            return index
    return None


def is_phrase_end(next_word: str) -> bool:
    """Return whether a noun phrase ends before `next_word`, because that is punctuation, a function word or a verb."""
    is_listed = next_word in WORD_LISTS["function_words"] or next_word in WORD_LISTS["verbs"]
    return is_listed or next_word.endswith("ed") or not next_word[:1].isalnum()


def is_light_word(word: str) -> bool:
    """Return whether `word` is one of the `light_particles`, or an inflection of a light verb or a light noun."""
    return word in WORD_LISTS["light_particles"] or not _LIGHT_WORDS.isdisjoint(_list_stems(word))


def is_verb(word: str) -> bool:
    """Return whether `word` is one of the `verbs` or `auxiliaries`, or an inflection of a light verb."""
    is_listed = word in WORD_LISTS["verbs"] or word in WORD_LISTS["auxiliaries"]
    return is_listed or not WORD_LISTS["light_verbs"].isdisjoint(_list_stems(word))


@lru_cache(maxsize=1 << 12)
def is_finite_verb(word: str) -> bool:
    """Return whether `word` is a known verb in the third person, or a contraction of one."""
    return word in ("are", "it's", "it’s") or (word.endswith("s") and is_verb(word))


def _list_stems(word: str) -> set[str]:
    """Return `word` and the base forms of which it could be a regular inflection."""
    stems = {re.sub(f"{suffix}$", ending, word) for suffix in ("s", "es", "ed", "ing") for ending in ("", "e")}
    return {word, *stems, re.sub("ie[sd]$", "y", word)}


def is_countable(noun_phrase: str) -> bool:
    """Return whether `noun_phrase` ends in a singular count noun, and so takes an indefinite article."""
    head = noun_phrase.split()[-1]
    return classify_value_shape(noun_phrase) in ("noun", "adjective") and not (
        head in WORD_LISTS["adjectives"]
        or head[2:].endswith("ed")
        or is_plural(head)
        or head in WORD_LISTS["mass_nouns"]
        or head.endswith(tuple(WORD_SEQUENCES["mass_endings"]))
    )


def spell_number(number: int) -> str:
    """Return the English word for an integer from 0 to 99."""
    if number < 20:
        return WORD_SEQUENCES["numbers"][number]
    tens, ones = divmod(number, 10)
    tens_word = WORD_SEQUENCES["tens"][tens - 2]
    return f"{tens_word}-{WORD_SEQUENCES['numbers'][ones]}" if ones else tens_word


def get_ordinal_suffix(number: int) -> str:
    return "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")


def correct_articles(tokens: list[str], is_copied: list[bool]) -> list[str]:
    """Return a copy of `tokens` in which each indefinite article agrees with the next word.

    An article before a copied value that starts with an article is replaced by the empty string.

    :param tokens: Tokens with their leading spaces.
    :param is_copied: For each token, whether it is a copied value. Copied values are never changed.
    """
    tokens = list(tokens)
    for index, token in enumerate(tokens[:-1]):
        if is_copied[index] or token not in _ARTICLE_TOKENS:
            continue
        following_text = "".join(tokens[index + 1 : index + 3])
        if is_copied[index + 1] and following_text.lower().startswith((" the ", " a ", " an ")):
            tokens[index] = ""
        elif token[1] in "aA" and following_text[:1] == " ":
            tokens[index] = token[:2] + choose_article(following_text[1:])[1:]  # keeps the case of the "a"
    return tokens
