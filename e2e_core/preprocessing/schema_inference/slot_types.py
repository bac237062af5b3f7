"""Inference of each slot's type, and of which values are copied or lexicalized.

A copied value is replaced by a placeholder for the model. A lexicalized value has its own source token, and the model
generates its surface form. The choice depends on the literal rate of a slot or a value: the fraction of its texts that
contain the value in one of the slot's formats.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from e2e_core.data.mr import normalize_value
from e2e_core.data.spans import contains_value
from e2e_core.errors import InputError, quote_value
from e2e_core.preprocessing.schema_inference.format_selection import select_number_formats, select_text_formats
from e2e_core.preprocessing.schema_inference.significance import MIN_SUPPORT, is_significant
from e2e_core.slots.english import classify_value_shape
from e2e_core.slots.formats import is_number
from e2e_core.slots.schema import FALSE_VALUES, SNAKE_CASE, TRUE_VALUES, Schema, Slot, split_list_value

# Maximum number of lexicalized values of one slot, each of which has an embedding. It also limits `Slot.seen`.
MAX_VALUE_COUNT = 500
# A slot with more distinct values than this is open-class: it holds names instead of categories.
MAX_CLOSED_CLASS_SIZE = 12
# Minimum number of texts for a category of a verbatim slot to be lexicalized. Rarer values are copied.
MIN_LEXICALIZED_TEXT_COUNT = 5
# Minimum fraction of a slot's values that are numbers, or proper nouns, for the slot to have that type.
MIN_TYPE_FRACTION = 0.8
# A slot is a list slot only if more than this fraction of its distinct values have several items.
MIN_LIST_FRACTION = 0.1
# Maximum number of a slot's texts on which its formats and its chance matches are measured.
MAX_SAMPLE_SIZE = 300
# A text is paired with the value at each of these row offsets, to measure how often it contains a value by chance.
CHANCE_OFFSETS = (1, 2, 3, 5, 8)

# Minimum literal rates of a verbatim slot: a spreadsheet's column, an open-class slot and a closed-class slot.
MIN_COLUMN_LITERAL_RATE = 0.05
MIN_OPEN_CLASS_LITERAL_RATE = 0.2
MIN_CLOSED_CLASS_LITERAL_RATE = 0.4
# Literal rates above which a closed-class slot copies its values: if they are all proper nouns, and in general.
MIN_PROPER_NOUN_LITERAL_RATE = 0.9
MIN_COPY_LITERAL_RATE = 0.97
# A value with a lower literal rate is paraphrased (`Slot.special`), as 0 is by "free".
MAX_PARAPHRASED_LITERAL_RATE = 0.3
# The same for a word, such as `dontcare`, in a slot that copies its other values. Words seldom match by chance.
MAX_SENTINEL_LITERAL_RATE = 0.1

# A spreadsheet's column that no text realizes. It stores no values, and accepts any.
UNMENTIONED_SLOT = Slot(required=False, unmentioned=True, verbatim=True)

ValueSamples = list[tuple[str, str]]  # (value, text) for each text whose MR has the slot


class LiteralStatistics:
    """How often the texts contain the values of one slot."""

    def __init__(self, slot: Slot, samples: ValueSamples) -> None:
        self.text_counts = Counter(value for value, _ in samples)
        self.literal_counts = Counter(
            value for value, text in samples if contains_value(text, slot.get_surface_forms(value))
        )
        self.literal_rate = self.literal_counts.total() / max(1, len(samples) - self.text_counts[""])
        self.is_open_class = len(self.text_counts) > MAX_CLOSED_CLASS_SIZE and not slot.is_list
        self.has_only_proper_nouns = self.literal_rate > MIN_PROPER_NOUN_LITERAL_RATE and all(
            classify_value_shape(value) == "proper" for value in self.text_counts if value
        )

    def get_literal_rate(self, value: str) -> float:
        return self.literal_counts[value] / self.text_counts[value]


def infer_slot(name: str, samples: ValueSamples, schema: Schema) -> Slot:
    """Return a slot with its type, formats and values. The phrase list of each lexicalized value is still empty.

    :param name: Name of the slot, for error messages.
    :param schema: The corpus-level properties: its language, its capitalization and `selects_content`.
    :raises InputError: If a slot that is not verbatim has more than MAX_VALUE_COUNT values.
    """
    slot, samples = _canonicalize_samples(samples)
    slot = _infer_type_and_formats(slot, [(value, text) for value, text in samples if value], schema)
    statistics = LiteralStatistics(slot, samples)
    slot = slot.copy_with(verbatim=not slot.yes_no and _is_verbatim(slot, statistics, samples, schema))
    values = sorted(statistics.text_counts, key=lambda value: (-statistics.text_counts[value], normalize_value(value)))
    if slot.verbatim:
        return _infer_value_types(_partition_values(slot, values, statistics, schema), statistics, schema)
    if schema.selects_content and statistics.is_open_class:  # too many values to learn their paraphrases
        return UNMENTIONED_SLOT.copy_with(numeric=slot.numeric)
    if len(values) > MAX_VALUE_COUNT:
        raise InputError(
            f"the slot {quote_value(name)} has {len(values):,} values that the texts don't contain "
            f"verbatim, over the limit of {MAX_VALUE_COUNT}. If it is an identifier or a note, remove it from the data."
        )
    return slot.copy_with(formats=[], values={value: [] for value in values})


def find_canonical_spellings(spellings: Iterable[str], normalize: Callable[[str], str]) -> dict[str, str]:
    """Return a map from each normalized key to the most frequent of the `spellings` that have that key."""
    canonical_spellings: dict[str, str] = {}
    for spelling, _ in Counter(spellings).most_common():
        canonical_spellings.setdefault(normalize(spelling), spelling)
    return canonical_spellings


def _canonicalize_samples(samples: ValueSamples) -> tuple[Slot, ValueSamples]:
    """Return a slot with `is_list` and `underscores`, and one sample for each item in its most frequent spelling."""
    is_list = _is_list_slot({normalize_value(value) for value in dict(samples)})
    if is_list:
        samples = [(item, text) for value, text in samples for item in split_list_value(value)]
    underscore_matches = [value in text for value, text in samples if SNAKE_CASE.fullmatch(value)]
    slot = Slot(is_list=is_list, underscores=2 * sum(underscore_matches) > len(underscore_matches))
    values = {value: slot.canonicalize_value(value) for value in dict(samples)}
    spellings = find_canonical_spellings((values[value] for value, _ in samples), normalize_value)
    return slot, [(spellings[normalize_value(values[value])], text) for value, text in samples]


def _is_list_slot(values: set[str]) -> bool:
    """Return whether the values are lists, whose later items also occur alone or first in other values.

    That excludes other values with commas, such as `February 22, 2019` and `Paris, Texas`.
    """
    item_lists = [items for items in map(split_list_value, values) if len(items) > 1]
    first_items = {split_list_value(value)[0] for value in values}
    reuse_count = sum(not first_items.isdisjoint(items[1:]) for items in item_lists)
    return len(item_lists) > MIN_LIST_FRACTION * len(values) and reuse_count > len(item_lists) / 2


def _infer_type_and_formats(slot: Slot, samples: ValueSamples, schema: Schema) -> Slot:
    """Return `slot` with `yes_no`, `numeric` and `formats`, given the samples that have a nonempty value."""
    counts = Counter(normalize_value(value) for value, _ in samples)
    boolean_values = TRUE_VALUES + FALSE_VALUES
    has_other_numbers = any(value.isdigit() and value not in boolean_values for value in counts)  # besides 0 and 1
    if 2 * sum(counts[value] for value in boolean_values) > len(samples) and not has_other_numbers:
        return slot.copy_with(yes_no=True)
    format_samples = samples[:: 1 + len(samples) // MAX_SAMPLE_SIZE]
    if samples and sum(is_number(value) for value, _ in samples) >= MIN_TYPE_FRACTION * len(samples):
        return slot.copy_with(numeric=True, formats=select_number_formats(format_samples))
    return slot.copy_with(formats=["lower case"] if schema.capitals == "none" else select_text_formats(format_samples))


def _is_verbatim(slot: Slot, statistics: LiteralStatistics, samples: ValueSamples, schema: Schema) -> bool:
    """Return whether the texts contain the slot's values often enough for unseen values to be copied.

    A spreadsheet's texts may omit a value, so they only have to contain their row's more often than another row's.
    """
    if not schema.selects_content:
        min_rate = MIN_OPEN_CLASS_LITERAL_RATE if statistics.is_open_class else MIN_CLOSED_CLASS_LITERAL_RATE
        return slot.numeric or statistics.literal_rate >= min_rate
    chance_matches = [
        contains_value(text, slot.get_surface_forms(other_value))
        for offset in CHANCE_OFFSETS
        for (value, text), (other_value, _) in zip(samples, samples[offset:MAX_SAMPLE_SIZE])
        if value != other_value
    ]
    chance_rate = (sum(chance_matches) + 1) / (len(chance_matches) + 2)
    return statistics.literal_rate > MIN_PROPER_NOUN_LITERAL_RATE or (
        statistics.literal_rate >= MIN_COLUMN_LITERAL_RATE
        and is_significant(statistics.literal_counts.total(), len(samples), chance_rate)
    )


def _partition_values(slot: Slot, values: list[str], statistics: LiteralStatistics, schema: Schema) -> Slot:
    """Return `slot` with its lexicalized (`values`), paraphrased (`special`) and copied (`seen`) values."""
    lexicalized_values = [value for value in values if _is_lexicalized(slot, value, statistics, schema)]
    phrases: dict[str, list[str]] = {value: [] for value in lexicalized_values[:MAX_VALUE_COUNT]}
    return slot.copy_with(
        values=phrases,
        special=[
            value for value in phrases if value and statistics.get_literal_rate(value) < MAX_PARAPHRASED_LITERAL_RATE
        ],
        seen=[] if slot.numeric else [value for value in values if value not in phrases][:MAX_VALUE_COUNT],
    )


def _is_lexicalized(slot: Slot, value: str, statistics: LiteralStatistics, schema: Schema) -> bool:
    """Return whether a value of a verbatim slot has paraphrases, for which the model needs its own token."""
    text_count = statistics.text_counts[value]
    max_rate = MAX_PARAPHRASED_LITERAL_RATE if slot.numeric else MAX_SENTINEL_LITERAL_RATE
    is_paraphrased = text_count >= MIN_SUPPORT and statistics.get_literal_rate(value) < max_rate
    if schema.selects_content:  # the value must be absent significantly more often than the others, which are omitted
        miss_counts = statistics.text_counts - statistics.literal_counts
        other_text_count = statistics.text_counts.total() - text_count
        other_miss_rate = (miss_counts.total() - miss_counts[value] + 1) / (other_text_count + 2)
        return is_paraphrased and is_significant(miss_counts[value], text_count, other_miss_rate)
    if not value or slot.numeric:
        return not value or is_paraphrased
    is_always_literal = statistics.literal_rate > MIN_COPY_LITERAL_RATE or statistics.has_only_proper_nouns
    is_category = slot.is_list or not (statistics.is_open_class or is_always_literal)
    return text_count >= MIN_LEXICALIZED_TEXT_COUNT and (is_category or is_paraphrased)


def _infer_value_types(slot: Slot, statistics: LiteralStatistics, schema: Schema) -> Slot:
    """Return the verbatim `slot` with its value types (`frames`) and with whether it holds `names`."""
    shape_counts = Counter(map(classify_value_shape, statistics.literal_counts))
    # Value shapes are classified by English spelling and by capitalization, so they are unreliable without either.
    if not schema.english or (statistics.is_open_class and schema.capitals == "none"):
        has_names = True
    else:
        is_capitalized = shape_counts["proper"] + shape_counts["amount"] >= MIN_TYPE_FRACTION * shape_counts.total()
        has_names = is_capitalized and (statistics.is_open_class or statistics.has_only_proper_nouns)
    # `get_value_type` reads these two fields: it treats adjectives as nouns unless `frames` contains "adjective".
    slot = slot.copy_with(
        names=has_names and not slot.numeric,
        frames=["adjective"] if shape_counts["adjective"] >= shape_counts["noun"] else [],
    )
    return slot.copy_with(frames=sorted(set(map(slot.get_value_type, statistics.literal_counts))))
