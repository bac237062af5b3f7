"""Syntactic frames of mentions, which a small corpus of MRs must attest for a text to be verified.

A model that has seen few texts puts a value in the frame of another slot, as in "games from M (for Mature)" and "It is
Mac", or ends a noun phrase with a modifier, as in "a third person tactical".
"""

from collections.abc import Iterator
from itertools import takewhile

from e2e_core.slots.aligner import SlotAlignment, SlotMention
from e2e_core.slots.english import WORD_LISTS, is_phrase_end
from e2e_core.slots.phrases import SENTENCE_TERMINATORS

_COPULAS = ("is", "are", "was", "were")
_PHRASE_STARTS = SENTENCE_TERMINATORS.union(
    _COPULAS, WORD_LISTS["prepositions"], WORD_LISTS["verbs"], WORD_LISTS["determiners"]
)


def extract_frames(alignment: SlotAlignment) -> Iterator[tuple[SlotMention, str]]:
    """Yield each mention with each of its frames."""
    for mention in alignment.mentions:
        preceding_tokens = [token for token in reversed(alignment.tokens[: mention.start]) if token != "not"]
        for frame in (_get_governor_frame(alignment, mention), _get_head_frame(alignment, mention, preceding_tokens)):
            if frame:
                yield mention, frame


def _get_governor_frame(alignment: SlotAlignment, mention: SlotMention) -> str:
    """Return `be <slot>` after a copula, `from <slot>` after a preposition, or else "".

    If the preposition follows a lexicalized value, that value's slot is part of the frame: `<rating> for <platforms>`.
    """
    slot_name = mention.slot_values[0].slot
    index = mention.start - 1
    while index >= 0 and alignment.tokens[index] == "not":
        index -= 1
    if index >= 0 and alignment.tokens[index] in _COPULAS:
        return f"be <{slot_name}>"
    while index >= 0 and alignment.tokens[index] in WORD_LISTS["determiners"]:
        index -= 1
    if index < 0 or alignment.tokens[index] not in WORD_LISTS["prepositions"]:
        return ""
    heads = [other for other in alignment.mentions if other.end == index and other.match_type != "copy"]
    return "".join(f"<{head.slot_values[0].slot}> " for head in heads) + f"{alignment.tokens[index]} <{slot_name}>"


def _get_head_frame(alignment: SlotAlignment, mention: SlotMention, preceding_tokens: list[str]) -> str:
    """Return `a ... words` if a lexicalized value is the head of an indefinite noun phrase, or else "".

    :param preceding_tokens: The tokens before the mention, nearest first.
    """
    next_token = [*alignment.tokens, "."][mention.end]
    next_start = mention.end + (next_token in (",", "and"))
    is_modifier = not is_phrase_end(next_token) or any(other.start == next_start for other in alignment.mentions)
    modifiers = list(takewhile(lambda token: token not in _PHRASE_STARTS, preceding_tokens))
    is_indefinite = preceding_tokens[len(modifiers) : len(modifiers) + 1] in (["a"], ["an"])
    if is_modifier or next_token == "," or mention.match_type == "copy" or not is_indefinite:
        return ""
    conjunction = "and " if modifiers[:1] == ["and"] else ""
    return f"a ... {conjunction}{alignment.get_substring(mention.start, mention.end).lower()}"
