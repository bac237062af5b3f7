"""Metrics that are undefined for a corpus, or whose tool cannot run."""

import json
import sys

import pytest

from e2e_core import compare, score
from e2e_core.cli.score import compare_systems, score_outputs
from e2e_core.reporting.experiments import ExperimentRun, build_experiments_table
from e2e_core.scoring import meteor

TEXTS = ["Okra is a pub in town.", "Wren serves French food daily."]


@pytest.fixture
def jar_path(tmp_path, monkeypatch):
    """Return the path of an empty jar, in a package that takes precedence over an installed one."""
    path = tmp_path / "my libs" / "pycocoevalcap" / "meteor" / "meteor-1.5.jar"
    path.parent.mkdir(parents=True)
    path.touch()
    (path.parents[1] / "__init__.py").touch()
    monkeypatch.syspath_prepend(path.parents[2])
    return path


@pytest.mark.parametrize("texts", [TEXTS[:1], TEXTS[:1] * 3], ids=["one_mr", "equal_references"])
def test_cider_is_null_if_no_ngram_has_weight(texts, capsys):
    result = score(texts, texts)
    assert (result["cider"], result["bleu"]) == (None, 1)
    assert capsys.readouterr().err == f"note: {result['details']['notes'][0]}\n"
    assert compare(texts, texts, texts)["cider"] is None
    assert capsys.readouterr().err.count("CIDEr is null") == 1


def test_commands_print_null_cider(write_file, capsys):
    path, other_path = write_file("a.txt", TEXTS[0]), write_file("b.txt", TEXTS[1])
    score_outputs(path, [path])
    assert "cider null" in " ".join(capsys.readouterr().out.split())
    compare_systems([str(path), str(path), str(other_path)])
    assert "cider null null" in " ".join(capsys.readouterr().out.split())
    score_outputs(path, [path, other_path], table_style="csv")
    header, row, _ = capsys.readouterr().out.splitlines()
    assert dict(zip(header.split(","), row.split(",")))["cider"] == ""
    score_outputs(path, [path, other_path], as_json=True)
    assert json.loads(capsys.readouterr().out)["b"]["cider"] is None


def test_experiments_table_names_runs_with_null_metric(capsys):
    runs = [
        ExperimentRun(name, {"train.lr": name}, "code", {"bleu": 0.5, "cider": cider, "slot_error_rate": None}, "dev")
        for name, cider in [("one", None), ("two", 2.0)]
    ]
    assert [row[-1] for row in build_experiments_table(runs, "text", "cider").rows] == ["2.00", "–"]
    (note,) = capsys.readouterr().err.splitlines()
    assert "CIDEr is null in one." in note


def assert_meteor_is_null(capsys, expected_remedy):
    result = score(TEXTS, TEXTS, meteor=True)
    assert (result["meteor"], result["bleu"], result["cider"]) == (None, 1, 10)
    assert "meteor" not in result["details"]["signature"]
    assert expected_remedy in capsys.readouterr().err


def test_meteor_is_null_without_jar(jar_path, capsys):
    jar_path.unlink()
    assert_meteor_is_null(capsys, "pip install pycocoevalcap")
    meteor.warn_if_meteor_is_missing()
    assert "pip install pycocoevalcap" in capsys.readouterr().err


def test_meteor_is_null_without_java(jar_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert_meteor_is_null(capsys, "Java is not on the PATH")


@pytest.mark.parametrize("program", ["raise SystemExit('Invalid jarfile')", "print('Could not reserve heap')"])
def test_meteor_is_null_if_java_fails(jar_path, monkeypatch, capsys, program):
    monkeypatch.setattr(meteor.shutil, "which", lambda name: name)
    monkeypatch.setattr(meteor, "_JAVA_COMMAND", (sys.executable, "-c", program))
    assert_meteor_is_null(capsys, program.split("'")[1])
