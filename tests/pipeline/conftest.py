import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from filelock import FileLock

from e2e_core.project.create import create_project
from e2e_core.project.params import set_params
from e2e_core.project.pipeline import PACKAGE_DIRECTORY, TEMPLATE_DIRECTORY

TINY_PARAMS = {
    "model.embedding": "24",
    "model.hidden": "48",
    "model.readout": "48",
    "model.attention": "16",
    "train.lr": "2.0",
    "train.epochs": "4",
    "train.batch_size": "64",
    "train.eval_every": "1",
    "train.device": "cpu",
    "decode.samples": "8",
    "decode.beam_size": "4",
}

# A sitecustomize.py that is loaded by every process of a run, and interrupts training at an exact step.
INTERRUPT_HOOK = """
import os, sys
step, signal_number = map(int, os.environ["INTERRUPT_AT"].split())
def trace_call(frame, *_):
    if frame.f_code.co_qualname == "TrainingState.update" and frame.f_locals["step"] == step:
        if signal_number:
            os.kill(os.getpid() if "RANK" in os.environ else 0, signal_number)
        else:
            sys.addaudithook(truncate_checkpoint)
def truncate_checkpoint(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("state"):
        os.truncate(arguments[0], 1000)
        os.kill(0, 9)
if "e2e_core.stages" in sys.orig_argv and os.environ.get("RANK", "1") == "1":
    sys.settrace(trace_call)
"""


class Project:
    """A real Git and DVC project, driven through shell commands."""

    def __init__(self, path):
        self.path = path
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(path.parent),
            "MPLCONFIGDIR": matplotlib.get_cachedir(),
            "DVC_NO_ANALYTICS": "1",
            "DVC_SITE_CACHE_DIR": str(path.parent / "site"),
            "GLOO_SOCKET_IFNAME": "lo" if Path("/sys/class/net/lo").exists() else "lo0",
            **{
                f"GIT_{role}_{key}": "test@example.com" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
            },
        }

    def start_process(self, command, **variables):
        return subprocess.Popen(
            command.split() if isinstance(command, str) else command,
            cwd=self.path, env=self.environment | variables, encoding="utf-8",
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs inherit SIG_IGN
        )  # fmt: skip

    def run(self, command, expect_failure=False, **variables):
        """Return the command's output. Assert that it succeeds or, with `expect_failure`, that it fails."""
        process = self.start_process(command, **variables)
        output = process.communicate(timeout=400)[0]
        assert bool(process.returncode) == expect_failure, output
        return output

    def run_stages(self, command):
        """Return the names of the stages that a DVC command executes."""
        return set(re.findall(r"Running stage '(\w+)'", self.run(command)))

    def interrupt_at_step(self, step, signal_number=signal.SIGKILL, command="dvc repro train"):
        """Run, and signal the process group or the second worker at `step`. Signal 0 crashes the next checkpoint."""
        hook_path = self.site_directory / "sitecustomize.py"
        hook_path.write_text(INTERRUPT_HOOK)
        python_path = os.pathsep.join([str(self.site_directory), *filter(None, [self.environment.get("PYTHONPATH")])])
        output = self.run(
            command, expect_failure=True, INTERRUPT_AT=f"{step} {signal_number:d}", PYTHONPATH=python_path
        )
        hook_path.unlink()
        return output

    @property
    def site_directory(self):
        directory = self.path.parent / "installed"
        directory.mkdir(exist_ok=True)
        return directory

    @property
    def training_summary(self):
        return self.read_json("data/model/config.json")["training"]

    @property
    def steps_per_epoch(self):
        return -(-self.training_summary["examples"] // self.training_summary["batch_size"])

    def set_params(self, values):
        set_params(self.path / "params.yaml", values)

    def upgrade_package(self, *changed_files):
        """Make later commands run a copy of the source in which these files have changed."""
        if not (self.site_directory / "dvc.yaml").exists():
            copy_source(self.site_directory)
        for name in changed_files:
            append_newline(self.site_directory / name)
        self.environment["PYTHONPATH"] = str(self.site_directory)

    def convert_to_checkout(self):
        """Give the project the repository's dvc.yaml and its own copy of the source."""
        copy_source(self.path)
        shutil.copy(TEMPLATE_DIRECTORY / ".gitignore", self.path)
        self.commit_all()

    def read_bytes(self, name):
        return (self.path / name).read_bytes()

    def read_json(self, name):
        return json.loads(self.read_bytes(name))

    def read_git_objects(self):
        """Return the content of every object in the Git repository, including those of experiments."""
        command = ["git", "cat-file", "--batch-all-objects", "--batch"]
        return subprocess.run(command, cwd=self.path, capture_output=True, check=True).stdout

    def commit_all(self):
        self.run("git add --all")
        self.run("git commit --message results")

    def copy_to(self, path):
        return Project(shutil.copytree(self.path, path))

    def clone_to(self, path, *options):
        subprocess.run(["git", "clone", "--quiet", *options, self.path, path], check=True)
        return Project(path)


def copy_source(directory):
    shutil.copytree(PACKAGE_DIRECTORY, directory / "e2e_core")
    shutil.copytree(TEMPLATE_DIRECTORY / "stages", directory / "stages")
    shutil.copy(TEMPLATE_DIRECTORY / "dvc.yaml", directory)


def append_newline(path):
    path.write_bytes(path.read_bytes() + b"\n")


@pytest.fixture(scope="session")
def make_project(tmp_path_factory):
    def make_project(**files):
        project = Project(tmp_path_factory.mktemp("project") / "project")
        create_project(project.path, sample=not files, files=files, model_type="gru")
        project.set_params(TINY_PARAMS)
        return project

    return make_project


@pytest.fixture(scope="session")
def trained_project(make_project, tmp_path_factory, worker_id):
    """This worker's copy of a project that is trained once for all of pytest-xdist's workers."""
    base_directory = tmp_path_factory.getbasetemp()
    shared_path = (base_directory if worker_id == "master" else base_directory.parent) / "trained"
    with FileLock(shared_path.with_suffix(".lock")):
        if not shared_path.exists():
            project = make_project()
            baseline_command = re.search("as the baseline for experiments, run: (.*)", project.run("dvc repro"))[1]
            project.run(["bash", "-c", baseline_command])
            project.copy_to(shared_path)
    return Project(shared_path).copy_to(tmp_path_factory.mktemp("project") / "project")


@pytest.fixture
def project(trained_project, tmp_path):
    return trained_project.copy_to(tmp_path / "project")
