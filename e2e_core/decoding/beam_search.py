"""Batched beam search.

The beams of B sources are flattened to B * K entries. Only the N unfinished entries have a row in the decoder state.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from e2e_core.data.examples import Tokens
from e2e_core.decoding.hypotheses import BLOCK_SIZE, Hypothesis, decode_hypotheses, split_into_blocks
from e2e_core.models.base import Model


@torch.inference_mode()
def run_beam_search(
    model: Model, sources: Sequence[Tokens], max_length: int, beam_size: int, length_penalty: float
) -> list[list[Hypothesis]]:
    """Return up to `beam_size` hypotheses per source, best first.

    A finished hypothesis stays in the beam while its log-probability is among the top K, and needs no decoder steps.

    :param max_length: Maximum number of decoding steps.
    :param length_penalty: Exponent in the final ranking score, log-probability / length ** length_penalty.
    """
    state = model.start(sources)
    last_ids = None
    entry_count = len(sources) * beam_size
    beam_offsets = torch.arange(len(sources), device=model.device) * beam_size  # [B] the first entry of each beam
    active_indices = beam_offsets  # [N] the beam entry of each decoder row
    scores = torch.full((entry_count,), -torch.inf, device=model.device).index_fill_(0, active_indices, 0)  # [B * K]
    token_ids = active_indices.new_zeros(entry_count, 0)  # [B * K, T]
    # The only continuation of a finished hypothesis is another end token, with probability 1.
    finished_log_probs = scores.new_full((1, model.vocabulary_size), -torch.inf)
    finished_log_probs[0, model.end_id] = 0

    for _ in range(max_length):
        state, logits = model.step(state, last_ids)  # [N, V]
        log_probs = torch.cat([logits.log_softmax(1), finished_log_probs])  # [N + 1, V]
        row_indices = torch.full_like(scores, len(active_indices), dtype=torch.long)  # [B * K]; N if finished
        row_indices[active_indices] = torch.arange(len(active_indices), device=model.device)

        scores, parent_indices, next_ids = _select_top_continuations(
            log_probs, row_indices, scores, beam_offsets, beam_size
        )
        next_ids.masked_fill_(scores.isinf(), model.end_id)  # there are fewer continuations than beam entries
        token_ids = torch.cat([token_ids[parent_indices], next_ids[:, None]], 1)

        active_indices = (next_ids != model.end_id).nonzero()[:, 0]
        if not len(active_indices):
            break
        state = model.reorder(state, row_indices[parent_indices[active_indices]])
        last_ids = next_ids[active_indices]

    hypotheses = [
        hypothesis._replace(log_probability=score)
        for hypothesis, score in zip(decode_hypotheses(model, token_ids), scores.tolist())
    ]
    return [
        _rank_hypotheses(hypotheses[start : start + beam_size], length_penalty)
        for start in range(0, entry_count, beam_size)
    ]


def _select_top_continuations(
    log_probs: Tensor, row_indices: Tensor, scores: Tensor, beam_offsets: Tensor, beam_size: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the scores, parent entries and token ids, each [B * K], of the top K continuations of each beam.

    :param log_probs: Next-token log-probabilities [N + 1, V].
    :param row_indices: The row of `log_probs` for each beam entry [B * K].
    :param scores: Cumulative log-probability of each beam entry [B * K].
    :param beam_offsets: Index of the first entry of each beam [B].
    """
    batch_size = len(beam_offsets)
    blocks = split_into_blocks(log_probs, -torch.inf)  # [N + 1, blocks, BLOCK_SIZE]
    block_count = blocks.shape[1]

    # The top K continuations are in the K blocks with the highest maxima.
    block_maxima = blocks.amax(2)[row_indices] + scores[:, None]  # [B * K, blocks]
    top_blocks = block_maxima.view(batch_size, -1).topk(beam_size).indices  # [B, K]
    block_parents = top_blocks // block_count + beam_offsets[:, None]
    block_indices = top_blocks % block_count

    block_scores = blocks[row_indices[block_parents], block_indices]  # [B, K, BLOCK_SIZE]
    candidate_scores = block_scores + scores[block_parents, None]
    top_scores, top_candidates = candidate_scores.view(batch_size, -1).topk(beam_size)  # [B, K]
    block_ranks = top_candidates // BLOCK_SIZE
    parent_indices = block_parents.gather(1, block_ranks)
    next_ids = block_indices.gather(1, block_ranks) * BLOCK_SIZE + top_candidates % BLOCK_SIZE
    return top_scores.flatten(), parent_indices.flatten(), next_ids.flatten()


def _rank_hypotheses(beam: Sequence[Hypothesis], length_penalty: float) -> list[Hypothesis]:
    """Return the non-empty entries of a beam: finished ones first, then by length-normalized log-probability."""

    def compute_sort_key(hypothesis: Hypothesis) -> tuple[bool, float]:
        length = len(hypothesis.tokens) + 1  # including the end token
        return not hypothesis.is_finished, -hypothesis.log_probability / length**length_penalty

    return sorted((hypothesis for hypothesis in beam if hypothesis.log_probability > -torch.inf), key=compute_sort_key)
