"""The manual's commands and snippets, run as they are written, on the sample."""

import csv
import re
import shlex

import pytest

from e2e_core.project.pipeline import TEMPLATE_DIRECTORY

pytestmark = pytest.mark.slow
PAGES = [TEMPLATE_DIRECTORY / "README.md", *sorted((TEMPLATE_DIRECTORY / "docs").glob("*.md"))]
# A block with one of these can't run on the sample.
SKIPPED_BLOCKS = {
    "make demo": "needs the repository",
    "furniture": "downloads a model; .ci/pretrained runs it",
    "PET_NNODES": "needs several nodes; test_resume runs it",
    "benchmarks.gpu": "needs a GPU",
    "MixingEncoder": "is an edit to the code; tests/models runs it",
}


def extract_code_blocks(page):
    blocks = re.findall(r"```(sh|console|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [(language, code) for language, code in blocks if not any(key in code for key in SKIPPED_BLOCKS)]


def run_code_blocks(project, page):
    """Return the output of each code block of a page. The tests' virtual environment is already active."""
    (project.path / ".venv/bin").mkdir(parents=True)
    (project.path / ".venv/bin/activate").touch()
    project.environment["COLUMNS"] = "200"
    outputs = {}
    for language, code in extract_code_blocks(page):
        code = "\n".join(line[2:] for line in code.splitlines() if line[:2] == "$ ") if language == "console" else code
        outputs[code] = project.run(["python", "-c", code] if language == "python" else ["bash", "-ec", code])
    return outputs


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if extract_code_blocks(page) and page.stem != "experiments"],
    ids=lambda page: page.stem,
)
def test_docs_code_blocks_succeed(project, page):
    assert not [
        output for output in run_code_blocks(project, page).values() if "Traceback" in output or "ERROR" in output
    ]


def test_experiments_page_succeeds_and_queued_sweep_matches_single_run(project, trained_project, tmp_path):
    outputs = run_code_blocks(project, TEMPLATE_DIRECTORY / "docs/experiments.md")

    def get_output(command):
        return next(output for code, output in outputs.items() if command in code)

    table = get_output("dvc exp show")
    assert max(map(len, table.splitlines())) <= 120
    assert "train.seed" in table
    assert "…" not in table
    assert "These changed most" in get_output("e2e-nlg compare")
    assert project.run("dvc queue status").count("Success") == 6
    rows = list(csv.DictReader(project.run("e2e-nlg experiments --format csv --commits 2").splitlines()))
    assert [(row["seeds"], float(row["bleu_std"]) > 0) for row in rows if row["bleu_std"]] == [("3", True)] * 2

    single_run = trained_project.copy_to(tmp_path / "single_run")
    single_run.run("dvc exp run -S train.alignment=0 -S train.seed=3 -S train.threads=1 -S decode.threads=1")
    (name,) = [row["experiments"] for row in rows if row["train.alignment"] == "0"]
    assert single_run.read_bytes("dvc.lock").decode() in [
        project.run(f"git show {sha}:dvc.lock") for sha in list_experiment_shas(project, name)
    ]


def list_experiment_shas(project, names):
    entries = [line.split()[:2] for line in project.run("dvc exp list --all-commits").splitlines()]
    return [entry[0] for entry in entries if entry[-1].strip("[]") in names.split()]


RECIPES = dict(re.findall(r"\| (.*) \| `(-S .*?)` \|", (TEMPLATE_DIRECTORY / "docs/experiments.md").read_text("utf-8")))


@pytest.mark.parametrize("name", [name for name, flags in RECIPES.items() if "pretrained" not in flags])  # a download
def test_documented_recipe_changes_the_metrics(project, name):
    flags = shlex.split(RECIPES[name])
    baseline_metrics = project.read_bytes("metrics/dev.json")
    project.run(["dvc", "exp", "run", "evaluate", *(flag.replace("epochs=50", "epochs=1") for flag in flags)])
    assert project.read_bytes("metrics/dev.json") != baseline_metrics
