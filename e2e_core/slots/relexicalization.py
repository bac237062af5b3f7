"""Relexicalization: replace the placeholders in a token sequence with surface forms, and restore agreement."""

import re
from collections.abc import Sequence

from e2e_core.data.tokens import PLACEHOLDER_START, UNSPACED_SCRIPTS, detokenize
from e2e_core.slots.delexicalization import ORDINAL_SUFFIX_TOKEN, PlaceholderMap
from e2e_core.slots.english import (
    WORD_LISTS,
    correct_articles,
    find_plural_noun,
    get_ordinal_suffix,
    is_countable,
    singularize,
)
from e2e_core.slots.formats import apply_format, is_range, join_range, strip_unit
from e2e_core.slots.schema import Schema, Slot, SlotValue

CASE_SAMPLE_SIZE = 9  # number of a slot's most frequent copied values that show whether its values are lowercase

_APOSTROPHES = ("'", "’", "‘")
_RANGE_CONJUNCTIONS = {"between": "and", "from": "to"}
_SINGULAR_VERBS = {" are": " is", " were": " was"}
# A range whose ends are equal, except in "from X to X".
_EQUAL_RANGE = re.compile(r"(?<![^\s(])(?<!from )(\S+)(?: ?[-–] ?| to )\1(?![\w%]|[.,]\d)")
_NON_NOUNS = WORD_LISTS["function_words"] | WORD_LISTS["verbs"]


def relexicalize_tokens(schema: Schema, placeholders: PlaceholderMap, tokens: Sequence[str]) -> str:
    """Return the text for a delexicalized token sequence.

    Values are written in the corpus's formats, articles and nouns agree with them, and sentences are capitalized.

    :param placeholders: Slot values for every placeholder in `tokens`.
    """
    surface_tokens = list(tokens)
    is_placeholder = [PLACEHOLDER_START in token for token in tokens]
    case_sensitive_indices = set()
    for index, token in enumerate(tokens):
        if not is_placeholder[index]:
            continue
        placeholder = token.strip()
        slot_values = placeholders[placeholder]
        surface_form = _realize_placeholder(schema, slot_values, surface_tokens, is_placeholder, index)
        if _is_case_sensitive(schema.get_slot(slot_values[0].slot), surface_form):
            case_sensitive_indices.add(index)
        if schema.capitals == "none":
            surface_form = surface_form.lower()
        surface_tokens[index] = token.replace(placeholder, surface_form)
    if schema.english:
        surface_tokens = correct_articles(surface_tokens, is_placeholder)
    if schema.capitals == "sentences":
        _capitalize_sentences(surface_tokens, tokens, case_sensitive_indices)
    text = detokenize(surface_tokens)
    return _EQUAL_RANGE.sub(r"\1", text) if schema.ranges else text


def _realize_placeholder(
    schema: Schema, slot_values: Sequence[SlotValue], tokens: list[str], is_placeholder: list[bool], index: int
) -> str:
    """Return the surface form for the placeholder at `index`, and make the adjacent `tokens` agree with it in place."""
    slot = schema.get_slot(slot_values[0].slot)
    previous_word = tokens[index - 1].strip().lower() if index > 0 else ""
    next_token = tokens[index + 1] if index + 1 < len(tokens) and not is_placeholder[index + 1] else ""
    surface_form = _realize_values(schema, slot, slot_values, previous_word, next_token)
    digits = _get_digits(slot_values[0].value)
    if next_token == ORDINAL_SUFFIX_TOKEN and digits.isdecimal():
        surface_form = digits
        tokens[index + 1] = get_ordinal_suffix(int(digits))
    elif _is_duplicate_suffix(surface_form, next_token):
        tokens[index + 1] = ""
    elif schema.selects_content and _is_possessive(slot, previous_word, next_token):
        _inflect_possessive(tokens, index + 1, surface_form)
    elif slot.numeric and digits == "1" and schema.english:
        _singularize_counted_noun(tokens, index, slot.verbs)
    return (
        _adapt_number(surface_form, slot_values[0].value, previous_word, next_token) if slot.numeric else surface_form
    )


def _realize_values(
    schema: Schema, slot: Slot, slot_values: Sequence[SlotValue], previous_word: str, next_token: str
) -> str:
    """Return the surface form of one value, or the coordination of several: "a gym, a sauna and parking"."""
    has_determiner = previous_word in WORD_LISTS["determiners"]
    items = [_realize_item(schema, slot, slot_value.value, has_determiner) for slot_value in slot_values]
    if len(items) == 1:
        is_definite = previous_word in WORD_LISTS["prepositions"] and slot.is_definite(slot_values[0].value)
        return f"the {items[0]}" if is_definite else items[0]
    next_word = next_token[1:]
    if slot.stacked and next_word.isalpha() and next_word not in _NON_NOUNS:
        return " ".join(items)
    separator = "、" if re.match(f"[{UNSPACED_SCRIPTS}]", items[-1]) else ", "
    last_separator = " and " if schema.english else separator
    return separator.join(items[:-1]) + last_separator + items[-1]


def _realize_item(schema: Schema, slot: Slot, value: str, has_determiner: bool) -> str:
    """Return the surface form of `value`, with an article if the slot takes articles and no determiner precedes it."""
    if has_determiner:
        return slot.get_surface_forms(value)[0]
    if value in slot.items:
        keeps_article = schema.selects_content or slot.takes_articles or len(slot.items) == 1
        return slot.items[value] if keeps_article else re.sub("^an? ", "", slot.items[value])
    surface_form = slot.get_surface_forms(value)[0]
    is_unknown = not (schema.selects_content and value in slot.seen)
    if slot.takes_articles and is_unknown and is_countable(surface_form):
        return detokenize(correct_articles([" a", f" {surface_form}"], [False, True]))
    return surface_form


def _is_duplicate_suffix(surface_form: str, next_token: str) -> bool:
    """Return whether `next_token` repeats the final word or punctuation: "street food food", "Ltd..", "Wahey!."."""
    if next_token == ".":
        return surface_form.endswith((".", "!", "?"))
    return bool(next_token) and not next_token.isalnum() and surface_form.lower().endswith(next_token.lower())


def _get_digits(value: str) -> str:
    """Return the number of a quantity without separators or a unit, or "" if `value` is not a quantity."""
    return apply_format("1234.5", strip_unit(value)) or ""


def _adapt_number(surface_form: str, value: str, previous_word: str, next_token: str) -> str:
    """Return a number as its context requires: "between 3 and 5", "10%" instead of "ten%", £7.50 instead of £7.5."""
    if previous_word in _RANGE_CONJUNCTIONS and is_range(value):
        return join_range(surface_form, _RANGE_CONJUNCTIONS[previous_word])
    digits = _get_digits(value)
    is_price = previous_word in ("£", "$", "€")
    if surface_form[0].isalpha() and digits and (is_price or next_token[:1].isalpha() or next_token == "%"):
        return digits
    return surface_form + "0" if is_price and re.search(r"\.\d$", surface_form) else surface_form


def _is_possessive(slot: Slot, previous_word: str, next_token: str) -> bool:
    return slot.names and next_token in _APOSTROPHES and previous_word not in _APOSTROPHES


def _inflect_possessive(tokens: list[str], apostrophe_index: int, name: str) -> None:
    """Make the possessive that starts at `apostrophe_index` fit `name`, in place: "Okra's", but "Two Bridges'"."""
    if tokens[apostrophe_index + 1 : apostrophe_index + 2] == ["s"]:
        tokens[apostrophe_index + 1] = ""
    tokens[apostrophe_index] += "" if name.endswith("s") else "s"


def _singularize_counted_noun(tokens: list[str], number_index: int, verbs: frozenset[str]) -> None:
    """Rewrite "There are 1 square meters" as "There is 1 square meter", in place."""
    following_words = [token[1:].rstrip("'’") if token[:1] == " " else "" for token in tokens[number_index + 1 :]]
    noun_offset = find_plural_noun(following_words, verbs)
    if noun_offset is not None:
        index = number_index + 1 + noun_offset
        plural = following_words[noun_offset]
        tokens[index] = tokens[index].replace(plural, singularize(plural))
        for possessive_index in range(index, min(index + 2, len(tokens))):  # "one year's experience"
            tokens[possessive_index] = re.sub("(?<=['’])$", "s", tokens[possessive_index])
        starts_sentence = number_index == 0 or tokens[number_index - 1] == "."
        if starts_sentence and index + 1 < len(tokens):  # the noun is the subject: "1 bedroom is available"
            _singularize_verb(tokens, index + 1)
    if number_index > 1 and tokens[number_index - 2].lower() == " there":
        _singularize_verb(tokens, number_index - 1)


def _singularize_verb(tokens: list[str], index: int) -> None:
    tokens[index] = _SINGULAR_VERBS.get(tokens[index], tokens[index])


def _is_case_sensitive(slot: Slot, surface_form: str) -> bool:
    """Return whether a copied value keeps its case at the start of a sentence, as the name "iPub" does."""
    has_values = bool(slot.seen or slot.redacted.count)
    has_lowercase_values = (
        has_values and slot.redacted.lowercase and all(map(str.islower, slot.seen[:CASE_SAMPLE_SIZE]))
    )
    return not (slot.numeric or (has_lowercase_values and surface_form.islower()))


def _capitalize_sentences(
    surface_tokens: list[str], delexicalized_tokens: Sequence[str], case_sensitive_indices: set[int]
) -> None:
    """Capitalize the first non-empty surface token of each sentence, in place."""
    is_sentence_start = True
    for index, token in enumerate(surface_tokens):
        if is_sentence_start and index not in case_sensitive_indices and token[:1] == " " and token.islower():
            surface_tokens[index] = " " + token[1].upper() + token[2:]
        # A period that was deleted after "Ltd." still ends the sentence, so test the delexicalized token.
        is_sentence_start = delexicalized_tokens[index].strip() in (".", "!", "?") or (is_sentence_start and not token)
