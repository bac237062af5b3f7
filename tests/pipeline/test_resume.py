import random
import re
import signal
import socket

import pytest

from e2e_core.project.pipeline import TEMPLATE_DIRECTORY

WEIGHTS_PATH = "data/model/model.safetensors"


def parse_epochs(output):
    return [int(number) for number in re.findall(r"^Epoch (\d+)/", output, re.MULTILINE)]


def test_killed_run_resumes_to_identical_weights(project, trained_project):
    command = "dvc repro --force --single-item train"
    assert parse_epochs(project.interrupt_at_step(2 * trained_project.steps_per_epoch + 1, command=command)) == [1, 2]
    assert parse_epochs(project.run(command)) == [3, 4]
    assert project.read_bytes(WEIGHTS_PATH) == trained_project.read_bytes(WEIGHTS_PATH)
    header, *rows = project.read_bytes("data/live/workspace/plots/metrics/train_loss.tsv").decode().split()[::2]
    assert (header, rows) == ("step", ["1", "2", "3", "4"])
    assert "data/live" not in project.run("git status --porcelain")


@pytest.mark.slow
def test_experiment_with_another_cell_and_schedule_resumes_to_identical_weights(project, trained_project, tmp_path):
    flags = "-S model.cell=lstm -S model.layers=2 -S train.schedule=linear -S train.warmup_steps=10"
    uninterrupted = project.copy_to(tmp_path / "uninterrupted")
    uninterrupted.run(f"dvc exp run {flags}")
    assert b"decoder.lstm.weight_hh_l1" in uninterrupted.read_bytes(WEIGHTS_PATH)
    assert uninterrupted.read_bytes("data/history.csv").splitlines()[1].startswith(b"1,0.2,")  # a tenth of the peak
    project.interrupt_at_step(2 * trained_project.steps_per_epoch + 1, command=f"dvc exp run {flags}")
    assert parse_epochs(project.run("dvc repro train")) == [3, 4]
    assert project.read_bytes(WEIGHTS_PATH) == uninterrupted.read_bytes(WEIGHTS_PATH)


@pytest.mark.slow
def test_twenty_interruptions_and_a_rename_give_identical_lock_file(project, trained_project, tmp_path):
    project.set_params({"train.epochs": "16"})
    uninterrupted = project.copy_to(tmp_path / "uninterrupted")
    uninterrupted.run("dvc repro train")
    completed_epochs = 0
    for attempt, step in enumerate(sorted(random.Random(0).sample(range(15 * trained_project.steps_per_epoch), 20))):
        output = project.interrupt_at_step(step, [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, 0][attempt % 4])
        first_epoch = completed_epochs + 1
        completed_epochs = step // trained_project.steps_per_epoch
        assert parse_epochs(output) == list(range(first_epoch, completed_epochs + 1)), output
        if attempt == 10:
            project.path = project.path.rename(tmp_path / "moved")
    assert parse_epochs(project.run("dvc repro train"))[0] == completed_epochs + 1
    assert project.read_bytes("dvc.lock") == uninterrupted.read_bytes("dvc.lock")
    assert not list(project.path.glob(".ckpt/*/*"))


@pytest.mark.slow
@pytest.mark.parametrize("change", ["params", "data", "code"])
def test_stale_checkpoint_is_not_resumed(project, trained_project, change):
    project.set_params({"train.seed": "2"})
    assert parse_epochs(project.interrupt_at_step(trained_project.steps_per_epoch)) == [1]
    if change == "code":
        project.upgrade_package("e2e_core/models/gru/attention.py")
    else:
        project.set_params({"train.lr": "0.2"} if change == "params" else {"preprocess.augment": "false"})
    assert parse_epochs(project.interrupt_at_step(trained_project.steps_per_epoch))[0] == 1


@pytest.mark.slow
def test_two_workers_match_two_threads_and_resume_after_one_is_killed(project, trained_project):
    project.set_params({"train.workers": "2"})
    assert "a worker failed" in project.interrupt_at_step(2 * trained_project.steps_per_epoch + 1)
    assert parse_epochs(project.run("dvc repro train")) == [3, 4]
    assert project.read_bytes(WEIGHTS_PATH) == trained_project.read_bytes(WEIGHTS_PATH)


def test_workers_report_unsupported_device_once(project):
    project.set_params({"train.workers": "2", "train.device": "mps"})
    assert project.run("python -m e2e_core.stages train", expect_failure=True).count("error:") == 1


@pytest.mark.slow
def test_documented_two_node_command_matches_one_node(project, trained_project, tmp_path):
    (recipe,) = re.findall(
        r"```sh\n([^`]*PET_NNODES[^`]*)", (TEMPLATE_DIRECTORY / "docs/experiments.md").read_text("utf-8")
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        recipe = recipe.replace("first-node", "127.0.0.1").replace("29500", str(server.getsockname()[1]))
    nodes = [project, trained_project.clone_to(tmp_path / "second")]
    processes = [
        node.start_process(["bash", "-ec", recipe.replace("RANK=0", f"RANK={rank}")]) for rank, node in enumerate(nodes)
    ]
    for node, process in zip(nodes, processes):
        output = process.communicate(timeout=400)[0]
        assert process.returncode == 0, output
        assert "workers 2" in output
        assert node.read_bytes(WEIGHTS_PATH) == trained_project.read_bytes(WEIGHTS_PATH)
    output = project.run(["bash", "-ec", recipe], expect_failure=True, PET_RDZV_CONF="timeout=1")
    assert "the nodes did not all join" in output
    assert "Traceback" not in output
