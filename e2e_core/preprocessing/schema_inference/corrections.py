"""Overrides of an inferred schema: the user's corrections, and the built-in corrections for the E2E corpus."""

from collections.abc import Sequence
from pathlib import Path

from e2e_core.data.mr import normalize_slot_name, normalize_value
from e2e_core.data.rows import Row
from e2e_core.errors import InputError, format_choices, quote_value
from e2e_core.slots.schema import Schema, Slot, WordGroup
from e2e_core.slots.slot_templates import ANY_VALUE, list_template_slots

# A required feature that no MR has: the word stays in the schema, but is never licensed.
UNSATISFIABLE_FEATURE = "(never)"


def load_e2e_corrections(schema: Schema, rows: Sequence[Row]) -> Schema | None:
    """Return the built-in E2E corrections if `schema` is English and `rows` have all E2E slots, otherwise None."""
    corrections = Schema.load(Path(__file__).with_name("e2e.yaml"))
    slot_keys = {normalize_slot_name(name) for row in rows for name, _ in row.mr.pairs}
    has_e2e_slots = corrections.slot_names_by_key.keys() <= slot_keys
    return corrections if schema.english and has_e2e_slots else None


def apply_corrections(schema: Schema, corrections: Schema, *, is_built_in: bool = False) -> Schema:
    """Return `schema` with each key that is set in `corrections` overridden.

    A slot's `values` are overridden per value, and `words` are appended to the inferred word groups.

    :param is_built_in: Whether these are the E2E corrections. They skip values that the corpus lacks and, if the corpus
        has only the E2E slots, disable the inferred word groups.
    :raises InputError: If `corrections` has a slot that `schema` lacks.
    """
    slots = dict(schema.slots)
    for raw_name, slot_correction in corrections.slots.items():
        name = schema.slot_names_by_key.get(normalize_slot_name(raw_name))
        if name is None:
            raise InputError(
                f"the training set has no slot {quote_value(raw_name)}. Its slots are {format_choices(slots)}."
            )
        _validate_sentences(schema, name, slot_correction)
        slots[name] = _correct_policy(_correct_slot(slots[name], slot_correction, is_built_in), slot_correction)

    word_groups = [group for group in schema.words if group not in corrections.words]
    if is_built_in and len(slots) == len(corrections.slots):
        # The E2E texts are noisy, so the groups inferred from them would license hallucinations.
        word_groups = list(map(_disable_word_group, word_groups))
    for group in corrections.words:
        features = [schema.slot_names_by_key.get(normalize_slot_name(feature), feature) for feature in group.needs]
        word_groups.append(group.copy_with(needs=features))
    overrides = corrections.model_dump(exclude_unset=True) | {"slots": slots, "words": word_groups}
    return schema.copy_with(**overrides)


def _get_sentences(correction: Slot) -> dict[str, str]:
    """Return the custom sentences that `correction` sets, by the value or shape that they are for."""
    if "sentence" not in correction.model_fields_set:
        return {}
    return correction.sentence if isinstance(correction.sentence, dict) else {ANY_VALUE: correction.sentence}


def _validate_sentences(schema: Schema, slot_name: str, correction: Slot) -> None:
    for sentence in _get_sentences(correction).values():
        for name in list_template_slots(sentence):
            if name not in schema.slots:
                raise InputError(
                    f"the sentence of {slot_name} has {{{name}}}, which is not a slot. "
                    f"Use {{value}}, or one of {format_choices(schema.slots)}."
                )


def _correct_policy(slot: Slot, correction: Slot) -> Slot:
    """Return `slot` with what `correction` implies for content selection.

    An empty sentence omits its values. A sentence or a phrase makes a slot mentionable. A value whose sentence does not
    contain it is lexicalized, so that no placeholder stands for that sentence.
    """
    sentences = _get_sentences(correction)
    paraphrased_values = [value for value in slot.seen if "{value" not in (sentences.get(value) or "{value}")]
    return slot.copy_with(
        suppressed_values=[slot.canonicalize_value(value) for value, sentence in sentences.items() if not sentence],
        optional_values=correction.optional_values
        if "required" in correction.model_fields_set
        else slot.optional_values,
        unmentioned=slot.unmentioned and not any([*sentences.values(), *correction.values.values()]),
        values=slot.values | {value: [value] for value in paraphrased_values},
        seen=[value for value in slot.seen if value not in paraphrased_values],
    )


def _correct_slot(slot: Slot, correction: Slot, is_built_in: bool) -> Slot:
    """Return `slot` with the fields set in `correction`, keeping `values`, `seen` and `unchecked` consistent."""
    fields = slot.model_dump() | correction.model_dump(exclude_unset=True)
    if is_built_in:  # its `seen` only lists the values that are public
        fields["seen"] = slot.seen
    corrected_values = _canonicalize_corrected_values(slot, correction, skip_unknown=is_built_in)
    if not fields["verbatim"]:  # no value is copied, so the previously copied values become their own phrases
        inferred_values = {value: [value] for value in slot.seen} | slot.values
    elif "values" in correction.model_fields_set and not correction.values:  # `values: {}` makes all values copied
        inferred_values = {}
        fields["seen"] = [*fields["seen"], *filter(None, slot.values)]
    else:
        inferred_values = slot.values
    fields["values"] = inferred_values | corrected_values
    fields["seen"] = [value for value in fields["seen"] if value not in fields["values"]]
    if "unchecked" not in correction.model_fields_set:
        fields["unchecked"] = [
            value for value in slot.unchecked if value in inferred_values and value not in corrected_values
        ]
    return Slot(**fields)


def _canonicalize_corrected_values(slot: Slot, correction: Slot, skip_unknown: bool) -> dict[str, list[str]]:
    """Return `correction.values` with its keys spelled as in `slot`.

    :param skip_unknown: Whether to drop the values that `slot` lacks.
    """
    canonical_values = {normalize_value(value): value for value in slot.seen} | slot.canonical_values
    return {
        canonical_values.get(normalize_value(value), value): phrases
        for value, phrases in correction.values.items()
        if normalize_value(value) in canonical_values or not skip_unknown
    }


def _disable_word_group(group: WordGroup) -> WordGroup:
    """Return `group` with UNSATISFIABLE_FEATURE added, and with each `slot[value]` reduced to its slot."""
    return group.copy_with(
        needs=sorted({UNSATISFIABLE_FEATURE, *(feature.partition("[")[0] for feature in group.needs)})
    )
