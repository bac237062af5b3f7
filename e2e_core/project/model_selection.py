"""Selecting the model type and the hyperparameters of a new project."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from e2e_core.data.rows import Row
from e2e_core.errors import InputError
from e2e_core.models.settings import DEFAULT_PRETRAINED, ModelType
from e2e_core.preprocessing.dataset import build_dataset
from e2e_core.preprocessing.schema_inference.inference import infer_schema, is_english
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.preprocessing.splits import CorpusSplits
from e2e_core.slots.fluency import MIN_FROM_SCRATCH_TEXT_COUNT
from e2e_core.training.hyperparameters import recommend_hyperparameters

# A corpus up to this size is preprocessed to count its examples. In a larger one, they are about as many as its texts.
MAX_PREPROCESSED_TEXT_COUNT = 3000
_DOWNLOAD_NOTICE = f"The first run downloads {DEFAULT_PRETRAINED.partition('@')[0]} (310 MB) from Hugging Face."


def select_model_type(rows: Sequence[Row], requested_type: ModelType | None) -> tuple[ModelType, str]:
    """Return the model type for a training corpus, and a message that gives the reason.

    :param requested_type: The value of `--model-type`, which takes precedence.
    """
    text_count = sum(len(row.texts) for row in rows)
    model_type: ModelType = "gru"
    if requested_type:
        model_type = requested_type
        reason = "as requested"
    elif not is_english(rows):
        reason = "since the texts are not in English, and the pretrained model is"
    elif text_count < MIN_FROM_SCRATCH_TEXT_COUNT:
        model_type = "pretrained"
        reason = f"since {text_count:,} texts are too few to learn English from (under {MIN_FROM_SCRATCH_TEXT_COUNT:,})"
    else:
        reason = f"since {text_count:,} texts are enough to train from scratch, which is much faster"

    if model_type == "gru":
        return model_type, f"Model: gru, {reason}. No model is downloaded."
    hint = "" if requested_type else " To avoid that, set model.type to gru in params.yaml."
    return model_type, f"Model: pretrained, {reason}. {_DOWNLOAD_NOTICE}{hint}"


def select_hyperparameters(splits: CorpusSplits, model_type: ModelType) -> dict[str, Any]:
    """Return the recommended params for a corpus, by `section.key`."""
    example_count = sum(len(row.texts) for row in splits.train)
    if example_count <= MAX_PREPROCESSED_TEXT_COUNT:
        schema = infer_schema(splits.train, columns=splits.column_roles.to_settings())
        with suppress(InputError):  # the remedy is in the project's files, so the preprocess stage reports it
            example_count = len(build_dataset(schema, splits.train, splits.dev, PreprocessSettings()).train)
    act_count = len({act.name.casefold() for row in splits.train for act in row.mr.acts})
    return recommend_hyperparameters(model_type, example_count, act_count) | {"meta.tuned_for": example_count}
