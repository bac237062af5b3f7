"""Collocations: the bigrams that contain a copied value, such as `in <area>`, and the MR features that they require.

A placeholder hides its value from the model, but the wording can depend on that value: "a three-seater sofa" but
not "a three-seater desk", "it is permanent" but not "it is internship", and `<home> beat` only if
`away_points<home_points`.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from e2e_core.slots.aligner import SlotAlignment, SlotMention
from e2e_core.slots.english import WORD_LISTS, is_phrase_end, is_verb
from e2e_core.slots.features import compare_numbers
from e2e_core.slots.phrases import VALUE_TOKEN
from e2e_core.slots.schema import Schema, SlotValue

# Maximum number of tokens between two numbers that form a collocation: "£20 to £25".
MAX_NUMBER_GAP = 2
# In a requirement, `slot[*]` stands for any value that `Slot.seen` lacks.
UNSEEN_VALUE = "*"
PHRASE_END = "|"


def extract_collocations(schema: Schema, alignment: SlotAlignment) -> Iterator[tuple[SlotMention, list[str]]]:
    """Yield each mention of a copied value with its collocations.

    The first two are its left and its right bigram. The others are `<first> ... <second>` for a number that follows a
    comparable one, `<slot> PHRASE_END` for a value that ends a noun phrase, and `the <slot> PHRASE_END` for a name
    that has an article of its own.
    """
    mentions = [mention for mention in alignment.mentions if mention.match_type == "copy"]
    tokens = [*alignment.tokens, "."]  # the last token also precedes the first, at the index -1
    for mention in mentions:
        tokens[mention.start] = f"<{mention.slot_values[0].slot}>"
    for previous, mention in zip([None, *mentions], mentions):
        index = mention.start
        collocations = [f"{tokens[index - 1]} {tokens[index]}", f"{tokens[index]} {tokens[index + 1]}"]
        if previous and _are_comparable(schema, previous, mention):
            collocations.append(f"{tokens[previous.start]} ... {tokens[index]}")
        elif ends_noun_phrase(alignment, mention):
            has_own_article = schema.slots[mention.slot_values[0].slot].names and tokens[index - 1] == "the"
            collocations.append(f"{'the ' if has_own_article else ''}{tokens[index]} {PHRASE_END}")
        yield mention, collocations


def find_unlicensed_mentions(
    schema: Schema, alignment: SlotAlignment, slot_values: Sequence[SlotValue]
) -> Iterator[SlotMention]:
    """Yield each mention in a collocation with a requirement that is not met.

    A requirement lists alternatives, which are comparisons, or else values of one of the collocation's slots.
    """
    comparisons = set(compare_numbers(schema, slot_values).values())
    for mention, collocations in extract_collocations(schema, alignment):
        slot_name, value = mention.slot_values[0]
        own_feature = str(SlotValue(slot_name, value if value in schema.slots[slot_name].seen else UNSEEN_VALUE))
        for alternatives in chain.from_iterable(schema.collocations.get(key, ()) for key in collocations):
            is_applicable = alternatives[0].startswith(f"{slot_name}[") or not alternatives[0].endswith("]")
            features = {own_feature, str(mention.slot_values[0]), *comparisons}
            if is_applicable and features.isdisjoint(alternatives):
                yield mention


def find_attested_mentions(schema: Schema, alignment: SlotAlignment) -> Iterator[SlotMention]:
    """Yield each mention whose left and right bigrams both occur in the training texts, which confirms its slot.

    The bigrams of a number must also have requirements, since the numbers of most slots have the same bigrams.
    """
    for mention, collocations in extract_collocations(schema, alignment):
        requirements = [schema.collocations.get(bigram) for bigram in collocations[:2]]
        if all(requirements) if _are_numbers(schema, mention) else None not in requirements:
            yield mention


def ends_noun_phrase(alignment: SlotAlignment, mention: SlotMention) -> bool:
    """Return whether no noun follows `mention`. A comma may separate two modifiers."""
    next_token, following_token = [*alignment.tokens, ".", "."][mention.end : mention.end + 2]
    if (
        VALUE_TOKEN in (next_token, following_token if next_token == "," else "")
        or next_token in WORD_LISTS["light_nouns"]
    ):
        return False
    return is_phrase_end(next_token) or is_verb(next_token)


def _are_comparable(schema: Schema, first: SlotMention, second: SlotMention) -> bool:
    """Return whether both are numbers, and are close together or have the same unit: "£40, reduced from £50"."""
    first_unit, second_unit = (schema.slots[mention.slot_values[0].slot].measure for mention in (first, second))
    is_close = second.start - first.end <= MAX_NUMBER_GAP
    return _are_numbers(schema, first, second) and (is_close or first_unit == second_unit != "")


def _are_numbers(schema: Schema, *mentions: SlotMention) -> bool:
    return all(schema.slots[mention.slot_values[0].slot].numeric for mention in mentions)
