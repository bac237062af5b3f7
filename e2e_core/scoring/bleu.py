"""BLEU (Papineni et al., 2002), following the protocol of the E2E challenge."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from e2e_core.data.ngrams import FloatArray, sum_by_index
from e2e_core.scoring.overlap import Metric, NgramMatches, NgramOverlap, TokenizedCorpus

# The train stage imports this module. Its only scoring dependencies in dvc.yaml are bleu, overlap and tokenizers.
if TYPE_CHECKING:
    from e2e_core.scoring.corpus import EvaluationCorpus


def compute_metric(corpus: "EvaluationCorpus") -> Metric:
    """Return BLEU with the `bleu_order` and `cased` settings of the corpus."""
    max_order = corpus.settings.bleu_order
    if corpus.settings.cased:
        return compute_text_bleu(corpus.tokenized, max_order, cased=True)
    return compute_bleu(corpus.overlap, corpus.overlap.matches_by_order[:max_order])


def compute_text_bleu(corpus: TokenizedCorpus, max_order: int = 4, *, cased: bool = False) -> Metric:
    """Return BLEU for a corpus whose n-grams have not been counted yet.

    :param max_order: Maximum n-gram order.
    :param cased: Whether matching is case-sensitive.
    """
    overlap = NgramOverlap(corpus.tokenize_for_bleu(cased=cased), corpus.reference_counts, max_order)
    return compute_bleu(overlap, overlap.iter_matches())


def compute_bleu(overlap: NgramOverlap, matches_by_order: Iterable[NgramMatches]) -> Metric:
    """Return BLEU from n-gram matches.

    The statistics of a segment are the hypothesis length, the closest reference length, the number of matching
    n-grams of each order, and the total number of n-grams of each order.

    :param matches_by_order: The matches of `overlap` for orders 1 to N. N is the maximum order of the score.
    """
    reference_lengths = _find_closest_reference_lengths(overlap)
    match_counts = [
        sum_by_index(matches.hypothesis_ngrams.text_indices, matches.clipped_counts, overlap.segment_count)
        for matches in matches_by_order
    ]
    max_order = len(match_counts)
    total_counts = [overlap.count_hypothesis_ngrams(order) for order in range(1, max_order + 1)]
    statistics = np.column_stack([overlap.hypothesis_lengths, reference_lengths, *match_counts, *total_counts])
    return Metric(statistics.astype(np.float64), partial(_compute_scores, max_order=max_order))


def _find_closest_reference_lengths(overlap: NgramOverlap) -> list[int]:
    """Return, for each hypothesis, the reference length closest to its length. A tie goes to the shorter reference."""
    lengths_by_set: dict[int, list[int]] = {}
    distinct_pairs = set(zip(overlap.reference_set_ids.tolist(), overlap.reference_lengths.tolist()))
    for set_id, length in sorted(distinct_pairs):
        lengths_by_set.setdefault(set_id, []).append(length)
    return [
        min(lengths_by_set[set_id], key=lambda length: abs(length - hypothesis_length))
        for set_id, hypothesis_length in zip(overlap.hypothesis_set_ids.tolist(), overlap.hypothesis_lengths.tolist())
    ]


def _compute_scores(statistics: FloatArray, max_order: int) -> FloatArray:
    """Return BLEU in [0, 1], with exponential smoothing, for each row of statistics."""
    scores = []
    for hypothesis_length, reference_length, *counts in statistics.astype(np.int64).tolist():
        result = BLEU.compute_bleu(
            correct=counts[:max_order],
            total=counts[max_order:],
            sys_len=hypothesis_length,
            ref_len=reference_length,
            smooth_method="exp",
            max_ngram_order=max_order,
        )
        scores.append(result.score / 100)
    return np.array(scores).clip(max=1)
