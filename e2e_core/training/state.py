"""The mutable state of a training run, which is what a checkpoint stores."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from e2e_core.models.base import Model
from e2e_core.models.kernels import copy_model
from e2e_core.training.schedules import compute_learning_rate
from e2e_core.training.settings import TrainSettings


class EpochRecord(NamedTuple):
    """One row of the training history. The dev metrics are None for an epoch without validation."""

    epoch: int
    lr: float  # learning rate at the first step of the epoch
    train_loss: float
    dev_loss: float | None = None
    dev_bleu: float | None = None


def _build_optimizer(model: Model, settings: TrainSettings) -> torch.optim.Optimizer:
    """Return an optimizer with one parameter group per combination of learning rate and weight decay multipliers."""
    lr_scales = model.get_lr_scales()
    decay_scales = model.get_weight_decay_scales()
    parameters_by_scales: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in model.named_parameters():
        scales = (lr_scales.get(name, 1), decay_scales.get(name, 1))
        parameters_by_scales.setdefault(scales, []).append(parameter)
    parameter_groups: list[dict[str, Any]] = [
        {"params": parameters, "lr_scale": lr_scale, "weight_decay": settings.weight_decay * decay_scale}
        for (lr_scale, decay_scale), parameters in parameters_by_scales.items()
    ]
    if settings.optimizer == "adamw":
        return torch.optim.AdamW(parameter_groups, fused=True)
    return torch.optim.SGD(parameter_groups, momentum=settings.momentum, nesterov=settings.momentum > 0, fused=True)


class TrainingState:
    """The model, its moving average, the optimizer, the history, and the parameters of the best epoch."""

    def __init__(self, model: Model, settings: TrainSettings, steps_per_epoch: int) -> None:
        self.model = model
        self.settings = settings
        self.total_steps = settings.epochs * steps_per_epoch
        self.parameters = list(model.parameters())
        self.optimizer = _build_optimizer(model, settings)
        # The model that is validated and saved in the bundle. It is `model` itself if `train.average` is 0.
        self.averaged_model = copy_model(model) if settings.average else model
        # A snapshot of `averaged_model` at the selected epoch. Empty if that is the final epoch.
        self.best_parameters: dict[str, Tensor] = {}
        self.history: list[EpochRecord] = []

    @torch.no_grad()
    def update(self, step: int) -> None:
        """Clip the gradients, take an optimizer step, and update the moving average.

        :param step: The global step index, starting at 0.
        """
        if self.settings.clip:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.clip)
        learning_rate = compute_learning_rate(self.settings, step, self.total_steps)
        for group in self.optimizer.param_groups:
            group["lr"] = group["lr_scale"] * learning_rate
        self.optimizer.step()
        if self.settings.average:
            # An exponential moving average (EMA) whose window is a fraction of the steps so far, which limits its lag.
            update_rate = 1 / (1 + self.settings.average * step)
            for averaged_parameter, parameter in zip(self.averaged_model.parameters(), self.parameters):
                averaged_parameter.lerp_(parameter, update_rate)

    @property
    def selected_epoch(self) -> EpochRecord:
        """The best selectable epoch by the criterion `train.select`. A tie goes to the later epoch."""
        candidates = [record for record in reversed(self.history) if self._is_selectable(record)]
        if self.settings.select == "loss":
            return min(candidates, key=lambda record: record.dev_loss or 0)
        if self.settings.select == "bleu":
            return max(candidates, key=lambda record: record.dev_bleu or 0)
        return candidates[0]

    def _is_selectable(self, record: EpochRecord) -> bool:
        """Early epochs are excluded: on a small corpus, the dev loss reaches its minimum before texts are fluent."""
        return record.dev_loss is not None and record.epoch >= self.settings.select_from * self.settings.epochs

    def record_epoch(self, record: EpochRecord) -> None:
        """Append `record` to the history, and snapshot the parameters if its epoch is the best so far."""
        self.history.append(record)
        if not self._is_selectable(record) or self.selected_epoch is not record:
            return
        if record.epoch < self.settings.epochs:
            self.best_parameters = {
                name: parameter.detach().clone() for name, parameter in self.averaged_model.named_parameters()
            }
        else:
            self.best_parameters = {}

    def load_best_model(self) -> Model:
        """Return the model with the parameters of the selected epoch. Call it only after the final epoch."""
        self.averaged_model.load_state_dict(self.best_parameters, strict=False)
        return self.averaged_model

    def get_state_dict(self) -> dict[str, Tensor]:
        """Return the state as CPU tensors: "history" (JSON bytes), and the others under keys "<section>/<name>".

        A section is "model", "averaged", "best", or the index of a parameter in the optimizer state.
        """
        tensors = {"history": torch.frombuffer(bytearray(json.dumps(self.history).encode()), dtype=torch.uint8)}
        optimizer_sections = {str(index): buffers for index, buffers in self.optimizer.state_dict()["state"].items()}
        sections = self._get_model_sections() | {"best": self.best_parameters} | optimizer_sections
        for section, section_tensors in sections.items():
            tensors |= {f"{section}/{name}": tensor.detach().cpu() for name, tensor in section_tensors.items()}
        return tensors

    @torch.no_grad()
    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        """Restore the state from the result of `get_state_dict`."""
        sections: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            section, _, name = key.partition("/")
            sections.setdefault(section, {})[name] = tensor
        self.history = [EpochRecord(*fields) for fields in json.loads(bytes(tensors["history"].tolist()))]
        self.best_parameters = sections.get("best", {})
        for section, parameters in self._get_model_sections().items():
            for name, parameter in parameters.items():
                parameter.copy_(sections[section][name])
        optimizer_state = {int(section): buffers for section, buffers in sections.items() if section.isdigit()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": optimizer_state})

    def _get_model_sections(self) -> dict[str, Mapping[str, Tensor]]:
        """Return the named parameters of the model and of its moving average, by section."""
        sections: dict[str, Mapping[str, Tensor]] = {"model": dict(self.model.named_parameters())}
        if self.settings.average:
            sections["averaged"] = dict(self.averaged_model.named_parameters())
        return sections
