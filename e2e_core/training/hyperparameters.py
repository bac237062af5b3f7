"""The recommended hyperparameters for a model type and a corpus size, chosen on dev sets. No torch."""

from typing import Any

from e2e_core.data.examples import MIN_LARGE_CORPUS_SIZE
from e2e_core.models.settings import ModelSettings, ModelType

# Below these example counts, a model trains with smaller batches.
MIN_MEDIUM_CORPUS_SIZE = {"gru": 4000, "pretrained": 500}
E2E_EXAMPLE_COUNT = 45_000  # approximate; epochs follow a power law around it
MAX_EPOCHS = 100


def recommend_hyperparameters(
    model_type: ModelType, example_count: int, act_count: int, optimizer: str = "sgd"
) -> dict[str, Any]:
    """Return the corpus-dependent values, by `section.key`. For the parameters, see `recommend_optimization`."""
    optimization = recommend_optimization(model_type, example_count, act_count, optimizer)
    if model_type == "pretrained":
        return prefix_keys("finetune", optimization)
    sizes = ModelSettings().resolve_auto_values(example_count >= MIN_LARGE_CORPUS_SIZE)
    return prefix_keys("model", sizes.model_dump(include={*sizes.auto_keys})) | prefix_keys("train", optimization)


def recommend_optimization(
    model_type: ModelType, example_count: int, act_count: int, optimizer: str = "sgd"
) -> dict[str, Any]:
    """Return `optimizer`, `lr`, `weight_decay`, `clip`, `epochs` and `batch_size`.

    A smaller corpus gets more epochs, but fewer steps.

    :param example_count: Number of training examples after augmentation.
    :param act_count: Number of dialogue acts in the schema.
    :param optimizer: The GRU model's optimizer, which sets the scale of `lr` and `weight_decay`.
    """
    if model_type == "pretrained":
        return _recommend_for_finetuning(example_count, act_count)
    values = _recommend_for_sgd(example_count)
    if optimizer == "adamw":
        values |= {"optimizer": "adamw", "lr": 0.004, "weight_decay": 0.1}
    return values


def prefix_keys(section: str, values: dict[str, Any]) -> dict[str, Any]:
    """Return `values` with each key as `section.key`."""
    return {f"{section}.{key}": value for key, value in values.items()}


def _recommend_for_sgd(example_count: int) -> dict[str, Any]:
    size_ratio = E2E_EXAMPLE_COUNT / example_count
    if example_count >= MIN_LARGE_CORPUS_SIZE:  # needs less regularization
        values = {"lr": 4.0, "weight_decay": 0.0002, "epochs": round(10 * size_ratio**0.6), "batch_size": 128}
    elif example_count >= MIN_MEDIUM_CORPUS_SIZE["gru"]:
        values = {"lr": 2.0, "weight_decay": 0.0004, "epochs": round(16 * size_ratio**0.6), "batch_size": 128}
    else:
        values = {"lr": 1.0, "weight_decay": 0.0004, "epochs": round(16 * size_ratio**0.35), "batch_size": 32}
    return {"optimizer": "sgd", "clip": 0.5, **values, "epochs": min(MAX_EPOCHS, max(1, values["epochs"]))}


def _recommend_for_finetuning(example_count: int, act_count: int) -> dict[str, Any]:
    # Learning to distinguish dialogue acts takes more steps.
    requires_more_steps = act_count > 1 and example_count < MIN_MEDIUM_CORPUS_SIZE["pretrained"]
    return {
        "optimizer": "adamw",
        "lr": 0.003,
        "weight_decay": 0.0,
        "clip": 1.0,
        "epochs": max(1, round(4 * (400 / example_count) ** 0.2)),
        "batch_size": 8 if requires_more_steps else 16,
    }
