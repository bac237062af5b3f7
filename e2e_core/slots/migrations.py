"""Support for the schemas of bundle format 1, which have no word licensing (`Schema.words`)."""

from collections.abc import Collection, Sequence

from e2e_core.slots.results import VerificationResult, VerificationWarning
from e2e_core.slots.schema import DialogueActs, Schema, SlotValue
from e2e_core.slots.verifier import SlotVerifier


def create_verifier(schema: Schema) -> SlotVerifier:
    """Return the verifier for a stored schema of any released format."""
    return SlotVerifier(schema) if schema.words else Format1Verifier(schema)


class Format1Verifier(SlotVerifier):
    """Finds slot errors, but verifies no text. Generation therefore accepts any text that has no slot error."""

    supports_constraints = False

    def is_acceptable(self, verification: VerificationResult) -> bool:
        return not verification.faults

    def find_value_type_warnings(self, slot_values: Sequence[SlotValue]) -> list[VerificationWarning]:
        return []

    def _verify_text(
        self,
        slot_values: Sequence[SlotValue],
        text: str,
        acts: DialogueActs,
        required_acts: Sequence[str],
        optional: Collection[SlotValue],
    ) -> VerificationResult:
        alignment = self.aligner.align_slots(slot_values, text)
        warnings = [VerificationWarning("unproved", *slot_value) for slot_value in alignment.unchecked_slot_values]
        warnings.append(VerificationWarning("untaught", "", ""))
        return VerificationResult(alignment.slot_errors, warnings, alignment.aligned_spans)
