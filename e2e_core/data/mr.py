"""Meaning representations (MRs): data types, serialization, and normalization for equality tests."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple, Self

from e2e_core.errors import InputError, quote_value

# Maximum number of slot values in an MR, and also of dialogue acts.
MAX_SLOT_COUNT = 64
# Maximum length of a slot value, in characters.
MAX_VALUE_CHARS = 500
# The value of a slot that a dialogue act requests. It is equivalent to an empty value.
REQUESTED_VALUE = "?"

# ANSI color codes, zero-width characters, control characters and lone surrogates.
_NON_PRINTING = re.compile("\x1b\\[[\\d;]*m|[\u200b\ufeff\u00ad\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
# An integer, optionally with thousands separators and a zero fractional part.
_INTEGER = re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:[, ]\d{3})+)(?:\.0+)?")

SlotValuePairs = tuple[tuple[str, str], ...]


class Act(NamedTuple):
    """A dialogue act with its (slot, value) pairs. An E2E MR has a single act, whose name is empty."""

    name: str
    pairs: SlotValuePairs

    def __str__(self) -> str:
        body = ", ".join(f"{slot}[{_escape_value(value)}]" for slot, value in self.pairs)
        return f"{self.name}({body})" if self.name else body

    @property
    def key(self) -> "Act":
        """The act with normalized names and values, stably sorted by slot name."""
        pairs = [(normalize_slot_name(slot), normalize_value(value)) for slot, value in self.pairs]
        return Act(self.name.casefold(), tuple(sorted(pairs, key=itemgetter(0))))


class MR(NamedTuple):
    """A meaning representation: one or more dialogue acts. `str(mr)` is the `act(slot[value])` notation."""

    acts: tuple[Act, ...]

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]], act_name: str = "") -> Self:
        """Return an MR with a single dialogue act that contains the (slot, value) `pairs`."""
        return cls((Act(act_name, tuple(pairs)),))

    def __str__(self) -> str:
        return ", ".join(map(str, self.acts))

    @property
    def pairs(self) -> SlotValuePairs:
        """The (slot, value) pairs of all acts, in order."""
        return sum([act.pairs for act in self.acts], ())

    @property
    def key(self) -> "MR":
        """The canonical MR: equal for MRs that differ only in act order, slot order, whitespace or case."""
        return MR(tuple(sorted(act.key for act in self.acts)))

    def validate(self) -> Self:
        """Return this MR, or raise InputError if it is empty or exceeds MAX_SLOT_COUNT or MAX_VALUE_CHARS."""
        pairs = self.pairs
        if not pairs and not self.acts[0].name:
            raise InputError("the MR is empty. Provide at least one slot[value].")
        for count, unit in ((len(pairs), "slots"), (len(self.acts), "acts")):
            if count > MAX_SLOT_COUNT:
                raise InputError(
                    f"the MR has {count} {unit}, over the limit of {MAX_SLOT_COUNT}. Split it into several MRs."
                )
        for slot, value in pairs:
            if len(value) > MAX_VALUE_CHARS:
                raise InputError(
                    f"the value of {quote_value(slot)} has {len(value):,} characters, "
                    f"over the limit of {MAX_VALUE_CHARS}. Shorten it."
                )
        return self


def clean_text(text: str) -> str:
    """Return `text` in Unicode NFC, with collapsed whitespace and without non-printing characters or color codes."""
    if not text.isprintable():
        text = _NON_PRINTING.sub("", text)
    return unicodedata.normalize("NFC", " ".join(text.split()))


@lru_cache(maxsize=4096)
def normalize_slot_name(slot: str) -> str:
    """Return the comparison key of a slot name: case-folded, without spaces or underscores."""
    return slot.casefold().replace(" ", "").replace("_", "")


@lru_cache(maxsize=4096)
def normalize_value(value: str) -> str:
    """Return the comparison key of a slot value.

    `coffee_shop` and `Coffee shop` have the same key, as do `1250` and `1,250.0`, and full-width and ASCII letters.
    """
    key = unicodedata.normalize("NFKC", value).casefold().replace("_", " ").replace("’", "'")
    if _INTEGER.fullmatch(key):
        return key.partition(".")[0].replace(",", "").replace(" ", "")
    if key == REQUESTED_VALUE:
        return ""
    return key.replace(" ,", ",").replace(", ", ",").removesuffix(".") or key


def _escape_value(value: str) -> str:
    return value.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
