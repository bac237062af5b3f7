"""N-gram overlap between hypotheses and references, and the `Metric` type that every metric returns."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from e2e_core.data.ngrams import (
    EncodedTexts,
    FloatArray,
    IntArray,
    NgramCounts,
    compute_run_start_mask,
    count_ngrams,
    look_up_sorted,
)
from e2e_core.errors import InputError
from e2e_core.scoring.tokenizers import TOKENIZERS, select_tokenizer_name


class Metric(NamedTuple):
    """Additive sufficient statistics for each segment, and the function that scores any sum of them.

    Corpus scores, sentence scores and bootstrap samples are all computed from these, without the texts.
    """

    statistics: FloatArray  # [segments, statistics]
    compute_scores: Callable[[FloatArray], FloatArray]  # [samples, statistics] -> [samples]

    @property
    def value(self) -> float:
        """The corpus-level score."""
        return float(self.compute_scores(self.statistics.sum(axis=0, keepdims=True))[0])


class MetricUnavailableError(InputError):
    """A metric is undefined for the corpus, or its tool cannot run. The message states the reason and the remedy."""


def create_ratio_metric(numerators: FloatArray, denominators: FloatArray | None = None) -> Metric:
    """Return the metric sum(numerators) / sum(denominators).

    :param numerators: One value per segment.
    :param denominators: One count per segment. Defaults to ones, which gives the mean of the numerators.
    """
    if denominators is None:
        denominators = np.ones_like(numerators)
    statistics = np.stack([numerators, denominators], axis=1)
    return Metric(statistics, lambda totals: totals[:, 0] / totals[:, 1].clip(min=1))


class NgramMatches(NamedTuple):
    """The n-gram counts and matches of one order."""

    hypothesis_ngrams: NgramCounts
    reference_ngrams: NgramCounts
    document_frequencies: IntArray  # for each n-gram ID, the number of reference sets that contain it
    clipped_counts: IntArray  # `hypothesis_ngrams.frequencies`, clipped to the maximum frequency in any one reference


class TokenizedCorpus:
    """Hypotheses and references as one list of texts: all hypotheses first, then the references of each segment."""

    def __init__(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        self.texts = [*hypotheses, *chain.from_iterable(references)]
        self.tokenizer_name = select_tokenizer_name(references)
        self.reference_counts = np.array(list(map(len, references)))  # [segments]
        self.whitespace_tokens = EncodedTexts.from_texts(map(str.split, self.texts))

    def tokenize_for_bleu(self, *, cased: bool = False) -> EncodedTexts:
        """Return the texts as sacreBLEU tokens, lowercased unless `cased` is true."""
        tokenize = TOKENIZERS[self.tokenizer_name]
        # Only the `zh` tokenizer depends on context across whitespace. The others run once per distinct word.
        if self.tokenizer_name == "zh":
            units = EncodedTexts.from_texts([text] for text in self.texts)
        else:
            units = self.whitespace_tokens
        return units.retokenize(lambda unit: tokenize(unit if cased else unit.lower()).split())


class NgramOverlap:
    """Matches the n-grams of each hypothesis against its reference set."""

    def __init__(
        self, tokens: EncodedTexts, reference_counts: IntArray, max_order: int, set_ids: IntArray | None = None
    ) -> None:
        """
        :param tokens: All hypotheses, followed by the references of each segment.
        :param reference_counts: Number of references of each segment.
        :param max_order: Maximum n-gram order.
        :param set_ids: Reference set ID of each segment. Segments with the same ID pool their references.
            Defaults to the segment indices.
        """
        self.tokens = tokens
        self.reference_counts = reference_counts
        self.max_order = max_order
        self.segment_count = len(reference_counts)
        self.hypothesis_set_ids = np.arange(self.segment_count) if set_ids is None else set_ids  # [segments]
        self.reference_set_ids = np.repeat(self.hypothesis_set_ids, reference_counts)  # [references]
        self.hypothesis_lengths, self.reference_lengths = np.split(tokens.lengths, [self.segment_count])

    @cached_property
    def matches_by_order(self) -> list[NgramMatches]:
        """The matches of orders 1 to `max_order`, cached for use by several metrics."""
        return list(self.iter_matches())

    def iter_matches(self) -> Iterator[NgramMatches]:
        """Return an iterator over the matches of orders 1 to `max_order`, which keeps none of them in memory."""
        return map(self._match_ngrams, count_ngrams(self.tokens, self.max_order))

    def count_hypothesis_ngrams(self, order: int) -> IntArray:
        """Return the number of n-grams of length `order` in each hypothesis."""
        return (self.hypothesis_lengths - (order - 1)).clip(min=0)

    def _match_ngrams(self, ngrams: NgramCounts) -> NgramMatches:
        hypothesis_ngrams, reference_ngrams = ngrams.split_at(self.segment_count)
        # Group the reference rows by (n-gram, reference set). The keys are already sorted unless references are pooled.
        reference_keys = reference_ngrams.compute_keys(self.reference_set_ids)
        sorted_rows = np.argsort(reference_keys, kind="stable")
        group_starts = np.flatnonzero(compute_run_start_mask(reference_keys[sorted_rows]))
        first_rows = sorted_rows[group_starts]
        max_frequencies = np.maximum.reduceat(reference_ngrams.frequencies[sorted_rows], group_starts)

        hypothesis_keys = hypothesis_ngrams.compute_keys(self.hypothesis_set_ids)
        clip_limits = look_up_sorted(reference_keys[first_rows], max_frequencies, hypothesis_keys)
        clipped_counts = np.minimum(hypothesis_ngrams.frequencies, clip_limits, dtype=np.int32)
        document_frequencies = np.bincount(reference_ngrams.ngram_ids[first_rows], minlength=ngrams.distinct_count)
        return NgramMatches(hypothesis_ngrams, reference_ngrams, document_frequencies, clipped_counts)
