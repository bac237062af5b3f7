"""Ancestral sampling, with temperature and nucleus truncation.

The samples for one source often have a common prefix, so the decoder state has one row per distinct prefix.
"""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from e2e_core.data.examples import Tokens
from e2e_core.decoding.hypotheses import BLOCK_SIZE, Hypothesis, decode_hypotheses, split_into_blocks
from e2e_core.models.base import Model

# Quantiles are clamped below 1, so that rounding cannot select an index past the last nonzero weight.
MAX_QUANTILE = 1 - 1e-6


@torch.inference_mode()
def sample_hypotheses(
    model: Model,
    sources: Sequence[Tokens],
    max_length: int,
    sample_count: int,
    seed: int,
    temperature: float = 1,
    top_p: float = 1,
) -> list[list[Hypothesis]]:
    """Return `sample_count` samples per source, which may include duplicates.

    :param max_length: Maximum number of decoding steps.
    :param temperature: Divisor of the logits.
    :param top_p: Probability mass of the nucleus to sample from; 1 disables truncation.
    """
    state = model.start(sources)
    last_ids = None
    quantiles_by_source = [_draw_quantiles(source, sample_count, seed, max_length) for source in sources]
    quantiles = torch.from_numpy(np.concatenate(quantiles_by_source, 1)).to(model.device)  # [T, B * sample_count]
    active_indices = torch.arange(len(sources) * sample_count, device=model.device)  # the unfinished samples
    row_indices = active_indices // sample_count  # the decoder row of each unfinished sample
    token_ids = active_indices.new_zeros(len(active_indices), max_length)  # [B * sample_count, T]

    for step in range(max_length):
        state, logits = model.step(state, last_ids)  # [N, V]
        if temperature != 1:
            logits.div_(temperature)
        probabilities = logits.softmax(1)
        if top_p != 1:
            probabilities = _truncate_to_nucleus(probabilities, top_p)
        next_ids = _sample_token_ids(probabilities, row_indices, quantiles[step, active_indices])
        token_ids[active_indices, step] = next_ids

        unfinished_indices = (next_ids != model.end_id).nonzero()[:, 0]
        if not len(unfinished_indices):
            break
        active_indices = active_indices[unfinished_indices]
        # Samples with the same decoder row and the same next token continue in a single row.
        vocabulary_size = logits.shape[1]
        prefix_keys = (row_indices * vocabulary_size + next_ids)[unfinished_indices]
        distinct_keys, row_indices = prefix_keys.unique(return_inverse=True)
        state = model.reorder(state, distinct_keys // vocabulary_size)
        last_ids = distinct_keys % vocabulary_size

    hypotheses = decode_hypotheses(model, token_ids[:, : step + 1])
    return [hypotheses[start : start + sample_count] for start in range(0, len(hypotheses), sample_count)]


def _draw_quantiles(source: Tokens, sample_count: int, seed: int, max_length: int) -> NDArray[np.float32]:
    """Return uniform random numbers [T, sample_count] that depend on `seed` and `source`, but not on the batch.

    They are stratified: each step has one number in each of `sample_count` equal intervals, which reduces the variance
    of the samples' n-gram counts.
    """
    source_hash = zlib.crc32(" ".join(source).encode())
    shape = (max_length, sample_count)
    strata = np.random.default_rng([seed, 0, source_hash]).random(shape, np.float32).argsort(1)
    offsets = np.random.default_rng([seed, 1, source_hash]).random(shape, np.float32)
    quantiles: NDArray[np.float32] = ((strata + offsets) / sample_count).astype(np.float32)
    return quantiles


def _sample_token_ids(probabilities: Tensor, row_indices: Tensor, quantiles: Tensor) -> Tensor:
    """Return a token id per sample, by inverse transform sampling of a vocabulary block and then of a token in it.

    :param probabilities: Next-token probabilities [N, V], not necessarily normalized.
    :param row_indices: The row of `probabilities` for each sample.
    :param quantiles: A uniform random number for each sample.
    """
    blocks = split_into_blocks(probabilities, 0)  # [N, blocks, BLOCK_SIZE]
    block_indices, residual_quantiles = _invert_cdf(blocks.sum(2)[row_indices], quantiles)
    offsets, _ = _invert_cdf(blocks[row_indices, block_indices], residual_quantiles)
    return block_indices * BLOCK_SIZE + offsets


def _invert_cdf(weights: Tensor, quantiles: Tensor) -> tuple[Tensor, Tensor]:
    """Return, for each row of `weights`, the column that contains its quantile and the quantile within that column."""
    cumulative_weights = weights.cumsum(1)
    thresholds = quantiles.clamp(0, MAX_QUANTILE)[:, None] * cumulative_weights[:, -1:]
    columns = torch.searchsorted(cumulative_weights, thresholds, right=True)
    residual_quantiles = 1 - (cumulative_weights.gather(1, columns) - thresholds) / weights.gather(1, columns)
    return columns[:, 0], residual_quantiles[:, 0]


def _truncate_to_nucleus(probabilities: Tensor, top_p: float) -> Tensor:
    """Return `probabilities`, zeroed except for the top tokens whose mass reaches `top_p` (Holtzman et al., 2020)."""
    sorted_probabilities = probabilities.sort(1, descending=True).values
    cutoff_ranks = (sorted_probabilities.cumsum(1) < top_p).sum(1, keepdim=True).clamp_max(probabilities.shape[1] - 1)
    return torch.where(probabilities >= sorted_probabilities.gather(1, cutoff_ranks), probabilities, 0)
