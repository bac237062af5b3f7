"""Checkpoints: one directory per unfinished training run, named after a fingerprint of the run's inputs."""

import hashlib
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from e2e_core.errors import log_message
from e2e_core.files import compute_sha256, write_atomically

MAX_STALE_CHECKPOINTS = 3  # checkpoints of other interrupted runs that are retained, so that those runs can resume
FINGERPRINT_LENGTH = 20  # hexadecimal digits


def compute_fingerprint(configuration: object, paths: Iterable[Path]) -> str:
    """Return a hash of `repr(configuration)` and the contents of the files at `paths`.

    The paths themselves are not hashed, so moving the project directory does not change the fingerprint.
    """
    components = [repr(configuration), *sorted(map(compute_sha256, paths))]
    return hashlib.sha256(" ".join(components).encode()).hexdigest()[:FINGERPRINT_LENGTH]


class Checkpoint:
    """A safetensors file with a checksum of each tensor."""

    def __init__(self, checkpoint_directory: Path) -> None:
        self.path = checkpoint_directory / "state"

    def load(self) -> dict[str, Tensor] | None:
        """Return the saved tensors, or None if the file is missing or corrupt. A corrupt file is logged."""
        if not self.path.exists():
            return None
        with suppress(SafetensorError, KeyError):
            # Clone the tensors, because `load_file` memory-maps the file.
            tensors = {name: tensor.clone() for name, tensor in load_file(self.path).items()}
            stored_checksums = tensors.pop("checksum")
            if stored_checksums.equal(_compute_checksums(tensors)):
                return tensors
        log_message(f"The checkpoint {self.path} is corrupt. Training restarts at epoch 1.")
        return None

    def save(self, tensors: dict[str, Tensor]) -> None:
        """Replace the file atomically."""
        with write_atomically(self.path) as temporary_path:
            save_file(tensors | {"checksum": _compute_checksums(tensors)}, temporary_path)


def _compute_checksums(tensors: dict[str, Tensor]) -> Tensor:
    """Return the CRC-32 of each tensor's name and data, sorted by name."""
    return torch.tensor([zlib.crc32(tensors[name].numpy().data, zlib.crc32(name.encode())) for name in sorted(tensors)])


@contextmanager
def acquire_checkpoint(root_directory: Path, fingerprint: str) -> Iterator[Checkpoint]:
    """Yield an exclusively locked checkpoint. It is deleted when the block ends, unless the block raises an exception.

    :param root_directory: The parent of all checkpoint directories.
    :param fingerprint: Identifies the run. Concurrent runs with the same fingerprint get different directories.
    """
    root_directory.mkdir(parents=True, exist_ok=True)
    root_lock = FileLock(root_directory / "lock")  # held while checkpoint directories are created or deleted
    with root_lock:
        for suffix in count():
            checkpoint_directory = root_directory / f"{fingerprint}-{suffix}"
            checkpoint_directory.mkdir(exist_ok=True)
            checkpoint_lock = FileLock(checkpoint_directory / "lock", timeout=0)
            with suppress(Timeout):
                checkpoint_lock.acquire()
                break
        for temporary_path in checkpoint_directory.glob(".*"):  # left by an interrupted `Checkpoint.save`
            temporary_path.unlink()
        _prune_stale_checkpoints(root_directory, checkpoint_directory)
    try:
        yield Checkpoint(checkpoint_directory)
        with root_lock:
            checkpoint_lock.release()
            shutil.rmtree(checkpoint_directory)
    finally:
        checkpoint_lock.release()


def _prune_stale_checkpoints(root_directory: Path, active_directory: Path) -> None:
    """Delete the unlocked checkpoint directories, except those with the MAX_STALE_CHECKPOINTS newest checkpoints."""
    stale_checkpoints = []
    for directory in root_directory.iterdir():
        if directory.is_dir() and directory != active_directory:
            with suppress(Timeout), FileLock(directory / "lock", timeout=0):
                path = Checkpoint(directory).path
                modification_time = path.stat().st_mtime_ns if path.exists() else 0
                stale_checkpoints.append((modification_time, directory))
    for index, (modification_time, directory) in enumerate(sorted(stale_checkpoints, reverse=True)):
        if index >= MAX_STALE_CHECKPOINTS or not modification_time:
            shutil.rmtree(directory)
