"""chrF (Popović, 2015), with sacreBLEU's defaults: character 6-grams, case-sensitive, without whitespace."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from e2e_core.data.ngrams import EncodedTexts, FloatArray, count_ngrams, look_up_sorted, sum_by_index
from e2e_core.parallel import MIN_TEXTS_PER_PROCESS, map_in_processes
from e2e_core.scoring.corpus import EvaluationCorpus, Segment
from e2e_core.scoring.overlap import Metric

MAX_NGRAM_ORDER = 6
BETA = 2  # weight of recall relative to precision in the F-score
CHUNK_SIZE = 100  # segments whose n-grams are counted at once, so that their arrays fit in the CPU cache


def compute_metric(corpus: EvaluationCorpus) -> Metric:
    """Return chrF in [0, 1].

    The statistics of a segment are the hypothesis's, the best reference's and the matching n-grams of each order.
    """
    chunks = [corpus.segments[start : start + CHUNK_SIZE] for start in range(0, len(corpus.segments), CHUNK_SIZE)]
    statistics = map_in_processes(_compute_statistics, chunks, MIN_TEXTS_PER_PROCESS // CHUNK_SIZE)
    return Metric(np.concatenate(statistics), _compute_scores)


def _compute_statistics(segments: Sequence[Segment]) -> FloatArray:
    _, hypotheses, reference_lists = zip(*segments)
    characters = EncodedTexts.from_texts("".join(text.split()) for text in chain(hypotheses, *reference_lists))
    reference_counts = np.array(list(map(len, reference_lists)))
    segment_indices = np.repeat(np.arange(len(segments)), reference_counts)  # [references]

    match_counts = []
    for ngrams in count_ngrams(characters, MAX_NGRAM_ORDER):
        hypothesis_ngrams, reference_ngrams = ngrams.split_at(len(segments))
        hypothesis_frequencies = look_up_sorted(
            hypothesis_ngrams.compute_keys(),
            hypothesis_ngrams.frequencies,
            reference_ngrams.compute_keys(segment_indices),
        )
        matches = np.minimum(hypothesis_frequencies, reference_ngrams.frequencies)
        match_counts.append(sum_by_index(reference_ngrams.text_indices, matches, len(segment_indices)))

    ngram_counts = (characters.lengths[:, None] - np.arange(MAX_NGRAM_ORDER)).clip(min=0)  # [texts, orders]
    reference_totals = ngram_counts[len(segments) :]
    hypothesis_totals = ngram_counts[segment_indices] * (reference_totals > 0)
    statistics = np.column_stack([hypothesis_totals, reference_totals, *match_counts])
    ranking = np.lexsort([-_compute_scores(statistics), segment_indices])  # by segment, with the best reference first
    best_statistics: FloatArray = statistics[ranking[reference_counts.cumsum() - reference_counts]]
    return best_statistics


def _compute_scores(statistics: FloatArray) -> FloatArray:
    hypothesis_totals, reference_totals, match_counts = np.hsplit(statistics, 3)
    order_counts = (hypothesis_totals * reference_totals > 0).sum(1).clip(min=1)
    precisions = (match_counts / hypothesis_totals.clip(min=1)).sum(1) / order_counts
    recalls = (match_counts / reference_totals.clip(min=1)).sum(1) / order_counts
    denominators = BETA**2 * precisions + recalls
    scores: FloatArray = (1 + BETA**2) * precisions * recalls / np.where(denominators > 0, denominators, 1)
    return scores
