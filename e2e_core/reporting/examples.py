"""Select the MRs for the attention heat maps of the evaluate stage."""

from collections.abc import Sequence
from typing import NamedTuple

from e2e_core.data.mr import MR, normalize_slot_name
from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.rows import Row
from e2e_core.errors import InputError, log_message
from e2e_core.slots.schema import Schema, SlotValue

MAX_SYNTHETIC_SLOT_COUNT = 4  # slots in the synthetic MR


class HeatMapExample(NamedTuple):
    mr: MR
    is_dev_row: bool  # requested by its number, which is the user's consent to commit it to Git


def select_heat_map_examples(examples: Sequence[str], dev_rows: Sequence[Row], schema: Schema) -> list[HeatMapExample]:
    """Return the `examples` that are valid for the schema, or one synthetic MR if there are none.

    :param examples: The value of `plots.attention`: MRs, and one-based numbers of dev rows.
    """
    valid_examples = []
    for example in examples:
        mr = _resolve_example(example, dev_rows)
        try:
            schema.validate_mr(mr)
        except InputError as error:
            if _is_in_domain(mr, schema):  # an example for a different corpus is skipped silently
                log_message(f"Skipping the heat map for {mr}: {error}")
        else:
            valid_examples.append(HeatMapExample(mr, is_dev_row=example.isdecimal()))
    return valid_examples or [HeatMapExample(_build_synthetic_mr(schema), is_dev_row=False)]


def _resolve_example(example: str, dev_rows: Sequence[Row]) -> MR:
    if not example.isdecimal():
        return parse_mr(example)
    row_number = int(example)
    if not 1 <= row_number <= len(dev_rows):
        raise InputError(
            f"plots.attention: dev MR {example} is out of range. The dev MRs are numbered 1 to {len(dev_rows)}."
        )
    return dev_rows[row_number - 1].mr


def _is_in_domain(mr: MR, schema: Schema) -> bool:
    """Return whether the schema defines more than half of the MR's slots."""
    known_slot_count = sum(normalize_slot_name(slot) in schema.slot_names_by_key for slot, _ in mr.pairs)
    return 2 * known_slot_count > len(mr.pairs)


def _build_synthetic_mr(schema: Schema) -> MR:
    """Return an MR of the most frequent slots, with dummy values for the numeric and verbatim slots."""
    slot_values = []
    for name, slot in schema.slots.items():
        if slot.numeric:
            value = "2"
        elif slot.verbatim:
            value = name.upper()
        else:
            value = next(iter(slot.values))
        slot_values.append(SlotValue(name, value))
    act_name = schema.plain_act or next(iter(schema.acts), "")
    return MR.from_pairs(slot_values[:MAX_SYNTHETIC_SLOT_COUNT], act_name)
