"""Minimum Bayes risk decoding (MBR; Kumar and Byrne, 2004): select the candidate with the highest expected BLEU.

An n-gram that occurs in one reference with probability p occurs in at least one of R references with probability
1 - (1 - p) ** R. A candidate is therefore scored from the probabilities of its n-grams, instead of against each
possible reference (DeNero et al., 2009).
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from e2e_core.data.examples import Tokens
from e2e_core.data.ngrams import (
    MAX_NGRAM_OCCURRENCES,
    MBR_NGRAM_ORDER,
    FloatArray,
    IntArray,
    count_ngrams,
    encode_bleu_tokens,
    sum_by_index,
)
from e2e_core.models.ngram_predictor import NgramPredictor

# Added to the expected match count of each n-gram order, so that its logarithm is finite.
MATCH_SMOOTHING = 0.01


class NgramProbabilities(NamedTuple):
    """The probabilities that the candidates' n-grams occur in a reference, and the length of that reference."""

    # For each n-gram order: the candidate index and the probability of each n-gram occurrence.
    occurrences: list[tuple[IntArray, FloatArray]]
    # [candidates or 1, any] equally probable reference lengths.
    reference_lengths: FloatArray


def estimate_from_samples(candidates: Sequence[Tokens], samples: Sequence[Tokens]) -> NgramProbabilities:
    """Return the relative frequencies of the candidates' n-grams in `samples`.

    :param candidates: The candidates for one source.
    :param samples: Pseudo-references, sampled from the model for the same source.
    """
    occurrences = []
    for counts in count_ngrams(encode_bleu_tokens([*candidates, *samples]), MBR_NGRAM_ORDER):
        candidate_counts, sample_counts = counts.split_at(len(candidates))
        candidate_indices, candidate_occurrence_ids = candidate_counts.expand_occurrences()
        _, sample_occurrence_ids = sample_counts.expand_occurrences()
        frequencies = np.bincount(sample_occurrence_ids, minlength=counts.distinct_count * MAX_NGRAM_OCCURRENCES)
        occurrences.append((candidate_indices, frequencies[candidate_occurrence_ids] / len(samples)))
    return NgramProbabilities(occurrences, np.array([list(map(len, samples))], np.float64))


def estimate_from_predictor(
    ngram_predictor: NgramPredictor, sources: Sequence[Tokens], candidate_lists: Sequence[Sequence[Tokens]]
) -> NgramProbabilities:
    """Return the predicted probabilities of the candidates' n-grams.

    :param candidate_lists: The candidates for each source. The result indexes the concatenation of these lists.
    """
    source_indices = np.repeat(np.arange(len(sources)), list(map(len, candidate_lists)))  # [candidates]
    probabilities = ngram_predictor.predict_probabilities(sources)  # [B, n-grams]
    occurrences = [
        (candidate_indices, probabilities[source_indices[candidate_indices], ngram_indices])
        for candidate_indices, ngram_indices in ngram_predictor.find_ngrams(list(chain(*candidate_lists)))
    ]
    # The expected length of a reference is the sum of its unigram probabilities.
    expected_lengths = probabilities[:, ngram_predictor.is_unigram].sum(1, keepdims=True)  # [B, 1]
    return NgramProbabilities(occurrences, expected_lengths[source_indices])


def compute_expected_bleu(
    candidates: Sequence[Tokens], ngram_probabilities: NgramProbabilities, reference_count: int, brevity_weight: float
) -> FloatArray:
    """Return the logarithm of each candidate's expected BLEU.

    :param reference_count: Number of references that BLEU is assumed to be computed against.
    :param brevity_weight: Weight of the logarithm of the brevity penalty; 1 in standard BLEU.
    """
    lengths = np.array(list(map(len, candidates)))
    log_precision_sum = np.zeros(len(candidates))
    for order, (candidate_indices, probabilities) in enumerate(ngram_probabilities.occurrences, 1):
        match_probabilities = 1 - (1 - probabilities) ** reference_count
        expected_matches = sum_by_index(candidate_indices, match_probabilities, len(candidates))
        ngram_counts = (lengths - order + 1).clip(min=1)
        log_precision_sum += np.log((expected_matches + MATCH_SMOOTHING) / ngram_counts)
    length_ratios = ngram_probabilities.reference_lengths / lengths[:, None]
    log_brevity_penalty: FloatArray = np.minimum(0, 1 - length_ratios).mean(1)
    return log_precision_sum / MBR_NGRAM_ORDER + brevity_weight * log_brevity_penalty
