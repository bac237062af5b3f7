"""Distinct-2 (Li et al., 2016), a measure of diversity: the fraction of the hypotheses' bigrams that is distinct."""

import numpy as np

from e2e_core.scoring.corpus import EvaluationCorpus


def compute_metric(corpus: EvaluationCorpus) -> float:
    """Return the number of distinct bigrams of BLEU tokens divided by the number of all bigrams, or 0 without any."""
    bigrams = corpus.overlap.matches_by_order[1].hypothesis_ngrams
    return len(np.unique(bigrams.ngram_ids)) / max(1, int(bigrams.frequencies.sum()))
