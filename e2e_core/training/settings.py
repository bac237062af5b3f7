"""The `train`, `finetune` and `meta` sections of params.yaml. No torch."""

import math
from typing import ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from e2e_core.models.settings import ModelType
from e2e_core.settings import Settings
from e2e_core.training.hyperparameters import recommend_optimization

PARAMS_FORMAT_VERSION = 3
MAX_EVALUATION_COUNT = 20  # dev evaluations in one run, if `eval_every` is auto


class OptimizationSettings(Settings):
    """The keys whose values differ by model type. `TrainSettings.resolve_auto_values` replaces these defaults."""

    auto_keys: ClassVar[tuple[str, ...]] = ("optimizer", "lr", "weight_decay", "clip", "epochs", "batch_size")

    optimizer: Literal["sgd", "adamw"] = "sgd"
    lr: PositiveFloat = 2.0
    weight_decay: NonNegativeFloat = 0.0004
    clip: NonNegativeFloat = 0.5
    epochs: PositiveInt = 16
    batch_size: PositiveInt = 128


class FinetuneSettings(OptimizationSettings):
    """For a pretrained model, these keys replace those of the `train` section."""

    section = "finetune"


class TrainSettings(OptimizationSettings):
    """The optimizer, the loss, model selection and the hardware."""

    section = "train"
    auto_keys = (*OptimizationSettings.auto_keys, "eval_every")

    schedule: Literal["cosine", "linear", "constant"] = "cosine"
    warmup_steps: NonNegativeInt = 0
    momentum: float = Field(0.9, ge=0, lt=1)
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    alignment: NonNegativeFloat = 0.3
    average: float = Field(0.0, ge=0, le=1)
    eval_every: PositiveInt = 1
    select: Literal["loss", "bleu", "last"] = "loss"
    select_from: float = Field(0.8, ge=0, le=1)
    seed: int = Field(1, ge=0, lt=2**63)
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "bf16", "float32"] = "auto"
    threads: int = Field(2, ge=1, le=256)
    workers: int = Field(1, ge=1, le=256)

    def resolve_auto_values(
        self, model_type: ModelType, example_count: int, dev_example_count: int, act_count: int = 0
    ) -> Self:
        """Return a copy in which each omitted or `auto` key has its recommended value.

        :param example_count: Number of training examples.
        :param dev_example_count: Number of examples in one dev evaluation.
        :param act_count: Number of dialogue acts in the schema.
        """
        values = recommend_optimization(model_type, example_count, act_count, self.optimizer)
        values |= self.get_explicit_values()
        # Evaluation should not take longer than the training between two evaluations.
        eval_every = math.ceil(max(values["epochs"] / MAX_EVALUATION_COUNT, dev_example_count / example_count))
        return self.model_copy(update={"eval_every": eval_every} | values)


class MetaSettings(Settings):
    """Facts about the params file itself."""

    section = "meta"

    format_version: int = Field(2, ge=1, le=PARAMS_FORMAT_VERSION)  # files of formats 1 and 2 have no such key
    tuned_for: NonNegativeInt = 0  # the example count for which the hyperparameters were chosen; 0 if unknown
