"""Data-parallel gradient computation: each thread or process handles one shard of a batch.

Each shard runs on a separate replica of the model, in the training precision. The optimizer updates the master
parameters, which remain in float32 (mixed precision: Micikevicius et al., 2018).
"""

import math
from concurrent.futures import Executor

import numpy as np
import torch
from torch import Tensor, nn

from e2e_core.models.base import Model
from e2e_core.models.kernels import replace_modules
from e2e_core.training import workers
from e2e_core.training.batches import Batch
from e2e_core.training.loss import compute_loss
from e2e_core.training.settings import TrainSettings


class GradientComputer:
    """Computes a batch's gradient in shards, one for each thread or worker, and sums them in a fixed order."""

    def __init__(self, model: Model, settings: TrainSettings, dtype: torch.dtype, loss_scale: float) -> None:
        """Create a replica of `model` for each shard that this process computes.

        :param dtype: The precision of the replicas.
        :param loss_scale: Multiplier of the summed loss before backpropagation.
        """
        self.parameters = list(model.parameters())
        self.settings = settings
        self.loss_scale = loss_scale
        if workers.get_world_size() > 1:
            self.shard_count = workers.get_world_size()
            local_shard_indices = [workers.get_rank()]
        else:
            thread_count = settings.threads if model.device.type == "cpu" else 1
            self.shard_count = min(thread_count, max(1, settings.batch_size // model.min_shard_size))
            local_shard_indices = list(range(self.shard_count))
        # The negative log-likelihood, followed by the gradient of each parameter.
        self.accumulators = [self.parameters[0].new_zeros(()), *map(torch.zeros_like, self.parameters)]
        self.replicas = {shard_index: Replica(model, dtype) for shard_index in local_shard_indices}

    def compute_gradients(self, batch: Batch, step: int, pool: Executor) -> Tensor:
        """Set `grad` on every parameter, and return the batch's negative log-likelihood without a device sync.

        The shards are summed in a fixed order, so the result does not depend on thread scheduling.

        :param step: The global step index, which seeds dropout.
        :param pool: Computes all shards except the first, which the calling thread computes.
        """
        first_index, *other_indices = self.replicas
        futures = [pool.submit(self._compute_shard, shard_index, batch, step) for shard_index in other_indices]
        for accumulator, tensor in zip(self.accumulators, self._compute_shard(first_index, batch, step)):
            accumulator.copy_(tensor)
        for future in futures:
            for accumulator, tensor in zip(self.accumulators, future.result()):
                accumulator += tensor
        nll, *gradients = workers.all_reduce_sum(self.accumulators)
        for parameter, gradient in zip(self.parameters, gradients):
            parameter.grad = gradient
        return nll.clone()

    def _compute_shard(self, shard_index: int, batch: Batch, step: int) -> list[Tensor]:
        """Return the negative log-likelihood of one shard, followed by its gradient for each parameter."""
        shard = batch.get_shard(shard_index, self.shard_count)
        if not len(shard.sources):
            return list(map(torch.zeros_like, self.accumulators))
        replica = self.replicas[shard_index]
        replica.prepare_step(self.parameters, np.random.default_rng([self.settings.seed, step, shard_index]))
        nll, total_loss = compute_loss(replica.model, shard, self.settings.label_smoothing, self.settings.alignment)
        gradients = torch.autograd.grad(total_loss * self.loss_scale, replica.parameters, materialize_grads=True)
        return [nll.detach(), *gradients]


class Replica:
    """A copy of the model whose dropout masks are independent of the random numbers that other threads draw."""

    def __init__(self, model: Model, dtype: torch.dtype) -> None:
        is_on_cpu = model.device.type == "cpu"

        def create_seeded_dropout(module: nn.Module) -> nn.Module | None:
            return SeededDropout(module.p) if is_on_cpu and isinstance(module, nn.Dropout) else None

        self.model = replace_modules(model, create_seeded_dropout).to(dtype).train()
        self.parameters = list(self.model.parameters())
        self.dropout_modules = [module for module in self.model.modules() if isinstance(module, SeededDropout)]

    @torch.no_grad()
    def prepare_step(self, master_parameters: list[nn.Parameter], rng: np.random.Generator) -> None:
        """Copy `master_parameters` into the replica, and seed its dropout from `rng`."""
        for parameter, master_parameter in zip(self.parameters, master_parameters):
            parameter.copy_(master_parameter)
        for dropout in self.dropout_modules:
            dropout.rng = rng
        if not self.parameters[0].is_cpu:
            torch.manual_seed(int(rng.integers(2**63)))


class SeededDropout(nn.Module):
    """Dropout that draws 16 random bits per element from a NumPy generator.

    On a CPU, the random number generation of `nn.Dropout` would take a fifth of each training step.
    """

    rng: np.random.Generator

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.rate:
            return inputs
        element_count = inputs.numel()
        random_uint64 = self.rng.bit_generator.random_raw(math.ceil(element_count / 4))
        random_uint16 = random_uint64.view(np.uint16)[:element_count]
        keep_mask = torch.from_numpy((random_uint16 >= int(self.rate * 2**16)).view(np.uint8)).view(inputs.shape)
        return inputs * keep_mask.to(inputs.dtype).div_(1 - self.rate)
