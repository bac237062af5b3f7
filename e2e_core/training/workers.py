"""Multi-process training with torchrun and `torch.distributed`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor, distributed

from e2e_core.errors import InputError, log_message
from e2e_core.models.devices import choose_device

T = TypeVar("T")
RENDEZVOUS_TIMEOUT_SECONDS = 300  # how long a node waits for the other nodes to join


def validate_gpu_count(worker_count: int, device_name: str) -> None:
    """Raise an InputError if `device_name` is unavailable, or selects GPUs and there are fewer than `worker_count`."""
    if worker_count <= _count_cuda_devices(device_name):
        return  # `choose_device` would create a CUDA context, which holds GPU memory until the launcher exits
    device = choose_device(device_name)
    gpu_count = torch.cuda.device_count() if device.type == "cuda" else 1
    if device.type != "cpu" and worker_count > gpu_count:
        noun = "GPU" if gpu_count == 1 else "GPUs"
        raise InputError(
            f"train.workers is {worker_count}, but this machine has {gpu_count} {noun}. "
            "Lower train.workers, or set train.device to cpu."
        )


def _count_cuda_devices(device_name: str) -> int:
    """Return the number of CUDA GPUs that the setting `device_name` can select, without creating a CUDA context."""
    return torch.cuda.device_count() if device_name in ("auto", "cuda") and torch.cuda.is_available() else 0


def should_launch(worker_count: int) -> bool:
    """Return whether training needs several processes or nodes, and this process is not already a torchrun worker."""
    return not _is_worker() and (worker_count > 1 or "PET_NNODES" in os.environ)


def launch_workers(worker_count: int) -> None:
    """Run the current command again under torchrun, which reads options such as PET_NNODES from the environment.

    :param worker_count: Number of processes on this node.
    :raises InputError: If torch lacks distributed support, a worker fails, or the rendezvous fails.
    """
    if not distributed.is_available():
        raise InputError("this build of torch lacks torch.distributed. Set train.workers to 1, and use a single node.")
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.elastic.rendezvous.api import RendezvousError
    from torch.distributed.run import main as torchrun

    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if node_count := os.environ.get("PET_NNODES"):
        rendezvous_options = []
        os.environ.setdefault("PET_RDZV_CONF", f"timeout={RENDEZVOUS_TIMEOUT_SECONDS}")
        log_message(
            f"Waiting for all {node_count} nodes. "
            "A node whose train stage is up to date joins only with `dvc repro --force`."
        )
    else:
        rendezvous_options = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    try:
        torchrun(
            [f"--nproc-per-node={worker_count}", *rendezvous_options, "--no-python", sys.executable, *sys.orig_argv[1:]]
        )
    except SignalException:
        raise KeyboardInterrupt from None
    except ChildFailedError:
        raise InputError(
            "a worker failed; see its output above. The next run resumes from the last checkpoint."
        ) from None
    except (distributed.DistError, RendezvousError) as error:
        raise InputError(f"the nodes did not all join: {str(error).splitlines()[0]}") from None


@contextmanager
def init_process_group(device_name: str) -> Iterator[None]:
    """Join the process group for the duration of the block, if torchrun started this process."""
    if not _is_worker():
        yield
        return
    local_rank = int(os.environ["LOCAL_RANK"])
    if local_rank < _count_cuda_devices(device_name):
        torch.cuda.set_device(local_rank)  # before `choose_device`, which creates a CUDA context on the current GPU
    device = choose_device(device_name)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    yield
    distributed.destroy_process_group()


def _is_worker() -> bool:
    """Return whether torchrun started this process. In some torch builds, `distributed` has only `is_available`."""
    return distributed.is_available() and distributed.is_torchelastic_launched()


def get_world_size() -> int:
    return distributed.get_world_size() if _is_worker() else 1


def get_rank() -> int:
    return distributed.get_rank() if _is_worker() else 0


def is_local_main_process() -> bool:
    """Return whether this is the process that writes the output files and the log on its node."""
    return not _is_worker() or os.environ["LOCAL_RANK"] == "0"


def broadcast_object(value: T) -> T:
    """Return the `value` that the worker with rank 0 passed."""
    values = [value]
    if _is_worker():
        distributed.broadcast_object_list(values)
    return values[0]


def all_reduce_sum(tensors: list[Tensor]) -> list[Tensor]:
    """Return each tensor summed over all workers, using a single all-reduce operation."""
    if not _is_worker():
        return tensors
    flat_buffer = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat_buffer)
    chunks = flat_buffer.split([tensor.numel() for tensor in tensors])
    return [chunk.view_as(tensor).clone() for chunk, tensor in zip(chunks, tensors)]
