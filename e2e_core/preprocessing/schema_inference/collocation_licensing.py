"""Learning of `Schema.collocations` and `Schema.ranges` from a spreadsheet's aligned texts."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.preprocessing.schema_inference.significance import MAX_P_VALUE, MIN_SUPPORT
from e2e_core.preprocessing.schema_inference.slot_types import MAX_CLOSED_CLASS_SIZE
from e2e_core.slots.aligner import SlotAlignment
from e2e_core.slots.collocations import PHRASE_END, UNSEEN_VALUE, ends_noun_phrase, extract_collocations
from e2e_core.slots.english import WORD_LISTS, is_phrase_end
from e2e_core.slots.features import compare_numbers
from e2e_core.slots.phrases import VALUE_TOKEN
from e2e_core.slots.schema import Schema, SlotValue

# A category fits the collocations of other categories only if they occur with this many different ones.
MIN_DISTINCT_VALUE_COUNT = 3
# The tokens between the two ends of a range. The tokenizer drops hyphens.
_RANGE_TOKENS = {"to", "and", "£", "$", "€"}


class Occurrence(NamedTuple):
    """One occurrence of a collocation."""

    slot_value: SlotValue
    comparisons: dict[tuple[str, ...], str]  # of the numbers in its text; see `compare_numbers`


def learn_collocations(schema: Schema, pairs: Sequence[MRTextPair], alignments: Sequence[SlotAlignment]) -> Schema:
    """Return `schema` with the requirements of each collocation in the texts, and with the slots that form ranges.

    :param alignments: The slot alignment of each pair.
    """
    occurrences: dict[tuple[str, str], list[Occurrence]] = defaultdict(list)  # by collocation and slot name
    for pair, alignment in zip(pairs, alignments):
        comparisons = compare_numbers(
            schema, [value for value in pair.slot_values if value in alignment.realized_slot_values]
        )
        for mention, collocations in extract_collocations(schema, alignment):
            (slot_value,) = mention.slot_values
            if slot_value not in pair.slot_values:  # a cue assigned it to another slot
                continue
            for collocation in collocations:
                occurrences[collocation, slot_value.slot].append(Occurrence(slot_value, comparisons))

    value_counts = Counter(slot_value for pair in pairs for slot_value in pair.slot_values)
    row_comparisons = [compare_numbers(schema, pair.slot_values) for pair in pairs]
    requirements: dict[str, list[list[str]]] = defaultdict(list)
    modifier_values = _find_modifier_values(alignments)
    modifier_slots = _find_modifier_slots(schema, alignments)
    for (collocation, slot_name), group in sorted(occurrences.items()):
        if collocation == f"<{slot_name}> {PHRASE_END}":
            requirements[collocation] += _iter_head_requirements(schema, slot_name, modifier_values)
        elif collocation.endswith(PHRASE_END):  # if most names have no article, only those that had one can take it
            if 2 * len(occurrences[f"the <{slot_name}>", slot_name]) < len(pairs):
                requirements[collocation].append(sorted({str(occurrence.slot_value) for occurrence in group}))
        else:
            is_modifier = slot_name in modifier_slots
            requirements[collocation] += _iter_value_requirements(schema, collocation, group, value_counts, is_modifier)
            requirements[collocation] += _iter_comparison_requirements(collocation, group, row_comparisons)
    return schema.copy_with(collocations=requirements, ranges=_find_ranges(alignments, row_comparisons))


def _iter_value_requirements(
    schema: Schema, collocation: str, occurrences: list[Occurrence], value_counts: Counter[SlotValue], is_modifier: bool
) -> Iterator[list[str]]:
    """Yield the values that a collocation occurs with, if they are too few or too selective for others to fit it."""
    slot_name = occurrences[0].slot_value.slot
    slot = schema.slots[slot_name]
    slot_counts = Counter({key: count for key, count in value_counts.items() if key.slot == slot_name})
    values = {occurrence.slot_value for occurrence in occurrences}
    if slot.numeric or len(values) == len(slot_counts):
        return
    # The word before a category can select its values: "runs on diesel". So can the word after a modifier.
    is_governed = is_modifier or (collocation.endswith(f"<{slot_name}>") and not slot.names)
    if not (slot.definite_values or slot.is_list) and _is_selective(values, len(occurrences), slot_counts):
        yield sorted(map(str, [*values, SlotValue(slot_name, UNSEEN_VALUE)]))
    elif is_governed and len(values) < MIN_DISTINCT_VALUE_COUNT and not _is_neutral(collocation, slot_name):
        yield sorted(map(str, values))


def _find_modifier_values(alignments: Sequence[SlotAlignment]) -> set[SlotValue]:
    """Return the values that never end a noun phrase: "a sparkling Chardonnay", but not "a sparkling"."""
    mentions = [(alignment, mention) for alignment in alignments for mention in alignment.mentions]
    head_values = {mention.slot_values[0] for alignment, mention in mentions if ends_noun_phrase(alignment, mention)}
    return {mention.slot_values[0] for _, mention in mentions} - head_values


def _iter_head_requirements(schema: Schema, slot_name: str, modifier_values: set[SlotValue]) -> Iterator[list[str]]:
    """Yield the values that can end a noun phrase, if a closed-class slot has others."""
    slot = schema.slots[slot_name]
    values = {SlotValue(slot_name, value) for value in (*slot.seen, UNSEEN_VALUE)}
    is_closed_class = len(slot.seen) <= MAX_CLOSED_CLASS_SIZE and not (slot.names or slot.is_list)
    if is_closed_class and not modifier_values.isdisjoint(values):
        yield sorted(map(str, values - modifier_values))


def _is_selective(values: set[SlotValue], occurrence_count: int, slot_counts: Counter[SlotValue]) -> bool:
    """Return whether it is significant that all occurrences of a collocation have one of `values`."""
    base_rate = sum(slot_counts[value] for value in values) / slot_counts.total()
    # The set of values is selected post hoc, hence the Bonferroni correction for all sets of its size.
    log_p_value = occurrence_count * math.log(base_rate) + math.log(math.comb(len(slot_counts), len(values)))
    return log_p_value < math.log(MAX_P_VALUE)


def _is_neutral(collocation: str, slot_name: str) -> bool:
    """Return whether any value fits a collocation: after a determiner or a word of possession, or before a noun."""
    left_token = collocation.removesuffix(f" <{slot_name}>")
    right_token = collocation.removeprefix(f"<{slot_name}> ")
    if right_token != collocation:
        return right_token in WORD_LISTS["light_nouns"] or right_token[0] in "<,"
    return (
        left_token in WORD_LISTS["determiners"]
        or left_token in ("and", "with", "has", "includes")
        or left_token[0] in "<,"
    )


def _find_modifier_slots(schema: Schema, alignments: Sequence[SlotAlignment]) -> set[str]:
    """Return the categorical slots whose values mostly precede a noun. They mix adjectives with nouns."""
    modifier_margins: Counter[str] = Counter()
    for alignment in alignments:
        for _, end, ((slot_name, _),), _ in alignment.mentions:
            next_token = [*alignment.tokens, "."][end]
            modifier_margins[slot_name] += (
                1 if next_token in (VALUE_TOKEN, ",") or not is_phrase_end(next_token) else -1
            )
    return {
        name
        for name, slot in schema.slots.items()
        if modifier_margins[name] > 0
        and MIN_DISTINCT_VALUE_COUNT <= len(slot.seen) <= MAX_CLOSED_CLASS_SIZE
        and not slot.names
    }


def _iter_comparison_requirements(
    collocation: str, occurrences: list[Occurrence], row_comparisons: list[dict[tuple[str, ...], str]]
) -> Iterator[list[str]]:
    """Yield each comparison that holds in all occurrences, if it is significant or is between their two numbers."""
    for operands, feature in occurrences[0].comparisons.items():
        if any(occurrence.comparisons.get(operands) != feature for occurrence in occurrences):
            continue
        features = [comparisons[operands] for comparisons in row_comparisons if operands in comparisons]
        p_value = (features.count(feature) / len(features)) ** len(occurrences)
        is_significant = len(occurrences) >= MIN_SUPPORT and p_value < MAX_P_VALUE
        if is_significant or all(f"<{name}>" in collocation for name in operands):
            yield [feature]


def _find_ranges(
    alignments: Sequence[SlotAlignment], row_comparisons: list[dict[tuple[str, ...], str]]
) -> dict[str, str]:
    """Return the pairs of slots that texts join as a range, and of which the first never exceeds the second."""
    features = {feature for comparisons in row_comparisons for feature in comparisons.values()}
    ranges = {}
    for alignment in alignments:
        for first, second in pairwise(alignment.mentions):
            lower, upper = first.slot_values[0].slot, second.slot_values[0].slot
            is_ascending = not features.isdisjoint([f"{lower}<{upper}", f"{upper}>{lower}"])
            is_descending = not features.isdisjoint([f"{lower}>{upper}", f"{upper}<{lower}"])
            if (
                is_ascending
                and not is_descending
                and _RANGE_TOKENS.issuperset(alignment.tokens[first.end : second.start])
            ):
                ranges[lower] = upper
    return ranges
