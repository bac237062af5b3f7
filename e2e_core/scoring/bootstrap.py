"""Confidence intervals and paired significance tests by bootstrap resampling of the segments (Koehn, 2004)."""

from typing import NamedTuple

import numpy as np

from e2e_core.data.ngrams import FloatArray
from e2e_core.scoring.overlap import Metric

_CHUNK_SIZE = 50  # resamples per matrix product
_INTERVAL_PERCENTILES = (2.5, 97.5)  # bounds of the 95% confidence interval
_TIE_TOLERANCE = 1e-12  # score differences this close are equal up to rounding error


class PairedTestResult(NamedTuple):
    """The comparison of systems A and B on one metric. The field names are keys of the JSON output."""

    a: float  # score of system A
    b: float  # score of system B
    difference: float  # b - a
    ci95: list[float]  # 95% confidence interval of the difference
    p_value: float


def compute_bootstrap_scores(metrics: dict[str, Metric], resample_count: int, seed: int) -> dict[str, FloatArray]:
    """Return each metric's scores on `resample_count` bootstrap resamples of the segments.

    :param seed: Seed of the resampling. All metrics use the same resamples, and so does another system with the
        same seed and segment count, which is what pairs the test.
    """
    statistics = np.concatenate([metric.statistics for metric in metrics.values()], axis=1)  # [segments, columns]
    segment_count = len(statistics)
    rng = np.random.default_rng(seed)
    chunk_totals = []
    for start in range(0, resample_count, _CHUNK_SIZE):
        chunk_size = min(_CHUNK_SIZE, resample_count - start)
        draw_counts = [
            np.bincount(rng.integers(segment_count, size=segment_count), minlength=segment_count)
            for _ in range(chunk_size)
        ]
        chunk_totals.append(np.array(draw_counts, np.float64) @ statistics)  # [chunk, segments] -> [chunk, columns]
    column_ends = np.cumsum([metric.statistics.shape[1] for metric in metrics.values()])
    totals_by_metric = np.split(np.concatenate(chunk_totals), column_ends, axis=1)
    return {name: metric.compute_scores(totals) for (name, metric), totals in zip(metrics.items(), totals_by_metric)}


def compute_confidence_interval(samples: FloatArray) -> list[float]:
    """Return the lower and upper bounds of the 95% percentile interval of the bootstrap `samples`."""
    return [round(float(bound), 6) for bound in np.percentile(samples, _INTERVAL_PERCENTILES)]


def run_paired_test(score_a: float, score_b: float, samples_a: FloatArray, samples_b: FloatArray) -> PairedTestResult:
    """Return the result of a two-sided paired bootstrap test.

    The p-value is the fraction of resampled differences, centered on zero, whose magnitude is at least that of the
    observed difference, with add-one smoothing.

    :param samples_a: Bootstrap scores of system A.
    :param samples_b: Bootstrap scores of system B on the same resamples.
    """
    observed_difference = score_b - score_a
    differences = samples_b - samples_a
    is_extreme = np.abs(differences - differences.mean()) >= abs(observed_difference) - _TIE_TOLERANCE
    p_value = (int(is_extreme.sum()) + 1) / (len(differences) + 1)
    return PairedTestResult(
        a=round(score_a, 6),
        b=round(score_b, 6),
        difference=round(observed_difference, 6),
        ci95=compute_confidence_interval(differences),
        p_value=round(p_value, 6),
    )
