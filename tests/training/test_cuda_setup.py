"""CUDA settings that can be checked without a GPU."""

import torch
from torch import nn

from e2e_core.models import devices


def test_choose_device_disables_tf32_for_cuda(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_detect_cuda_error", lambda: "")
    torch.backends.cudnn.allow_tf32 = True
    assert devices.choose_device("auto").type == "cuda"
    assert not torch.backends.cudnn.allow_tf32


def test_averaged_model_has_flattened_gru_weights(make_trainer, monkeypatch):
    flattened_modules = []
    monkeypatch.setattr(nn.GRU, "flatten_parameters", lambda gru: flattened_modules.append(gru))
    assert make_trainer(average=0.2).state.averaged_model.decoder.gru in flattened_modules
