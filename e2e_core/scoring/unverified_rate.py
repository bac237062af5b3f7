"""Unverified rate: the fraction of hypotheses that have verification warnings but no slot error."""

import numpy as np

from e2e_core.scoring.corpus import EvaluationCorpus
from e2e_core.scoring.overlap import Metric, create_ratio_metric


def compute_metric(corpus: EvaluationCorpus) -> Metric | None:
    """Return the unverified rate, or None if no segment has an MR."""
    if not any(segment.mr for segment in corpus.segments):
        return None
    is_unverified = [verification.status == "unverified" for verification in corpus.verifications]
    return create_ratio_metric(np.array(is_unverified, np.float64))
