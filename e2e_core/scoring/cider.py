"""CIDEr-D (Vedantam et al., 2015)."""

import numpy as np

from e2e_core.data.ngrams import FloatArray, NgramCounts, look_up_sorted, sum_by_index
from e2e_core.scoring.corpus import EvaluationCorpus
from e2e_core.scoring.overlap import Metric, MetricUnavailableError, NgramMatches, NgramOverlap, create_ratio_metric

MAX_NGRAM_ORDER = 4
SIGMA = 6.0  # standard deviation of the Gaussian length penalty
SCALE = 10  # the official code multiplies the mean similarity by this factor
_MIN_NORM = 1e-30  # prevents division by zero for a text without weighted n-grams


def compute_metric(corpus: EvaluationCorpus) -> Metric:
    """Return CIDEr-D, with the references of each segment as one document for the IDF weights."""
    overlap = NgramOverlap(corpus.ptb_tokens, corpus.tokenized.reference_counts, MAX_NGRAM_ORDER)
    segment_indices = overlap.reference_set_ids  # [references]
    similarities = np.zeros(len(segment_indices))
    has_weighted_ngrams = False
    for matches in overlap.iter_matches():
        similarities += _compute_similarities(overlap, matches)
        document_frequencies = matches.document_frequencies[matches.reference_ngrams.ngram_ids]
        has_weighted_ngrams |= bool((document_frequencies < overlap.segment_count).any())
    if not has_weighted_ngrams:
        raise MetricUnavailableError(
            "an n-gram that occurs in the references of every MR has an IDF weight of 0, and there is no other. "
            "Score several MRs with different references."
        )

    # The official code measures length in bigrams.
    hypothesis_lengths = overlap.count_hypothesis_ngrams(2)[segment_indices]
    reference_lengths = (overlap.reference_lengths - 1).clip(min=0)
    similarities *= np.exp(-((hypothesis_lengths - reference_lengths) ** 2) / (2 * SIGMA**2))

    segment_totals = sum_by_index(segment_indices, similarities, overlap.segment_count)
    return create_ratio_metric(SCALE / MAX_NGRAM_ORDER * segment_totals / overlap.reference_counts)


def _compute_similarities(overlap: NgramOverlap, matches: NgramMatches) -> FloatArray:
    """Return the clipped TF-IDF cosine similarity of each reference to its hypothesis, for one n-gram order."""
    hypothesis_ngrams, reference_ngrams = matches.hypothesis_ngrams, matches.reference_ngrams
    segment_indices = overlap.reference_set_ids
    reference_count = len(segment_indices)
    squared_idf = np.log(overlap.segment_count / matches.document_frequencies.clip(min=1)) ** 2

    hypothesis_squared_norms = _compute_squared_norms(hypothesis_ngrams, squared_idf, overlap.segment_count)
    reference_squared_norms = _compute_squared_norms(reference_ngrams, squared_idf, reference_count)
    norm_products = np.sqrt(hypothesis_squared_norms[segment_indices] * reference_squared_norms).clip(min=_MIN_NORM)

    # For each row of `reference_ngrams`, the frequency of its n-gram in the hypothesis of the same segment.
    hypothesis_frequencies = look_up_sorted(
        hypothesis_ngrams.compute_keys(), hypothesis_ngrams.frequencies, reference_ngrams.compute_keys(segment_indices)
    )
    clipped_frequencies = np.minimum(hypothesis_frequencies, reference_ngrams.frequencies)
    products = clipped_frequencies * reference_ngrams.frequencies * squared_idf[reference_ngrams.ngram_ids]
    similarities: FloatArray = sum_by_index(reference_ngrams.text_indices, products, reference_count) / norm_products
    return similarities


def _compute_squared_norms(ngrams: NgramCounts, squared_idf: FloatArray, text_count: int) -> FloatArray:
    """Return the squared norm of the TF-IDF vector of each text."""
    return sum_by_index(ngrams.text_indices, ngrams.frequencies**2 * squared_idf[ngrams.ngram_ids], text_count)
