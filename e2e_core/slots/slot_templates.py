"""Sentences for single slots.

A custom sentence comes from the slot's `sentence` key in the corrections. A default sentence is built from its name.
"""

import re
from collections.abc import Iterator, Sequence

from e2e_core.data.tokens import format_placeholder, tokenize
from e2e_core.slots.english import (
    NULL_VALUE_SHAPES,
    WORD_LISTS,
    classify_value_shape,
    is_countable,
    is_dont_care,
    is_plural,
    singularize,
)
from e2e_core.slots.formats import get_unit, is_number
from e2e_core.slots.phrases import humanize_name
from e2e_core.slots.relexicalization import relexicalize_tokens
from e2e_core.slots.schema import TRUE_VALUES, Schema, Slot, SlotValue, split_list_value

PRONOUN_PREFIX = "It "  # the template generator may replace this sentence prefix with the subject's name or with "and"
ANY_VALUE = "other"  # the key of `Slot.sentence` that matches every value
UNIT_PREFIX_LENGTH = 3  # number of characters compared between a slot name's last word and a unit: min, minutes

SlotValueGroup = tuple[SlotValue, ...]  # one slot value, or all items of a list

_QUESTION_PREFIXES = {"is": "Is it", "has": "Does it have"}


def group_list_values(schema: Schema, slot_values: Sequence[SlotValue]) -> list[SlotValueGroup]:
    """Return `slot_values` in groups: one for all items of a list slot, and one for each other slot value."""
    groups: dict[str | SlotValue, SlotValueGroup] = {}
    for slot_value in slot_values:
        key = slot_value.slot if slot_value.value and schema.get_slot(slot_value.slot).is_list else slot_value
        groups[key] = (*groups.get(key, ()), slot_value)
    return list(groups.values())


def render_custom_sentences(schema: Schema, groups: Sequence[SlotValueGroup]) -> Iterator[tuple[str, list[int]]]:
    """Yield each custom sentence that applies to an MR, with the indices of the groups that it realizes.

    :param groups: The result of `group_list_values`.
    """
    for template, indices in select_custom_templates(schema, groups):
        yield fill_template(schema, template, *(groups[index] for index in indices)), indices


def select_custom_templates(schema: Schema, groups: Sequence[SlotValueGroup]) -> Iterator[tuple[str, list[int]]]:
    """Yield the template of each custom sentence, with the indices of its own group and of the groups that it names.

    A template applies only if the MR has every slot that it names, as in "It measures {value} by {height}."
    """
    indices_by_slot = {group[0].slot: index for index, group in enumerate(groups) if group[0].value}
    for index, group in enumerate(groups):
        slot_name, value = group[0]
        template = _select_custom_template(schema.get_slot(slot_name).sentence, value)
        if not template or (not value and "{value" in template):
            continue
        other_slots = list_template_slots(template)
        if all(name in indices_by_slot for name in other_slots):
            yield template, [index, *(indices_by_slot[name] for name in other_slots)]


def list_template_slots(template: str) -> list[str]:
    """Return the names in the braces of a custom sentence, other than {value} and {values}."""
    return [name for name in re.findall(r"\{([^{}]+)\}", template) if name not in ("value", "values")]


def _select_custom_template(templates: str | dict[str, str], value: str) -> str:
    """Return the template in `Slot.sentence` that applies to `value`, or the empty string.

    Keys are tried in this order: the value, a `*suffix` pattern, the value shape, `other`.
    """
    shape = classify_value_shape(value)
    if shape in NULL_VALUE_SHAPES:  # `dontcare` and `none` need a template under their exact value
        return templates.get(value, "") if isinstance(templates, dict) else ""
    if isinstance(templates, str):
        return templates
    suffix_keys = [key for key in templates if key.startswith("*") and value.lower().endswith(key[1:])]
    return next((templates[key] for key in (value, *suffix_keys, shape, ANY_VALUE) if key in templates), "")


def render_default_sentence(schema: Schema, slot_values: SlotValueGroup) -> str:
    """Return a sentence built from the slot's label or name. An empty value gives a question.

    :param slot_values: One group from `group_list_values`.
    """
    slot_name, value = slot_values[0]
    slot = schema.get_slot(slot_name)
    label = slot.label or humanize_name(slot_name)
    if not schema.english or slot_name not in schema.slots:
        template = f"{label}: {{value}}." if value else f"{label}?"
    elif value:
        template = _build_statement_template(slot, label, value)
    else:
        template = _build_question_template(slot, label)
    return fill_template(schema, template, slot_values)


def _build_statement_template(slot: Slot, label: str, value: str) -> str:
    if slot.yes_no:
        return _build_boolean_template(slot, label, value)
    if slot.get_value_type(value) == "negative":  # the surface form has no sign
        return f"The {label} is {value}."
    if slot.numeric and is_number(value):
        return _build_quantity_template(label, "" if get_unit(value) else slot.measure)
    if is_dont_care(value):
        return f"Any {label} will do."
    if classify_value_shape(value) == "none":
        return f"It has no {label}."
    if is_plural(label.split()[-1]):
        return f"The {label} {'include' if slot.is_list else 'are'} {{value}}."
    return f"The {label} is {{value}}."


def _build_question_template(slot: Slot, label: str) -> str:
    if not slot.yes_no:
        return f"What {_choose_copula(label.split()[-1])} the {label}?"
    statement = _build_boolean_template(slot, label, TRUE_VALUES[0])
    verb, _, complement = statement.removeprefix(PRONOUN_PREFIX).removesuffix(".").partition(" ")
    if statement.startswith(PRONOUN_PREFIX) and verb in _QUESTION_PREFIXES:
        return f"{_QUESTION_PREFIXES[verb]} {complement}?"
    return f"{label}?"


def _build_boolean_template(slot: Slot, label: str, value: str) -> str:
    """Return the template for a Boolean slot, chosen by the syntax of its label."""
    key_value_template = f"{label}: {{value}}."
    if not slot.get_opposite_value(value):
        return key_value_template
    words = label.split()
    is_multiword = len(words) > 1
    is_true = value.lower() in TRUE_VALUES
    negation = "" if is_true else "not "
    if is_multiword and words[0] == "has":  # has_garden
        return _build_possession_sentence(" ".join(words[1:]), is_true)
    if is_multiword and words[0] == "is":  # is_open
        return f"It is {negation}{' '.join(words[1:])}."
    if is_multiword and words[-1] in WORD_LISTS["permission_predicates"]:  # pets_allowed
        subject = label.rpartition(" ")[0]
        return f"{subject} {_choose_copula(subject)} {negation}{words[-1]}."
    if _is_predicative(label):  # vegan, in_stock
        return f"It is {negation}{label}."
    if is_multiword or is_plural(words[0]) or words[0] in WORD_LISTS["verbs"]:  # `pets` may mean "pets are allowed"
        return key_value_template
    return _build_possession_sentence(label, is_true)  # pool


def _is_predicative(label: str) -> bool:
    """Return whether `label` can follow "It is"."""
    return classify_value_shape(label) in ("adjective", "phrase") or label.split()[0] == "available"


def _build_possession_sentence(noun_phrase: str, is_true: bool) -> str:
    if not is_true:
        return f"It has no {noun_phrase}."
    return f"It has a {noun_phrase}." if is_countable(noun_phrase) else f"It has {noun_phrase}."


def _build_quantity_template(label: str, measure: str) -> str:
    """Return the template for a numeric slot.

    :param measure: Template of the number with its currency or unit, such as "£{value}", or the empty string.
    """
    *leading_words, last_word = label.split()
    if label in WORD_LISTS["verbs"] and not measure:
        return f"It {label} {{value}}."
    unit = measure.replace("{value}", "").lower()
    if is_plural(last_word) and (not measure or singularize(last_word) in unit):
        is_count_noun = not leading_words and last_word not in WORD_LISTS["unit_nouns"]
        return f"It has {{value}} {label}." if is_count_noun else f"The number of {label} is {{value}}."
    if leading_words and last_word.strip("()").lower()[:UNIT_PREFIX_LENGTH] in unit:
        label = " ".join(leading_words)  # `prep_min` gives "The prep is 5 minutes"
    return f"The {label} {_choose_copula(label)} {measure or '{value}'}."


def _choose_copula(subject: str) -> str:
    return "are" if is_plural(subject) else "is"


def render_act_heading(schema: Schema, act: str) -> str:
    """Return a heading, such as "Suggest:", for sentences that do not realize their dialogue act."""
    return fill_template(schema, f"{humanize_name(act.lstrip('?'))}:", ())


def fill_template(schema: Schema, template: str, slot_values: SlotValueGroup, *other_groups: SlotValueGroup) -> str:
    """Return `template` with `slot_values` substituted for {value}. {values} first splits each value as a list.

    :param other_groups: Each is substituted for its slot's name in braces.
    """
    if "{values}" in template:
        template = template.replace("{values}", "{value}")
        slot_values = tuple(SlotValue(slot, item) for slot, value in slot_values for item in split_list_value(value))
    if template.endswith("."):
        template = template.removesuffix(".") + schema.stop
    placeholders = {}
    for name, group in (("value", slot_values), *((group[0].slot, group) for group in other_groups)):
        placeholders[format_placeholder(name)] = group
        template = template.replace(f"{{{name}}}", format_placeholder(name))
    text = relexicalize_tokens(schema, placeholders, tokenize(template))
    return text.lower() if schema.capitals == "none" else text


def has_custom_wording(
    schema: Schema, slot_values: Sequence[SlotValue], text: str, omitted: Sequence[SlotValue]
) -> bool:
    """Return whether `text` has the custom sentence of each of `slot_values` that has one and is not `omitted`."""
    groups = group_list_values(schema, slot_values)
    return all(
        groups[indices[0]][0] in omitted or extract_statement(sentence).lower() in text.lower()
        for sentence, indices in render_custom_sentences(schema, groups)
    )


def extract_statement(sentence: str) -> str:
    """Return the part of a sentence that aggregation keeps: all but a leading "It" and the final period."""
    return re.sub(f"(?i)^{PRONOUN_PREFIX}", "", sentence).removesuffix(".").rstrip()
