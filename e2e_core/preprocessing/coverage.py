"""The coverage report: the fraction of each slot's values that is verified in the training texts, with advice.

For a schema that selects content, it also has each slot's policy, and only the required values get advice.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from e2e_core.data.rows import Row
from e2e_core.errors import format_choices, quote_value
from e2e_core.slots.content_selection import is_mentionable, select_required
from e2e_core.slots.results import SlotError, VerificationResult
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.verifier import SlotVerifier

MAX_SAMPLE_SIZE = 2000  # number of evenly spaced training texts that are verified
MIN_VERIFIED_FRACTION = 0.8  # a slot with a lower fraction of verified values gets advice
MIN_NOISY_FRACTION = 0.15  # fraction of texts with slot errors from which the most frequent error is reported
MAX_EXAMPLE_VALUE_COUNT = 3  # number of unverified values that the advice for a slot quotes

_NoisyText = tuple[Row, str, list[SlotError]]


@dataclass
class _SlotCoverage:
    """Verification counts of one slot."""

    required_count: int = 0  # occurrences of its required values in the MRs
    unaligned_counts: Counter[SlotValue] = field(default_factory=Counter)  # missing, wrong or unchecked required values
    role_warning_count: int = 0  # texts in which the context of a required value does not identify the slot
    # For each occurrence of an optional value, whether the text mentions it.
    mentions_by_value: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))

    @property
    def verified_fraction(self) -> float:
        """The fraction of the required values that is verified."""
        return max(0, 1 - (self.unaligned_counts.total() + self.role_warning_count) / max(1, self.required_count))


class _SampleCoverage:
    """The verification counts of an evenly spaced sample of the training texts."""

    def __init__(self, schema: Schema, rows: Sequence[Row]) -> None:
        texts = [(row, text) for row in rows for text in row.texts]
        sample = texts[:: 1 + len(texts) // MAX_SAMPLE_SIZE]
        self.text_count = len(sample)
        self.slots: dict[str, _SlotCoverage] = defaultdict(_SlotCoverage)
        self.noisy_texts: list[_NoisyText] = []
        verifier = SlotVerifier(schema)
        for row, text in sample:
            acts, slot_values = schema.normalize_mr(row.mr)
            required = select_required(schema, slot_values)
            verification = verifier.verify(slot_values, text, acts, required=required)
            self._count_values(slot_values, required, verification)
            # A training text that omits a cell does not disagree with its row.
            if errors := [
                error for error in verification.faults if error.kind != "missing" or not schema.selects_content
            ]:
                self.noisy_texts.append((row, text, errors))

    def _count_values(
        self, slot_values: list[SlotValue], required: list[SlotValue], verification: VerificationResult
    ) -> None:
        unaligned_values = _collect_unaligned_values(verification)
        for slot_value in slot_values:
            coverage = self.slots[slot_value.slot]
            if slot_value not in required:
                coverage.mentions_by_value[slot_value.value].append(slot_value not in verification.omitted)
                continue
            coverage.required_count += 1
            if slot_value in unaligned_values:
                coverage.unaligned_counts[slot_value] += 1
        role_warning_slots = {warning.slot for warning in verification.doubts if warning.kind == "role"}
        for slot_name in role_warning_slots.intersection(slot for slot, _ in required):
            self.slots[slot_name].role_warning_count += 1


def format_coverage_report(schema: Schema, rows: Sequence[Row], corrections_path: Path) -> str:
    """Return a report with one line per slot and, for a noisy corpus, the most frequent slot error.

    :param rows: The training rows.
    :param corrections_path: The file that the report tells the user to edit.
    """
    sample = _SampleCoverage(schema, rows)
    subject = "Slot policies, and their rates" if schema.selects_content else "Values that can be verified"
    lines = [f"{subject} in the training texts:"]
    name_width = max(map(len, schema.slots), default=0)
    has_recommendation = False
    for name in filter(sample.slots.__contains__, schema.slots):
        coverage = sample.slots[name]
        summary = (
            _format_policy(schema, name, coverage) if schema.selects_content else f"{coverage.verified_fraction:4.0%}"
        )
        line = f"  {name:{name_width}}  {summary}"
        if coverage.verified_fraction < MIN_VERIFIED_FRACTION:
            line += f"  {_format_recommendation(schema, coverage)}"
            has_recommendation = True
        lines.append(line)
    if has_recommendation:
        keys = "`required`, `values`" if schema.selects_content else "`values`"
        lines.append(f"Set {keys}, `formats` and `sentence` under the slot's name in {corrections_path.as_posix()}.")
    if len(sample.noisy_texts) >= MIN_NOISY_FRACTION * sample.text_count:
        lines.append(_format_most_frequent_error(sample))
    return "\n".join(lines)


def _format_policy(schema: Schema, slot_name: str, coverage: _SlotCoverage) -> str:
    """Return the policy of a slot with its rate, followed by those of the values that have another policy."""
    slot = schema.slots[slot_name]
    mentions_by_value = coverage.mentions_by_value
    exceptions = [value for value in (*slot.optional_values, *slot.suppressed_values) if value in mentions_by_value]
    policies = []
    if coverage.required_count:
        policies.append(f"required, {coverage.verified_fraction:.0%} verified")
    elif values := [value for value in mentions_by_value if value not in exceptions]:
        mentions = [is_mentioned for value in values for is_mentioned in mentions_by_value[value]]
        policies.append(_format_optional_policy(schema, SlotValue(slot_name, values[0]), mentions))
    for value in dict.fromkeys(exceptions):
        policy = _format_optional_policy(schema, SlotValue(slot_name, value), mentions_by_value[value])
        policies.append(f"{quote_value(value, 30)}: {policy}")
    return "; ".join(policies)


def _format_optional_policy(schema: Schema, slot_value: SlotValue, mentions: list[bool]) -> str:
    return f"optional, {fmean(mentions):.0%} mentioned" if is_mentionable(schema, slot_value) else "never mentioned"


def _collect_unaligned_values(verification: VerificationResult) -> set[SlotValue]:
    """Return the slot values that are missing, wrong or unchecked."""
    slot_errors = [error for error in verification.faults if error.kind in ("missing", "wrong")]
    return {*verification.unchecked, *(SlotValue(error.slot, error.value) for error in slot_errors)}


def _format_recommendation(schema: Schema, coverage: _SlotCoverage) -> str:
    """Return the main cause of a slot's low coverage, and the correction for it."""
    counts = coverage.unaligned_counts
    if coverage.role_warning_count > counts.total():
        return "The context of its values does not identify the slot. Set `sentence`."
    slot_values = sorted(counts, key=lambda slot_value: (-counts[slot_value], slot_value))[:MAX_EXAMPLE_VALUE_COUNT]
    quoted_values = format_choices(quote_value(slot_value.value, 30) for slot_value in slot_values)
    if schema.is_copied(slot_values[0]):
        return f"Texts omit or paraphrase {quoted_values}. Spell the values as in the texts, or set `formats`."
    return f"Texts omit {quoted_values}, or use unknown phrases. Add the phrases to `values`."


def _format_most_frequent_error(sample: _SampleCoverage) -> str:
    """Return the most frequent combination of error kind and slot, with its first example."""
    examples_by_error: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row, text, errors in sample.noisy_texts:
        for error in errors:
            examples_by_error[error.kind, error.slot].append(f"{error}, in {quote_value(text)} ({row.location})")
    (kind, slot_name), examples = max(examples_by_error.items(), key=lambda item: len(item[1]))
    return (
        f"The most frequent slot error, in {len(examples) / sample.text_count:.0%} of the texts: {kind} {slot_name}. "
        f"For example: {examples[0]}"
    )
