"""The result types of the slot verifier: slot errors, warnings and aligned spans."""

from typing import Literal, NamedTuple

from e2e_core.slots.schema import SlotValue

VerificationStatus = Literal["verified", "unverified", "faulty"]
SlotErrorKind = Literal["missing", "added", "wrong", "repeated", "cut_off", "refused"]
# The kinds that refer to one slot value. The other two refer to the whole text.
SLOT_ERROR_KINDS: tuple[SlotErrorKind, ...] = ("missing", "added", "wrong", "repeated")

# The message of each warning kind. Both the keys and the messages are part of the output format.
WARNING_MESSAGES = {
    # A slot value is not aligned, but can't be reported as a slot error.
    "unproved": "no known wording says {slot_value}",
    # The context of a mention does not indicate its slot, its dialogue act or its order among the slot's values.
    "role": "nothing shows that {words!r} is the {slot}",
    # The MR does not license a token or a phrase.
    "unsupported": "nothing in the MR accounts for {words!r}",
    # The value type of a copied value does not occur in the training data.
    "frame": "training had no value like {slot_value}, so the words round it may not fit",
    # The text of a negative dialogue act has no negation cue.
    "act": "nothing shows the act {words}",
    # The schema is from bundle format 1, which has no word licensing.
    "untaught": "the schema lists no words to verify a text by; train the model again with this release",
    # The MR may contradict itself, as in `priceRange[cheap], priceRange[high]`.
    "multivalued": "the MR has several values of {slot}, which no training MR has",
    # The text contains a phrase of `Schema.avoid`.
    "avoided": "{words!r} is listed under avoid",
    # The text exceeds `decode.max_words` although it has no optional slot.
    "long": "the required slots need more than {words} words",
    # A span is malformed.
    "broken": "the text seems broken at {words!r}",
}


class SlotError(NamedTuple):
    """A detected error in a text. `slot` is empty for the kinds `cut_off` and `refused`."""

    kind: SlotErrorKind
    slot: str
    value: str  # for the kind `refused`, the reason

    def __str__(self) -> str:
        if self.kind in SLOT_ERROR_KINDS:
            return f"{self.kind} {self.slot}[{self.value}]"
        return f"refused: {self.value}" if self.kind == "refused" else "cut off"


class VerificationWarning(NamedTuple):
    """A check that is inconclusive: the verifier can neither confirm the text nor report a slot error."""

    kind: str  # a key of WARNING_MESSAGES
    slot: str  # empty if the warning refers to no slot
    words: str  # depending on `kind`: the value, the dialogue act, or a substring of the text

    def __str__(self) -> str:
        slot_value = SlotValue(self.slot, self.words)
        message = WARNING_MESSAGES[self.kind].format(slot_value=slot_value, slot=self.slot, words=self.words)
        return f"{message}, which refers to {self.slot}" if self.kind == "unsupported" and self.slot else message


class AlignedSpan(NamedTuple):
    """A substring of a text that realizes a slot value."""

    fact: SlotValue  # the slot value
    words: str  # the surface form, text[start:end]
    start: int  # character offsets
    end: int


class VerificationResult(NamedTuple):
    """The result of verifying one text against one MR."""

    faults: list[SlotError]  # the slot errors
    doubts: list[VerificationWarning]  # the warnings
    evidence: list[AlignedSpan]  # the aligned spans, including those of slot values that are not in the MR
    omitted: tuple[SlotValue, ...] = ()  # the optional slot values that the text does not realize

    @property
    def status(self) -> VerificationStatus:
        """`faulty` if there is a slot error, `unverified` if there are only warnings, and otherwise `verified`."""
        if self.faults:
            return "faulty"
        return "unverified" if self.doubts else "verified"

    @property
    def faithful(self) -> bool:
        """Whether there are no slot errors and no warnings."""
        return self.status == "verified"

    @property
    def unchecked(self) -> list[SlotValue]:
        """The slot values that are neither aligned nor reported as slot errors."""
        return [SlotValue(warning.slot, warning.words) for warning in self.doubts if warning.kind == "unproved"]
