"""Fallback rate: the fraction of the generated texts that the model did not write."""

from collections.abc import Sequence

import numpy as np

from e2e_core.scoring.corpus import EvaluationCorpus
from e2e_core.scoring.overlap import Metric, create_ratio_metric
from e2e_core.text import Text


def compute_metric(corpus: EvaluationCorpus) -> Metric | None:
    """Return the fallback rate of the hypotheses, or None if their generation methods are unknown."""
    return measure_texts(corpus.hypotheses)


def measure_texts(texts: Sequence[str]) -> Metric | None:
    """Return the fallback rate, which requires no references, or None if none of `texts` is a `Text`."""
    is_fallback = [text.method != "model" for text in texts if isinstance(text, Text)]
    return create_ratio_metric(np.array(is_fallback, np.float64)) if is_fallback else None
