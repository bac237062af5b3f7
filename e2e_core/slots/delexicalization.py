"""Delexicalization: replace each copied slot value with a placeholder, so that a model never sees the value."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby
from operator import itemgetter
from typing import NamedTuple, Self

from e2e_core.data.examples import Example, Tokens
from e2e_core.data.spans import find_value_spans
from e2e_core.data.tokens import PLACEHOLDER_START, format_placeholder, tokenize
from e2e_core.slots.english import WORD_LISTS
from e2e_core.slots.formats import ORDINAL_FORMATS, apply_format
from e2e_core.slots.results import AlignedSpan
from e2e_core.slots.schema import DialogueActs, Schema, SlotValue

PlaceholderMap = dict[str, tuple[SlotValue, ...]]  # placeholder -> the slot values that it replaces
_SourceEntry = tuple[str, tuple[SlotValue, ...]]  # a source token and the slot values that it represents

ORDINAL_SUFFIX_TOKEN = "th"  # follows the placeholder of any ordinal; relexicalization selects the actual suffix
NOUN_WINDOW_SIZE = 2  # number of tokens after a number that are searched for the noun that it counts


class DelexicalizedMR(NamedTuple):
    """An MR together with its source token sequence."""

    acts: DialogueActs
    slot_values: list[SlotValue]
    placeholders: PlaceholderMap
    tokens: Tokens  # the slot value tokens, then the dialogue act tokens
    token_slot_values: list[tuple[SlotValue, ...]]  # the slot values that each token represents

    @classmethod
    def from_slot_values(
        cls,
        schema: Schema,
        acts: DialogueActs,
        slot_values: list[SlotValue],
        known_placeholders: Collection[str] | None = None,
        force_delexicalized: Collection[SlotValue] = (),
    ) -> Self:
        """Return the delexicalized form of a normalized MR.

        :param known_placeholders: Placeholders in the model's vocabulary, or None to allow any placeholder.
        :param force_delexicalized: Slot values to replace with placeholders although the schema has phrases for them.
        """
        copied_slot_values = [
            slot_value
            for slot_value in slot_values
            if schema.is_copied(slot_value)
            or slot_value in force_delexicalized
            or (schema.selects_content and schema.slots[slot_value.slot].is_list)
        ]
        # In a spreadsheet, one placeholder stands for a whole list.
        placeholders = _assign_placeholders(copied_slot_values, () if schema.selects_content else known_placeholders)
        entries = [
            *_build_slot_entries(schema, slot_values, placeholders),
            *_build_act_entries(schema, acts, slot_values),
        ]
        tokens = tuple(token for token, _ in entries)
        return cls(acts, slot_values, placeholders, tokens, [entry_slot_values for _, entry_slot_values in entries])


def _assign_placeholders(
    copied_slot_values: Sequence[SlotValue], known_placeholders: Collection[str] | None
) -> PlaceholderMap:
    """Number the copied values of each slot. Values beyond the slot's last known placeholder are added to that one."""
    placeholders: PlaceholderMap = {}
    placeholder_counts: dict[str, int] = {}
    for slot_value in copied_slot_values:
        index = placeholder_counts.get(slot_value.slot, 0)
        placeholder = format_placeholder(slot_value.slot, index)
        if index > 0 and known_placeholders is not None and placeholder not in known_placeholders:
            placeholders[format_placeholder(slot_value.slot, index - 1)] += (slot_value,)
        else:
            placeholders[placeholder] = (slot_value,)
            placeholder_counts[slot_value.slot] = index + 1
    return placeholders


def _build_slot_entries(
    schema: Schema, slot_values: list[SlotValue], placeholders: PlaceholderMap
) -> list[_SourceEntry]:
    """Return a placeholder or a `slot[value]` token for each slot value.

    They are in the schema's slot order, unless `slot_values` is a content plan, whose order is that of its text.
    """
    placeholder_by_value = {
        slot_value: placeholder for placeholder, group in placeholders.items() for slot_value in group
    }
    entries_by_slot: dict[str, dict[str, tuple[SlotValue, ...]]] = {}
    for slot_value in slot_values:
        slot_entries = entries_by_slot.setdefault(slot_value.slot, {})
        # The values of a repeated slot are numbered, so that a model can pair the second name with the second price.
        is_repeated = bool(slot_entries) and not schema.slots[slot_value.slot].is_list
        suffix = f"#{len(slot_entries) + 1}" if is_repeated else ""
        token = placeholder_by_value.get(slot_value) or f"{slot_value}{suffix}"
        slot_entries[token] = placeholders.get(token, (slot_value,))
    slot_names = entries_by_slot if schema.selects_content else filter(entries_by_slot.__contains__, schema.slots)
    return [entry for name in slot_names for entry in sorted(entries_by_slot[name].items())]


def _build_act_entries(schema: Schema, acts: DialogueActs, slot_values: list[SlotValue]) -> Iterator[_SourceEntry]:
    """Yield an `act()` token for each act and, if there are several acts, an `act(slot)` token for each slot value."""
    if schema.acts:
        for act, _ in acts:
            yield f"{act}()", ()
    if len(acts) <= 1:
        return
    for act, act_slot_values in acts:
        for slot_value in act_slot_values:
            if slot_value in slot_values:
                index = [other for other in slot_values if other.slot == slot_value.slot].index(slot_value)
                suffix = f"#{index + 1}" if index > 0 else ""
                yield f"{act}({slot_value.slot}){suffix}", (slot_value,)


def build_example(
    schema: Schema, source: DelexicalizedMR, text: str, aligned_spans: Sequence[AlignedSpan]
) -> tuple[Example, list[str]]:
    """Return the delexicalized example for an MR and a text, and the substring of `text` for each target token.

    :param aligned_spans: Spans of `text` that realize slot values. Those whose value is not in `source` are ignored.
    """
    source_token_by_value: dict[SlotValue, str] = {}
    for token, slot_values in zip(source.tokens, source.token_slot_values):
        for slot_value in slot_values:
            source_token_by_value.setdefault(slot_value, token)
    labeled_spans = [
        (start, end, source_token_by_value[slot_value])
        for slot_value, _, start, end in aligned_spans
        if slot_value in source_token_by_value
    ]
    if schema.selects_content:
        labeled_spans = list(_merge_list_spans(schema, source.placeholders, text, labeled_spans))
    tokens, surface_tokens, labels = delexicalize_text(schema, source.placeholders, text, labeled_spans)
    alignment = [source.tokens.index(label) if label else None for label in labels]
    return Example(source.tokens, tuple(tokens), alignment), surface_tokens


def _merge_list_spans(
    schema: Schema, placeholders: PlaceholderMap, text: str, labeled_spans: Sequence[tuple[int, int, str]]
) -> Iterator[tuple[int, int, str]]:
    """Yield the spans, with one span for all consecutive items of a list, including their wording in `Slot.items`."""
    for label, group in groupby(labeled_spans, key=itemgetter(2)):
        spans = list(group)
        slot = schema.slots[placeholders[label][0].slot] if label in placeholders else None
        if slot is None or not slot.is_list:
            yield from spans
            continue
        start, end = spans[0][0], spans[-1][1]
        for item_start, item_end, _ in find_value_spans(text, list(slot.items.values())):
            if item_start < end and start < item_end:
                start, end = min(start, item_start), max(end, item_end)
        yield start, end, label


def delexicalize_text(
    schema: Schema, placeholders: PlaceholderMap, text: str, labeled_spans: Sequence[tuple[int, int, str]]
) -> tuple[list[str], list[str], list[str | None]]:
    """Return three parallel lists: the delexicalized tokens, their substrings of `text`, and their span labels.

    The tokens after a number are made independent of its value: an ordinal gets `ORDINAL_SUFFIX_TOKEN`, and the
    noun after 1 is pluralized. A token outside all spans has the label None.

    :param labeled_spans: (start, end, label) character spans, sorted by start. A span whose label is a placeholder is
        replaced with it.
    """
    labeled_spans = [
        (start - _get_article_length(schema, placeholders.get(label, ()), text[:start]), end, label)
        for start, end, label in labeled_spans
    ]
    tokens, surface_tokens = _replace_spans(text, labeled_spans)
    labels = _label_tokens(text, surface_tokens, labeled_spans)
    placeholder_indices = [index for index, token in enumerate(tokens) if PLACEHOLDER_START in token]
    for index in reversed(placeholder_indices):  # an insertion shifts the later indices
        slot_name, value = placeholders[tokens[index].strip()][0]
        slot = schema.slots[slot_name]
        if slot.numeric and _is_ordinal(surface_tokens[index], value):
            tokens.insert(index + 1, ORDINAL_SUFFIX_TOKEN)
            surface_tokens.insert(index + 1, "")
            labels.insert(index + 1, labels[index])
        elif slot.plurals and value == "1":
            _pluralize_counted_noun(tokens, index, slot.plurals)
    return tokens, surface_tokens, labels


def _get_article_length(schema: Schema, slot_values: Sequence[SlotValue], prefix: str) -> int:
    """Return the length of the "the " that ends `prefix` if relexicalization restores it, and otherwise 0."""
    is_definite = any(schema.slots[slot_name].is_definite(value) for slot_name, value in slot_values)
    if is_definite and prefix.endswith(" the ") and prefix.split()[-2].lower() in WORD_LISTS["prepositions"]:
        return len("the ")
    return 0


def _replace_spans(text: str, labeled_spans: Sequence[tuple[int, int, str]]) -> tuple[list[str], list[str]]:
    """Return the tokens of `text` with placeholders substituted, and the original substring for each token."""
    delexicalized_text = ""
    surface_forms = []
    offset = 0
    for start, end, label in labeled_spans:
        if PLACEHOLDER_START in label and start >= offset:
            delexicalized_text += text[offset:start] + label
            surface_forms.append(text[start:end])
            offset = end
    tokens = tokenize(delexicalized_text + text[offset:])
    remaining_surface_forms = iter(surface_forms)
    surface_tokens = [
        token[: token.index(PLACEHOLDER_START)] + next(remaining_surface_forms) if PLACEHOLDER_START in token else token
        for token in tokens
    ]
    return tokens, surface_tokens


def _label_tokens(
    text: str, surface_tokens: list[str], labeled_spans: Sequence[tuple[int, int, str]]
) -> list[str | None]:
    """Return the label of the span that contains the last character of each token."""
    # Offsets are shifted by 1, because the tokenizer adds a space before the first token.
    character_labels: list[str | None] = [None] * (len(text) + 1)
    for start, end, label in labeled_spans:
        character_labels[start + 1 : end + 1] = [label] * (end - start)
    return [character_labels[end - 1] for end in accumulate(map(len, surface_tokens))]


def _is_ordinal(surface_token: str, value: str) -> bool:
    return surface_token.strip().lower() in (apply_format(format_name, value) for format_name in ORDINAL_FORMATS)


def _pluralize_counted_noun(tokens: list[str], number_index: int, plurals: dict[str, str]) -> None:
    """Rewrite "there is N bedroom" as "there are N bedrooms", in place.

    :param plurals: `Slot.plurals`. A two-word key, such as "bedroom flat", takes precedence over its first word.
    """
    for index in range(number_index + 1, min(number_index + 1 + NOUN_WINDOW_SIZE, len(tokens))):
        noun = tokens[index][1:]
        if noun.endswith(("'s", "’s")) and noun[:-2] in plurals:  # "one year's experience"
            tokens[index] = " " + plurals[noun[:-2]] + noun[-2]
            break
        if tokens[index][0] != " " or noun not in plurals:
            continue
        bigram = noun + "".join(tokens[index + 1 : index + 2])
        plural = plurals.get(bigram, plurals[noun])
        tokens[index] = " " + plural
        follows_there_is = number_index > 1 and "".join(tokens[number_index - 2 : number_index]).lower() == " there is"
        if plural != noun and follows_there_is:
            tokens[number_index - 1] = " are"
        break
