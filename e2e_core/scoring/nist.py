"""NIST (Doddington, 2002), as computed by mteval-v13a in the E2E challenge."""

import numpy as np

from e2e_core.data.ngrams import FloatArray, sum_by_index
from e2e_core.scoring.corpus import NIST_NGRAM_ORDER, EvaluationCorpus
from e2e_core.scoring.overlap import Metric

_BETA = np.log(2) / np.log(1.5) ** 2  # makes the brevity penalty 0.5 at a length ratio of 2/3
_MIN_LENGTH_RATIO = 1e-9  # keeps the logarithm finite for empty hypotheses


def compute_metric(corpus: EvaluationCorpus) -> Metric:
    """Return NIST.

    The statistics of a segment are the information of the matching n-grams of each order, the total number of
    n-grams of each order, the total length of the references, the number of references, and 1 to count the segment.
    """
    overlap = corpus.overlap
    segment_count = overlap.segment_count
    matched_information = []
    total_counts = []
    # The information of an n-gram is log2(frequency of its (n-1)-gram prefix / its frequency) in the references.
    # The prefix of a unigram is empty, and its frequency is the number of tokens.
    prefix_frequencies = np.array([float(overlap.reference_lengths.sum())])
    for order, matches in enumerate(overlap.matches_by_order[:NIST_NGRAM_ORDER], 1):
        hypothesis_ngrams, reference_ngrams, _, clipped_counts = matches
        frequencies = sum_by_index(
            reference_ngrams.ngram_ids, reference_ngrams.frequencies, reference_ngrams.distinct_count
        )
        information = np.log2(prefix_frequencies[reference_ngrams.prefix_ids].clip(min=1) / frequencies.clip(min=1))
        weighted_counts = clipped_counts * information[hypothesis_ngrams.ngram_ids]
        matched_information.append(sum_by_index(hypothesis_ngrams.text_indices, weighted_counts, segment_count))
        total_counts.append(overlap.count_hypothesis_ngrams(order))
        prefix_frequencies = frequencies
    reference_lengths = sum_by_index(overlap.reference_set_ids, overlap.reference_lengths, segment_count)
    columns = [*matched_information, *total_counts, reference_lengths, overlap.reference_counts, np.ones(segment_count)]
    return Metric(np.column_stack(columns), _compute_scores)


def _compute_scores(statistics: FloatArray) -> FloatArray:
    matched_information = statistics[:, :NIST_NGRAM_ORDER]
    total_counts = statistics[:, NIST_NGRAM_ORDER:-3]
    reference_lengths, reference_counts, segment_counts = statistics[:, -3:].T
    effective_reference_lengths = (reference_lengths * segment_counts / reference_counts).clip(min=1)
    length_ratios = (total_counts[:, 0] / effective_reference_lengths).clip(_MIN_LENGTH_RATIO, 1)
    brevity_penalties = np.exp(-_BETA * np.log(length_ratios) ** 2)
    scores: FloatArray = (matched_information / total_counts.clip(min=1)).sum(axis=1) * brevity_penalties
    return scores
