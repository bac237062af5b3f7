"""Run the project's tasks on any platform: `python tasks.py demo`. `make demo` is equivalent.

This script runs before the dependencies are installed, so it may use only the standard library.
"""

import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT_DIRECTORY = Path(__file__).resolve().parent
# antlr4-python3-runtime is exempt: it has no wheel, and it is pure Python.
WHEELS_ONLY_OPTIONS = ("--only-binary=:all:", "--no-binary=antlr4-python3-runtime")
# A file in each virtual environment whose modification time is that of the last successful installation.
STAMP_FILE_NAME = "installed"


def install_dependencies():
    """Set up .venv, with the pinned versions if they have wheels for this platform"""
    if is_up_to_date(".venv", "requirements.lock", "pyproject.toml"):
        return
    if try_install_wheels(".venv", "--requirement", "requirements.lock"):
        run_module("pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--editable", ".")
    else:
        install_unpinned_versions()
    (ROOT_DIRECTORY / ".venv" / STAMP_FILE_NAME).touch()


def install_unpinned_versions():
    """Install the version ranges of pyproject.toml into .venv. Exit if torch has no wheel for this platform."""
    platform_name = f"Python {platform.python_version()} on {sysconfig.get_platform()}"
    pyproject = (ROOT_DIRECTORY / "pyproject.toml").read_text("utf-8")
    torch_requirement = re.findall('"(torch[<>=].*?)"', pyproject)[0]
    if not try_install_wheels(".venv", "--no-deps", torch_requirement):
        shutil.rmtree(ROOT_DIRECTORY / ".venv", ignore_errors=True)  # so that another interpreter can be tried
        sys.exit(
            f"pip found no wheel of {torch_requirement} for {platform_name}. "
            "torch has no wheels for Intel Macs or for a newly released Python version."
        )
    print(
        f"Some pinned versions have no wheel for {platform_name}. "
        "With other versions, results may not be byte-identical."
    )
    run_module("pip", "install", "--quiet", "--prefer-binary", "--editable", ".[dev]")


def run_demo():
    """Run the pipeline on a synthetic sample, in demo/"""
    from e2e_core.project.git import has_baseline

    install_dependencies()
    demo_directory = ROOT_DIRECTORY / "demo"
    if not (demo_directory / "dvc.yaml").exists():
        run_module("e2e_core", "init", "demo", "--sample")
    run_module("dvc", "repro", cwd=demo_directory)
    run_module("dvc", "metrics", "show", cwd=demo_directory)
    if not has_baseline(demo_directory):
        run_module("e2e_core", "baseline", cwd=demo_directory)
    activate_command = r".venv\Scripts\activate" if os.name == "nt" else "source .venv/bin/activate"
    next_commands = (activate_command, "cd demo", "dvc exp run -S train.lr=0.1", "dvc metrics diff")
    print("Next:", *next_commands, sep="\n  ")


def reproduce_pipeline():
    """Run the pipeline on the official data"""
    from e2e_core.project.git import DEFAULT_BRANCH, configure_fallback_identity

    install_dependencies()
    if not (ROOT_DIRECTORY / ".git").exists():  # DVC requires a Git repository, and a ZIP download has none
        run_command("git", "init", "--quiet", "--initial-branch", DEFAULT_BRANCH)
        run_command("git", "add", "--all")
        configure_fallback_identity(ROOT_DIRECTORY)
        run_command("git", "commit", "--quiet", "--message", "Import e2e-nlg")
    run_module("dvc", "repro")
    run_module("dvc", "metrics", "show")


def run_fast_tests():
    """Run the tests, except the slow ones"""
    install_dependencies()
    run_module("pytest", "--numprocesses=2", "-m", "not slow")


def run_slow_tests():
    """Run the slow tests"""
    install_dependencies()
    run_module("pytest", "--numprocesses=2", "-m", "slow")


def run_linters():
    """Run ruff and mypy"""
    install_dependencies()
    run_module("ruff", "check", ".")
    run_module("ruff", "format", "--check", ".")
    run_module("mypy")


def run_benchmarks():
    """Measure speed and memory, and compare them with the peers and the previous release"""
    install_dependencies()
    if not is_up_to_date(".venv-joey", "benchmarks/joey.lock"):
        run_module("pip", "install", "--quiet", "--requirement", "benchmarks/joey.lock", venv_name=".venv-joey")
        (ROOT_DIRECTORY / ".venv-joey" / STAMP_FILE_NAME).touch()
    for module_name in ("run", "release", "spreadsheet"):
        run_module(f"benchmarks.{module_name}")


def package_model():
    """Copy the pipeline's model into the package, and write its model card"""
    reproduce_pipeline()
    run_module("tools.ship_model")


def update_lock_file():
    """Pin the newest versions that pyproject.toml allows, without upgrading torch"""
    lock_path = ROOT_DIRECTORY / "requirements.lock"
    torch_requirement = re.findall("torch==.*", lock_path.read_text("utf-8"))[0]
    shutil.rmtree(ROOT_DIRECTORY / ".venv-lock", ignore_errors=True)
    run_module("pip", "install", "--quiet", torch_requirement, ".[dev]", venv_name=".venv-lock")
    freeze_result = run_module("pip", "freeze", "--exclude", "e2e-nlg", venv_name=".venv-lock", capture_output=True)
    # The CUDA packages and the +cpu suffix are platform-specific.
    requirements = re.sub(r"(?m)^(nvidia|triton|cuda).*\n|\+cpu$", "", freeze_result.stdout)
    lock_path.write_text(requirements, "utf-8", newline="\n")


def is_up_to_date(venv_name, *requirement_files):
    """Return whether the virtual environment was installed after the last change to any of `requirement_files`."""
    stamp_path = ROOT_DIRECTORY / venv_name / STAMP_FILE_NAME
    if not stamp_path.exists():
        return False
    install_time = stamp_path.stat().st_mtime
    return all((ROOT_DIRECTORY / file_name).stat().st_mtime <= install_time for file_name in requirement_files)


def try_install_wheels(venv_name, *pip_arguments):
    """Return True if `pip install` succeeds, or False if no wheels match this platform. Exit on any other pip error."""
    print("Installing", pip_arguments[-1], flush=True)
    result = run_module(
        "pip", "install", *WHEELS_ONLY_OPTIONS, *pip_arguments, venv_name=venv_name, capture_output=True, check=False
    )
    if result.returncode == 0:
        return True
    # pip also reports "No matching distribution" if the package index is unreachable.
    is_offline = "Retrying" in result.stderr and "from versions: none" in result.stderr
    if is_offline or not re.search("No matching dist|ResolutionImpossible", result.stderr):
        sys.exit(result.stderr)
    return False


def run_module(module, *arguments, venv_name=".venv", **options):
    """Run `python -m module` in a virtual environment, which is created if necessary. Return the CompletedProcess.

    :param options: Keyword arguments for `subprocess.run`.
    """
    scripts_directory = ROOT_DIRECTORY / venv_name / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("pip", path=scripts_directory):
        venv.create(ROOT_DIRECTORY / venv_name, with_pip=True, symlinks=os.name != "nt")
    # DVC runs each stage with the first `python` on PATH.
    environment = os.environ | {"PATH": f"{scripts_directory}{os.pathsep}{os.environ['PATH']}"}
    python_path = shutil.which("python", path=scripts_directory)
    return run_command(python_path, "-m", module, *arguments, env=environment, **options)


def run_command(*command, cwd=ROOT_DIRECTORY, check=True, **options):
    return subprocess.run(command, cwd=cwd, check=check, text=True, errors="replace", **options)


# By command-line name. The docstring of each function is its help text.
TASKS = {
    "install": install_dependencies,
    "demo": run_demo,
    "repro": reproduce_pipeline,
    "test": run_fast_tests,
    "slow": run_slow_tests,
    "lint": run_linters,
    "bench": run_benchmarks,
    "model": package_model,
    "lock": update_lock_file,
}


def main(task_names):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Python 3.11 or newer is required: python3.11 tasks.py, or make PYTHON=python3.11")
    if not task_names or not set(task_names) <= set(TASKS):
        for name, task in TASKS.items():
            print(f"{name:8} {task.__doc__}")
        is_help_request = set(task_names) <= {"help"}
        sys.exit(0 if is_help_request else 2)
    if not shutil.which("git"):
        sys.exit("Git is required. Install it from git-scm.com.")
    # The subprocess also receives SIGINT. Ignore it here, so that the subprocess has time to clean up.
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        for name in task_names:
            TASKS[name]()
    except subprocess.CalledProcessError as error:
        sys.exit(error.stderr or error.output or error.returncode)  # output that was not captured is already printed


if __name__ == "__main__":
    main(sys.argv[1:])
