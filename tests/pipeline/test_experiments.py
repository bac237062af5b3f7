import json
import re
import shutil
import time

import pytest
import vl_convert

from e2e_core.project.pipeline import TEMPLATE_DIRECTORY


def test_finished_pipeline_is_up_to_date_and_labeled_synthetic(trained_project):
    assert trained_project.run_stages("dvc repro") == {"check"}
    assert not (trained_project.path / "e2e_core").exists()
    assert trained_project.run("git status --porcelain") == ""
    assert trained_project.run("git branch --show-current") == "main\n"
    for name in ("dev", "test"):
        metrics = trained_project.read_json(f"metrics/{name}.json")
        assert metrics["data"] == "synthetic"
        assert metrics["bleu"] > 0.3
        assert {"bleu", "bleu_pooled", "nist", "rouge_l", "cider", "slot_error_rate"} <= metrics.keys()
    lines = trained_project.read_bytes("data/predictions/test.tsv").decode().splitlines()
    assert lines[0] == "MR\toutput"
    assert len(lines) == 51
    assert not re.search("ci95|test.json", trained_project.run("dvc metrics show"))
    scores = json.loads(trained_project.run("e2e-nlg score data/raw/devset.csv data/predictions/dev.tsv --json"))
    stage_intervals = trained_project.read_json("metrics/dev.json")["ci95"]
    assert scores["ci95"] == {name: interval for name, interval in stage_intervals.items() if name != "fallback_rate"}
    assert "this project's model" in trained_project.run("e2e-nlg generate name[Okra]")


@pytest.mark.slow
def test_experiment_appears_in_diffs_and_reverting_it_uses_the_run_cache(project, trained_project):
    assert project.run_stages("dvc exp run -S train.lr=0.1") == {"check", "train", "evaluate", "predict", "report"}
    assert "bleu" in project.run("dvc metrics diff")
    assert re.search(r"train.lr +2.0 +0.1", project.run("dvc params diff"))
    assert ",0.1," in project.run("dvc exp show --csv")
    name = project.run("dvc exp list --name-only").split()[-1]
    comparison = json.loads(project.run(f"e2e-nlg compare main {name} --json"))["bleu"]
    assert [comparison["a"], comparison["b"]] == [
        run.read_json("metrics/dev.json")["bleu"] for run in (trained_project, project)
    ]
    assert "no file, experiment or Git revision" in project.run("e2e-nlg compare main typo", expect_failure=True)
    assert "--set" in project.run(f"e2e-nlg compare data/raw/testset_w_refs.csv main {name}", expect_failure=True)
    plots = json.loads(project.run("dvc plots diff --json"))["data"]
    for name, mark_type, label in [
        ("Loss", "line", "Epoch"),
        ("Dev BLEU", "line", "Epoch"),
        ("Learning rate", "line", "Epoch"),
        ("Attention", "rect", "MR value"),
    ]:
        (plot,) = plots[name]
        svg = vl_convert.vegalite_to_svg(plot["content"])
        assert set(plot["revisions"]) == {"workspace", "HEAD"}
        assert svg.count(f'aria-roledescription="{mark_type} mark"') >= 2, name
        assert f">{label}<" in svg
        assert "NaN" not in svg
    project.run("git checkout params.yaml")
    assert "train" not in project.run_stages("dvc repro")
    assert not project.run("git status --porcelain")


@pytest.mark.slow
def test_package_upgrade_reruns_only_the_affected_stages(project):
    project.upgrade_package(
        "e2e_core/scoring/nist.py",
        "e2e_core/reporting/templates/page.html",
        "e2e_core/cli/generate.py",
        "e2e_core/data/tables/header.py",
    )
    assert project.run_stages("dvc repro") == {"check", "preprocess", "evaluate", "predict", "report"}
    project.upgrade_package("e2e_core/models/gru/attention.py")
    assert project.run_stages("dvc repro train") == {"check", "train"}
    project.upgrade_package("stages/preprocess.py")
    assert project.run_stages("dvc repro train") == {"check", "preprocess"}


@pytest.mark.slow
def test_editing_a_template_in_a_checkout_does_not_retrain(project):
    project.convert_to_checkout()
    project.run("dvc repro")
    for name, expected_stages in [
        ("e2e_core/reporting/templates/page.html", {"check", "report"}),
        ("e2e_core/slots/template_generator.py", {"check", "preprocess", "evaluate", "predict"}),  # which call it
    ]:
        with (project.path / name).open("a") as file:
            file.write("\n")
        assert project.run_stages("dvc repro") == expected_stages


@pytest.mark.slow
def test_decode_params_do_not_retrain_and_apply_to_generate(project):
    stage_names = project.run_stages("dvc exp run -S decode.strategy=sample -S decode.seed=5")
    assert stage_names == {"check", "evaluate", "predict", "report"}
    project.run("e2e-nlg generate -i data/raw/testset.csv -o regenerated.tsv")
    assert project.read_bytes("regenerated.tsv") == project.read_bytes("data/predictions/test.tsv")


@pytest.mark.slow
def test_invalid_params_fail_in_check_and_divergence_writes_no_model(project):
    output = project.run("dvc exp run -S train.lr=0.2 -S +decode.beem=3", expect_failure=True)
    assert "decode.beem is not a known key" in output
    assert output.count("Running stage") == 1
    project.run("git checkout params.yaml")
    output = project.run("dvc exp run -S train.lr=1000", expect_failure=True)
    assert "diverged" in output
    assert "Traceback" not in output
    assert not (project.path / "data/model").exists()


def wait_for_queue(project, experiment_count, timeout_seconds=400):
    """Return the output of `dvc queue status`, once that many experiments have ended or the timeout has expired."""
    deadline = time.monotonic() + timeout_seconds
    while True:
        time.sleep(5)
        status = project.run("dvc queue status")
        if len(re.findall("Success|Failed", status)) == experiment_count or time.monotonic() > deadline:
            return status


@pytest.mark.slow
def test_isolated_experiments_in_a_checkout_import_their_snapshot(project):
    project.convert_to_checkout()
    project.run("dvc exp run --temp --name temporary -S decode.strategy=greedy")
    project.run("dvc exp run --queue -S train.lr=0.1,0.3")
    (project.path / "e2e_core/training/loop.py").write_text("raise SystemExit('the workspace was imported')")
    # Not `dvc exp run --run-all`, which waits for the workers to exit. A race in DVC's queue can prevent that.
    project.run("dvc queue start --jobs 2")
    try:
        status = wait_for_queue(project, experiment_count=2)
    finally:
        project.run("dvc queue stop")
    assert status.count("Success") == 2
    assert "temporary" in project.run("dvc exp list")
    assert not list(project.path.glob(".ckpt/*/state"))


def test_documented_remote_serves_dvc_pull_and_dvc_get(project, tmp_path):
    (recipe,) = re.findall(
        r"```sh\n(dvc remote add[^`]*)", (TEMPLATE_DIRECTORY / "docs/experiments.md").read_text("utf-8")
    )
    project.run(["bash", "-ec", recipe])
    shutil.rmtree(project.path / ".dvc/cache")
    clone = project.clone_to(tmp_path / "some/where/else")
    clone.run("dvc pull")
    assert clone.run_stages("dvc repro") == {"check", "fetch"}
    clone.run(["dvc", "get", project.path.as_uri(), "data/model", "--out", "downloaded"])
    for directory in ("data/model", "downloaded"):
        assert clone.read_bytes(f"{directory}/model.safetensors") == project.read_bytes("data/model/model.safetensors")


@pytest.mark.slow
def test_clone_reproduces_identical_lock_file(trained_project, tmp_path):
    clone = trained_project.clone_to(tmp_path / "un été à Brno", "--config", "core.autocrlf=true")
    clone.run("dvc repro", PYTHONHASHSEED="7", LC_ALL="C", TZ="Asia/Tokyo")
    assert clone.read_bytes("dvc.lock") == trained_project.read_bytes("dvc.lock")
    assert not clone.run("git status --porcelain")


def test_experiments_ignores_committed_params_that_were_not_run(project):
    project.set_params({"train.seed": 7, "train.lr": 0.5})
    project.commit_all()
    header, row = project.run("e2e-nlg experiments --commits 2 --format csv").splitlines()
    assert header.startswith("experiments,seeds,")
    assert row.startswith("main,1,")
