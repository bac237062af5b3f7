"""Length-bucketed batches, gathered from examples that are stored on the training device."""

import math
from array import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from e2e_core.models.base import IGNORE_INDEX, EncodedExample
from e2e_core.models.vocabulary import PAD_ID


class Batch(NamedTuple):
    sources: Tensor  # [B, S]
    targets: Tensor  # [B, T]
    alignments: Tensor  # [B, T]

    def get_shard(self, shard_index: int, shard_count: int) -> "Batch":
        """Return every `shard_count`-th example, starting at `shard_index`. The result can be empty."""
        return Batch(*(tensor[shard_index::shard_count] for tensor in self))


class RaggedTensor:
    """Integer sequences of different lengths, concatenated in one flat tensor."""

    def __init__(self, values: "array[int]", lengths: list[int], device: torch.device) -> None:
        self.values = torch.from_numpy(np.asarray(values)).to(device)
        self.lengths = np.array(lengths)
        self.offsets = self.lengths.cumsum() - self.lengths

    def gather_padded(self, row_indices: NDArray[np.int64], padding_value: int) -> Tensor:
        """Return the sequences at `row_indices` as a tensor [rows, maximum length], padded on the right."""
        positions = np.arange(self.lengths[row_indices].max())
        is_in_sequence = positions < self.lengths[row_indices, None]
        flat_indices = np.where(is_in_sequence, self.offsets[row_indices, None] + positions, -1)
        device_indices = torch.from_numpy(flat_indices).to(self.values.device, non_blocking=True)
        return self.values[device_indices].long().masked_fill_(device_indices < 0, padding_value)


class BatchLoader:
    """Stores encoded examples on a device, and groups examples of similar target length into batches."""

    def __init__(self, examples: Iterable[EncodedExample], device: torch.device) -> None:
        columns: list[tuple[array[int], list[int]]] = [(array("i"), []) for _ in EncodedExample._fields]
        for example in examples:
            for (values, lengths), sequence in zip(columns, example):
                values.extend(sequence)
                lengths.append(len(sequence))
        self.sources, self.targets, self.alignments = (RaggedTensor(*column, device) for column in columns)
        self.target_lengths = self.targets.lengths
        self.example_count = len(self.target_lengths)
        self.token_count = int(self.target_lengths.sum())

    def plan_epoch(self, batch_size: int, seed: int, epoch: int) -> list[NDArray[np.int64]]:
        """Return the example indices of each batch of an epoch, with the batches in random order.

        The result depends only on the arguments, so a checkpoint does not need to store a random state.
        """
        rng = np.random.default_rng([seed, epoch])
        shuffled_indices = rng.permutation(self.example_count)
        sorted_indices = shuffled_indices[np.argsort(self.target_lengths[shuffled_indices], kind="stable")]
        batch_order = rng.permutation(math.ceil(self.example_count / batch_size))
        return [sorted_indices[index * batch_size : (index + 1) * batch_size] for index in batch_order]

    def get_batch(self, example_indices: NDArray[np.int64]) -> Batch:
        """Return the padded tensors of the examples at `example_indices`."""
        return Batch(
            self.sources.gather_padded(example_indices, PAD_ID),
            self.targets.gather_padded(example_indices, IGNORE_INDEX),
            self.alignments.gather_padded(example_indices, IGNORE_INDEX),
        )
