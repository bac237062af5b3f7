"""Tests of header detection and column role inference."""

import csv
import json
import random
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2e_core import InputError, score
from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr import MR
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.data.tables.reader import read_table
from e2e_core.mr_table import MRTable
from e2e_core.slots.schema import Slot

SLOT_NAMES = ["name", "near", "food"]
# Slot values that resemble column names or contain delimiters.
SLOT_VALUES = st.sampled_from(
    ["Text", "Target", "Mr", "mr", "ref", "output", "id", "Okra", "7", "a, b", "B & B", "Zoë (x)"]
)
VALUE_ROWS = st.lists(
    st.tuples(SLOT_VALUES, SLOT_VALUES, SLOT_VALUES | st.just("")),
    min_size=1,
    max_size=5,
    unique_by=lambda row: str(row).lower(),
)
DELIMITER_BY_FILE_NAME = {
    "commas.csv": ",",
    "semicolons.csv": ";",
    "tabs.tsv": "\t",
    "pipes.txt": "||",
    "ampersand.txt": " & ",
}
FILE_LAYOUTS = [
    *(
        (file_name, layout)
        for file_name in ("commas.csv", "semicolons.csv", "tabs.tsv", "workbook.xlsx", "document.json", "lines.jsonl")
        for layout in ("spreadsheet", "titled_spreadsheet", "mr_column", "headerless")
        if not ("json" in file_name and layout == "titled_spreadsheet")
    ),
    ("pipes.txt", "headerless"),
    ("ampersand.txt", "headerless"),
]
# Texts that plain-text detection could mistake for a numbered row or for an MR.
TEXTS = ["Okra is a pub in town.", "1,250 people like the Wren.", "aroma : a place by the river ."]


def format_pipe_mr(mr):
    return " | ".join(map(" : ".join, mr.pairs))


def build_grid(layout, value_rows, mr_cells, texts):
    """Return the header row, if the layout has one, and the data rows. The last column contains the texts."""
    if layout in ("spreadsheet", "titled_spreadsheet"):
        return [[*SLOT_NAMES, "blurb"], *([*values, text] for values, text in zip(value_rows, texts))]
    data_rows = [[mr_cell, text] for mr_cell, text in zip(mr_cells, texts)]
    return data_rows if layout == "headerless" else [["mr", "ref"], *data_rows]


def write_grid(path, layout, grid):
    """Write the grid in the format that the file name denotes."""
    if layout == "titled_spreadsheet":
        grid = [["Text"], [], *grid]
    if path.suffix in (".json", ".jsonl"):
        records = grid if layout == "headerless" else [dict(zip(grid[0], row)) for row in grid[1:]]
        path.write_text(json.dumps(records) if path.suffix == ".json" else "\n".join(map(json.dumps, records)))
    elif path.suffix == ".txt":
        path.write_text("\n".join(DELIMITER_BY_FILE_NAME[path.name].join(row) for row in grid), "utf-8")
    elif path.suffix == ".xlsx":
        pd.DataFrame(dict(enumerate(row)) for row in grid).to_excel(path, header=False, index=False)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=DELIMITER_BY_FILE_NAME[path.name]).writerows(grid)


def read_mrs(source, slot_names, model_settings=None):
    mr_table = MRTable(
        read_table(source, "mrs"),
        ColumnSettings(),
        model_settings or ColumnSettings(),
        dict.fromkeys(slot_names, Slot()),
    )
    return list(mr_table.iter_mrs())


@pytest.mark.parametrize(("file_name", "layout"), FILE_LAYOUTS)
@settings(max_examples=25)
@given(VALUE_ROWS)
def test_table_round_trips_with_and_without_texts(tmp_path_factory, file_name, layout, value_rows):
    path = tmp_path_factory.getbasetemp() / file_name
    mrs = [MR.from_pairs((slot, value) for slot, value in zip(SLOT_NAMES, values) if value) for values in value_rows]
    texts = [f"{name} is near {near}, and has {food or 'no'} food." for name, near, food in value_rows]
    format_mr = format_pipe_mr if file_name == "pipes.txt" else str
    grid = build_grid(layout, value_rows, map(format_mr, mrs), texts)

    write_grid(path, layout, grid)
    assert [(row.mr, row.texts) for row in read_corpus(path).rows] == [(mr, (text,)) for mr, text in zip(mrs, texts)]

    write_grid(path, layout, [row[:-1] for row in grid])
    assert read_mrs(path, SLOT_NAMES) == mrs


def generate_bike_records(count):
    """Yield records whose `copy` text copies town, price and due, and paraphrases gears, compact and grade."""
    rng = random.Random(0)
    for index in range(count):
        town = rng.choice(["York", "Bath", "Ely"])
        price = f"{rng.randrange(10_000, 90_000) / 100:.2f}"
        day = rng.randrange(1, 29)
        gear_count = rng.randrange(1, 4)
        is_compact = rng.random() < 0.5
        grade = rng.choice("AB")
        yield {
            "stock": f"B{index:03}",
            "town": town,
            "depot": f"{town[0]}-north",
            "price": price,
            "due": f"2026-03-{day:02}",
            "gears": gear_count,
            "compact": is_compact,
            "grade": grade,
            "priority": rng.randrange(1, 4),
            "checked": rng.choice(["yes", "no"]),
            "memo": rng.choice(["ask the owner first", "needs a new photo", ""]),
            "copy": f"A {['one', 'two', 'three'][gear_count - 1]}-speed bike in {town} for £{price}, "
            f"from {day} March 2026. "
            f"It {'folds up' if is_compact else 'has a rigid frame'} and is {'as new' if grade == 'A' else 'worn'}.",
        }


@pytest.fixture
def bikes_path(tmp_path):
    path = tmp_path / "bikes.csv"
    pd.DataFrame(generate_bike_records(80)).to_csv(path, index=False)
    return path


def test_read_corpus_detects_copied_and_paraphrased_slot_columns(bikes_path):
    assert str(read_corpus(bikes_path).roles) == (
        "text: copy; slots: town, price, due, gears, compact, grade; "
        "ignored (not realized in the texts): stock, depot, priority, checked, memo"
    )


def test_column_settings_override_detected_slot_columns(bikes_path):
    roles = read_corpus(bikes_path, columns=ColumnSettings(ignore_columns=["Grade"], slot_columns=["depot"])).roles
    assert roles.slot_columns == ["town", "depot", "price", "due", "gears", "compact"]


def test_mr_table_reuses_training_roles_and_rejects_unknown_column(bikes_path):
    roles = read_corpus(bikes_path).roles
    frame = pd.DataFrame(generate_bike_records(2)).drop(columns="copy")
    mrs = read_mrs(frame, roles.slot_columns, roles.to_settings())
    assert [[slot for slot, _ in mr.pairs] for mr in mrs] == [roles.slot_columns] * 2
    with pytest.raises(InputError, match=r"no slot for color.*--ignore-column"):
        read_mrs(frame.assign(color="red"), roles.slot_columns, roles.to_settings())


def test_read_corpus_requires_setting_for_ambiguous_text_column(write_file):
    path = write_file("two.csv", "name,food,long,short\nOkra,Thai,Okra serves good Thai food.,Try Thai at Okra.\n")
    with pytest.raises(InputError, match=r"candidates are long, short.*--text-column or data.text_column"):
        read_corpus(path)
    (row,) = read_corpus(path, columns=ColumnSettings(text_column="short")).rows
    assert (str(row.mr), row.texts) == ("name[Okra], food[Thai]", ("Try Thai at Okra.",))
    with pytest.raises(InputError, match=r"no column 'shrot'.*name, food, long, short"):
        read_corpus(path, columns=ColumnSettings(text_column="shrot"))


@pytest.mark.parametrize(
    ("first_column", "second_column"), [("ref", "mine"), ("output", "prediction"), ("a", "b"), ("text", "mine")]
)
def test_score_requires_setting_for_ambiguous_output_column(write_file, first_column, second_column):
    references = {"a[b]": "one two three four"}
    outputs_path = write_file("out.csv", f"mr,{first_column},{second_column}\na[b],one two three four,no no no\n")
    with pytest.raises(InputError, match=f"candidates are {first_column}, {second_column}.*--text-column"):
        score(references, outputs_path)
    assert score(references, outputs_path, text_column=second_column)["bleu"] == 0


def test_score_rejects_outputs_with_unsorted_ids(write_file):
    with pytest.raises(InputError, match="out of order"):
        score(["a b c", "d e f"], write_file("out.csv", "id,output\n2,d e f\n1,a b c\n"))


@pytest.mark.parametrize("file_name", ["out.txt", "out.csv"])
def test_plain_text_lines_are_not_split_at_commas(write_file, file_name):
    lines = ["Okra, a pub, is open.", "Wren, a bar, is not."]
    assert score(lines, write_file(file_name, "\n".join(lines)))["bleu"] == 1


@pytest.fixture
def bonds_workbook():
    """Return a workbook with a single-column sheet, and a sheet with number formats and a merged cell."""
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Bonds")
    for row in [["code", "rate", "due", "town"], [7, 0.15, datetime(2026, 3, 5), "Ely"], [12, 0.07, None, None]]:
        sheet.append(row)
    sheet["A2"].number_format = "000"
    sheet["B2"].number_format = "0%"
    sheet.merge_cells("D2:D3")
    return workbook


def test_read_workbook_returns_displayed_values(bonds_workbook, tmp_path):
    path = tmp_path / "bonds.xlsx"
    bonds_workbook.save(path)
    assert list(map(str, read_mrs(path, ["code", "rate", "due", "town"]))) == [
        "code[007], rate[15%], due[2026-03-05], town[Ely]",
        "code[12], rate[0.07], town[Ely]",
    ]


def test_read_workbook_rejects_multiple_tables(bonds_workbook, tmp_path):
    path = tmp_path / "bonds.xlsx"
    bonds_workbook.copy_worksheet(bonds_workbook["Bonds"])
    bonds_workbook.save(path)
    with pytest.raises(InputError, match="sheets Bonds, Bonds Copy"):
        read_table(path, "mrs")


def test_read_workbook_rejects_formula_without_cached_result(tmp_path):
    path = tmp_path / "formula.xlsx"
    workbook = openpyxl.Workbook()
    workbook.active.append(["name"])
    workbook.active.append(['="Ok" & "ra"'])
    workbook.save(path)
    with pytest.raises(InputError, match="Sheet!A2 has no cached result"):
        read_table(path, "mrs")


def test_generate_and_score_accept_pandas_objects(packaged_generator):
    frame = pd.DataFrame({"id": [1, 2], "name": ["Okra", "Wren"], "food": ["French", np.nan], "near": [pd.NA, "Ely"]})
    mrs = ["name[Okra], food[French]", "name[Wren], near[Ely]"]
    texts = packaged_generator.generate(mrs)
    assert packaged_generator.generate(frame) == texts
    assert packaged_generator.generate(pd.Series(mrs)) == texts
    assert packaged_generator.generate(frame.drop(columns="id").to_dict("records")) == texts
    assert packaged_generator.generate(frame.iloc[0, 1:]) == texts[0]
    references = frame.assign(description=list(map(str, texts)))
    for outputs in (texts[::-1], pd.Series(texts, mrs)[::-1], frame.assign(output=texts)[::-1]):
        assert score(references, outputs)["bleu"] == 1
    assert score(references, pd.Series([texts[0], None]))["slot_error_rate"] == 0.5


@pytest.mark.parametrize("key_column", ["sample_id", "name"])
def test_score_joins_tables_on_common_key_column(key_column):
    references = pd.DataFrame({key_column: ["Okra", "Wren", "aroma"], "area": ["town", "", "river"], "ref": TEXTS})
    outputs = references.drop(columns="area").rename(columns={"ref": "output"})[::-1]
    assert score(references, outputs)["bleu"] == 1


@pytest.mark.parametrize(
    "cell",
    [
        "<StringArray>\n['a b', 'c']\nLength: 2, dtype: str",
        "[np.str_('a b'), np.str_('c')]",
        "('a b', 'c')",
        "['a b' 'c' nan]",
        {"a b", "c"},
    ],
)
def test_read_corpus_parses_array_cells(cell):
    assert read_corpus(pd.DataFrame({"mr": ["a[b]"], "ref": [cell]})).rows[0].texts == ("a b", "c")


@pytest.mark.parametrize(
    ("file_name", "lines"),
    [
        ("strings.jsonl", list(map(json.dumps, TEXTS))),
        ("lists.jsonl", [json.dumps({"references": [text]}) for text in TEXTS]),
        ("single_column.csv", ["description", *TEXTS]),
    ],
)
def test_score_accepts_texts_without_mrs(write_file, file_name, lines):
    path = write_file(file_name, "\n".join(lines))
    assert score(path, TEXTS)["bleu"] == 1
    assert score(TEXTS, path)["bleu"] == 1


def test_read_corpus_parses_spreadsheet_with_misleading_cells(write_file):
    # `size` resembles an MR, `target` a reference, `Area in sq. ft.` a sentence, and the name `Total` a summary row.
    header = "name,size,target,Area in sq. ft.,blurb"
    rows = [
        f'{name},"L=2, W=4",kids who like trains,8,{name} is a toy for kids who like trains and covers 8 sq ft.'
        for name in ("Zip", "Total")
    ]
    corpus = read_corpus(write_file("toys.csv", "\n".join([header, *rows, "Grand total,,,16,"])))
    assert corpus.roles.mr_column is None
    assert corpus.roles.slot_columns == ["name", "size", "target", "Area in sq. ft."]
    assert len(corpus.rows) == 2
