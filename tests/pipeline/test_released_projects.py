"""Projects and params files of earlier releases, run with the current package."""

import shutil

import pytest

pytestmark = pytest.mark.slow
TINY_FLAGS = "-S model.embedding=24 -S model.hidden=48 -S model.attention=16 -S train.epochs=2 -S decode.samples=8"


def test_format_2_project_runs_with_its_own_pipeline(project, fixtures_directory):
    # A fixture named dvc.yaml would become a part of the repository's pipeline.
    for name, destination in (("pipeline.yaml", "dvc.yaml"), ("params.yaml", "."), ("corrections.yaml", "data")):
        shutil.copy(fixtures_directory / "project_v2" / name, project.path / destination)
    assert project.run_stages(f"dvc exp run {TINY_FLAGS}") >= {"train", "evaluate", "predict", "report"}
    assert project.training_summary["lr"] == 2.0  # `auto`, with this file's batch size of 64


@pytest.mark.parametrize("name", ["params_v1.yaml", "params_v2.yaml"])
def test_released_params_file_runs_with_the_current_pipeline(project, fixtures_directory, name):
    shutil.copy(fixtures_directory / name, project.path / "params.yaml")
    project.run(f"dvc exp run train -S data.source=sample {TINY_FLAGS}")
    assert project.training_summary["epochs"] == 2
