"""The words that accompany numbers: constant phrases ("out of 5"), and each numeric slot's units and plurals."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.slots.english import WORD_LISTS, WORD_SEQUENCES, is_plural, singularize
from e2e_core.slots.phrases import SENTENCE_TERMINATORS, VALUE_TOKEN, tokenize_normalized
from e2e_core.slots.schema import Schema

# Minimum fraction of the numbers in a context that must be identical for the phrase to be a constant.
MIN_CONSTANT_FRACTION = 0.95
# Minimum count and fraction of the numbers in that context that match no slot value of their MR.
MIN_UNALIGNED_COUNT = 4
MIN_UNALIGNED_FRACTION = 0.25
# Minimum number of mentions from which the units of a numeric slot are inferred.
MIN_UNIT_MENTION_COUNT = 20
# Minimum mean number of mentions per distinct unit: words that vary more are not units.
MIN_MENTIONS_PER_UNIT = 5

_NUMBER = re.compile(rf"(?<![^\s/])(?:\d+|{'|'.join(WORD_SEQUENCES['numbers'])})(?=[.,;!]*(?:[\s/]|$))")
_LEFT_CONTEXT = re.compile(r"(?:/|(?:\S+ ){0,2})$")
_RIGHT_CONTEXT = re.compile(r" \w+|")
_UNIT = re.compile(r" ?%|°[CF]|[ -]?(?:(?:sq|square|cubic) )?[^\W\d]+")
_NON_UNIT_TOKENS = WORD_LISTS["function_words"] | SENTENCE_TERMINATORS | {",", VALUE_TOKEN}


def find_constants(schema: Schema, pairs: Sequence[MRTextPair]) -> list[str]:
    """Return the sorted phrases whose number does not depend on the MR, such as "out of 5" and "24 hours"."""
    if not any(slot.numeric for slot in schema.slots.values()):
        return []
    number_counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # by (prefix, suffix)
    unaligned_counts: Counter[tuple[str, str]] = Counter()
    for _, slot_values, text in pairs:
        value_tokens = tokenize_normalized(" ".join(" ".join(schema.get_surface_forms(value)) for value in slot_values))
        for match in _NUMBER.finditer(text.lower()):
            prefix = _LEFT_CONTEXT.findall(match.string[: match.start()])[0]
            suffix = _RIGHT_CONTEXT.findall(match.string, match.end())[0]
            for context in {(prefix, ""), ("", suffix)} - {("", "")}:
                number_counts[context][match[0]] += 1
                unaligned_counts[context] += match[0] not in value_tokens

    constants = []
    for (prefix, suffix), counts in number_counts.items():
        number, count = counts.most_common(1)[0]
        min_unaligned_count = max(MIN_UNALIGNED_COUNT, MIN_UNALIGNED_FRACTION * counts.total())
        if count >= MIN_CONSTANT_FRACTION * counts.total() and unaligned_counts[prefix, suffix] >= min_unaligned_count:
            constants.append(f"{prefix}{number}{suffix}")
    return sorted(constants)


def infer_units(next_tokens: Sequence[str]) -> list[str]:
    """Return the units of a numeric slot if one follows every mention: "137" alone does not realize a floor area."""
    units = set(next_tokens)
    if len(next_tokens) < max(MIN_UNIT_MENTION_COUNT, MIN_MENTIONS_PER_UNIT * len(units)) or units & _NON_UNIT_TOKENS:
        return []
    return sorted(units | {singularize(unit) for unit in units if is_plural(unit)})


def infer_measure(contexts: Sequence[tuple[str, str]], has_units: bool) -> str:
    """Return the most frequent currency or unit as a format string, such as "£{value}", or "" if it is unreliable.

    A symbol must occur in the majority of mentions. A word is accepted only if the slot `has_units`, because it can
    otherwise be any word, such as "Audi" in "a 2018 Audi".

    :param contexts: The text before and the text after each mention.
    """
    counts: Counter[str] = Counter()
    for prefix, suffix in contexts:
        if prefix.endswith(("£", "$", "€", "¥")):
            counts[prefix[-1] + "{value}"] += 1
        elif (unit := _UNIT.match(suffix)) and unit[0].strip() not in WORD_LISTS["verbs"] | WORD_LISTS["prepositions"]:
            counts["{value}" + unit[0]] += 1
    measure = max(counts, key=counts.__getitem__, default="")
    is_word = any(map(str.isalpha, measure.replace("{value}", "")))
    return measure if (has_units if is_word else 2 * counts[measure] > len(contexts)) else ""


def infer_plurals(windows: Sequence[list[str]]) -> dict[str, str]:
    """Return a map from each noun that follows the value 1 to its inflection after other numbers.

    An attributive noun stays singular: if the corpus has "2 bedroom flat", "bedroom flat" maps to "bedroom".

    :param windows: The three tokens after each number other than 1.
    """
    nouns = set()
    for first_token, second_token, _ in windows:
        nouns.add(first_token)
        is_modifier = not is_plural(first_token) and first_token not in WORD_LISTS["function_words"]
        if is_modifier and second_token not in WORD_LISTS["verbs"]:
            nouns.add(second_token)
    plurals = {singularize(noun): noun for noun in sorted(nouns) if is_plural(noun)}
    bigrams = (bigram for window in windows for bigram in pairwise(window))
    attributive_nouns = {f"{token} {next_token}": token for token, next_token in bigrams if token in plurals}
    return dict(sorted((plurals | attributive_nouns).items()))
