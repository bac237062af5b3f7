"""The abstract `Model`: the only interface that training, decoding, attention maps and the bundle depend on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from e2e_core.data.examples import Example, Tokens
from e2e_core.data.tokens import PLACEHOLDER_START
from e2e_core.models.settings import ModelSettings
from e2e_core.models.vocabulary import END_ID, PAD_ID, START_ID, UNKNOWN_ID, Vocabulary

IGNORE_INDEX = -100  # padding value of targets and alignments; the default `ignore_index` of torch's loss functions

DecoderState = Any  # model-specific state of incremental decoding, with one row per hypothesis


class EncodedExample(NamedTuple):
    """An example as token ids of one model's vocabularies."""

    source: list[int]
    target: list[int]  # includes the end token
    alignment: list[int]  # for each target token, the index of the source token that it realizes, or IGNORE_INDEX


class ModelOutput(NamedTuple):
    logits: Tensor  # [B, T, V]
    attention: Tensor  # [B, T, S]; the first columns correspond to the tokens of `Example.source`


def shift_tokens_right(targets: Tensor) -> Tensor:
    """Return the decoder inputs [B, T] for teacher forcing: START_ID, then `targets` without the last column.

    IGNORE_INDEX is replaced with PAD_ID.
    """
    return nn.functional.pad(targets[:, :-1].clamp_min(PAD_ID), (1, 0), value=START_ID)


class Model(nn.Module, ABC):
    """Maps a delexicalized MR to a delexicalized text."""

    end_id = END_ID
    is_pretrained = False
    storage_dtype = torch.float32  # dtype of the weights in a bundle
    min_shard_size = 32  # examples per training thread; smaller shards spend most of their time waiting for the GIL
    max_search_rows = 65_536  # hypotheses per decoding thread on a CPU
    config: dict[str, Any] = {}  # what a bundle needs to rebuild the model, besides the settings and the vocabularies

    def __init__(self, settings: ModelSettings, target_tokens: Sequence[str]) -> None:
        super().__init__()
        self.settings = settings
        self.target = Vocabulary(target_tokens)
        self.vocabulary_size = len(self.target)
        # The placeholders that the model can generate.
        self.placeholders = frozenset(token.strip() for token in target_tokens if PLACEHOLDER_START in token)

    @abstractmethod
    def source_ids(self, source: Tokens) -> list[int]:
        """Return the encoder's input ids for the tokens of a delexicalized MR."""

    @abstractmethod
    def forward(self, sources: Tensor, targets: Tensor) -> ModelOutput:
        """Return the logits and attention weights at every target position, using teacher forcing.

        :param sources: Source ids [B, S], padded with PAD_ID.
        :param targets: Target ids [B, T], padded with IGNORE_INDEX.
        """

    @abstractmethod
    def start(self, sources: Sequence[Tokens]) -> DecoderState:
        """Run the encoder and return the initial decoder state, with one row per source."""

    @abstractmethod
    def step(self, state: DecoderState, previous_ids: Tensor | None) -> tuple[DecoderState, Tensor]:
        """Run one decoding step, and return the new state and the logits [B, V] of the next token.

        :param previous_ids: The last token id of each row [B], or None at the first step.
        """

    @abstractmethod
    def reorder(self, state: DecoderState, row_indices: Tensor) -> DecoderState:
        """Return a state that consists of the selected rows.

        :param state: May be modified in place, so the caller must not use it again.
        :param row_indices: Rows of `state` in their new order. An index may be repeated.
        """

    @abstractmethod
    def get_vocabularies(self) -> dict[str, list[str]]:
        """Return the "source" and "target" token lists that a bundle stores, without the special tokens."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def encode(self, example: Example) -> EncodedExample:
        """Return the example as token ids, with the end token appended to the target."""
        alignment = [IGNORE_INDEX if source_index is None else source_index for source_index in example.alignment]
        return EncodedExample(
            source=self.source_ids(example.source),
            target=[*self.target.encode(example.target), END_ID],
            alignment=[*alignment, IGNORE_INDEX],
        )

    def decode(self, token_ids: Sequence[int]) -> Tokens:
        """Return the target tokens for `token_ids`."""
        return self.target.decode(token_ids)

    def encode_sources(self, sources: Sequence[Tokens]) -> Tensor:
        """Return the source ids [B, S] on the model's device, padded with PAD_ID."""
        sequences = list(map(self.source_ids, sources))
        max_length = max(map(len, sequences))
        return torch.tensor([ids + [PAD_ID] * (max_length - len(ids)) for ids in sequences], device=self.device)

    def mask_special_tokens(self, logits: Tensor, previous_ids: Tensor | None) -> Tensor:
        """Set the logits [B, V] of the padding, start and unknown tokens to -inf in place, and return them.

        :param previous_ids: None at the first step, where the end token is masked too, so that no text is empty.
        """
        for token_id in (PAD_ID, START_ID, UNKNOWN_ID):
            logits[:, token_id] = -torch.inf
        if previous_ids is None:
            logits[:, END_ID] = -torch.inf
        return logits

    def compute_attention(self, example: Example) -> Tensor:
        """Return the attention weights [target tokens, source tokens] of an example under teacher forcing."""
        sources, targets, _ = (torch.tensor([ids], device=self.device) for ids in self.encode(example))
        return self.forward(sources, targets).attention[0, :-1, : len(example.source)]

    def get_lr_scales(self) -> dict[str, float]:
        """Return learning rate multipliers by parameter name. The default multiplier is 1."""
        return {}

    def get_weight_decay_scales(self) -> dict[str, float]:
        """Return weight decay multipliers by parameter name. The default multiplier is 1."""
        return {}
