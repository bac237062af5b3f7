"""A project for a spreadsheet whose texts omit some cells."""

import csv
import random

import pytest

from e2e_core.files import format_table

pytestmark = pytest.mark.slow


def generate_lamp_rows(count):
    rng = random.Random(count)
    yield "name", "price", "colour", "town", "description"
    for index in range(count):
        name, price = f"Lumo{count}x{index}", rng.randrange(20, 900)
        colour, town = rng.choice(["red", "blue", "green"]), rng.choice(["Hull", "Leeds", "York"])
        optional_sentences = [
            sentence for sentence in (f"It is {colour}.", f"It is made in {town}.") if rng.random() < 0.6
        ]
        yield name, price, colour, town, " ".join([f"The {name} is a lamp that costs £{price}.", *optional_sentences])


@pytest.fixture(scope="module")
def lamp_project(make_project, tmp_path_factory):
    directory = tmp_path_factory.mktemp("lamps")
    (directory / "train.csv").write_text(format_table(generate_lamp_rows(100)), "utf-8")
    (directory / "test.csv").write_text(format_table(row[:-1] for row in generate_lamp_rows(10)), "utf-8")
    project = make_project(train=directory / "train.csv", test=directory / "test.csv")
    project.set_params({"train.epochs": "10", "train.batch_size": "16", "train.lr": "0.5"})
    project.run("dvc repro")
    return project


def read_rows(project, name):
    return list(csv.DictReader(project.read_bytes(name).decode("utf-8-sig").splitlines()))


def test_predict_writes_method_omitted_slots_and_fallback_rate(lamp_project):
    rows = read_rows(lamp_project, "data/predictions/test.csv")
    for row in rows:
        assert row["omitted"] == ", ".join(slot for slot in ("colour", "town") if row[slot] not in row["output"])
    assert any(row["omitted"] for row in rows)
    expected_rate = sum(row["method"] != "model" for row in rows) / len(rows)
    assert lamp_project.read_json("metrics/test.json") == {"fallback_rate": expected_rate}
    assert "fallback_rate" in lamp_project.read_json("metrics/dev.json")["ci95"]


@pytest.mark.parametrize(
    ("options", "expected_cells"),
    [
        ("--require all", {""}),
        ("--require colour --require Town", {""}),
        ("--max-words 8", {"colour, town"}),
        ("--max-words 11 --require colour", {"town"}),
    ],
)
def test_generate_options_select_the_optional_slots(lamp_project, options, expected_cells):
    output = lamp_project.run(f"e2e-nlg generate --input data/own/test.csv --output out.csv {options}")
    assert "of 10 rows to proofread" in output.splitlines()[-1]
    assert {row["omitted"] for row in read_rows(lamp_project, "out.csv")} == expected_cells
