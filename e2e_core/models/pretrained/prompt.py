"""Linearization of an MR as a language model prompt: `name: <name> | genres: puzzle | indie | give opinion |`."""

import re
from collections.abc import Iterable

from e2e_core.data.tokens import PLACEHOLDER_END, PLACEHOLDER_START, tokenize
from e2e_core.slots.phrases import humanize_name

# Terminates the prompt tokens of each source token. It has no leading space; a "|" in a slot value becomes "/".
SEPARATOR = "|"

# A placeholder, `act(argument)` or `slot[value]`. The last two can have a suffix such as `#2`.
_SOURCE_TOKEN_PATTERN = re.compile(
    rf"{PLACEHOLDER_START}(?P<placeholder_slot>.*?)(?:\[\d+\])?{PLACEHOLDER_END}"
    r"|(?:(?P<act>[^[]*)\((?P<argument>.*)\)|(?P<slot>.*?)\[(?P<value>.*)\])(?:#\d+)?"
)


def build_prompt(source: Iterable[str]) -> list[str]:
    """Return the prompt tokens for a delexicalized MR. Consecutive values of one slot have a single `name:` prefix."""
    prompt_tokens = []
    previous_name = None
    for token in source:
        name, value = parse_source_token(token)
        if not value:
            segment = humanize_name(name)
        elif name == previous_name:
            segment = value
        else:
            segment = f"{humanize_name(name)}: {value}"
        prompt_tokens += [*tokenize(segment.strip().replace(SEPARATOR, "/")), SEPARATOR]
        previous_name = name
    return prompt_tokens


def parse_source_token(token: str) -> tuple[str, str]:
    """Return the slot or dialogue act name of a source token, and its value in the prompt.

    The value is the token itself for a placeholder, "?" for a slot without a value, and "" for an act without an
    argument.
    """
    match = _SOURCE_TOKEN_PATTERN.fullmatch(token)
    assert match, token
    if match["placeholder_slot"] is not None:
        return match["placeholder_slot"], token
    if match["act"] is not None:
        return match["act"], humanize_name(match["argument"])
    return match["slot"], match["value"] or "?"
