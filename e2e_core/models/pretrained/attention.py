"""Scaled dot-product attention (Vaswani et al., 2017), registered with the `AttentionInterface` of Transformers.

During decoding, all hypotheses for one MR use the same cross-attention keys and values, which are never copied.
"""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

ATTENTION_IMPLEMENTATION = "e2e_nlg"


class QueryLayout(NamedTuple):
    """The coordinates of each hypothesis in a grid [MRs, column_count] that groups the queries by MR."""

    mr_indices: Tensor  # [B]
    column_indices: Tensor  # [B]
    column_count: int

    @classmethod
    def from_mr_indices(cls, mr_indices: Tensor) -> Self:
        """Return the layout for hypotheses that belong to the MRs `mr_indices` [B]."""
        column_indices = (mr_indices[:, None] == mr_indices).tril(-1).sum(1)  # number of earlier rows with the same MR
        return cls(mr_indices, column_indices, int(column_indices.max()) + 1)


def apply_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float,
    position_bias: Tensor | None = None,
    query_layout: QueryLayout | None = None,
    **_: Any,
) -> tuple[Tensor, Tensor]:
    """Return the attention outputs [B, T, heads, head size] and weights [B, heads, T, S].

    :param module: The calling attention layer.
    :param query: [B, heads, T, head size]
    :param key: [B, heads, S, head size]
    :param value: [B, heads, S, head size]
    :param attention_mask: Added to the scores.
    :param scaling: Multiplier of the dot products.
    :param position_bias: T5's relative position bias, added to the scores.
    :param query_layout: Passed during decoding, where T = 1. In cross-attention, `key`, `value` and the returned
        weights then have one row per MR instead of one per hypothesis.
    """
    layout = None if module.is_causal else query_layout  # only self-attention is causal
    if layout:
        grouped_query = query.new_zeros(len(key), query.shape[1], layout.column_count, query.shape[3])
        grouped_query[layout.mr_indices, :, layout.column_indices] = query[:, :, 0]
        query = grouped_query
    scores = query @ key.transpose(2, 3)  # [B, heads, T, S]
    if scaling != 1:
        scores = scores * scaling
    if position_bias is not None:
        scores = scores + position_bias
    if attention_mask is not None:
        scores = scores + attention_mask
    weights = scores.softmax(3)
    outputs = (weights @ value).transpose(1, 2)  # [B, T, heads, head size]
    if layout:
        outputs = outputs[layout.mr_indices, layout.column_indices, None]
    return outputs, weights


def build_additive_mask(mask: Tensor) -> Tensor:
    """Return a mask [B, 1, 1, S] to add to attention scores: 0 where `mask` [B, S] is true, and -inf elsewhere."""
    return torch.where(mask, 0.0, -torch.inf)[:, None, None]


AttentionInterface.register(ATTENTION_IMPLEMENTATION, apply_attention)
AttentionMaskInterface.register(ATTENTION_IMPLEMENTATION, eager_mask)
