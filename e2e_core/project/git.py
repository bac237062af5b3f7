"""The Git queries and commands that a project needs."""

import subprocess
from pathlib import Path

from e2e_core.errors import InputError

DEFAULT_BRANCH = "main"
BASELINE_COMMAND = "e2e-nlg baseline"
# The user's own configuration is included last, so that an identity that is set later takes precedence.
_FALLBACK_IDENTITY_CONFIG = """\
[user]
    name = e2e-nlg
    email = e2e-nlg@localhost
[include]
    path = ~/.config/git/config
    path = ~/.gitconfig
"""


def configure_fallback_identity(directory: Path) -> None:
    """Give the repository in `directory` a default author if Git has none, since `dvc exp run` needs one."""
    has_identity = all(_query_git(directory, "config", key) for key in ("user.name", "user.email"))
    git_directory = _query_git(directory, "rev-parse", "--git-common-dir")
    if git_directory and not has_identity:
        (directory / git_directory / "fallback-identity").write_text(_FALLBACK_IDENTITY_CONFIG, "utf-8")
        run_git(directory, "config", "--add", "include.path", "fallback-identity")


def has_baseline(directory: Path) -> bool:
    """Return whether HEAD has metrics for `dvc metrics diff` to compare with."""
    return bool(_query_git(directory, "rev-parse", "--verify", "HEAD:./metrics/dev.json"))


def commit_baseline(directory: Path) -> None:
    """Commit the last run's results and all changes to tracked files."""
    if not (directory / "metrics/dev.json").is_file():
        raise InputError("there is no run to commit. Run `dvc repro` first.")
    configure_fallback_identity(directory)
    run_git(directory, "add", "dvc.lock", "metrics", "plots")
    if run_git(directory, "status", "--porcelain", "--untracked-files=no"):
        run_git(directory, "commit", "--all", "--message", "Baseline")


def run_git(directory: Path, *arguments: str) -> str:
    """Return the output of a Git command, or raise an InputError with its message."""
    result = subprocess.run(
        ["git", *arguments], cwd=directory, capture_output=True, text=True, errors="replace", check=False
    )
    if result.returncode:
        raise InputError(f"`git {' '.join(arguments)}` failed in {directory}: {result.stderr.strip()}")
    return result.stdout.strip()


def _query_git(directory: Path, *arguments: str) -> str:
    try:
        return run_git(directory, *arguments)
    except InputError:
        return ""
