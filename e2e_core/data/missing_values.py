"""Missing-value markers, such as NULL, NA and a dash, as whole values and as items of a list.

A marker can also be a real value: NA is the code of Namibia. It is one in a slot for which the texts realize it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache

from e2e_core.data.cells import LIST_SEPARATOR
from e2e_core.data.mr import MR, SlotValuePairs, normalize_slot_name, normalize_value
from e2e_core.data.quantities import is_quantity

# A word paraphrases a marker if it is in most of the texts that have the marker, in at least this many,
MIN_PARAPHRASE_COUNT = 3
# and in at most this fraction of the other texts.
MAX_BACKGROUND_RATE = 0.05

# The spellings Na and Nan are not included, because they are names.
_MARKER = re.compile(
    r"(?i:[(<]?(?:null|none)[)>]?|#?n/a|n\.a\.?|<na>|\(blank\))|#NV|#N/[BD]|NA|na|NaN|nan|NAN|NaT|\\N|[-–—−]+|\."
)
# The markers that people also write as values. Only programs write the others, so no text paraphrases those.
_MEANINGFUL_MARKER = re.compile(r"(?i:na|none)|[-–—−]+")
_WORD = re.compile(r"[^\W\d_]+")

# The normalized (slot, marker) pairs whose marker is a real value.
MarkerValues = frozenset[tuple[str, str]]


def is_missing_marker(cell: object) -> bool:
    """Return whether `cell` is a string that conventionally denotes a missing value."""
    return isinstance(cell, str) and bool(_MARKER.fullmatch(cell.strip()))


def drop_missing_values(mr: MR, is_real_value: Callable[[str, str], bool]) -> MR:
    """Return `mr` without its missing values, or raise InputError if it has no other content.

    :param is_real_value: Takes a slot and a marker, and returns whether to keep the pair.
    """
    missing_pairs = {pair for pair in _find_marker_pairs(mr) if not is_real_value(*pair)}
    if not missing_pairs:
        return mr
    acts = (act._replace(pairs=tuple(_drop_items(act.pairs, missing_pairs))) for act in mr.acts)
    return MR(tuple(acts)).validate()


def normalize_pair(slot: str, value: str) -> tuple[str, str]:
    """Return the key of a (slot, value) pair in `MarkerValues`."""
    return normalize_slot_name(slot), normalize_value(value)


def collect_marker_values(mrs: Iterable[MR | None]) -> MarkerValues:
    """Return the (slot, marker) pairs in `mrs`."""
    return frozenset(normalize_pair(*pair) for mr in set(mrs) if mr for pair in _find_marker_pairs(mr))


def find_realized_markers(examples: Sequence[tuple[MR, str]]) -> MarkerValues:
    """Return the (slot, marker) pairs that the texts realize.

    :param examples: The MR and the text of each example.
    """
    indices_by_pair = defaultdict(set)
    find_marker_pairs = cache(_find_marker_pairs)  # an MR is repeated for each of its texts
    for index, (mr, _) in enumerate(examples):
        for pair in find_marker_pairs(mr):
            indices_by_pair[pair].add(index)
    return frozenset(
        normalize_pair(slot, marker)
        for (slot, marker), indices in indices_by_pair.items()
        if _is_copied(slot, marker, indices, examples) or _is_paraphrased(slot, marker, indices, examples)
    )


def _find_marker_pairs(mr: MR) -> list[tuple[str, str]]:
    """Return each marker with its slot. In a dialogue act, `none` is a conventional value and not a marker."""
    return [
        (slot, item)
        for act in mr.acts
        for slot, value in act.pairs
        for item in _find_markers(value)
        if not (act.name and item == "none")
    ]


@lru_cache(maxsize=4096)  # a column repeats its values
def _find_markers(value: str) -> tuple[str, ...]:
    return tuple(filter(_MARKER.fullmatch, map(str.strip, LIST_SEPARATOR.split(value))))


def _drop_items(pairs: SlotValuePairs, missing_pairs: set[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield `pairs` without the items in `missing_pairs`. A pair with no item left is omitted."""
    for slot, value in pairs:
        items = zip(["", *LIST_SEPARATOR.findall(value)], LIST_SEPARATOR.split(value))
        kept_items = [(separator, item) for separator, item in items if (slot, item.strip()) not in missing_pairs]
        if kept_items:
            (_, first_item), *other_items = kept_items
            yield slot, (first_item + "".join(map("".join, other_items))).strip()


def _is_copied(slot: str, marker: str, indices: set[int], examples: Sequence[tuple[MR, str]]) -> bool:
    """Return whether most texts at `indices` contain `marker`, and most of the others do not."""
    if marker.casefold() == "none":  # `parking[None]` is also realized as "no parking"
        slot_words = "|".join(word.removesuffix("s") for word in _WORD.findall(slot)) or "none"
        pattern = rf"(?i)\bnone\b|\b(?:no|not|without)(?: \w+){{0,2}} (?:{slot_words})"
    elif _WORD.search(marker):
        pattern = rf"(?<!\w){re.escape(marker)}(?!\w)"
    else:  # a dash between two words is punctuation, unless it follows the name of the slot
        escaped_marker = re.escape(marker)
        pattern = rf"(?i)(?:{re.escape(slot)}:? |[\s\"'“‘(](?={escaped_marker}[.,;\"'”’)])){escaped_marker}(?!\w)"
    search = re.compile(pattern).search
    if 2 * sum(bool(search(examples[index][1])) for index in indices) <= len(indices):
        return False
    other_texts = [text for index, (_, text) in enumerate(examples) if index not in indices]
    return 2 * sum(bool(search(text)) for text in other_texts) <= len(other_texts)


def _is_paraphrased(slot: str, marker: str, indices: set[int], examples: Sequence[tuple[MR, str]]) -> bool:
    """Return whether a word is specific to the texts at `indices`, as "Namibia" is to those with `country[NA]`."""
    if not _MEANINGFUL_MARKER.fullmatch(marker) or len(indices) < MIN_PARAPHRASE_COUNT:
        return False
    if _is_numeric_slot(slot, examples):
        return False
    word_counts: Counter[str] = Counter()
    for index in indices:
        mr, text = examples[index]
        word_counts.update(_extract_words(text) - _extract_words(" ".join(value for _, value in mr.pairs)))
    min_count = max(MIN_PARAPHRASE_COUNT, len(indices) // 2 + 1)
    frequent_words = {word for word, count in word_counts.items() if count >= min_count}
    background_counts = Counter(
        word
        for index, (_, text) in enumerate(examples)
        if index not in indices
        for word in frequent_words & _extract_words(text)
    )
    max_count = MAX_BACKGROUND_RATE * (len(examples) - len(indices))
    return any(background_counts[word] <= max_count for word in frequent_words)


def _is_numeric_slot(slot: str, examples: Sequence[tuple[MR, str]]) -> bool:
    values = {value for mr, _ in examples for name, value in mr.pairs if name == slot}
    return all(is_quantity(value) or is_missing_marker(value) for value in values)


def _extract_words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
