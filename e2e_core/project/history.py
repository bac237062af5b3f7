"""Reading a project's experiments and commits through DVC's API."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from e2e_core.data.snapshot import SNAPSHOT_DIRECTORY
from e2e_core.errors import InputError, quote_value
from e2e_core.project.git import BASELINE_COMMAND, has_baseline
from e2e_core.project.pipeline import CODE_DIGEST_DIRECTORY, PACKAGE_DIRECTORY
from e2e_core.reporting.experiments import ExperimentRun

WORKSPACE = "workspace"
_BASELINE_HINT = f"After `dvc repro`, commit that run with: {BASELINE_COMMAND}"


def read_runs(split_name: str, commit_count: int) -> list[ExperimentRun]:
    """Return the runs with metrics for a split: the last `commit_count` commits, each followed by its experiments."""
    with _open_repo() as repo:
        states = []
        commits = repo.experiments.show(num=commit_count, hide_queued=True, hide_failed=True, hide_workspace=True)
        for commit in commits:
            experiments = [experiment.revs[0] for experiment in commit.experiments or () if _is_finished(experiment)]
            states += [commit, *sorted(experiments, key=_get_creation_key)]
        if runs := [run for state in states if state.data and (run := _read_run(repo, state, split_name))]:
            return runs
        raise InputError(f"no commit or experiment here has scores on {split_name}. {_BASELINE_HINT}")


def is_file(name: str) -> bool:
    """Return whether `name` is a file, a pipe or standard input, rather than an experiment or a revision."""
    return name == "-" or (Path(name).exists() and not Path(name).is_dir())


def read_predictions(name: str, split_name: str) -> list[dict[str, Any]]:
    """Return the `mr`, `references` and `output` of each of a run's predictions for a split.

    :param name: An experiment, a Git revision or `workspace`.
    """
    path = f"data/predictions/{split_name}.jsonl"
    content = _read_at_revision(path, name)
    with suppress(ValueError, LookupError, TypeError):
        if records := list(map(json.loads, content.splitlines())):
            return [
                {"mr": record["mr"], "references": record["references"], "output": record["text"]} for record in records
            ]
    raise InputError(f"{quote_value(name)} has no predictions in {path}. Select another split with --set.")


@contextmanager
def _open_repo(error_prefix: str = "") -> Iterator[Any]:
    from dvc.exceptions import NotDvcRepoError
    from dvc.repo import Repo

    try:
        repo = Repo()
    except NotDvcRepoError:
        raise InputError(f"{error_prefix}this directory is in no DVC project, so it has no experiments.") from None
    with repo:
        yield repo


def _read_at_revision(path: str, revision: str) -> bytes:
    from dvc.api import DVCFileSystem
    from dvc.scm import RevError

    with _open_repo(f"{quote_value(revision)} is no file, and ") as repo:
        try:
            if revision == WORKSPACE:
                return Path(repo.root_dir, path).read_bytes()
            # DVC would read an empty revision as the workspace.
            return bytes(DVCFileSystem(repo.root_dir, rev=revision or "?").read_bytes(path))
        except RevError:
            raise InputError(
                f"{quote_value(revision)} is no file, experiment or Git revision. `e2e-nlg experiments` lists some."
            ) from None
        except FileNotFoundError:
            hint = "Run the pipeline there, or get it with `dvc fetch`."
            if not has_baseline(Path(repo.root_dir)):
                hint = _BASELINE_HINT
            raise InputError(f"{quote_value(revision)} has no {path} in DVC's cache. {hint}") from None


def _is_finished(experiment: Any) -> bool:
    return not experiment.executor or experiment.executor.state == "success"


def _get_creation_key(state: Any) -> tuple[str, str]:
    return str(state.data and state.data.timestamp), state.rev


def _read_run(repo: Any, state: Any, split_name: str) -> ExperimentRun | None:
    metrics = json.loads(_read_tracked_file(repo, state.rev, f"metrics/{split_name}.json") or "{}")
    if "bleu" not in metrics:
        return None
    params = _read_locked_params(repo, state.rev)
    return ExperimentRun(state.name or state.rev[:7], params, _compute_inputs_digest(state.data), metrics, split_name)


def _compute_inputs_digest(data: Any) -> str:
    """Return a digest of the dependencies that no stage generates: the code and the corpus."""
    generated_paths = ["metrics", "plots"]
    generated_paths += [
        path
        for path, output in data.outs.items()
        if not output.is_data_source and Path(path) not in (CODE_DIGEST_DIRECTORY, SNAPSHOT_DIRECTORY)
    ]
    entries = sorted(
        f"{path} {dependency.hash}"
        for path, dependency in data.deps.items()
        if path != PACKAGE_DIRECTORY.name  # only the check stage depends on the whole package
        and not any(map(Path(path).is_relative_to, generated_paths))
    )
    return hashlib.sha256(" ".join(entries).encode()).hexdigest()[:7]


def _read_tracked_file(repo: Any, revision: str, path: str) -> bytes:
    """Return the content of the project's file at `path` in a Git revision, or b"" if it has no such file."""
    git_path = Path(repo.root_dir, path).relative_to(repo.scm.root_dir).as_posix()
    file_system = repo.scm.get_fs(revision)
    return bytes(file_system.read_bytes(git_path)) if file_system.exists(git_path) else b""


def _read_locked_params(repo: Any, revision: str) -> dict[str, str]:
    """Return the params in dvc.lock, by `section.key`. A commit's params.yaml may have been edited since the run."""
    lock = yaml.load(_read_tracked_file(repo, revision, "dvc.lock") or "stages: {}", yaml.BaseLoader)
    params: dict[str, Any] = {}
    for stage in lock["stages"].values():
        for name, entry in stage.get("params", {}).get("params.yaml", {}).items():
            if isinstance(entry, dict):
                params |= {f"{name}.{key}": value for key, value in entry.items()}
            else:
                params[name] = entry
    return {key: _format_param(value) for key, value in params.items()}


def _format_param(value: object) -> str:
    """Return a param as text, in which `4.0` equals `4`."""
    return re.sub(r"^(\d+)\.0$", r"\1", value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
