from pathlib import Path

import pandas as pd
import pytest
import yaml

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr import MR
from e2e_core.data.rows import Row, split_train_dev
from e2e_core.data.settings import DataSettings
from e2e_core.errors import InputError
from e2e_core.preprocessing.splits import read_splits
from e2e_core.project.create import SAMPLE_EXAMPLE_COUNT, create_project
from e2e_core.project.model_selection import select_model_type
from e2e_core.project.params import validate_params
from e2e_core.slots.fluency import MIN_FROM_SCRATCH_TEXT_COUNT


def make_rows(text, count):
    return [Row(MR.from_pairs([("name", f"N{index}")]), (text,), "") for index in range(count)]


@pytest.mark.parametrize(
    ("text", "count", "requested_type", "expected_type"),
    [
        ("It is a pub with a garden.", 100, None, "pretrained"),
        ("It is a pub with a garden.", MIN_FROM_SCRATCH_TEXT_COUNT, None, "gru"),
        ("C'est un bar avec un jardin.", 100, None, "gru"),
        ("It is a pub with a garden.", 100, "gru", "gru"),
    ],
)
def test_select_model_type_depends_on_size_and_language(text, count, requested_type, expected_type):
    model_type, message = select_model_type(make_rows(text, count), requested_type)
    assert model_type == expected_type
    assert ("310 MB" in message) == (expected_type == "pretrained")


@pytest.mark.parametrize(("count", "expected_dev_count"), [(2, 1), (50, 10), (150, 25), (1000, 100)])
def test_split_train_dev_holds_out_a_larger_fraction_of_a_small_corpus(count, expected_dev_count):
    assert len(split_train_dev(make_rows("A.", count), "auto", 0)[1]) == expected_dev_count


@pytest.fixture
def init_flats(fixtures_directory, tmp_path):
    def init_flats(model_type):
        files = {"train": fixtures_directory / "catalogues/flats_train.csv"}
        create_project(tmp_path, sample=False, files=files, model_type=model_type)
        validate_params(tmp_path / "params.yaml")
        return yaml.safe_load((tmp_path / "params.yaml").read_bytes())

    return init_flats


def test_init_writes_only_literal_gru_hyperparameters(init_flats):
    params = init_flats("gru")
    assert "finetune" not in params
    assert "pretrained" not in params["model"]
    assert (params["model"]["hidden"], params["model"]["output_dropout"]) == (256, 0.2)
    assert [params["train"][key] for key in ("optimizer", "lr", "epochs", "batch_size")] == ["sgd", 1.0, 90, 32]
    assert params["meta"]["tuned_for"] == 325


def test_init_writes_only_literal_finetuning_hyperparameters(init_flats):
    params = init_flats("pretrained")
    assert list(params["model"]) == ["type", "pretrained"]
    assert list(params["finetune"].values()) == ["adamw", 0.003, 0.0, 1.0, 4, 16]
    assert params["finetune"].keys().isdisjoint(params["train"])


def test_sample_example_count_matches_the_preprocessed_sample(sample_data):
    assert len(sample_data.train) == SAMPLE_EXAMPLE_COUNT


@pytest.fixture
def init_table(tmp_path, monkeypatch):
    def init_table(frame, **columns):
        """Create and enter a project for `frame`, and return its column params."""
        frame.to_csv(tmp_path / "train.csv", index=False)
        files = {"train": tmp_path / "train.csv"}
        create_project(tmp_path / "project", sample=False, files=files, columns=ColumnSettings(**columns))
        monkeypatch.chdir(tmp_path / "project")
        return DataSettings.from_params().columns.model_dump(exclude_defaults=True)

    return init_table


@pytest.fixture
def sheet():
    """A spreadsheet that is too small for the column detection to exclude `stock`, which no text mentions."""
    frame = pd.DataFrame({"id": range(30), "name": [f"Okra{index}" for index in range(30)]})
    frame = frame.assign(colour=["red", "blue", "green"] * 10, stock=[71, 85, 93, 64, 58] * 6)
    return frame.assign(copy="The " + frame["name"] + " is a lamp, and it is " + frame["colour"] + ".")


def read_edited_splits(frame):
    frame.to_csv("data/own/train.csv", index=False)
    settings = DataSettings.from_params()
    return read_splits(settings.get_split_paths(), settings)


def test_init_writes_column_roles_and_ignores_unmentioned_column(init_table, sheet, capsys):
    expected = {"text_column": ["copy"], "ignore_columns": ["id", "stock"], "slot_columns": ["name", "colour"]}
    assert init_table(sheet) == expected
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "stock" in line]
    assert line.endswith("slots: name, colour; ignored (not realized in the texts): id, stock")
    assert "  slot_columns: [name, colour] # spreadsheet" in Path("params.yaml").read_text("utf-8")


def test_init_keeps_unmentioned_column_that_is_an_explicit_slot(init_table, sheet):
    params = init_table(sheet, slot_columns=["Stock"])
    assert (params["slot_columns"], params["ignore_columns"]) == (["Stock", "name", "colour"], ["id"])


@pytest.mark.parametrize(("text_column", "expected"), [("copy", {"text_column": ["copy"]}), ("ref", {})])
def test_init_writes_mr_column(init_table, sheet, text_column, expected):
    frame = pd.DataFrame({"mr": "name[" + sheet["name"] + "]", text_column: sheet["copy"]})
    assert init_table(frame) == {"mr_column": "mr"} | expected


@pytest.mark.parametrize(
    ("column", "key"), [("colour", "slot_columns"), ("stock", "ignore_columns"), ("copy", "text_column")]
)
def test_renamed_column_is_an_error_that_names_its_key(init_table, sheet, column, key):
    init_table(sheet)
    with pytest.raises(InputError, match=f"data.{key}: there is no column '{column}'.*renamed.*params.yaml"):
        read_edited_splits(sheet.rename(columns={column: "renamed"}))


def test_added_column_is_detected_with_a_note(init_table, sheet, capsys):
    init_table(sheet)
    splits = read_edited_splits(sheet.assign(town="Hull", copy=sheet["copy"] + " It is from Hull."))
    assert splits.column_roles.slot_columns == ["name", "colour", "town"]
    assert "note: params.yaml has no role for town," in capsys.readouterr().err


def test_init_keeps_a_sparse_column_of_a_corpus_that_it_samples(tmp_path, monkeypatch):
    monkeypatch.setattr("e2e_core.project.column_selection.SAMPLE_SIZE_PER_SLOT", 20)
    monkeypatch.setattr("e2e_core.project.model_selection.MAX_PREPROCESSED_TEXT_COUNT", 20)
    records = [{"name": f"Shop{index}x", "text": f"Shop{index}x is a fine place to buy shoes."} for index in range(600)]
    for index, record in enumerate(records[::60]):
        record |= {"award": f"Prize{index}x", "text": f"{record['text']} It has won Prize{index}x."}
    pd.DataFrame(records).to_csv(tmp_path / "shops.csv", index=False)
    create_project(tmp_path / "project", sample=False, files={"train": tmp_path / "shops.csv"})
    params = yaml.safe_load((tmp_path / "project/params.yaml").read_bytes())
    assert params["data"]["slot_columns"] == ["name", "award"]
    assert params["meta"]["tuned_for"] == 540
