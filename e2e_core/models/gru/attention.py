"""Attention over the encoder states, with an additive or a dot-product score function."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from e2e_core.models.settings import ModelSettings


class Memory(NamedTuple):
    """The encoded MR. The key and value projections of the encoder states are computed once, for all decoding steps."""

    values: Tensor  # [B, S, C]
    keys: Tensor  # [B, S, A]
    mask: Tensor  # [B, S] true at the source positions that can be attended to


class Attention(nn.Module):
    """a_ti = softmax over i of score(s_t, h_i), and the context c_t = sum of a_ti value(h_i)."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.key = nn.Linear(settings.hidden, settings.attention, bias=False)
        self.query = nn.Linear(settings.hidden, settings.attention)

    def forward(self, decoder_states: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Return the context vectors [B, T, C] and the attention weights [B, T, S] for `decoder_states` [B, T, H]."""
        scores = self.compute_scores(self.query(decoder_states), memory.keys)  # [B, T, S]
        weights = scores.masked_fill(~memory.mask[:, None], -torch.inf).softmax(2)
        return weights @ memory.values, weights

    def compute_scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Return the unnormalized scores [B, T, S] for `queries` [B, T, A] and `keys` [B, S, A]."""
        raise NotImplementedError


class AdditiveAttention(Attention):
    """score = v · tanh(W s_t + U h_i) (Bahdanau et al., 2015)."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.tanh = nn.Tanh()
        self.energy = nn.Linear(settings.attention, 1, bias=False)

    def compute_scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        features = self.tanh(queries[:, :, None] + keys[:, None])  # [B, T, S, A]
        scores: Tensor = self.energy(features).squeeze(3)
        return scores


class DotProductAttention(Attention):
    """score = W s_t · U h_i / sqrt(A) (Luong et al., 2015; scaled as in Vaswani et al., 2017)."""

    def compute_scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        scale: float = keys.shape[2] ** -0.5
        return queries @ keys.transpose(1, 2) * scale


ATTENTION_CLASSES = {"additive": AdditiveAttention, "dot": DotProductAttention}
