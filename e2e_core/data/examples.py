"""Training examples: the output of the preprocess stage, shared by all model types."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from sys import intern
from typing import NamedTuple

from e2e_core.files import read_json_lines, write_json_lines

Tokens = tuple[str, ...]

# Minimum number of examples for which `auto` settings resolve to their large-corpus values.
MIN_LARGE_CORPUS_SIZE = 20_000


class Example(NamedTuple):
    source: Tokens  # the delexicalized MR: one token for each dialogue act and slot value
    target: Tokens  # the delexicalized text
    alignment: Sequence[int | None]  # for each target token, the index of the source token that it realizes, or None

    def intern_tokens(self) -> "Example":
        """Return a copy with interned tokens, which reduces the memory use of a corpus to a third."""
        return Example(tuple(map(intern, self.source)), tuple(map(intern, self.target)), self.alignment)


def save_examples(path: Path, examples: Iterable[Example]) -> None:
    write_json_lines(path, examples)


def load_examples(path: Path) -> list[Example]:
    return [Example(*fields).intern_tokens() for fields in read_json_lines(path)]
