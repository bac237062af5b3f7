"""The `e2e-nlg baseline` subcommand."""

from e2e_core.errors import InputError
from e2e_core.paths import find_project_directory
from e2e_core.project.git import commit_baseline


def save_baseline() -> None:
    """Commit the project's last run, so that experiments are compared with it.

    \b
    e2e-nlg baseline
    """
    project_directory = find_project_directory()
    if project_directory is None:
        raise InputError("this directory is in no project: it has no dvc.yaml.")
    commit_baseline(project_directory)
    print("The run is committed as the baseline.")
