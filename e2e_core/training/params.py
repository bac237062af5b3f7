"""Reading the training settings from params.yaml, and comparing them with the recommended values. No torch."""

import math
from pathlib import Path

from e2e_core.models.settings import ModelSettings, ModelType
from e2e_core.settings import PARAMS_PATH
from e2e_core.training.hyperparameters import prefix_keys, recommend_hyperparameters
from e2e_core.training.migrations import migrate_params
from e2e_core.training.settings import FinetuneSettings, MetaSettings, TrainSettings

# Relative difference from `meta.tuned_for` up to which the hyperparameters suit a corpus.
EXAMPLE_COUNT_TOLERANCE = 0.2


def load_train_settings(model_type: ModelType, example_count: int, path: Path = PARAMS_PATH) -> TrainSettings:
    """Return the `train` section of a params file; for a pretrained model, with the keys of `finetune` substituted.

    :param example_count: Number of training examples, which the migration of an older file needs.
    """
    train, finetune = migrate_params(
        MetaSettings.from_params(path).format_version,
        TrainSettings.from_params(path),
        FinetuneSettings.from_params(path),
        example_count,
    )
    if model_type == "gru":
        return train
    shared_values = train.model_dump(exclude_unset=True, exclude={*FinetuneSettings.model_fields})
    return TrainSettings(**shared_values, **finetune.get_explicit_values())


def format_recommendation(
    model: ModelSettings, train: TrainSettings, example_count: int, act_count: int, path: Path = PARAMS_PATH
) -> str:
    """Return a message that ends in a line of `-S` flags, or "" if the hyperparameters were chosen for such a corpus.

    :param train: The result of `load_train_settings`.
    :param example_count: Number of training examples, to compare with `meta.tuned_for` in the params file at `path`.
    :param act_count: Number of dialogue acts in the schema.
    """
    tuned_for = MetaSettings.from_params(path).tuned_for
    recommended = recommend_hyperparameters(model.type, example_count, act_count, train.optimizer)
    if not tuned_for or math.isclose(tuned_for, example_count, rel_tol=EXAMPLE_COUNT_TOLERANCE):
        return ""
    if recommended == recommend_hyperparameters(model.type, tuned_for, act_count, train.optimizer):
        return ""
    section = "finetune" if model.type == "pretrained" else "train"
    explicit = prefix_keys("model", model.get_explicit_values()) | prefix_keys(section, train.get_explicit_values())
    flags = [f"-S {key}={value}" for key, value in recommended.items() if explicit.get(key, value) != value]
    if not flags:
        return ""
    return (
        f"The corpus has {example_count:,} examples, but the values in {path} are for {tuned_for:,}. "
        f"These flags of `dvc exp run` suit it:\n{' '.join(flags)}"
    )
