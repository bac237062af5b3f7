"""Resolution of `model.pretrained` to a local directory or a Hugging Face Hub snapshot. Does not import torch."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from e2e_core.errors import InputError, log_message, quote_value
from e2e_core.models.settings import ModelSettings
from e2e_core.paths import get_workspace_directory
from e2e_core.retries import DownloadError, retry_download

# Only safetensors weights and JSON files. Pickles and code are neither downloaded nor read.
METADATA_FILE_PATTERNS = ("config.json", "tokenizer*.json", "special_tokens_map.json")
ALLOWED_FILE_PATTERNS = (*METADATA_FILE_PATTERNS, "model*.safetensors*")
REQUIRED_METADATA_FILES = ("config.json", "tokenizer.json")
WEIGHTS_FILE = "model.safetensors"
SHARD_INDEX_FILE = "model.safetensors.index.json"
CONNECT_TIMEOUT_SECONDS = 10
_MISSING_MODEL_HINT = (
    "Set model.pretrained to a directory that contains the model, or model.type to gru, which needs no download."
)


def resolve_model_directory(name: str) -> Path:
    """Return the directory of a pretrained model. A Hub model is downloaded once, into the Hugging Face cache.

    :param name: The value of `model.pretrained`: a directory, or a Hub repository with an optional `@revision`.
    :raises InputError: If the download fails or a required file is missing.
    """
    directory = find_local_directory(name) or _download_snapshot(name, ALLOWED_FILE_PATTERNS)
    _require_files(name, directory, _list_required_files(directory))
    return directory


def find_local_directory(name: str) -> Path | None:
    """Return the directory `name`, or a complete snapshot of the Hub model `name` in the cache, or None."""
    directory = get_workspace_directory() / Path(name).expanduser()
    if directory.is_dir():
        return directory
    with suppress(OSError, ValueError):
        directory = _get_snapshot(name, ALLOWED_FILE_PATTERNS, local_files_only=True)
        _require_files(name, directory, _list_required_files(directory))
        return directory
    return None


def download_metadata(name: str) -> Path:
    """Download the configuration and the tokenizer of the Hub model `name`, and return their directory."""
    directory = _download_snapshot(name, METADATA_FILE_PATTERNS)
    _require_files(name, directory, REQUIRED_METADATA_FILES)
    return directory


def list_pretrained_files(settings: ModelSettings) -> list[Path]:
    """Return the sorted paths of the pretrained model's files, or an empty list for another model type."""
    if settings.type != "pretrained":
        return []
    directory = resolve_model_directory(settings.pretrained)
    return sorted(path for pattern in ALLOWED_FILE_PATTERNS for path in directory.glob(pattern))


def _download_snapshot(name: str, file_patterns: Sequence[str]) -> Path:
    """Download the files of a Hub model that match `file_patterns`, and return their cache directory."""
    from huggingface_hub import is_offline_mode, model_info

    repository, _, revision = name.partition("@")

    def download_files() -> Path:
        # Unlike `snapshot_download`, this request has a timeout and doesn't fall back to an incomplete cache.
        commit = model_info(repository, revision=revision or None, timeout=CONNECT_TIMEOUT_SECONDS).sha
        log_message(f"Downloading {repository}@{commit} from Hugging Face: {', '.join(file_patterns)}")
        return _get_snapshot(name, file_patterns, local_files_only=False)

    try:
        if is_offline_mode():
            raise DownloadError("HF_HUB_OFFLINE is set")
        return retry_download(download_files)
    except DownloadError as error:
        raise InputError(
            f"model.pretrained: {quote_value(name)} is not a local directory and can't be downloaded ({error}). "
            f"{_MISSING_MODEL_HINT}"
        ) from None


def _get_snapshot(name: str, file_patterns: Sequence[str], local_files_only: bool) -> Path:
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    return Path(
        snapshot_download(
            repository, revision=revision or None, allow_patterns=list(file_patterns), local_files_only=local_files_only
        )
    )


def _list_required_files(directory: Path) -> list[str]:
    """Return the names of the metadata files, and of the weights file or else of each shard in the index."""
    index_path = directory / SHARD_INDEX_FILE
    if (directory / WEIGHTS_FILE).is_file() or not index_path.is_file():
        return [*REQUIRED_METADATA_FILES, WEIGHTS_FILE]
    try:
        return [*REQUIRED_METADATA_FILES, *sorted(set(json.loads(index_path.read_bytes())["weight_map"].values()))]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{index_path} is corrupt or truncated ({error}). Get a new copy of it.") from None


def _require_files(name: str, directory: Path, file_names: Sequence[str]) -> None:
    """Raise an InputError for the first of `file_names` that the `directory` of the model `name` lacks."""
    for file_name in file_names:
        if not (directory / file_name).is_file():
            raise InputError(f"model.pretrained: {quote_value(name)} has no {file_name}. {_MISSING_MODEL_HINT}")
