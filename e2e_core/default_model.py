"""Selection of the model that generates texts when the caller specifies none."""

from pathlib import Path

from e2e_core.data.settings import DataSettings
from e2e_core.errors import InputError
from e2e_core.paths import PACKAGED_MODEL_DIRECTORY, find_default_model_directory, find_project_directory
from e2e_core.settings import PARAMS_PATH


def require_default_model_directory() -> Path:
    """Return the directory of the current project's trained model, or else that of the packaged model.

    :raises InputError: If the project has a custom corpus and no trained model. The packaged model would describe its
        rows as restaurants.
    """
    model_directory = find_default_model_directory()
    project_directory = find_project_directory()
    if model_directory == PACKAGED_MODEL_DIRECTORY and project_directory and _has_custom_corpus(project_directory):
        raise InputError(
            f"the project in {project_directory} has no trained model. Run `dvc repro` there to train one, or specify "
            "a model directory with --model or Generator.load(path)."
        )
    return model_directory


def _has_custom_corpus(project_directory: Path) -> bool:
    try:
        return DataSettings.from_params(project_directory / PARAMS_PATH).origin == "custom"
    except (InputError, FileNotFoundError):
        if b"e2e_core" in (project_directory / "dvc.yaml").read_bytes():
            raise
        return False  # an unrelated DVC project, whose params have another schema
