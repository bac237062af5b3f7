"""Validating and editing a project's params.yaml."""

import re
from collections.abc import Mapping
from pathlib import Path

from e2e_core.data.settings import DataSettings
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.errors import InputError, format_choices
from e2e_core.files import write_text
from e2e_core.models.settings import ModelSettings, ModelType
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.project.pipeline import edit_yaml
from e2e_core.reporting.settings import PlotSettings
from e2e_core.scoring.settings import ScoreSettings
from e2e_core.settings import PARAMS_PATH, Settings, read_yaml
from e2e_core.training.settings import FinetuneSettings, MetaSettings, TrainSettings

SECTIONS: tuple[type[Settings], ...] = (
    DataSettings,
    PreprocessSettings,
    ModelSettings,
    TrainSettings,
    FinetuneSettings,
    DecodeSettings,
    ScoreSettings,
    PlotSettings,
    MetaSettings,
)


def validate_params(path: Path = PARAMS_PATH) -> None:
    """Raise an InputError for the first unknown section, unknown key or invalid value in a params file."""
    section_names = [settings_class.section for settings_class in SECTIONS]
    for name in read_yaml(path):
        if name not in section_names:
            raise InputError(
                f"{path}: {name} is not a known section. The sections are {format_choices(section_names)}."
            )
    for settings_class in SECTIONS:
        settings_class.from_params(path)


def set_params(path: Path, values: Mapping[str, object]) -> None:
    """Write `values`, by `section.key`, to a params file. Its comments are preserved."""
    from ruamel.yaml.comments import CommentedSeq

    with edit_yaml(path, path) as params:
        for name, value in values.items():
            section, key = name.split(".")
            node = value
            if isinstance(value, list):
                node = CommentedSeq(value)
                node.fa.set_flow_style()  # so that the comment stays after the value
            params.setdefault(section, {})[key] = node


def remove_unused_params(path: Path, model_type: ModelType) -> None:
    """Delete from a complete params file the keys that a model of `model_type` does not read."""
    with edit_yaml(path, path) as params:
        for key in ModelSettings.model_fields.keys() - ModelSettings(type=model_type).get_active_values().keys():
            del params["model"][key]
        if model_type == "gru":
            del params["finetune"]
        else:
            for key in (*FinetuneSettings.model_fields, "momentum"):
                del params["train"][key]
    # The blank line after a section is deleted with its last key.
    content = re.sub(r"\n+(?=\w)", "\n\n", path.read_text("utf-8"))
    if model_type == "pretrained":
        content = content.replace("-S train.lr=0.1", "-S finetune.lr=0.001")  # the example in the first comment
    write_text(path, content)
