"""Formulas, hidden cells, merged cells and strings in workbooks."""

import zipfile
from datetime import datetime

import pytest
import xlsxwriter

from e2e_core.data.tables.workbook import read_workbook
from e2e_core.errors import InputError

HEADER = ["name", "price", "rating"]
OKRA = ["Okra", "high", "low"]
WREN = ["Wren", "cheap", "average"]
CALCULATED = (' fullCalcOnLoad="1"', "")


@pytest.fixture
def read_rows(tmp_path):
    """Return a function that writes a workbook, and returns the column names and the rows that are read from it."""

    def write_and_read(rows, edit=None, merges=(), replacements=(), options=None):
        path = tmp_path / "table.xlsx"
        with xlsxwriter.Workbook(path, options) as workbook:
            sheet = workbook.add_worksheet("Data")
            for reference in merges:
                sheet.merge_range(reference, None)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
            if edit:
                edit(workbook, sheet)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in parts.items():
                for old, new in replacements:
                    content = content.replace(old, new)
                archive.writestr(name, content)
        table = read_workbook(path)
        return [table.columns, *(list(record.cells.values()) for record in table)]

    return write_and_read


@pytest.mark.parametrize(
    "replacements",
    [
        [],
        [("<f>1-1</f><v>0</v>", "<f>1-1</f>"), CALCULATED],
        [("><f>1-1</f><v>0</v>", ' t="str"><f>1-1</f><v></v>')],
        [("<f>1-1</f><v>0</v>", "<f>1-1</f><v>7</v>"), ('fullCalcOnLoad="1"', 'calcCompleted="0"')],
    ],
    ids=["placeholder zero", "no result", "placeholder string", "stale"],
)
def test_uncalculated_formula_is_rejected(read_rows, replacements):
    with pytest.raises(InputError, match=r"Data!B2 has .*formula"):
        read_rows([HEADER, ["Okra", "=1-1", "low"]], replacements=replacements)


@pytest.mark.parametrize(
    ("replacements", "expected"),
    [
        ([CALCULATED], 0),
        ([("><f>1-1</f><v>0</v>", ' t="str"><f>1-1</f><v></v>'), CALCULATED], None),
        ([("<f>1-1</f><v>0</v>", "<f>1-1</f><v>7</v>")], 7),
        ([("><f>1-1</f><v>0</v>", ' t="e"><f>1-1</f><v>#N/A</v>')], "#N/A"),
    ],
)
def test_cached_result_is_read(read_rows, replacements, expected):
    assert read_rows([HEADER, ["Okra", "=1-1", "low"]], replacements=replacements)[1] == ["Okra", expected, "low"]


def test_unused_formulas_are_ignored(read_rows):
    def edit(workbook, sheet):
        sheet.set_row(3, options={"hidden": True})
        sheet.set_column("D:D", options={"hidden": True})
        workbook.add_worksheet().write_column("A1", ["Notes", "=1"])
        hidden_sheet = workbook.add_worksheet()
        hidden_sheet.write_row("A2", ["=1", "=2"])
        hidden_sheet.hide()

    assert read_rows([["=TODAY()"], HEADER, [*OKRA, "=1"], ["=1"]], edit) == [HEADER, OKRA]


def test_hidden_cells_are_omitted_and_reported(read_rows, capsys):
    def edit(workbook, sheet):
        sheet.set_row(2, options={"hidden": True})
        sheet.set_row(3, 33)
        sheet.set_column("D:E", options={"hidden": True, "level": 1})
        sheet.set_column("F:F", 0)
        sheet.write("C5", "secret", workbook.add_format({"num_format": ";;;"}))

    rows = [[*HEADER, "a", "b", "c"], [*OKRA, 1, 2, 3], ["Closed"], ["Sold"], WREN]
    assert read_rows(rows, edit, replacements=[('ht="33"', 'ht="0"')]) == [HEADER, OKRA, ["Wren", "cheap", None]]
    assert capsys.readouterr().err.endswith(
        "sheet Data: left out hidden rows 3:4; hidden columns D:F; cells hidden by their number format C5.\n"
    )


@pytest.mark.parametrize(
    ("rows", "merges", "expected"),
    [
        ([HEADER, ["Okra", "high"], WREN], ["B2:C2"], [HEADER, ["Okra", "high", "high"], WREN]),
        ([HEADER, OKRA, ["Wren", None, "low"]], ["B2:B3"], [HEADER, OKRA, ["Wren", "high", "low"]]),
        ([HEADER, OKRA, [], WREN], ["A2:A3", "B2:B3", "C2:C3"], [HEADER, OKRA, WREN]),
        ([["Pubs"], [], HEADER, OKRA], ["A1:C2"], [HEADER, OKRA]),
        ([["name", None, "price"], ["Okra", None, 5]], ["A1:B1", "A2:B2"], [["name", "price"], ["Okra", 5]]),
        ([["name", "Scores"], [None, "price", "rating"], OKRA], ["A1:A2", "B1:C1"], [HEADER, OKRA]),
        ([["name", "Scores"], [None, "price", "rating"], OKRA], ["B1:C1"], [HEADER, OKRA]),
        ([[None, "Scores"], HEADER, OKRA], ["B1:C1"], [HEADER, OKRA]),
        (
            [["rent", None, "size"], ["min", "max", "min", "max"], [1, 2, 3, 4]],
            ["A1:B1", "C1:D1"],
            [["rent min", "rent max", "size min", "size max"], [1, 2, 3, 4]],
        ),
    ],
    ids=["across", "down", "tall row", "title", "wide column", "group", "label above", "only a group", "equal labels"],
)
def test_merged_cells_are_resolved(read_rows, capsys, rows, merges, expected):
    assert read_rows(rows, merges=merges) == expected
    assert not capsys.readouterr().err


def test_section_heading_is_omitted_and_reported(read_rows, capsys):
    assert read_rows([HEADER, ["North"], OKRA, ["South"], WREN], merges=["A2:C2", "A4:C4"]) == [HEADER, OKRA, WREN]
    assert "merged headings A2:C2, A4:C4" in capsys.readouterr().err


def test_merged_value_survives_hiding_its_first_row(read_rows):
    rows = read_rows(
        [HEADER, OKRA, ["Wren", None, "low"]], lambda _, sheet: sheet.set_row(1, options={"hidden": True}), ["B2:B3"]
    )
    assert rows == [HEADER, ["Wren", "high", "low"]]


def test_merged_label_above_data_is_rejected(read_rows):
    with pytest.raises(InputError, match="sheet Data: the header cell B1:C1 is merged"):
        read_rows([["name", "scores"], OKRA, WREN], merges=["B1:C1"])


@pytest.mark.parametrize("has_inline_strings", [False, True])
def test_strings_are_unescaped_and_joined(read_rows, has_inline_strings):
    def edit(workbook, sheet):
        sheet.write_rich_string("C2", "very ", workbook.add_format({"bold": True}), "low")

    rows = read_rows([HEADER, ["Union\r\nStation", "a_x000D_b"]], edit, options={"constant_memory": has_inline_strings})
    assert rows[1] == ["Union\r\nStation", "a_x000D_b", "very low"]


@pytest.mark.parametrize("format_id", [14, 31])
@pytest.mark.parametrize("is_1904", [False, True])
def test_builtin_date_format_is_read_as_iso(read_rows, format_id, is_1904):
    def edit(workbook, sheet):
        sheet.write("B2", datetime(2024, 3, 1), workbook.add_format({"num_format": 14}))

    replacements = [('numFmtId="14"', f'numFmtId="{format_id}"')]
    rows = read_rows([HEADER, OKRA], edit, replacements=replacements, options={"date_1904": is_1904})
    assert rows[1][1] == "2024-03-01"


def test_date_out_of_range_is_rejected(read_rows):
    with pytest.raises(InputError, match=r"Data!B2 .* 20240301 is not a date"):
        read_rows([HEADER, OKRA], lambda book, sheet: sheet.write("B2", 20240301, book.add_format({"num_format": 14})))


def test_iso_date_cell_is_read(read_rows):
    replacements = [("><v>12345</v>", ' t="d"><v>2024-03-01T14:30:00</v>')]
    assert read_rows([HEADER, ["Okra", 12345, "low"]], replacements=replacements)[1][1] == "2024-03-01 14:30"
