"""Selection of the torch device and the training precision."""

import warnings
from typing import Literal

import torch

from e2e_core.errors import InputError, log_message
from e2e_core.models.kernels import HAS_BF16


def choose_device(name: str) -> torch.device:
    """Return the torch device for a `device` setting.

    Selecting CUDA creates a CUDA context on the current GPU, and disables TF32 in cuDNN for the whole process.

    :param name: "cpu", "cuda", "mps", or "auto", which selects CUDA if it is usable and otherwise the CPU.
    :raises InputError: If the device is not available.
    """
    if name == "cpu":
        return torch.device(name)
    availability = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name in ("auto", "cuda") and availability["cuda"]:
        cuda_error = _detect_cuda_error()
        if cuda_error:
            log_message(f"This build of torch can't run on the GPU: {cuda_error}")
            availability["cuda"] = False
    if name == "auto":  # never MPS: its dispatch overhead dominates operations this small
        name = "cuda" if availability["cuda"] else "cpu"
    if not availability.get(name):
        choices = ", ".join(device for device, is_available in availability.items() if is_available)
        raise InputError(f"the device {name} is not available to torch on this machine. Use one of: auto, {choices}.")
    if name == "cuda":
        # By default, cuDNN's GRU rounds float32 operands to TF32, which has a 10-bit mantissa.
        torch.backends.cudnn.allow_tf32 = False
    return torch.device(name)


def choose_precision(name: Literal["auto", "bf16", "float32"], device: torch.device) -> torch.dtype:
    """Return the dtype for a `precision` setting. "auto" selects bf16 only on a CPU that supports it natively.

    Emulated bf16 is slower than float32, and on a GPU, torch uses cuDNN's GRU kernel with float32 but not with bf16.
    """
    has_native_bf16 = device.type == "cpu" and HAS_BF16
    return torch.bfloat16 if name == "bf16" or (name == "auto" and has_native_bf16) else torch.float32


def _detect_cuda_error() -> str:
    """Run a CUDA kernel and return the first line of its error message, or "" if it succeeds.

    `torch.cuda.is_available` is also true for a GPU that is too old or too new for the compiled kernels.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return ""
