"""Augmentation of a spreadsheet: random texts for its rows, each made of the sentences of several training texts."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial, reduce
from itertools import chain, cycle, islice
from operator import or_
from statistics import median_high

from e2e_core.data.rows import Row
from e2e_core.preprocessing.relabeling import AlignedPair, label_texts
from e2e_core.slots.content_selection import is_mentionable, select_required
from e2e_core.slots.english import is_finite_verb
from e2e_core.slots.phrases import split_sentences
from e2e_core.slots.slot_templates import group_list_values
from e2e_core.slots.template_generator import SentenceCandidate, TemplateGenerator
from e2e_core.slots.verifier import SlotVerifier

RANDOM_SEED = 0
RECOMBINED_PAIR_COUNT = 200
MAX_ATTEMPTS_PER_PAIR = 4
MAX_SOURCE_ROW_COUNT = 200
# Number of texts that are sampled in each attempt. The least fragmented one is kept.
DRAFT_COUNT = 3
# Fraction of the texts that have only the required slots, and what shares a sentence with them.
SHORT_TEXT_FRACTION = 0.08
# Maximum fraction of a freely written corpus's texts that start with the same words, with the values masked.
MAX_OPENING_FRACTION = 0.16
OPENING_LENGTH = 4
# A sentence is sampled in proportion to its slot count to this power, to favor long sentences,
SLOT_COUNT_EXPONENT = 3
# and e times less often for each step of this size in its cost, which rises with each compression.
COST_TEMPERATURE = 0.1


class TextSampler:
    """Samples texts for one row from the templates of the verifier's schema."""

    def __init__(self, verifier: SlotVerifier, row: Row) -> None:
        schema = verifier.schema
        _, slot_values = schema.normalize_mr(row.mr)
        self.required = select_required(schema, slot_values)
        self.generator = TemplateGenerator(verifier)
        groups = group_list_values(
            schema, [value for value in slot_values if value in self.required or is_mentionable(schema, value)]
        )
        self.row = row
        self.groups = groups
        self.is_faithful = cache(partial(self.generator.is_faithful, act="", groups=groups))
        self.required_mask = sum(1 << index for index, group in enumerate(groups) if group[0] in self.required)
        candidates = [
            *self.generator.build_corpus_candidates("", groups),
            *self.generator.build_custom_candidates(groups),
        ]
        # An opening has to realize the required slots that no other sentence does.
        continuation_mask = reduce(
            or_, (candidate.coverage_mask for candidate in candidates if not candidate.is_initial), 0
        )
        opening_mask = self.required_mask & ~continuation_mask
        self.weights = {
            candidate: candidate.coverage_mask.bit_count() ** SLOT_COUNT_EXPONENT
            * math.exp(-candidate.cost / COST_TEMPERATURE)
            for candidate in candidates
            if not (candidate.is_initial and opening_mask & ~candidate.coverage_mask)
        }

    def sample_pair(self, slot_count: int, sentence_count: int, rng: random.Random) -> AlignedPair | None:
        """Return the least fragmented of DRAFT_COUNT texts that is verified and has the required slots, if any."""
        texts = [self._sample_text(slot_count, sentence_count, rng) for _ in range(DRAFT_COUNT)]
        row = self.row._replace(texts=tuple(sorted(dict.fromkeys(texts), key=_compute_fragmentation)))
        labeled_pairs = label_texts(self.generator.verifier, [row])
        return next(
            (
                pair
                for pair, is_verified in labeled_pairs
                if is_verified and set(self.required) <= set(pair.slot_values)
            ),
            None,
        )

    def _sample_text(self, slot_count: int, sentence_count: int, rng: random.Random) -> str:
        """Return an opening, then sentences for the required slots, then sentences for optional slots.

        The last are added only until the text has `slot_count` slots or `sentence_count` sentences. The text lacks a
        required slot if no sentence fits it.
        """
        cover: list[SentenceCandidate] = []
        covered_mask = 0
        while self.required_mask & ~covered_mask or (
            covered_mask.bit_count() < slot_count and len(cover) < sentence_count
        ):
            target_mask = self.required_mask & ~covered_mask or ~covered_mask
            choices = [
                candidate
                for candidate in self.weights
                if candidate.is_initial == (not cover)
                and candidate.coverage_mask & target_mask
                and not candidate.coverage_mask & covered_mask
            ]
            if not choices:
                break
            (candidate,) = rng.choices(choices, [self.weights[choice] for choice in choices])
            if self.is_faithful(candidate):
                cover.append(candidate)
                covered_mask |= candidate.coverage_mask
            else:
                del self.weights[candidate]
        if not cover and self.generator.verifier.has_custom_sentences:  # they take precedence over every opening
            return self._compose_text(slot_count, rng)
        return self.generator.join_sentences(
            self.generator.aggregate_sentences(tuple(cover), self.groups, subject_mask=0)
        )

    def _compose_text(self, slot_count: int, rng: random.Random) -> str:
        """Return the template generator's text for the required slots and random others, `slot_count` in all."""
        groups = sorted(rng.sample(self.groups, len(self.groups)), key=lambda group: group[0] not in self.required)
        slot_values = list(chain(*groups[: max(slot_count, self.required_mask.bit_count())]))
        return self.generator.generate((("", tuple(slot_values)),), slot_values)[0].text


def recombine_sentences(verifier: SlotVerifier, rows: Sequence[Row], pairs: Sequence[AlignedPair]) -> list[AlignedPair]:
    """Return up to RECOMBINED_PAIR_COUNT verified texts for random `rows`. The result is deterministic.

    :param pairs: The labeled training texts. The new texts have as many slots as these, and about as many sentences.
    """
    schema = verifier.schema
    rng = random.Random(RANDOM_SEED)
    source_rows = rng.sample(rows, min(len(rows), MAX_SOURCE_ROW_COUNT))
    get_sampler = cache(lambda row: TextSampler(verifier, row))
    slot_counts = [len(group_list_values(schema, pair.slot_values)) for pair in pairs]
    sentence_count = median_high(len(split_sentences(pair.text)) for pair in pairs) + 1
    max_opening_count = (MAX_OPENING_FRACTION if schema.is_free_form else 1) * RECOMBINED_PAIR_COUNT
    opening_counts: Counter[str] = Counter()
    new_pairs: list[AlignedPair] = []
    for row in islice(cycle(source_rows), RECOMBINED_PAIR_COUNT):
        sampler = get_sampler(row)
        for _ in range(MAX_ATTEMPTS_PER_PAIR):
            slot_count = 1 if rng.random() < SHORT_TEXT_FRACTION else rng.choice(slot_counts)
            pair = sampler.sample_pair(slot_count, sentence_count, rng)
            if pair and opening_counts[_get_opening(pair)] < max_opening_count:
                opening_counts[_get_opening(pair)] += 1
                new_pairs.append(pair)
                break
    return new_pairs


def _compute_fragmentation(text: str) -> float:
    """Return the number of sentences and repeated verbs per word. "X is £5. It is red." has three in six words."""
    words = text.lower().replace("it's", "it is").split()
    verbs = list(filter(is_finite_verb, words))
    return (len(split_sentences(text)) + len(verbs) - len(set(verbs))) / max(1, len(words))


def _get_opening(pair: AlignedPair) -> str:
    """Return the first OPENING_LENGTH words of the text, with its values masked."""
    text = pair.text
    for _, _, start, end in reversed(pair.aligned_spans):
        text = f"{text[:start]}_{text[end:]}"
    return " ".join(text.replace(" an ", " a ").split()[:OPENING_LENGTH])
