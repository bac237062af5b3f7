"""The copy of a custom corpus that DVC versions.

DVC overwrites the files that it tracks whenever it checks out a commit or an experiment. It therefore tracks only this
copy, and never the files that the user edits.
"""

import filecmp
import shutil
from collections.abc import Mapping
from pathlib import Path

from e2e_core.errors import InputError, log_message
from e2e_core.files import write_atomically
from e2e_core.paths import get_workspace_directory

SNAPSHOT_DIRECTORY = Path("data/snapshot")


def uses_snapshot(pipeline_path: Path) -> bool:
    """Return whether a dvc.yaml is that of a project from `init --train`."""
    return SNAPSHOT_DIRECTORY.as_posix() in pipeline_path.read_text("utf-8")


def update_snapshot(paths: Mapping[str, Path]) -> None:
    """Make the snapshot equal to the corpus files. A file that is missing, as in a clone, is restored first.

    :param paths: The file of each split, by split name.
    """
    snapshot_paths = set()
    for split_name, path in paths.items():
        is_inside_project = not path.is_absolute() and ".." not in path.parts
        snapshot_path = SNAPSHOT_DIRECTORY / (path if is_inside_project else f"{split_name}{path.suffix}")
        snapshot_paths.add(snapshot_path)
        if is_inside_project and not path.exists():
            _restore_file(path, [get_workspace_directory() / path, snapshot_path])
        if not path.is_file():
            raise InputError(f"data.{split_name}: {path} is not a file. Correct the path in params.yaml.")
        if not snapshot_path.exists() or not filecmp.cmp(path, snapshot_path, shallow=False):
            _copy_file(path, snapshot_path)
    for stale_path in set(filter(Path.is_file, SNAPSHOT_DIRECTORY.rglob("*"))) - snapshot_paths:
        stale_path.unlink()


def _restore_file(path: Path, candidates: list[Path]) -> None:
    if source := next(filter(Path.is_file, candidates), None):
        _copy_file(source, path)
        log_message(f"Restored {path} from {source}")


def _copy_file(source: Path, destination: Path) -> None:
    with write_atomically(destination) as temporary_path:
        shutil.copyfile(source, temporary_path)
