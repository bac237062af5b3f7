from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch

from e2e_core import InputError
from e2e_core.models import devices
from e2e_core.training import workers


def test_torch_without_distributed_supports_only_one_worker(monkeypatch, make_trainer):
    monkeypatch.setattr(workers, "distributed", SimpleNamespace(is_available=lambda: False))
    assert not workers.should_launch(1)
    trainer = make_trainer(epochs=1)
    with workers.init_process_group("cpu"):
        assert trainer.train_model().training_summary["workers"] == 1
    with pytest.raises(InputError, match=r"Set train\.workers to 1"):
        workers.launch_workers(2)


@pytest.fixture
def context_gpu_indices(monkeypatch):
    """Mock two GPUs, and return a list that receives the index of the current GPU whenever a kernel runs."""
    selected_indices, context_indices = [0], []

    def detect_cuda_error():
        context_indices.append(selected_indices[-1])
        return ""

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", selected_indices.append)
    monkeypatch.setattr(devices, "_detect_cuda_error", detect_cuda_error)
    return context_indices


@pytest.mark.usefixtures("context_gpu_indices")
def test_validate_gpu_count_rejects_more_workers_than_gpus():
    with pytest.raises(InputError, match=r"train\.workers is 3, but this machine has 2 GPUs\."):
        workers.validate_gpu_count(3, "cuda")


def test_validate_gpu_count_creates_no_cuda_context(context_gpu_indices):
    workers.validate_gpu_count(2, "auto")
    assert context_gpu_indices == []


def test_worker_creates_cuda_context_only_on_its_gpu(context_gpu_indices, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(workers, "distributed", Mock())
    with workers.init_process_group("auto"):
        workers.distributed.init_process_group.assert_called_once_with("nccl")
    assert context_gpu_indices == [1]
