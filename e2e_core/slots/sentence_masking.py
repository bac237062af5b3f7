"""Masking of custom sentences. The verifier does not check their words, which are the user's own."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from e2e_core.data.spans import find_value_spans
from e2e_core.slots.phrases import SENTENCE_TERMINATORS, STATEMENT_TOKEN
from e2e_core.slots.results import AlignedSpan
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.slot_templates import (
    SlotValueGroup,
    extract_statement,
    fill_template,
    group_list_values,
    select_custom_templates,
)


class SentenceMasker:
    """Finds the custom sentences of an MR in a text."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._get_statement = lru_cache(maxsize=4096)(self._render_statement)  # most values recur across MRs

    def mask_sentences(self, slot_values: Sequence[SlotValue], text: str) -> tuple[str, list[AlignedSpan]]:
        """Return `text` with STATEMENT_TOKEN for each of the MR's custom sentences, and the spans that those realize.

        The character offsets are preserved.
        """
        groups = group_list_values(self.schema, slot_values)
        aligned_spans: list[AlignedSpan] = []
        for template, indices in select_custom_templates(self.schema, groups):
            sentence_groups = [groups[index] for index in indices]
            statement = self._get_statement(template, *sentence_groups)
            spans = [span for span in find_value_spans(text, [statement]) if span.end - span.start == len(statement)]
            if not spans:
                continue
            start, end, _ = spans[0]
            aligned_spans += [self._align_value(value, text, start, end) for value in chain(*sentence_groups)]
            last_character = "." if text[end - 1] in SENTENCE_TERMINATORS else " "  # a value may end it: "Ltd."
            text = text[:start] + STATEMENT_TOKEN.ljust(end - start - 1) + last_character + text[end:]
        return text, aligned_spans

    def _render_statement(self, template: str, *groups: SlotValueGroup) -> str:
        return extract_statement(fill_template(self.schema, template, *groups))

    def _align_value(self, slot_value: SlotValue, text: str, start: int, end: int) -> AlignedSpan:
        """Return the last occurrence of `slot_value` in `text[start:end]`, or else that whole span."""
        if value_spans := find_value_spans(text[start:end], self.schema.get_surface_forms(slot_value)):
            start, end = start + value_spans[-1].start, start + value_spans[-1].end
        return AlignedSpan(slot_value, text[start:end], start, end)
