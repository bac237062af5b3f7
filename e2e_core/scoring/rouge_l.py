"""ROUGE-L (Lin, 2004), with multiple references combined as in the E2E challenge's scorer."""

from collections.abc import Sequence

import numpy as np

from e2e_core.scoring.corpus import EvaluationCorpus
from e2e_core.scoring.overlap import Metric, create_ratio_metric

BETA = 1.2  # weight of recall relative to precision in the F-score


def compute_metric(corpus: EvaluationCorpus) -> Metric:
    """Return the mean ROUGE-L F-score of the segments."""
    f_scores = [_compute_f_score(hypothesis, references) for hypothesis, references in corpus.iter_ptb_segments()]
    return create_ratio_metric(np.array(f_scores))


def _compute_f_score(hypothesis: Sequence[int], references: Sequence[Sequence[int]]) -> float:
    """Return the F-score of the maximum precision and the maximum recall, which may come from different references."""
    lcs_lengths = _compute_lcs_lengths(hypothesis, references)
    if not any(lcs_lengths):
        return 0.0
    precision = max(lcs_lengths) / len(hypothesis)
    recall = max(length / len(reference) for length, reference in zip(lcs_lengths, references) if reference)
    return (1 + BETA**2) * precision * recall / (recall + BETA**2 * precision)


def _compute_lcs_lengths(hypothesis: Sequence[int], references: Sequence[Sequence[int]]) -> list[int]:
    """Return the length of the longest common subsequence (LCS) of the hypothesis and each reference.

    The algorithm is bit-parallel (Hyyrö, 2004): one integer encodes a row of the dynamic programming table, with a
    zero bit at each hypothesis position where the LCS length increases.
    """
    position_masks: dict[int, int] = {}  # token ID -> bit mask of its positions in the hypothesis
    for index, token_id in enumerate(hypothesis):
        position_masks[token_id] = position_masks.get(token_id, 0) | (1 << index)
    full_mask = (1 << len(hypothesis)) - 1
    lcs_lengths = []
    for reference in references:
        row = full_mask
        for token_id in reference:
            if matches := row & position_masks.get(token_id, 0):
                row = (row + matches) | (row - matches)
        lcs_lengths.append(len(hypothesis) - (row & full_mask).bit_count())
    return lcs_lengths
