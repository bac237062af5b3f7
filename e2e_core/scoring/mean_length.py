"""The mean length of the hypotheses."""

import numpy as np

from e2e_core.scoring.corpus import EvaluationCorpus
from e2e_core.scoring.overlap import Metric, create_ratio_metric


def compute_metric(corpus: EvaluationCorpus) -> Metric:
    """Return the mean number of BLEU tokens per hypothesis."""
    return create_ratio_metric(corpus.overlap.hypothesis_lengths.astype(np.float64))
