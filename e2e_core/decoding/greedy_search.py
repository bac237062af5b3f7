"""Greedy search: select the most probable token at each step."""

from collections.abc import Sequence

import torch

from e2e_core.data.examples import Tokens
from e2e_core.decoding.hypotheses import Hypothesis, decode_hypotheses
from e2e_core.models.base import Model


@torch.inference_mode()
def run_greedy_search(model: Model, sources: Sequence[Tokens], max_length: int) -> list[Hypothesis]:
    """Return one hypothesis per source. Finished hypotheses are removed from the decoder's batch.

    :param max_length: Maximum number of decoding steps.
    """
    state = model.start(sources)
    last_ids = None
    active_indices = torch.arange(len(sources), device=model.device)  # [N] the source of each decoder row
    token_ids = active_indices.new_zeros(len(sources), max_length)  # [B, T]
    for step in range(max_length):
        state, logits = model.step(state, last_ids)  # [N, V]
        # On a CPU, NumPy's argmax is vectorized and torch's is not.
        last_ids = torch.from_numpy(logits.numpy().argmax(1)) if logits.is_cpu else logits.argmax(1)
        token_ids[active_indices, step] = last_ids
        unfinished_rows = (last_ids != model.end_id).nonzero()[:, 0]
        if not len(unfinished_rows):
            break
        if len(unfinished_rows) < len(active_indices):
            state = model.reorder(state, unfinished_rows)
            last_ids = last_ids[unfinished_rows]
            active_indices = active_indices[unfinished_rows]
    return decode_hypotheses(model, token_ids[:, : step + 1])
