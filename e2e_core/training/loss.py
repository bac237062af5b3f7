"""The loss of a batch under teacher forcing."""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import nll_loss

from e2e_core.models.base import IGNORE_INDEX, Model
from e2e_core.training.batches import Batch

MIN_ATTENTION_WEIGHT = 1e-9  # attention weights are clamped to this value, so that their logarithm is finite


class Loss(NamedTuple):
    """Losses summed over the target tokens of a batch."""

    nll: Tensor  # the negative log-likelihood (NLL), which the loss curves report
    total: Tensor  # the training objective: includes label smoothing and the alignment loss


def compute_loss(model: Model, batch: Batch, label_smoothing: float = 0, alignment_weight: float = 0) -> Loss:
    """Return the negative log-likelihood and the training objective of a batch.

    :param label_smoothing: Probability mass that is distributed uniformly over the vocabulary (Szegedy et al., 2016).
    :param alignment_weight: Weight of the supervised attention loss (Liu et al., 2016), which trains a token that
        realizes a slot value to attend to that value.
    """
    logits, attention = model(batch.sources, batch.targets)
    log_probs = logits.log_softmax(2)  # [B, T, V]
    nll = _sum_nll(log_probs, batch.targets)
    total = nll
    if label_smoothing:
        uniform_loss = -(log_probs.mean(2).float() * (batch.targets != IGNORE_INDEX)).sum()
        total = (1 - label_smoothing) * nll + label_smoothing * uniform_loss
    if alignment_weight:
        log_attention = attention.float().clamp_min(MIN_ATTENTION_WEIGHT).log()  # [B, T, S]
        total = total + alignment_weight * _sum_nll(log_attention, batch.alignments)
    return Loss(nll, total)


def _sum_nll(log_probs: Tensor, labels: Tensor) -> Tensor:
    """Return the negative log-likelihood of `labels` [B, T], summed in float32 regardless of the model's precision."""
    return nll_loss(log_probs.flatten(0, 1), labels.flatten(), reduction="none").float().sum()
