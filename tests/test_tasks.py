"""Tests of the install task, with pip mocked."""

import shutil
import subprocess

import pytest

import tasks

NO_WHEEL_ERROR = "ERROR: No matching distribution found for torch (from versions: none)"


@pytest.fixture
def run_install(tmp_path, monkeypatch):
    for file_name in ("pyproject.toml", "requirements.lock"):
        shutil.copy(tasks.ROOT_DIRECTORY / file_name, tmp_path)
    (tmp_path / ".venv").mkdir()
    monkeypatch.setattr(tasks, "ROOT_DIRECTORY", tmp_path)

    def run_install(*pip_errors):
        """Return the last argument of each pip call. The first calls fail, one with each of `pip_errors`."""
        install_targets = []
        remaining_errors = iter(pip_errors)

        def mock_run_module(*arguments, **_):
            install_targets.append(arguments[-1])
            stderr = next(remaining_errors, "")
            return subprocess.CompletedProcess(arguments, returncode=1 if stderr else 0, stdout="", stderr=stderr)

        monkeypatch.setattr(tasks, "run_module", mock_run_module)
        tasks.TASKS["install"]()
        return install_targets

    return run_install


def test_install_uses_lock_file_and_runs_once(run_install):
    assert run_install() == ["requirements.lock", "."]
    assert run_install() == []


def test_install_falls_back_to_version_ranges_without_pinned_wheels(run_install, capsys):
    assert run_install(NO_WHEEL_ERROR)[-1] == ".[dev]"
    assert "may not be byte-identical" in capsys.readouterr().out


def test_install_exits_with_one_line_message_without_torch_wheel(run_install):
    with pytest.raises(SystemExit, match=r"^pip found no wheel of torch>=.*Intel Macs.*$"):
        run_install(NO_WHEEL_ERROR, NO_WHEEL_ERROR)


def test_install_reports_network_error_instead_of_falling_back(run_install):
    with pytest.raises(SystemExit, match="Retrying"):
        run_install(f"WARNING: Retrying after connection broken\n{NO_WHEEL_ERROR}")
