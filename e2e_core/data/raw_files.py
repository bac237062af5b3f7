"""The files in data/raw, which the fetch stage may overwrite only if it wrote them."""

import os
import tempfile
from pathlib import Path

from e2e_core.data.download import OFFICIAL_URL, SHA256_BY_FILE
from e2e_core.data.sample import write_sample_corpus
from e2e_core.data.settings import FETCHED_FILE_NAMES, RAW_DIRECTORY
from e2e_core.errors import InputError
from e2e_core.files import compute_sha256, write_bytes
from e2e_core.paths import get_workspace_directory

STUB_CONTENT = b"Not used: data.train is your own file.\n"


def validate_raw_files() -> None:
    """Raise an InputError if a file that the fetch stage would overwrite has other content than that stage writes."""
    paths = [RAW_DIRECTORY / name for name in FETCHED_FILE_NAMES]
    paths = [path for path in paths if path.is_file() and not _is_official(path) and path.read_bytes() != STUB_CONTENT]
    if not paths:
        return
    with tempfile.TemporaryDirectory() as sample_directory:
        write_sample_corpus(Path(sample_directory))
        for path in paths:
            if compute_sha256(path) != compute_sha256(Path(sample_directory, path.name)):
                raise InputError(
                    f"{path.as_posix()} was not written by the fetch stage, which would overwrite it. It is unchanged. "
                    "Move it to data/own/, and set data.train, data.dev or data.test in params.yaml to its new path."
                )


def select_download_source() -> str:
    """Return the URL or directory to fetch the official files from. A complete copy in the project takes precedence."""
    local_directory = get_workspace_directory() / RAW_DIRECTORY
    if all(_is_official(local_directory / name) for name in FETCHED_FILE_NAMES):
        return str(local_directory)
    return os.environ.get("E2E_NLG_MIRROR") or OFFICIAL_URL


def write_stub_files() -> None:
    """Replace the files with stubs. DVC requires a stage's outputs to exist even if the params use none of them."""
    for name in FETCHED_FILE_NAMES:
        write_bytes(RAW_DIRECTORY / name, STUB_CONTENT)


def _is_official(path: Path) -> bool:
    return path.is_file() and compute_sha256(path) == SHA256_BY_FILE[path.name]
