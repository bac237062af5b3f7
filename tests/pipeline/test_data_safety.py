"""The pipeline neither loses the user's files nor commits their cells to Git."""

import csv
import random
import re
import shutil
import string

import pytest

from e2e_core.files import format_table

pytestmark = pytest.mark.slow
MARKER = "zqx"  # in every cell of the corpus

# A sitecustomize.py that records every string that matplotlib is given, in any process.
LABEL_RECORDER = """
import os, sys
if "evaluate" in sys.orig_argv:
    from matplotlib.text import Text
    set_text = Text.set_text
    def record_text(self, text):
        with open(os.environ["LABEL_LOG"], "a", encoding="utf-8") as file:
            print(text, file=file)
        set_text(self, text)
    Text.set_text = record_text
"""


def generate_marked_rows(count):
    rng = random.Random(count)
    yield "id", "name", "supplier", "wireless", "description"
    for index in range(count):
        name = f"Zqx{''.join(rng.choices(string.ascii_lowercase, k=5))}"
        supplier = rng.choice(["Zqxosprey", "Zqxheron", "Zqxplover"])
        wireless, phrase = rng.choice([("zqxon", "zqxcordless"), ("zqxoff", "zqxwired")])
        yield f"zqx{index}", name, supplier, wireless, f"The {name} is a {phrase} zqxmicrophone from {supplier}."


@pytest.fixture(scope="module")
def marked_project(make_project, tmp_path_factory):
    """A project trained on a corpus with MARKER in every cell. Two of its test rows differ only in id."""
    directory = tmp_path_factory.mktemp("marked")
    header, *rows = generate_marked_rows(120)
    test_rows = [header[:-1], rows[0][:-1], ("zqxtwin", *rows[0][1:-1]), rows[1][:-1]]
    (directory / "train.csv").write_text(format_table([header, *rows]))
    (directory / "test.csv").write_text(format_table(test_rows))
    project = make_project(train=directory / "train.csv", test=directory / "test.csv")
    project.set_params({"train.epochs": "10", "train.batch_size": "16", "train.lr": "0.5"})
    (project.site_directory / "sitecustomize.py").write_text(LABEL_RECORDER)
    project.run("dvc repro", PYTHONPATH=str(project.site_directory), LABEL_LOG=str(project.path.parent / "labels"))
    project.run("e2e-nlg baseline")
    return project


@pytest.fixture
def custom_project(marked_project, tmp_path):
    return marked_project.copy_to(tmp_path / "custom")


def test_no_cell_reaches_a_git_object_or_a_picture_label(custom_project, marked_project):
    custom_project.run("dvc exp run -S train.lr=0.4")
    custom_project.commit_all()
    objects = custom_project.read_git_objects()
    assert b"slot,word,weight" in objects
    assert not re.search(
        rf"(?i){MARKER}(osprey|heron|plover|on\b|off\b|cordless|wired|micro|[a-z]{{5}}\b)".encode(), objects
    )
    labels = (marked_project.path.parent / "labels").read_text("utf-8")
    assert "<supplier>" in labels
    assert MARKER not in labels.lower()
    assert MARKER in custom_project.read_bytes("data/report.html").decode()


@pytest.mark.parametrize("name", ["corpus.psv", "corpus", "sheets/Corpus.DAT"])
def test_experiment_commits_no_corpus_whatever_its_suffix(project, name):
    (project.path / name).parent.mkdir(exist_ok=True)
    (project.path / name).write_text(format_table(generate_marked_rows(40), "|"))
    project.run(f"dvc exp run preprocess -S data.train={name}")
    project.commit_all()
    assert b"Zqxosprey" not in project.read_git_objects()


def test_predict_writes_each_test_row_beside_its_text(marked_project):
    rows = list(csv.DictReader(marked_project.read_bytes("data/predictions/test.csv").decode("utf-8-sig").splitlines()))
    assert [row["id"] for row in rows] == ["zqx0", "zqxtwin", "zqx1"]
    assert all(row["name"] in row["output"] for row in rows)


def test_edited_corpus_survives_exp_apply_and_is_used(custom_project):
    custom_project.run("dvc exp run --name earlier -S decode.strategy=greedy")
    corpus_path = custom_project.path / "data/own/train.csv"
    content = corpus_path.read_text() + "new,Zqxnew,Zqxheron,zqxon,The Zqxnew is a zqxcordless one from Zqxheron.\n"
    corpus_path.write_text(content)
    custom_project.run("dvc exp apply earlier")
    custom_project.run("dvc checkout --force")
    assert corpus_path.read_text() == content
    assert custom_project.run_stages("dvc repro preprocess") == {"check", "fetch", "preprocess"}
    assert sum(split["mrs"] for split in custom_project.read_json("metrics/corpus.json")["sets"][:2]) == 121


def test_custom_corpus_reaches_isolated_experiments_and_clones(custom_project, tmp_path):
    custom_project.run("dvc exp run --temp -S decode.strategy=greedy")
    custom_project.run(f"dvc remote add --default store {tmp_path / 'store'}")
    custom_project.run("dvc push")
    custom_project.commit_all()
    clone = custom_project.clone_to(tmp_path / "clone")
    clone.run("dvc pull")
    assert clone.run_stages("dvc repro") == {"check", "fetch"}
    assert clone.read_bytes("data/own/train.csv") == custom_project.read_bytes("data/own/train.csv")


def test_project_without_dev_or_test_has_no_stub_and_no_empty_file(make_project, write_file):
    project = make_project(train=write_file("train.csv", format_table(generate_marked_rows(40))))
    assert "is empty" not in project.run("dvc repro")
    assert not (project.path / "data/raw").exists()
    assert b"data/raw/" not in project.read_bytes("params.yaml")


@pytest.mark.parametrize("command", ["dvc repro", "dvc exp run", "dvc repro --force --single-item fetch"])
def test_file_saved_in_raw_directory_is_kept_and_named(project, command):
    content = b"mr,ref\nname[Okra],Okra is mine.\n"
    (project.path / "data/raw/devset.csv").write_bytes(content)
    assert "data/raw/devset.csv was not written by the fetch stage" in project.run(command, expect_failure=True)
    assert project.read_bytes("data/raw/devset.csv") == content


def test_experiments_run_without_a_git_identity_until_one_is_set(project):
    project.environment = {key: value for key, value in project.environment.items() if not key.startswith("GIT_")}
    project.environment |= {"GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": ""}
    shutil.rmtree(project.path / ".git")
    project.run("git init")
    project.run("git add --all")
    project.run("git -c user.name=a -c user.email=a@example.com commit --message first")
    for seed in (1, 2):
        project.run(f"dvc exp run preprocess -S data.split_seed={seed}")
    project.run("git config --global user.name Robin")
    assert project.run("git config user.name") == "Robin\n"
