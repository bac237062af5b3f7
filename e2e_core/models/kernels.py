"""Faster modules for CPU inference. This is the only file that calls private torch functions.

For float32, torch calls MKL, which does not use AVX-512 on AMD processors; oneDNN is twice as fast there. The outputs
equal those of the standard modules up to rounding. pyproject.toml bounds the torch version because of these calls.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, nn

HAS_ONE_DNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
HAS_BF16 = HAS_ONE_DNN and torch.cpu._is_avx512_bf16_supported()

# oneDNN compiles a kernel for each input shape, so the row count, which varies during decoding, is padded to a
# multiple of this value.
_ROW_COUNT_MULTIPLE = 16
# Minimum number of weights for a linear layer to benefit from a oneDNN kernel.
_MIN_WEIGHT_COUNT = 4096
# The batch size for which oneDNN chooses the memory layout of a weight matrix.
_BATCH_SIZE_HINT = 64

ModuleT = TypeVar("ModuleT", bound=nn.Module)


def copy_model(model: ModuleT, memo: dict[int, nn.Module] | None = None) -> ModuleT:
    """Return a deep copy of `model` in which the weights of each RNN are contiguous, as cuDNN requires.

    :param memo: Replacements for submodules, by the `id` of the submodule.
    """
    model_copy = copy.deepcopy(model, memo)
    for module in model_copy.modules():
        if isinstance(module, nn.RNNBase):
            module.flatten_parameters()  # no effect on a CPU
    return model_copy


def replace_modules(model: ModuleT, create_replacement: Callable[[nn.Module], nn.Module | None]) -> ModuleT:
    """Return a deep copy of `model` with some of its submodules replaced.

    :param create_replacement: Returns the replacement for a submodule, or None to copy the submodule.
    """
    memo = {}
    for module in model.modules():
        if replacement := create_replacement(module):
            memo[id(module)] = replacement
    return copy_model(model, memo)


def optimize_for_inference(model: ModuleT) -> ModuleT:
    """Return an equivalent model in eval mode, for use without gradients.

    It is a copy with faster modules if `model` is on a CPU and has any to replace, and otherwise `model` itself.
    """
    if next(model.parameters()).is_cpu and any(map(_create_optimized_module, model.modules())):
        model = replace_modules(model, _create_optimized_module)
    return model.eval()


def _create_optimized_module(module: nn.Module) -> nn.Module | None:
    if HAS_ONE_DNN and type(module) is nn.Linear and module.weight.numel() >= _MIN_WEIGHT_COUNT:
        return _OneDNNLinear(module.weight, module.bias)
    if type(module) is nn.Tanh:
        return _SigmoidTanh()
    if type(module) is nn.GRU and _is_supported_gru(module):
        return _SingleStepGRU(module)
    return None


def _is_supported_gru(gru: nn.GRU) -> bool:
    return gru.num_layers == 1 and gru.batch_first and gru.bias and not gru.bidirectional


class _OneDNNLinear(nn.Module):
    """`nn.Linear` with its weight matrix prepacked for oneDNN."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = None  # the T5 implementation in Transformers reads this attribute
        self.packed_weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _BATCH_SIZE_HINT)
        self.bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        padding_size = -len(rows) % _ROW_COUNT_MULTIPLE
        padded_rows = nn.functional.pad(rows, (0, 0, 0, padding_size)) if padding_size else rows
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(padded_rows, self.packed_weight, self.bias, "none", [], "")
        return outputs[: len(rows)].view(*inputs.shape[:-1], -1)


class _SigmoidTanh(nn.Module):
    """tanh(x) = 2 sigmoid(2x) - 1, because MKL's tanh is several times slower than a sigmoid. Overwrites its input."""

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.mul_(2).sigmoid_().mul_(2).sub_(1)


class _SingleStepGRU(nn.Module):
    """`nn.GRU` with a fast path for one time step. Other inputs are delegated to the original module."""

    def __init__(self, gru: nn.GRU) -> None:
        super().__init__()
        # Each parameter has 3H rows: those of the reset gate, the update gate and the candidate state.
        input_weight, hidden_weight, input_bias, hidden_bias = (parameter.detach() for parameter in gru.parameters())
        gates, candidate = slice(2 * gru.hidden_size), slice(2 * gru.hidden_size, None)
        self.gru = gru
        self.tanh = _SigmoidTanh()
        self.project_gates = _create_projection(
            torch.cat([input_weight[gates], hidden_weight[gates]], 1), input_bias[gates] + hidden_bias[gates]
        )
        self.project_input = _create_projection(input_weight[candidate], input_bias[candidate])
        self.project_hidden = _create_projection(hidden_weight[candidate], hidden_bias[candidate])

    def forward(self, inputs: Tensor, hidden: Tensor | None = None) -> tuple[Tensor, Tensor]:
        if hidden is None or not isinstance(inputs, Tensor) or inputs.shape[1] > 1:
            result: tuple[Tensor, Tensor] = self.gru(inputs, hidden)
            return result
        inputs, hidden = inputs[:, 0], hidden[0]  # [B, E], [B, H]
        reset_gate, update_gate = self.project_gates(torch.cat([inputs, hidden], 1)).sigmoid_().chunk(2, 1)
        candidate = self.tanh(self.project_input(inputs).addcmul_(reset_gate, self.project_hidden(hidden)))
        next_hidden = candidate.lerp_(hidden, update_gate)  # [B, H]
        return next_hidden[:, None], next_hidden[None]


def _create_projection(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    return _OneDNNLinear(weight, bias) if HAS_ONE_DNN else partial(nn.functional.linear, weight=weight, bias=bias)
