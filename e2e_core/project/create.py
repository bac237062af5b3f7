"""Creating a Git and DVC project from the installed package."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.settings import DataSettings
from e2e_core.errors import InputError, format_choices, log_message
from e2e_core.files import write_text
from e2e_core.models.settings import ModelType
from e2e_core.preprocessing.splits import read_splits
from e2e_core.project.column_selection import select_column_roles
from e2e_core.project.git import DEFAULT_BRANCH, configure_fallback_identity, run_git
from e2e_core.project.model_selection import select_hyperparameters, select_model_type
from e2e_core.project.params import remove_unused_params, set_params
from e2e_core.project.pipeline import HEAT_MAP_TEMPLATE, TEMPLATE_DIRECTORY, write_pipeline
from e2e_core.training.hyperparameters import prefix_keys, recommend_hyperparameters

COPIED_PATHS = ("params.yaml", "data/corrections.yaml", ".gitignore", ".gitattributes")
GENERATED_PATHS = ("dvc.yaml", ".git", ".dvc", ".dvcignore", "data/own", "dvc.lock", "metrics", "plots")
STAGE_OUTPUT_PATHS = (
    "data/code",
    "data/raw",
    "data/snapshot",
    "data/prepared",
    "data/model",
    "data/predictions",
    "data/history.csv",
    "data/report.html",
)
REPOSITORY_ONLY_MARKER = "\n# The source of e2e-nlg"  # a project gets only the part of .gitignore before it
SAMPLE_EXAMPLE_COUNT = 1698  # of the synthetic corpus, after preprocessing
# The sample's grammar is simple, so a quarter of the recommended epochs is enough.
SAMPLE_GRU_PARAMS = {"train.lr": 2.0, "train.epochs": 14, "train.batch_size": 64}
# Without autostage, DVC would advise adding only dvc.lock, which is not enough for `dvc metrics diff`.
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n    autostage = true\n"


def create_project(
    directory: Path,
    *,
    sample: bool,
    files: dict[str, Path],
    encoding: str = "utf-8",
    columns: ColumnSettings | None = None,
    model_type: ModelType | None = None,
) -> None:
    """Create and commit a project, or leave `directory` unchanged on failure.

    :param sample: Use the synthetic corpus. With neither this nor `files`, the corpus is E2E.
    :param files: The user's corpus files, by split name: `train`, and optionally `dev` and `test`.
    :param encoding: Encoding of `files`.
    :param columns: Explicit column roles of `files`. The other roles are inferred, and all are written to params.yaml.
    :param model_type: By default, selected for the corpus.
    """
    if files and (sample or "train" not in files):
        raise InputError("give either --sample, or --train with any --dev and --test.")
    _validate_environment(directory)
    columns = columns or ColumnSettings()
    if files:
        columns = select_column_roles(files["train"], encoding, columns)
    data_settings = DataSettings(encoding=encoding, **columns.model_dump())
    params = prefix_keys("data", data_settings.model_dump(mode="json", exclude_defaults=True))
    if files:
        splits = read_splits(files, data_settings)
        model_type, message = select_model_type([*splits.train, *([] if "dev" in files else splits.dev)], model_type)
        params |= select_hyperparameters(splits, model_type)
        params |= {"data.dev": "none", "data.test": "none", "plots.attention": []}  # the defaults are E2E's
    else:
        model_type, message = select_model_type([], model_type or "gru")
        params |= _get_sample_params(model_type) if sample else {}
    if files or model_type == "pretrained":
        log_message(message)

    with _roll_back_on_failure(directory):
        _write_project_files(directory, has_custom_corpus=bool(files))
        corpus_paths = _copy_corpus(directory, files)
        set_params(directory / "params.yaml", params | prefix_keys("data", corpus_paths) | {"model.type": model_type})
        remove_unused_params(directory / "params.yaml", model_type)
        _commit_project(directory)
    if files:
        log_message(
            f"The project reads its own copy of the data. To change the data, edit or replace "
            f"{directory / corpus_paths['train']}, and run dvc repro."
        )


def _validate_environment(directory: Path) -> None:
    project_paths = (*COPIED_PATHS, *GENERATED_PATHS, *STAGE_OUTPUT_PATHS)
    if existing_paths := [name for name in project_paths if os.path.lexists(directory / name)]:
        raise InputError(
            f"{directory} already has {format_choices(existing_paths)}, and nothing is overwritten. "
            "Choose a new directory."
        )
    if not shutil.which("git"):
        raise InputError("a project needs Git. Install it from git-scm.com.")


def _get_sample_params(model_type: ModelType) -> dict[str, object]:
    params = recommend_hyperparameters(model_type, SAMPLE_EXAMPLE_COUNT, act_count=0)
    if model_type == "gru":
        params |= SAMPLE_GRU_PARAMS
    return params | {"data.source": "sample", "meta.tuned_for": SAMPLE_EXAMPLE_COUNT}


@contextmanager
def _roll_back_on_failure(directory: Path) -> Iterator[None]:
    """If the block fails, delete the project paths that it created, and none that existed before."""
    paths = [*reversed(directory.absolute().parents), directory, directory / "data"]
    paths += [directory / name for name in (*COPIED_PATHS, *GENERATED_PATHS)]
    new_paths = [path for path in paths if not os.path.lexists(path)]
    try:
        yield
    except BaseException:
        from dvc.utils.fs import remove  # also deletes Git's read-only files on Windows

        for path in filter(Path.exists, new_paths):
            remove(path)
        raise


def _write_project_files(directory: Path, *, has_custom_corpus: bool) -> None:
    for name in COPIED_PATHS:
        content = (TEMPLATE_DIRECTORY / name).read_text("utf-8")
        write_text(directory / name, content.partition(REPOSITORY_ONLY_MARKER)[0])
    write_pipeline(directory, has_custom_corpus=has_custom_corpus)
    write_text(directory / ".dvc/config", DVC_CONFIG)
    write_text(directory / ".dvc/.gitignore", "/config.local\n/tmp\n/cache\n")
    write_text(directory / ".dvcignore", "__pycache__\n.DS_Store\n")


def _copy_corpus(directory: Path, files: dict[str, Path]) -> dict[str, str]:
    """Copy `files` to data/own, and return each split's path relative to the project."""
    corpus_paths = {split: f"data/own/{split}{path.suffix}" for split, path in files.items()}
    for split, path in files.items():
        (directory / "data/own").mkdir(exist_ok=True)
        shutil.copyfile(path, directory / corpus_paths[split])
    return corpus_paths


def _commit_project(directory: Path) -> None:
    run_git(directory, "init", "--initial-branch", DEFAULT_BRANCH)
    configure_fallback_identity(directory)
    run_git(directory, "add", *COPIED_PATHS, "dvc.yaml", HEAT_MAP_TEMPLATE, ".dvc", ".dvcignore")
    run_git(directory, "commit", "--message", "Start an e2e-nlg project")
