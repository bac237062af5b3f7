"""Selection of the formats in which the texts write a slot's values: `1250` as "1,250", `2` as "two"."""

from collections import Counter
from collections.abc import Sequence

from e2e_core.data.spans import contains_value, find_value_spans
from e2e_core.slots.formats import (
    NUMBER_FORMATS,
    TEXT_FORMATS,
    UNITLESS_FORMAT_PREFIX,
    VERBATIM_FORMAT,
    apply_format,
    get_unit,
)

# Minimum match rate of a format. Rarer matches are treated as coincidences.
MIN_FORMAT_MATCH_RATE = 0.05
# Minimum number of texts that a format must match and that no higher-ranked format matches.
MIN_FORMAT_GAIN = 2


def select_number_formats(samples: Sequence[tuple[str, str]]) -> list[str]:
    """Return the formats that the texts use, by descending match rate. Generation uses the first that applies.

    Only the longest match counts, so that "5 March 2026" is no evidence for "5 March".

    :param samples: (value, text) pairs. A format's rate is computed over those to whose value it applies.
    """
    units = sorted({get_unit(value) for value, _ in samples} - {""})
    names = [*NUMBER_FORMATS, VERBATIM_FORMAT, *(UNITLESS_FORMAT_PREFIX + unit for unit in units)]
    applicable_counts: Counter[str] = Counter()
    matches: dict[str, set[tuple[int, int]]] = {name: set() for name in names}  # (sample index, character offset)
    for index, (value, text) in enumerate(samples):
        surface_forms = {name: form for name in names if (form := apply_format(name, value))}
        applicable_counts.update(surface_forms.keys())
        forms = list(surface_forms.values())
        offsets = {forms[span.value_index]: span.start for span in find_value_spans(text, forms)}
        for name, form in surface_forms.items():
            if form in offsets:
                matches[name].add((index, offsets[form]))

    match_rates = {name: len(matches[name]) / (applicable_counts[name] + 1) for name in names}
    selected_names = []
    covered_matches: set[tuple[int, int]] = set()
    for name in sorted(names, key=lambda name: -match_rates[name]):
        gain = len(matches[name] - covered_matches)
        if match_rates[name] >= MIN_FORMAT_MATCH_RATE and gain >= min(MIN_FORMAT_GAIN, len(samples)):
            selected_names.append(name)
            covered_matches |= matches[name]
    return selected_names


def select_text_formats(samples: Sequence[tuple[str, str]]) -> list[str]:
    """Return the one format that matches more of the (value, text) `samples` than the value as it is typed, if any."""

    def count_matches(name: str) -> int:
        # Text formats differ in letter case, which is uninformative at the start of a sentence.
        forms = ((apply_format(name, value), text) for value, text in samples)
        return sum(
            f" {form}" in text.replace(". ", ".") and contains_value(text, [form]) for form, text in forms if form
        )

    name = max([VERBATIM_FORMAT, *TEXT_FORMATS], key=count_matches)
    is_frequent = count_matches(name) >= max(MIN_FORMAT_GAIN, MIN_FORMAT_MATCH_RATE * len(samples))
    return [name] if is_frequent and name != VERBATIM_FORMAT else []
