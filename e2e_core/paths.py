"""Locations of the current project and of trained models."""

import os
from pathlib import Path

PROJECT_MODEL_DIRECTORY = Path("data/model")  # relative to the project directory
PACKAGED_MODEL_DIRECTORY = Path(__file__).with_name("pretrained")


def get_workspace_directory() -> Path:
    """Return the root of the user's checkout, for a pipeline stage.

    An isolated experiment runs in a temporary copy that has only the tracked files. DVC_ROOT is then the original.
    """
    return Path(os.environ.get("DVC_ROOT", "."))


def find_project_directory() -> Path | None:
    """Return the working directory or its nearest ancestor that contains dvc.yaml, or None if there is none."""
    working_directory = Path.cwd()
    for directory in (working_directory, *working_directory.parents):
        if (directory / "dvc.yaml").is_file():
            return directory
    return None


def find_default_model_directory() -> Path:
    """Return the model directory of the current project if it exists, and otherwise that of the packaged model."""
    project_directory = find_project_directory()
    if project_directory and (project_directory / PROJECT_MODEL_DIRECTORY).is_dir():
        return project_directory / PROJECT_MODEL_DIRECTORY
    return PACKAGED_MODEL_DIRECTORY
