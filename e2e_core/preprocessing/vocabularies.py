"""The source and target vocabularies of a training set."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal

from e2e_core.data.examples import MIN_LARGE_CORPUS_SIZE, Example
from e2e_core.data.tokens import PLACEHOLDER_START, format_placeholder
from e2e_core.slots.redaction import Redactor
from e2e_core.slots.schema import Schema, SlotValue

# With `min_count: auto`, the maximum fraction of target token occurrences that is out of vocabulary.
MAX_UNKNOWN_FRACTION = 0.006
# The same for a large corpus, whose model would never generate such rare tokens.
MAX_LARGE_CORPUS_UNKNOWN_FRACTION = 0.017


def build_vocabularies(
    schema: Schema, examples: Sequence[Example], min_count: int | Literal["auto"]
) -> tuple[dict[str, list[str]], float]:
    """Return the "source" and "target" vocabularies, and the out-of-vocabulary fraction of the target tokens.

    Each vocabulary is sorted by descending frequency. Every slot, value and act of the schema has a source token, and
    every placeholder has a target token, regardless of frequency. No token reveals a private value.

    :param min_count: Minimum frequency of any other target token, or "auto" to derive it from the frequencies.
    """
    source_counts = Counter(chain.from_iterable(example.source for example in examples))
    target_counts = Counter(chain.from_iterable(example.target for example in examples))
    source_tokens, target_tokens = Redactor(schema).redact_vocabularies(
        {*_list_schema_tokens(schema), *source_counts}, _select_frequent_tokens(examples, target_counts, min_count)
    )
    target_tokens |= {token for token in target_counts if PLACEHOLDER_START in token}
    # Add the variant with a leading space, unless texts have the placeholder without one, as they do after "£".
    target_tokens |= {
        f" {token}" for token in source_tokens if PLACEHOLDER_START in token and token not in target_counts
    }
    vocabularies = {
        "source": _sort_by_frequency(source_tokens, source_counts),
        "target": _sort_by_frequency(target_tokens, target_counts),
    }
    unknown_fraction = 1 - sum(target_counts[token] for token in target_tokens) / target_counts.total()
    return vocabularies, unknown_fraction


def _list_schema_tokens(schema: Schema) -> list[str]:
    """Return the source token of each verbatim slot, dialogue act and known value."""
    tokens = [format_placeholder(name) for name, slot in schema.slots.items() if slot.verbatim]
    tokens += [f"{act}()" for act in schema.acts]
    tokens += [str(SlotValue(name, value)) for name, slot in schema.slots.items() for value in slot.values]
    return tokens


def _select_frequent_tokens(
    examples: Sequence[Example], target_counts: Counter[str], min_count: int | Literal["auto"]
) -> set[str]:
    """Return the target tokens that reach the frequency threshold.

    With "auto", a large corpus has a higher threshold for the tokens that are never aligned with a slot value.
    """
    threshold = _compute_min_count(target_counts, MAX_UNKNOWN_FRACTION) if min_count == "auto" else min_count
    frequent_tokens = {token for token, count in target_counts.items() if count >= threshold}
    if min_count != "auto" or len(examples) < MIN_LARGE_CORPUS_SIZE:
        return frequent_tokens
    unaligned_threshold = _compute_min_count(target_counts, MAX_LARGE_CORPUS_UNKNOWN_FRACTION)
    aligned_tokens = {
        token
        for example in examples
        for token, source_index in zip(example.target, example.alignment)
        if source_index is not None
    }
    return {
        token for token in frequent_tokens if target_counts[token] >= unaligned_threshold or token in aligned_tokens
    }


def _compute_min_count(token_counts: Counter[str], max_unknown_fraction: float) -> int:
    """Return the highest frequency threshold that excludes at most `max_unknown_fraction` of all token occurrences."""
    remaining_budget = max_unknown_fraction * token_counts.total()
    for frequency, type_count in sorted(Counter(token_counts.values()).items()):
        remaining_budget -= frequency * type_count
        if remaining_budget < 0:
            return frequency
    return 1


def _sort_by_frequency(tokens: Iterable[str], token_counts: Counter[str]) -> list[str]:
    return sorted(tokens, key=lambda token: (-token_counts[token], token.casefold(), token))
