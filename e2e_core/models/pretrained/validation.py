"""Validation of `model.pretrained` by the check stage. Imports torch only for a model that it has not yet accepted."""

from importlib.metadata import version
from pathlib import Path

from e2e_core.files import write_text
from e2e_core.models.pretrained.download import (
    download_metadata,
    find_local_directory,
    list_pretrained_files,
)
from e2e_core.models.settings import ModelSettings
from e2e_core.paths import get_workspace_directory

# Stores the fingerprint of the last model that passed. Git ignores this directory.
FINGERPRINT_PATH = Path(".dvc/tmp/validated_model")


def validate_pretrained_model(settings: ModelSettings) -> None:
    """Download the pretrained model, if `settings` has one, and raise an InputError unless it can be fine-tuned.

    An unsupported architecture is rejected before its weights are downloaded.
    """
    if settings.type != "pretrained":
        return
    fingerprint_path = get_workspace_directory() / FINGERPRINT_PATH
    directory = find_local_directory(settings.pretrained)
    if directory is None:
        directory = download_metadata(settings.pretrained)
    else:
        fingerprint = _build_fingerprint(settings)
        if fingerprint_path.is_file() and fingerprint_path.read_text("utf-8") == fingerprint:
            return

    from e2e_core.models.pretrained.smoke_test import run_smoke_test, validate_architecture  # takes seconds

    validate_architecture(settings, directory)
    run_smoke_test(settings)  # downloads the weights
    write_text(fingerprint_path, _build_fingerprint(settings))


def _build_fingerprint(settings: ModelSettings) -> str:
    """Return the Transformers version, and the path, size and modification time of each file of the model."""
    lines = [f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}" for path in list_pretrained_files(settings)]
    return "\n".join([version("transformers"), *lines])
