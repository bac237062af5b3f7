"""The files that `generate` and `attention` write and replace, and the model that they select."""

import codecs
import csv
import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import openpyxl
import pytest
from typer.testing import CliRunner

from e2e_core import Generator, InputError, score
from e2e_core.cli import app, output_protection
from e2e_core.data.tables.formatted_cell import FormattedCell
from e2e_core.data.tables.writer import flatten_cell, format_json, open_sheet_writer

EAGLE_MR = "name[The Eagle], food[French]"
TABLE_NAMES = ["out.csv", "out.tsv", "out.xlsx", "out.jsonl"]


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(output_protection, "user_cache_path", lambda _: directory)
    monkeypatch.chdir(tmp_path)
    return directory


@pytest.fixture
def generate_file(write_file):
    write_file("in.csv", "id,name,food,status\n1,Café,Thai,open\n")
    return lambda *arguments: run_command("generate", "-i", "in.csv", "--ignore-column", "status", "-o", *arguments)


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def assert_refused_before_model_loads(generate_file, name):
    original_content = Path(name).read_bytes()
    with pytest.raises(InputError, match=f"{name} exists.*--overwrite"):
        generate_file(name, "--model", "missing")
    assert Path(name).read_bytes() == original_content


def list_file_names():
    return sorted(path.name for path in Path.cwd().iterdir())


def read_rows(name):
    if name.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(name).active.values
        return [dict(zip(header, row)) for row in rows]
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file) if name.endswith(".csv") else map(json.loads, file))


@pytest.mark.parametrize("name", [*TABLE_NAMES, "out.txt", "out"])
def test_generate_replaces_empty_file_and_earlier_result(generate_file, write_file, name):
    path = write_file(name, "")
    assert generate_file(name).exit_code == 0
    first_content = path.read_bytes()
    assert first_content.startswith(codecs.BOM_UTF8) == (name == "out.csv")
    assert generate_file(name).exit_code == 0
    assert path.read_bytes() == first_content
    assert run_command("generate", EAGLE_MR, "-o", name).exit_code == 0
    assert path.read_bytes() != first_content


@pytest.mark.parametrize("name", TABLE_NAMES)
def test_generate_replaces_result_table_without_checksum(generate_file, cache_directory, name):
    generate_file(name)
    shutil.rmtree(cache_directory)
    assert generate_file(name).exit_code == 0


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.jsonl"])
def test_generate_replaces_result_without_the_later_columns(generate_file, write_file, name):
    header = ["id", "name", "food", "input_status", "MR", "output", "status", "faults"]
    if name == "out.xlsx":
        with open_sheet_writer(Path(name)) as append_row:
            append_row(header)
    else:
        keys = ["id", "mr", "text", "status", "faithful", "faults", "doubts", "method", "unchecked", "evidence"]
        write_file(name, ",".join(header) if name == "out.csv" else json.dumps(dict.fromkeys(keys)))
    assert generate_file(name).exit_code == 0
    assert {"method", "omitted"} <= read_rows(name)[0].keys()


def test_generate_counts_template_text_as_row_to_proofread(generate_file):
    assert generate_file("out.csv", "--strict").stderr == "1 of 1 row to proofread: 1 from templates\n"


def test_generate_logs_zero_rows_to_proofread_only_for_input_file(write_file):
    assert run_command("generate", "-i", write_file("in.txt", EAGLE_MR)).stderr == "0 of 1 row to proofread\n"
    assert run_command("generate", EAGLE_MR).stderr == ""


def test_generate_rejects_unknown_required_slot_for_mr_argument():
    with pytest.raises(InputError, match="cannot require 'colour'"):
        run_command("generate", EAGLE_MR, "--require", "colour")


@pytest.mark.parametrize("name", [*TABLE_NAMES, "notes.txt"])
@pytest.mark.parametrize("content", ["Call the supplier.\n", "id,name\n1,Okra\n", '{"id": 1}\n', "7\n", b"\xff\x00"])
def test_generate_refuses_unrelated_file(generate_file, write_file, name, content):
    write_file(name, content)
    assert_refused_before_model_loads(generate_file, name)


def test_generate_overwrite_replaces_unrelated_file(generate_file, write_file):
    path = write_file("notes.txt", "Call the supplier.\n")
    assert generate_file("notes.txt", "--overwrite").exit_code == 0
    assert "Café" in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("out.csv", "faults", "faults,reviewer"),
        ("out.csv", "id,", "id,reviewer,"),
        ("out.csv", "composed,", "composed,,approved"),
        ("out.csv", "faults,method,omitted", "method,omitted,"),
        ("out.tsv", "output", "output\treviewer"),
        ("out.jsonl", '"id"', '"reviewer": "Ada", "id"'),
        ("out.txt", "Thai", "fine Thai"),
    ],
)
def test_generate_refuses_extended_result(generate_file, write_file, name, old, new):
    generate_file(name)
    write_file(name, Path(name).read_text("utf-8").replace(old, new))
    assert_refused_before_model_loads(generate_file, name)


@pytest.mark.parametrize(
    "extend_workbook",
    [
        lambda workbook: workbook.create_sheet("Notes"),
        lambda workbook: workbook.active.cell(1, 11, "reviewer"),
        lambda workbook: workbook.active.cell(2, 12, "approved"),
    ],
    ids=["sheet", "column", "unlabeled_cell"],
)
def test_generate_refuses_extended_workbook(generate_file, extend_workbook):
    generate_file("out.xlsx")
    workbook = openpyxl.load_workbook("out.xlsx")
    extend_workbook(workbook)
    workbook.save("out.xlsx")
    assert_refused_before_model_loads(generate_file, "out.xlsx")


@pytest.mark.parametrize("name", [*TABLE_NAMES, "out.txt"])
def test_generate_keeps_results_if_every_row_is_refused(name):
    run_command("generate", EAGLE_MR, "-o", name)
    original_content = Path(name).read_bytes()
    with pytest.raises(InputError, match="no row has a text"):
        run_command("generate", "familyFriendly[maybe]", "-o", name)
    assert Path(name).read_bytes() == original_content
    assert list_file_names() == [name]


def test_attention_replaces_only_its_own_image(write_file):
    path = write_file("map.svg", "<svg/>")
    with pytest.raises(InputError, match="--overwrite"):
        run_command("attention", EAGLE_MR, "-o", path)
    assert path.read_text() == "<svg/>"
    assert run_command("attention", EAGLE_MR, "-o", path, "--overwrite").exit_code == 0
    assert run_command("attention", EAGLE_MR, "-o", path).exit_code == 0


@pytest.mark.parametrize(("name", "message"), [(".", "is a directory"), ("in.csv/out.xlsx", "can't be written")])
def test_generate_rejects_unwritable_path_before_model_loads(generate_file, name, message):
    with pytest.raises(InputError, match=message):
        generate_file(name, "--model", "missing")


@pytest.mark.parametrize("arguments", [("out.xlsx", "--json"), ("out.xls",)])
def test_generate_rejects_text_in_workbook_name(generate_file, arguments):
    assert generate_file(*arguments).exit_code == 2
    assert list_file_names() == ["in.csv"]


def test_generate_saves_copy_if_output_is_locked(generate_file, write_file, monkeypatch):
    def raise_permission_error(*_):
        raise PermissionError(13, "Access is denied")

    original_paths = [write_file(name, "original") for name in ("out.xlsx", "out-1.xlsx")]
    monkeypatch.setattr(Path, "replace", raise_permission_error)
    with pytest.raises(PermissionError, match=r"out\.xlsx is locked.*out-2\.xlsx"):
        generate_file("out.xlsx", "--overwrite")
    assert [path.read_text() for path in original_paths] == ["original", "original"]
    assert "Café" in read_rows("out-2.xlsx")[0]["output"]
    assert list_file_names() == ["in.csv", "out-1.xlsx", "out-2.xlsx", "out.xlsx"]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.jsonl"])
def test_generate_copies_text_cells_unchanged(write_file, name):
    notes = ["N/A", "n/a", "NaN", "NULL", "-", "007", "12345678901234567890", "4E-12", "1.50", "<r>a & b</r>"]
    write_file("in.csv", "mr,notes\n" + "".join(f"name[Okra],{note}\n" for note in notes))
    run_command("generate", "-i", "in.csv", "-o", name)
    assert [row["notes"] for row in read_rows(name)] == notes


def test_generate_copies_json_numbers_unchanged(write_file):
    members = '"id": 12345678901234567890, "price": 4.50, "sizes": [1.10], "limit": Infinity'
    write_file("in.jsonl", f'{{"mr": "name[Okra]", {members}}}\n')
    assert members in run_command("generate", "-i", "in.jsonl", "--json").stdout
    run_command("generate", "-i", "in.jsonl", "-o", "out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active[2][1:5]
    assert [cell.value for cell in cells] == ["12345678901234567890", 4.5, "[1.10]", "inf"]
    assert cells[1].number_format == "0.00"


@pytest.mark.parametrize(
    ("text", "value", "number_format"),
    [("15%", 0.15, "0%"), ("007", 7, "000"), ("26:30", timedelta(hours=26.5), "[h]:mm")],
)
def test_formatted_cell_keeps_value_in_workbook_and_text_elsewhere(text, value, number_format):
    cell = FormattedCell.create(text, value, number_format)
    with open_sheet_writer(Path("out.xlsx")) as append_row:
        append_row([cell, FormattedCell.create("Mar 2024", date(2024, 3, 1), "mmm yyyy")])
    saved_cell, date_cell = openpyxl.load_workbook("out.xlsx").active[1]
    assert (saved_cell.value, saved_cell.number_format) == (value, number_format)
    assert (date_cell.value.date(), date_cell.number_format) == (date(2024, 3, 1), "mmm yyyy")
    assert flatten_cell(cell) == text
    assert format_json([cell]) == f'["{text}"]'


def test_sheet_writer_rejects_cell_over_limit():
    with pytest.raises(InputError, match="row 1, column 2 exceeds"), open_sheet_writer(Path("out.xlsx")) as append_row:
        append_row(["a", "a" * 32_768])
    assert list_file_names() == []


@pytest.fixture
def enter_project(write_file, tmp_path, monkeypatch):
    def enter_project(params, command="python -m e2e_core.stages train"):
        write_file("dvc.yaml", f"stages: {{train: {{cmd: {command}}}}}")
        write_file("params.yaml", params)
        (tmp_path / "notes").mkdir()
        monkeypatch.chdir(tmp_path / "notes")

    return enter_project


def test_untrained_custom_project_refuses_generate_but_scores(enter_project):
    enter_project("data: {train: data/own/train.csv}")
    with pytest.raises(InputError, match=r"no trained model.*dvc repro"):
        run_command("generate", EAGLE_MR)
    with pytest.raises(InputError, match="no trained model"):
        Generator.load()
    assert score({EAGLE_MR: ["The Eagle serves French food."]}, ["The Eagle serves French food."])["bleu"] == 1


def test_project_with_invalid_params_does_not_use_packaged_model(enter_project):
    enter_project("data: {trian: data/own/train.csv}")
    with pytest.raises(InputError, match=r"data\.trian"):
        run_command("generate", EAGLE_MR)


@pytest.mark.parametrize(
    "project", [("data: {source: e2e}",), ("data: {source: sample}",), ("data: {images: cats}", "python train.py")]
)
def test_generate_names_packaged_model_in_subdirectory(enter_project, project):
    enter_project(*project)
    result = run_command("generate", EAGLE_MR)
    assert "Using the packaged E2E model" in result.stderr
    assert "The Eagle" in result.stdout
