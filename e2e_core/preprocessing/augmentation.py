"""Data augmentation: additional training pairs for the values and slot combinations that a corpus lacks.

1. Forced delexicalization repeats pairs with placeholders for known values, so that a model can copy unseen values.
2. Fragment extraction pairs parts of texts with the slot values that they realize, for unseen slot combinations.
3. Recombination generates template texts for random MRs, if the corpus is small.
4. Oversampling repeats the pairs of non-default dialogue acts, if the corpus is small.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from e2e_core.data.spans import find_value_spans
from e2e_core.preprocessing.relabeling import AlignedPair, AnnotatedPair, relabel_mr
from e2e_core.slots.aligner import SlotAligner
from e2e_core.slots.phrases import split_sentences
from e2e_core.slots.results import AlignedSpan
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.slot_templates import group_list_values
from e2e_core.slots.template_generator import TemplateGenerator
from e2e_core.slots.verifier import SlotVerifier

RANDOM_SEED = 0

# Forced delexicalization
FORCED_PAIR_FRACTION = 0.06  # fraction of the error-free pairs that is sampled
MIN_FORCED_PAIR_COUNT = 300  # lower bound on the size of that sample
FORCED_VALUE_PROBABILITY = 0.6  # probability that an eligible value of a sampled pair is delexicalized

# Fragment extraction
FRAGMENT_QUOTA_FRACTION = 0.0007  # fragments per unseen slot combination, as a fraction of the corpus size
MIN_FRAGMENT_QUOTA = 2  # lower bound on that number of fragments
MAX_FRAGMENT_SOURCE_COUNT = 10_000  # number of pairs that are searched for fragments

# Recombination and oversampling
TARGET_CORPUS_SIZE = 700  # recombination extends a corpus toward this number of pairs, but at most doubles it
MAX_ATTEMPTS_PER_PAIR = 4  # number of MRs that may be sampled for each requested pair
TEMPLATE_CANDIDATE_COUNT = 3  # number of best template texts from which one is sampled
SLOT_DROP_PROBABILITY = 0.5  # probability that one slot is removed from a sampled MR
MIN_SLOT_COUNT = 2  # a slot is removed only if at least this many remain
MAX_OVERSAMPLING_COPIES = 2  # number of additional copies of a pair


def augment_pairs(
    schema: Schema, aligner: SlotAligner, annotated_pairs: Sequence[AnnotatedPair], cleaned_pairs: Sequence[AlignedPair]
) -> list[AlignedPair]:
    """Return the additional pairs from all four methods. The result is deterministic.

    :param schema: The schema with its templates, for recombination.
    :param aligner: The aligner that produced `annotated_pairs`.
    :param annotated_pairs: All training pairs, including the noisy ones.
    :param cleaned_pairs: The training pairs after `clean_noisy_pairs`.
    """
    rng = random.Random(RANDOM_SEED)
    shuffled_pairs = rng.sample(annotated_pairs, len(annotated_pairs))
    return [
        *_generate_forced_pairs(aligner.schema, shuffled_pairs, rng),
        *_extract_fragment_pairs(aligner, shuffled_pairs),
        *_generate_recombined_pairs(schema, [pair for pair, _ in annotated_pairs]),
        *_oversample_rare_acts(schema, cleaned_pairs),
    ]


def _generate_forced_pairs(
    schema: Schema, shuffled_pairs: Sequence[AnnotatedPair], rng: random.Random
) -> list[AlignedPair]:
    """Return copies of error-free pairs in which at least one known value is delexicalized."""
    error_free_pairs = [pair for pair, summary in shuffled_pairs if not summary.slot_errors]
    sample_size = max(MIN_FORCED_PAIR_COUNT, int(FORCED_PAIR_FRACTION * len(error_free_pairs)))
    forced_pairs = [_force_delexicalization(schema, pair, rng) for pair in error_free_pairs[:sample_size]]
    return [pair for pair in forced_pairs if pair.force_delexicalized]


def _force_delexicalization(schema: Schema, pair: AlignedPair, rng: random.Random) -> AlignedPair:
    """Return `pair` with `force_delexicalized` sampled from the known values that occur literally and exactly once."""
    literal_spans = [
        AlignedSpan(pair.slot_values[value_index], pair.text[start:end], start, end)
        for start, end, value_index in find_value_spans(pair.text, [value for _, value in pair.slot_values])
    ]
    eligible_slot_values = [
        slot_value
        for slot_value, occurrence_count in Counter(span.fact for span in literal_spans).items()
        if occurrence_count == 1
        and not schema.slots[slot_value.slot].is_paraphrased_only(slot_value.value)
        and not schema.is_copied(slot_value)
    ]
    forced_slot_values = tuple(
        slot_value for slot_value in eligible_slot_values if rng.random() < FORCED_VALUE_PROBABILITY
    )
    # The placeholder replaces only the literal value, and not the whole phrase that the aligner matched.
    aligned_spans = [span for span in pair.aligned_spans if span.fact not in forced_slot_values]
    aligned_spans += [span for span in literal_spans if span.fact in forced_slot_values]
    aligned_spans.sort(key=lambda span: span.start)
    return pair._replace(force_delexicalized=forced_slot_values, aligned_spans=aligned_spans)


def _extract_fragment_pairs(aligner: SlotAligner, shuffled_pairs: Sequence[AnnotatedPair]) -> Iterator[AlignedPair]:
    """Yield text fragments, each with the slot values that it realizes, if no training MR has that slot combination."""
    schema = aligner.schema
    if schema.acts:  # a fragment may not realize the dialogue act of the full text
        return
    quota = max(MIN_FRAGMENT_QUOTA, round(FRAGMENT_QUOTA_FRACTION * len(shuffled_pairs)))
    # The combinations of the training MRs start with a full quota, so that they get no fragments.
    combination_counts = Counter({_collect_slot_names(pair.slot_values): quota for pair, _ in shuffled_pairs})
    subject_slots = frozenset.intersection(*combination_counts)
    for pair, summary in shuffled_pairs[:MAX_FRAGMENT_SOURCE_COUNT]:
        if summary.unchecked_slot_values or not relabel_mr(schema, pair, summary):
            continue
        for fragment in _split_into_fragments(schema, pair, subject_slots):
            # This estimate from substring matches avoids aligning nearly all fragments.
            estimated_combination = frozenset(span.fact.slot for span in pair.aligned_spans if span.words in fragment)
            if not estimated_combination or combination_counts[estimated_combination] >= quota:
                continue
            alignment = aligner.align_slots(pair.slot_values, fragment)
            combination = _collect_slot_names(alignment.realized_slot_values)
            if combination and combination_counts[combination] < quota:
                combination_counts[combination] += 1
                yield AlignedPair(pair.acts, sorted(alignment.realized_slot_values), fragment, alignment.aligned_spans)


def _collect_slot_names(slot_values: Iterable[SlotValue]) -> frozenset[str]:
    return frozenset(slot_value.slot for slot_value in slot_values)


def _split_into_fragments(schema: Schema, pair: AlignedPair, subject_slots: frozenset[str]) -> list[str]:
    """Return the distinct fragments of a text that end with a period.

    They are the full text, each sentence, the text after the first sentence, and variants that start with "It is".

    :param subject_slots: Slots that every training MR has. A pronoun replaces their value at the start of a text.
    """
    first_sentence, *other_sentences = split_sentences(pair.text)
    fragments = [pair.text, first_sentence, " ".join(other_sentences), *other_sentences]
    if schema.english:
        pronoun = "It" if schema.capitals == "sentences" else "it"
        for slot_name, value in pair.slot_values:
            if slot_name in subject_slots and pair.text.startswith(f"{value} is "):
                fragments += [pronoun + fragment.removeprefix(value) for fragment in (pair.text, first_sentence)]
    return [fragment for fragment in dict.fromkeys(fragments) if fragment.endswith((".", "。"))]


class _MRSampler:
    """Samples single-act MRs by recombining the slot combinations and the values of training pairs."""

    def __init__(self, schema: Schema, pairs: Sequence[AlignedPair], rng: random.Random) -> None:
        self.schema = schema
        self.rng = rng
        # These lists keep duplicates, so that sampling follows the training frequencies.
        self.acts: list[str] = []
        self.combinations_by_act: dict[str, list[list[str]]] = defaultdict(list)
        self.groups_by_slot: dict[str, list[tuple[SlotValue, ...]]] = defaultdict(list)
        for pair in pairs:
            act, _ = pair.acts[0]
            groups = group_list_values(schema, pair.slot_values)
            self.acts.append(act)
            self.combinations_by_act[act].append([group[0].slot for group in groups])
            for group in groups:
                self.groups_by_slot[group[0].slot].append(group)

    def sample_mr(self) -> tuple[str, list[SlotValue]]:
        """Return an act and slot values. The slots are those of a training MR, with up to one added and one removed."""
        act = self.rng.choice(self.acts)
        base_combination, other_combination = self.rng.choices(self.combinations_by_act[act], k=2)
        slot_names = {*base_combination, self.rng.choice(other_combination)}
        if len(slot_names) > MIN_SLOT_COUNT and self.rng.random() < SLOT_DROP_PROBABILITY:
            slot_names.remove(self.rng.choice(sorted(slot_names - {self.schema.subject})))
        groups = [self.rng.choice(self.groups_by_slot[name]) for name in self.schema.slots if name in slot_names]
        return act, [slot_value for group in groups for slot_value in group]


def _generate_recombined_pairs(schema: Schema, pairs: Sequence[AlignedPair]) -> Iterator[AlignedPair]:
    """Yield sampled MRs with verified template texts that contain no default sentence."""
    remaining_count = min(len(pairs), TARGET_CORPUS_SIZE - len(pairs))
    if remaining_count <= 0:
        return
    source_pairs = [pair for pair in pairs if _is_recombinable(pair)]
    if not source_pairs:
        return
    rng = random.Random(RANDOM_SEED)
    sampler = _MRSampler(schema, source_pairs, rng)
    template_generator = TemplateGenerator(SlotVerifier(schema))
    for _ in range(MAX_ATTEMPTS_PER_PAIR * remaining_count):
        act, slot_values = sampler.sample_mr()
        acts = ((act, tuple(slot_values)),)
        candidate = rng.choice(template_generator.generate(acts, slot_values, TEMPLATE_CANDIDATE_COUNT))
        if not candidate.verification.faithful or candidate.has_default_sentence:
            continue
        # Statements that follow a question or a recommendation would train the model to omit the dialogue act.
        if act != schema.plain_act and len(split_sentences(candidate.text)) != 1:
            continue
        yield AlignedPair(acts, slot_values, candidate.text, candidate.verification.evidence)
        remaining_count -= 1
        if remaining_count == 0:
            return


def _is_recombinable(pair: AlignedPair) -> bool:
    """Return whether the MR has exactly one act, at least one slot value, and no empty value."""
    return len(pair.acts) == 1 and bool(pair.slot_values) and all(value for _, value in pair.slot_values)


def _oversample_rare_acts(schema: Schema, pairs: Sequence[AlignedPair]) -> list[AlignedPair]:
    """Return additional copies of the pairs that have a non-default dialogue act.

    Most recombined pairs have the default act. Without oversampling, a model would not learn the other acts.
    """
    rare_act_pairs = [pair for pair in pairs if any(act != schema.plain_act for act, _ in pair.acts)]
    copy_count = min(MAX_OVERSAMPLING_COPIES, TARGET_CORPUS_SIZE // max(1, len(pairs)) - 1)
    return rare_act_pairs * max(0, copy_count)
