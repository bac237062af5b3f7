"""BLEU with pooled references, following the protocol of the baseline system."""

from collections.abc import Hashable, Sequence

import numpy as np

from e2e_core.scoring.bleu import compute_bleu
from e2e_core.scoring.corpus import EvaluationCorpus
from e2e_core.scoring.overlap import Metric, NgramOverlap, TokenizedCorpus
from e2e_core.scoring.tokenizers import tokenize_without_punctuation

MAX_NGRAM_ORDER = 4  # fixed by the protocol; independent of `score.bleu_order`


def compute_metric(corpus: EvaluationCorpus) -> Metric:
    """Return BLEU in which the segments that have the same delexicalized MR pool their references."""
    pool_keys: list[Hashable] = []
    for index, (acts, slot_values) in enumerate(corpus.normalized_mrs):
        if not acts:  # a segment without an MR is not pooled
            pool_keys.append(index)
            continue
        act_names = [name.casefold() for name, _ in acts]
        delexicalized_pairs = sorted(
            (slot_value.slot, "" if corpus.schema.is_copied(slot_value) else slot_value.value)
            for slot_value in slot_values
        )
        pool_keys.append((*act_names, *delexicalized_pairs))
    return compute_pooled_bleu(corpus.tokenized, pool_keys)


def compute_pooled_bleu(corpus: TokenizedCorpus, pool_keys: Sequence[Hashable]) -> Metric:
    """Return case-insensitive BLEU without punctuation, with each segment weighted by its number of references.

    :param pool_keys: A key for each segment. Segments with equal keys are scored against all of their references.
    """
    tokens = corpus.whitespace_tokens.retokenize(tokenize_without_punctuation)
    set_ids_by_key = {key: set_id for set_id, key in enumerate(dict.fromkeys(pool_keys))}
    set_ids = np.array([set_ids_by_key[key] for key in pool_keys])
    overlap = NgramOverlap(tokens, corpus.reference_counts, MAX_NGRAM_ORDER, set_ids)
    metric = compute_bleu(overlap, overlap.iter_matches())
    return metric._replace(statistics=metric.statistics * corpus.reference_counts[:, None])
