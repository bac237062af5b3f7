"""Statistics of the tokens around each slot's values, and of their positions in the texts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.preprocessing.schema_inference.quantities import infer_measure, infer_plurals, infer_units
from e2e_core.slots.aligner import SlotAlignment
from e2e_core.slots.context_classifier import extract_contexts
from e2e_core.slots.phrases import VALUE_TOKEN, humanize_name, tokenize_normalized
from e2e_core.slots.schema import Schema, Slot, SlotValue

# Ratio of capitalized to lowercase occurrences, inside sentences, above which a word is a proper noun.
MIN_CAPITALIZATION_RATIO = 4
# A slot with more mentions than this drops the contexts that occur only once.
MAX_UNPRUNED_MENTION_COUNT = 500
# Minimum fraction of a slot's mentions that start a text for the slot to be the subject.
MIN_TEXT_INITIAL_FRACTION = 0.25

_SENTENCE_INTERNAL_WORD = re.compile(r"(?<=[^\W\d] )\w+")


class LiteralMention(NamedTuple):
    """A literal occurrence of a slot value, at `alignment.tokens[start:end]`."""

    slot_value: SlotValue
    acts: list[str]  # the dialogue acts that have the slot value
    alignment: SlotAlignment
    start: int
    end: int

    @property
    def next_tokens(self) -> list[str]:
        """The three following tokens, padded with periods."""
        return [*self.alignment.tokens[self.end :], ".", ".", "."][:3]

    @property
    def is_followed_by_space(self) -> bool:
        return self.alignment.is_followed_by(self.end, " ")


def learn_contexts(schema: Schema, pairs: Sequence[MRTextPair], alignments: Sequence[SlotAlignment]) -> Schema:
    """Return `schema` with its subject slot and each slot's contexts, label, position, units, plurals and measure.

    :param alignments: The slot alignment of each pair.
    """
    mentions: dict[str, list[LiteralMention]] = defaultdict(list)  # by slot name
    positions: dict[str, list[float]] = defaultdict(list)
    for pair, alignment in zip(pairs, alignments):
        for mention in _iter_literal_mentions(schema, pair, alignment):
            mentions[mention.slot_value.slot].append(mention)
        for start, _, (slot_value,), _ in alignment.mentions:
            if slot_value in pair.slot_values:
                positions[slot_value.slot].append(start / len(alignment.tokens))

    has_multi_act_mrs = any(len(pair.acts) > 1 for pair in pairs)
    word_counts = Counter(chain.from_iterable(_SENTENCE_INTERNAL_WORD.findall(pair.text) for pair in pairs))
    slots = {}
    for name, slot in schema.slots.items():
        slot = _add_contexts(schema, slot, mentions[name], has_multi_act_mrs)
        slot = slot.copy_with(label=_infer_label(name, word_counts), position=round(fmean(positions[name] or [1]), 3))
        slots[name] = _add_units(schema, slot, mentions[name]) if slot.numeric else slot
    return schema.copy_with(slots=slots, subject=_find_subject_slot(schema, mentions))


def _iter_literal_mentions(schema: Schema, pair: MRTextPair, alignment: SlotAlignment) -> Iterator[LiteralMention]:
    """Yield the literal mentions that fit only one slot value of the MR, and so require no context classifier."""
    surface_form_counts = Counter(
        form for slot_value in pair.slot_values for form in set(map(str.lower, schema.get_surface_forms(slot_value)))
    )
    for mention_start, mention_end, (slot_value,), match_type in alignment.mentions:
        if slot_value not in pair.slot_values or schema.slots[slot_value.slot].yes_no:
            continue
        value_tokens = [VALUE_TOKEN] if match_type == "copy" else tokenize_normalized(slot_value.value)
        for start in range(mention_start, mention_end) if value_tokens else ():
            end = start + len(value_tokens)
            is_literal = alignment.tokens[start:end] == value_tokens
            if is_literal and surface_form_counts[alignment.get_substring(start, end).lower()] <= 1:
                acts = [act for act, act_slot_values in pair.acts if slot_value in act_slot_values]
                yield LiteralMention(slot_value, acts, alignment, start, end)


def _add_contexts(schema: Schema, slot: Slot, mentions: list[LiteralMention], has_multi_act_mrs: bool) -> Slot:
    counts: Counter[str] = Counter()
    counts_by_act: dict[str, Counter[str]] = defaultdict(Counter)
    for _, acts, alignment, start, end in mentions:
        contexts = list(chain(*extract_contexts(alignment.tokens, start, end, slot.numeric)))
        counts.update(contexts)
        for act in acts if has_multi_act_mrs else ():
            counts_by_act[act].update(contexts)
    # In a spreadsheet, a context that occurs once may be a chance match: "each one" for one seat.
    min_count = 2 if (schema.selects_content and slot.numeric) or len(mentions) > MAX_UNPRUNED_MENTION_COUNT else 1
    return slot.copy_with(
        contexts={context: count for context, count in sorted(counts.items()) if count >= min_count},
        contexts_by_act={act: dict(sorted(counts.items())) for act, counts in sorted(counts_by_act.items())},
    )


def _add_units(schema: Schema, slot: Slot, mentions: list[LiteralMention]) -> Slot:
    units = infer_units([mention.next_tokens[0] for mention in mentions])
    plural_mentions = [mention for mention in mentions if mention.slot_value.value != "1"]
    contexts = []
    for mention in plural_mentions:
        start, end = mention.alignment.character_spans[mention.start]
        contexts.append((mention.alignment.text[:start], mention.alignment.text[end:]))
    windows = [mention.next_tokens for mention in plural_mentions if mention.is_followed_by_space]  # not "2-bedroom"
    plurals = infer_plurals(windows) if schema.english else {}
    return slot.copy_with(units=units, measure=infer_measure(contexts, bool(units)), plurals=plurals)


def _find_subject_slot(schema: Schema, mentions: dict[str, list[LiteralMention]]) -> str:
    """Return the name of the non-numeric slot that most often starts a text, or "" if none does so regularly.

    Freely written texts start in too many ways, so their subject is the required slot that has the most names.
    """
    name_slots = [name for name, slot in schema.slots.items() if slot.names and slot.required]
    if schema.is_free_form and name_slots:
        return max(name_slots, key=lambda name: len(schema.slots[name].seen))
    initial_counts = Counter(
        mention.slot_value.slot
        for mention in chain(*mentions.values())
        if mention.start == 0 and mention.is_followed_by_space and mention.next_tokens[0] != VALUE_TOKEN
    )
    for name, count in initial_counts.most_common():
        if not schema.slots[name].numeric and count >= MIN_TEXT_INITIAL_FRACTION * len(mentions[name]):
            return name
    return ""


def _infer_label(slot_name: str, word_counts: Counter[str]) -> str:
    """Return the truecased slot name ("on Steam"), or "" if it has no proper noun.

    :param word_counts: Case-sensitive counts of the words that do not start a sentence.
    """
    words = humanize_name(slot_name).split()
    truecased_words = [
        word.title() if word_counts[word.title()] > MIN_CAPITALIZATION_RATIO * word_counts[word] + 1 else word
        for word in words
    ]
    return " ".join(truecased_words) if truecased_words != words else ""
