"""Slot error rate: the number of slot errors divided by the number of slot values that the verifier can check.

An optional slot value that a hypothesis omits counts in neither.
"""

import numpy as np

from e2e_core.scoring.corpus import EvaluationCorpus
from e2e_core.scoring.overlap import Metric, create_ratio_metric


def compute_metric(corpus: EvaluationCorpus) -> Metric | None:
    """Return the slot error rate, or None if no slot value can be checked."""
    error_counts = [len(verification.faults) for verification in corpus.verifications]
    checked_counts = [
        len(slot_values) - len(verification.unchecked)
        for slot_values, verification in zip(corpus.scored_slot_values, corpus.verifications)
    ]
    if not any(checked_counts):
        return None
    return create_ratio_metric(np.array(error_counts, np.float64), np.array(checked_counts, np.float64))
