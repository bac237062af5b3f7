"""The hypothesis type and the tensor utilities that the decoding algorithms have in common."""

from typing import NamedTuple

import torch
from torch import Tensor

from e2e_core.data.examples import Tokens
from e2e_core.models.base import Model

# Tokens per vocabulary block. Selecting a block first, and then a token within it, avoids most of the sorting.
BLOCK_SIZE = 32


class Hypothesis(NamedTuple):
    """A delexicalized output sequence."""

    tokens: Tokens
    is_finished: bool  # False if it was truncated at `max_length`
    log_probability: float = 0.0  # set by the beam searches only


def decode_hypotheses(model: Model, token_ids: Tensor) -> list[Hypothesis]:
    """Return one hypothesis per row of `token_ids` [N, T]. A row is finished at its first end token, if it has one."""
    end_id = model.end_id
    hypotheses = []
    for row in token_ids.tolist():
        is_finished = end_id in row
        output_ids = row[: row.index(end_id)] if is_finished else row
        hypotheses.append(Hypothesis(model.decode(output_ids), is_finished))
    return hypotheses


def split_into_blocks(scores: Tensor, padding_value: float) -> Tensor:
    """Return `scores` [N, V] as [N, blocks, BLOCK_SIZE], with the last block padded with `padding_value`."""
    padding_size = -scores.shape[1] % BLOCK_SIZE
    padded_scores = torch.nn.functional.pad(scores, (0, padding_size), value=padding_value)
    return padded_scores.view(len(scores), -1, BLOCK_SIZE)
