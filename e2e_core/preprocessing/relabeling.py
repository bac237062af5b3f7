"""Noisy pairs: align each text with its MR, then keep, drop or relabel the pairs that have slot errors."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from e2e_core.data.examples import Example
from e2e_core.data.rows import Row
from e2e_core.parallel import map_in_processes
from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.slots.aligner import SlotAligner
from e2e_core.slots.delexicalization import DelexicalizedMR, build_example
from e2e_core.slots.results import AlignedSpan, SlotError
from e2e_core.slots.schema import DialogueActs, Schema, SlotValue
from e2e_core.slots.verifier import SlotVerifier


class AlignedPair(NamedTuple):
    """A normalized MR and a text, with the spans of the text that realize slot values."""

    acts: DialogueActs
    slot_values: list[SlotValue]
    text: str
    aligned_spans: list[AlignedSpan]
    force_delexicalized: tuple[SlotValue, ...] = ()  # replaced with placeholders although the schema has phrases


class AlignmentSummary(NamedTuple):
    """The fields of a `SlotAlignment` that relabeling and augmentation use."""

    slot_errors: list[SlotError]
    realized_slot_values: list[SlotValue]
    unchecked_slot_values: list[SlotValue]


AnnotatedPair = tuple[AlignedPair, AlignmentSummary]


class SelectedPairs(NamedTuple):
    """The pairs that become a model's examples."""

    schema: Schema  # with what was learned from the pairs
    train: list[AlignedPair]
    dev: list[AlignedPair]
    noisy_fraction: float  # fraction of the training texts that have a slot error


def build_examples(schema: Schema, pairs: Iterable[AlignedPair]) -> list[Example]:
    """Return the delexicalized example of each pair."""

    @lru_cache(maxsize=16)  # the pairs of one MR are consecutive
    def build_source(
        acts: DialogueActs, slot_values: tuple[SlotValue, ...], forced_slot_values: tuple[SlotValue, ...]
    ) -> DelexicalizedMR:
        return DelexicalizedMR.from_slot_values(schema, acts, list(slot_values), force_delexicalized=forced_slot_values)

    def build_pair_example(pair: AlignedPair) -> Example:
        source = build_source(pair.acts, tuple(pair.slot_values), pair.force_delexicalized)
        example, _ = build_example(schema, source, pair.text, pair.aligned_spans)
        return example.intern_tokens()

    return map_in_processes(build_pair_example, list(pairs))


def align_pairs(aligner: SlotAligner, rows: Iterable[Row]) -> list[AnnotatedPair]:
    """Return an aligned pair and its alignment summary for each text of each row.

    :raises InputError: If an MR is not valid under the aligner's schema.
    """
    mr_text_pairs = []
    for row in rows:
        acts, slot_values = aligner.schema.validate_mr(row.mr)
        mr_text_pairs += [MRTextPair(acts, slot_values, text) for text in row.texts]

    def align_text(pair: MRTextPair) -> tuple[list[AlignedSpan], AlignmentSummary]:
        alignment = aligner.align_slots(pair.slot_values, pair.text)
        return alignment.aligned_spans, AlignmentSummary(
            alignment.slot_errors, alignment.realized_slot_values, alignment.unchecked_slot_values
        )

    results = map_in_processes(align_text, mr_text_pairs)
    return [(AlignedPair(*pair, spans), summary) for pair, (spans, summary) in zip(mr_text_pairs, results)]


def clean_noisy_pairs(schema: Schema, annotated_pairs: Iterable[AnnotatedPair], mode: str) -> Iterator[AlignedPair]:
    """Yield the pairs without slot errors, and the noisy pairs that `mode` retains.

    :param mode: The value of `preprocess.noisy_pairs`: "keep", "drop" or "relabel".
    """
    for pair, summary in annotated_pairs:
        if not summary.slot_errors or mode == "keep":
            yield pair
        elif mode == "relabel" and (slot_values := relabel_mr(schema, pair, summary)):
            yield pair._replace(slot_values=slot_values)


def relabel_mr(schema: Schema, pair: AlignedPair, summary: AlignmentSummary) -> list[SlotValue]:
    """Return the slot values that the text realizes, or an empty list if the text is unsuitable for training.

    Unchecked slot values are assumed to be realized.
    """
    single_valued_slots = [name for name, _ in summary.realized_slot_values if not schema.slots[name].is_list]
    has_conflicting_values = len(set(single_valued_slots)) < len(single_valued_slots)
    # An unaligned copied value is as likely to be misspelled as omitted, so the correct MR is unknown.
    has_uncorrectable_error = any(
        error.kind in ("repeated", "cut_off") or schema.is_copied(SlotValue(error.slot, error.value))
        for error in summary.slot_errors
    )
    if has_conflicting_values or has_uncorrectable_error:
        return []
    realized_slot_values = {*summary.realized_slot_values, *summary.unchecked_slot_values}
    retained_slot_values = [slot_value for slot_value in pair.slot_values if slot_value in realized_slot_values]
    return retained_slot_values + sorted(realized_slot_values.difference(pair.slot_values))


def label_texts(verifier: SlotVerifier, rows: Iterable[Row]) -> Iterator[tuple[AlignedPair, bool]]:
    """Yield each text of a spreadsheet with its content plan, and whether it is verified.

    A text that contradicts its row or realizes nothing is skipped.
    """
    for row in rows:
        _, slot_values = verifier.schema.normalize_mr(row.mr)
        for text in row.texts:
            verification = verifier.verify(slot_values, text, required=())
            spans = [span for span in verification.evidence if span.fact in slot_values]
            if spans and not verification.faults:
                content_plan = list(dict.fromkeys(span.fact for span in spans))
                yield AlignedPair((), content_plan, text, spans), verification.faithful
