"""A generated text with its MR and verification result. This module does not import torch."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from e2e_core.data.mr import MR
from e2e_core.slots.results import SlotError, VerificationResult, VerificationStatus, VerificationWarning
from e2e_core.slots.schema import SlotValue

# model: decoded by the neural model.
# composed: built from templates that were learned from the corpus or defined by the user.
# plain: built from templates, with at least one default sentence.
# none: no text, because the MR was refused.
GenerationMethod = Literal["model", "composed", "plain", "none"]


class Text(str):
    """A generated string, annotated with its MR, its verification result and its generation method."""

    mr: MR | None  # None only if the MR was refused because it could not be parsed
    verification: VerificationResult
    method: GenerationMethod

    @classmethod
    def create(cls, content: str, mr: MR | None, verification: VerificationResult, method: GenerationMethod) -> Self:
        """Return the string `content` with the other arguments as its attributes."""
        text = cls(content)
        text.mr = mr
        text.verification = verification
        text.method = method
        return text

    @classmethod
    def create_refusal(cls, mr: MR | None, reason: str) -> Self:
        """Return an empty text for an MR that cannot be realized, with `reason` in an error of kind "refused"."""
        return cls.create("", mr, VerificationResult([SlotError("refused", "", reason)], [], []), "none")

    @property
    def doubts(self) -> list[VerificationWarning]:
        """The verifier's warnings."""
        return self.verification.doubts

    @property
    def faults(self) -> list[SlotError]:
        """The slot errors, and any truncation or refusal."""
        return self.verification.faults

    @property
    def unchecked(self) -> list[SlotValue]:
        """The slot values that the verifier could classify neither as realized nor as missing."""
        return self.verification.unchecked

    @property
    def omitted(self) -> list[str]:
        """The names of the optional slots of which the text leaves out a value."""
        return list(dict.fromkeys(slot_value.slot for slot_value in self.verification.omitted))

    @property
    def refusal_reason(self) -> str:
        """The reason why the MR was refused, or "" if it was not."""
        return next((slot_error.value for slot_error in self.faults if slot_error.kind == "refused"), "")

    @property
    def status(self) -> VerificationStatus:
        return self.verification.status

    @property
    def faithful(self) -> bool:
        """Whether the text has neither slot errors nor warnings."""
        return self.verification.faithful

    @property
    def diagnostics(self) -> str:
        """The slot errors as one line, or the warnings if there are no slot errors."""
        return "; ".join(map(str, self.faults or self.doubts))

    def to_dict(self) -> dict[str, Any]:
        """Return the record that represents this text in JSON Lines output."""
        return {
            "mr": str(self.mr or ""),
            "text": str(self),
            "status": self.status,
            "faithful": self.faithful,
            "faults": [slot_error._asdict() for slot_error in self.faults],
            "doubts": [warning._asdict() for warning in self.doubts],
            "method": self.method,
            "omitted": self.omitted,
            "unchecked": [slot_value._asdict() for slot_value in self.unchecked],
            "evidence": [
                slot_value._asdict() | {"start": start, "end": end}
                for slot_value, _, start, end in self.verification.evidence
            ],
        }


def get_severity_key(record: Mapping[str, Any]) -> tuple[int, int, float]:
    """Return a key that sorts records by descending slot error count, descending warning count, and ascending BLEU.

    :param record: The result of `Text.to_dict`, optionally with the sentence BLEU under "bleu".
    """
    return -len(record["faults"]), -len(record["doubts"]), record.get("bleu", 1)


def select_worst_indices(records: Sequence[Mapping[str, Any]], count: int) -> list[int]:
    """Return the indices of the `count` worst records according to `get_severity_key`, in ascending order."""
    indices_by_severity = sorted(range(len(records)), key=lambda index: get_severity_key(records[index]))
    return sorted(indices_by_severity[:count])
