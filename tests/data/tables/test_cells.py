"""Tests of missing values, numbers, summary rows, identifiers and triples in tables."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr_parser import convert_to_mr, parse_mr
from e2e_core.data.quantities import parse_quantity
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.data.tables.reader import read_table
from e2e_core.errors import InputError
from e2e_core.mr_table import MRTable
from e2e_core.slots.input_values import convert_numbers, drop_unknown_markers
from e2e_core.slots.schema import Schema, Slot

MARKERS = ["NULL", "null", "NA", "N/A", "#N/A", "-", "–", "None", "nan", "\\N"]
NAMES = ["Okra", "Wren", "Juniper", "Aroma", "Lark", "Moss"]
SCHEMA = Schema(
    slots={
        "name": Slot(verbatim=True, names=True),
        "town": Slot(verbatim=True, names=True),
        "country": Slot(verbatim=True, seen=["DE", "NA"]),
        "address": Slot(verbatim=True, names=True, seen=["Windhoek, NA"]),
        "rent": Slot(verbatim=True, numeric=True, frames=[""], measure="£{value}"),
        "size": Slot(verbatim=True, numeric=True, frames=[""], measure="{value} sq m", units=["sq", "square"]),
        "rate": Slot(verbatim=True, numeric=True, frames=[""], measure="{value}%", formats=["percent"]),
        "version": Slot(verbatim=True, numeric=True, frames=[""], formats=["typed"]),
        "features": Slot(verbatim=True, is_list=True),
    }
)


@pytest.fixture
def read_inputs(write_file):
    """Return a function that returns the MRs that `generate` reads from the lines of a file."""

    def read_lines(*lines):
        table = read_table(write_file("input.csv", "\n".join(lines)), "mrs")
        mr_table = MRTable(table, ColumnSettings(), ColumnSettings(), SCHEMA.slots)
        mrs = map(mr_table.parse_mr, mr_table)
        return [str(convert_numbers(drop_unknown_markers(mr, SCHEMA), SCHEMA)) for mr in mrs]

    return read_lines


@pytest.fixture
def read_training_mrs(write_file):
    """Return a function that returns the MRs that training reads from the lines of a file."""
    return lambda *lines: [str(row.mr) for row in read_corpus(write_file("train.csv", "\n".join(lines))).rows]


@pytest.mark.parametrize("marker", MARKERS)
def test_unrealized_marker_is_absent(read_inputs, read_training_mrs, marker):
    assert read_inputs("name,size", f"Okra,{marker}") == ["name[Okra]"]
    assert str(drop_unknown_markers(convert_to_mr({"name": "Okra", "size": marker}), SCHEMA)) == "name[Okra]"
    lines = ["name,size,text", f"Okra,{marker},Okra - a nice flat.", "Wren,40,Wren covers 40 sq m."]
    assert read_training_mrs(*lines) == ["name[Okra]", "name[Wren], size[40]"]


@pytest.mark.parametrize(
    ("slot", "marker", "phrase"),
    [
        ("country", "NA", "is in NA"),
        ("country", "NA", "is in Namibia"),
        ("parking", "None", "has no parking"),
        ("grade", "-", "has grade -"),
    ],
)
def test_realized_marker_is_kept_in_training(read_training_mrs, slot, marker, phrase):
    lines = [f'"name[{name}], {slot}[{marker}]",{name} {phrase}.' for name in NAMES[:3]]
    lines += [f'"name[{name}], {slot}[DE]",{name} is in DE and has a view.' for name in NAMES[3:]]
    assert read_training_mrs("mr,ref", *lines)[0] == f"name[Okra], {slot}[{marker}]"


@pytest.mark.parametrize(
    ("cell", "expected_pairs"),
    [
        *((f"lift, {marker}", ", features[lift]") for marker in MARKERS),
        ("NULL; lift; nan; gym", ", features[lift; gym]"),
        ("lift|NULL|gym", ", features[lift|gym]"),
        ("['lift', 'NULL']", ", features[lift]"),
        ("NULL, NULL", ""),
        ("lift for 5,-", ", features[lift for 5,-]"),
    ],
)
def test_unrealized_marker_in_list_is_absent(read_inputs, read_training_mrs, cell, expected_pairs):
    assert read_inputs("name,features", f'Okra,"{cell}"') == [f"name[Okra]{expected_pairs}"]
    lines = ["name,features,text", f'Okra,"{cell}",Okra has a lift.', "Wren,gym,Wren has a gym."]
    assert read_training_mrs(*lines)[0] == f"name[Okra]{expected_pairs}"


def test_realized_marker_in_list_is_kept(read_inputs, read_training_mrs):
    lines = ["name,address,text", 'Okra,"Windhoek, NA","Okra is in Windhoek, NA."', "Wren,Ely,Wren is in Ely."]
    assert read_training_mrs(*lines)[0] == "name[Okra], address[Windhoek, NA]"
    assert read_inputs("name,address", 'Lark,"Rundu, NA"') == ["name[Lark], address[Rundu, NA]"]


def test_test_file_uses_marker_values_of_training_file(write_file):
    train_path = write_file("train.csv", "name,country,text\nOkra,NA,Okra is in NA.\nWren,DE,Wren is in DE.")
    test_path = write_file("test.csv", "name,country\nLark,NA\nMoss,NULL")
    rows = read_corpus(test_path, train_roles=read_corpus(train_path).roles, texts_required=False).rows
    assert [str(row.mr) for row in rows] == ["name[Lark], country[NA]", "name[Moss]"]


def test_schema_decides_markers_in_generation(read_inputs):
    assert read_inputs("name,town,country", "Okra,NULL,NA") == ["name[Okra], country[NA]"]
    with pytest.raises(InputError, match="'NA' in slot town is ambiguous"):
        read_inputs("name,town", "Okra,NA")


def test_formula_error_is_refused_only_in_a_slot(read_inputs):
    assert read_inputs("name,notes", "Okra,#REF!") == ["name[Okra]"]
    for lines in (["name,rent", "Okra,#REF!"], ["mr", "name[#REF!]"]):
        with pytest.raises(InputError, match="'#REF!' is a formula's error code"):
            read_inputs(*lines)


@pytest.mark.parametrize(
    ("lines", "expected_pairs"),
    [
        (["name;rent", "Okra;1,5"], "rent[1.5]"),
        (["name;rent", "Okra;1.295", "Wren;850,50"], "rent[1295]"),
        (["name;rent", "Okra;1.295", "Wren;850.50"], "rent[1.295]"),
        (["name;rent;size", "Okra;1.295;40,5"], "rent[1295], size[40.5]"),
        (["name;rent", "Okra;£1,295"], "rent[1295]"),
        (["name\trent\tsize", "Okra\t1.295\t40,5"], "rent[1295], size[40.5]"),
        (["name,rent", "Okra,1.295"], "rent[1.295]"),
        (["name,rent,size", 'Okra,"£1,295.00",65 m²'], "rent[1295], size[65]"),
        (["name,rent,size", "Okra,$20,65 sq ft"], "rent[$20], size[65 sq ft]"),
        (["name,rate", "Okra,15%"], "rate[0.15]"),
        (["name,town,size", "Okra,4E-12,1e-05"], "town[4E-12], size[0.00001]"),
        (["name,size", "Okra,4E-12", "Wren,101", "Lark,102"], "size[4E-12]"),
        (["name,size", "Okra,1E-05", "Wren,0.002"], "size[0.00001]"),
        (["name,size", "Okra,1.0", "Wren,", "Lark,2.0"], "size[1]"),
        (["name;size", "Okra;1,0", "Wren;2,0"], "size[1]"),
        (["name,size", "Okra,2.0", "Wren,2.1"], "size[2.0]"),
        (["name,version", "Okra,2.0"], "version[2.0]"),
        (["name,rent", "Okra,12.00", "Wren,13.00"], "rent[12.00]"),
        (["name,rent,size", "Okra,￡１，２９５,６５ m²"], "rent[1295], size[65]"),
        (["mr", '"name[Okra], size[１．５]"'], "size[1.5]"),
        (["name,town", "Okra,３番街"], "town[３番街]"),
    ],
)
def test_numbers_are_read_by_column(read_inputs, lines, expected_pairs):
    assert read_inputs(*lines)[0] == f"name[Okra], {expected_pairs}"


@pytest.mark.parametrize("cell", ["1.295", "1,295"])
def test_ambiguous_number_is_refused(read_inputs, cell):
    with pytest.raises(InputError, match=f"'{cell}' in column rent is ambiguous.*Write 1295 or 1.2950"):
        read_inputs("name;rent", f"Okra;{cell}")


def test_texts_decide_separator_in_training(read_training_mrs):
    mrs = read_training_mrs("name;rent;dose;text", "4E-12;1.295;1e-05;4E-12 costs £1,295 for 0.00001 g.")
    assert mrs == ["name[4E-12], rent[1295], dose[0.00001]"]


@pytest.mark.parametrize(
    ("cells", "phrases", "expected_values"),
    [
        (["1.0", "2.0", "1250.0"], ["one", "2", "1,250"], ["1", "2", "1250"]),
        (["1.0", "1.5", "2.0"], ["1", "1.5", "two"], ["1", "1.5", "2"]),
        (["2.0", "2.1", "3.0"], ["2.0", "2.1", "3.0"], ["2.0", "2.1", "3.0"]),
        (["1.0", "2.0", "3.0"], ["1.0", "2.0", "3.0"], ["1.0", "2.0", "3.0"]),
        (["12.50", "12.00", "9.00"], ["£12.50", "£12", "£9"], ["12.50", "12.00", "9.00"]),
        (["１", "2", "１．５"], ["1", "2", "1.5"], ["1", "2", "1.5"]),
        (["１", "２", "３"], ["１階", "２階", "３階"], ["１", "２", "３"]),
        (["101", "102", "4E-12"], ["101", "102", "a room"], ["101", "102", "4E-12"]),
        (["1.1", "1.2", "4E-12"], ["1.1", "1.2", "4E-12"], ["1.1", "1.2", "4E-12"]),
        (["0.1", "0.2", "1E-05"], ["0.1", "0.2", "0.00001"], ["0.1", "0.2", "0.00001"]),
        (["Inf", "Cav", "Art"], ["Inf", "Cav", "Art"], ["Inf", "Cav", "Art"]),
    ],
)
def test_numbers_are_normalized_unless_texts_copy_them(read_training_mrs, cells, phrases, expected_values):
    lines = [f'{name},{cell},"{name} has {phrase}."' for name, cell, phrase in zip(NAMES, cells, phrases)]
    expected_mrs = [f"name[{name}], size[{value}]" for name, value in zip(NAMES, expected_values)]
    assert read_training_mrs("name,size,text", *lines) == expected_mrs


def test_test_file_without_texts_keeps_zero_fraction(write_file):
    train_path = write_file("train.csv", "name,version,text\nOkra,2.0,Okra is at 2.0.\nWren,2.1,Wren is at 2.1.")
    test_path = write_file("test.csv", "name,version\nLark,3.0")
    rows = read_corpus(test_path, train_roles=read_corpus(train_path).roles, texts_required=False).rows
    assert str(rows[0].mr) == "name[Lark], version[3.0]"


@given(st.decimals(-(10**9), 10**9, places=2))
def test_parse_quantity_reads_both_separator_conventions(number):
    grouped_number = f"{number:,}"
    assert parse_quantity(f"£{grouped_number}").interpretations == {".": str(number)}
    assert parse_quantity(grouped_number.translate(str.maketrans(",.", ".,")) + " €").interpretations == {
        ",": str(number)
    }


@pytest.mark.parametrize(
    "row",
    [
        "Total,,30",
        ",Average,15",
        "Subtotal:,-,£30.00",
        "Count,,2",
        "Max,,20",
        "Min,,10",
        "Ely Total,,30",
        "Sum,2,30",
        "Max rent,,20",
        ",,30",
    ],
)
def test_summary_row_is_skipped(read_inputs, read_training_mrs, row):
    assert len(read_inputs("name,town,rent", "Okra,Ely,10", "Wren,Bath,20", row)) == 2
    lines = ["name,town,rent,text", "Okra,Ely,10,Okra in Ely costs 10.", "Wren,Bath,20,Wren in Bath costs 20."]
    assert len(read_training_mrs(*lines, f"{row},")) == 2


@pytest.mark.parametrize(("row", "is_item"), [("Total,12", True), ("Max,15", True), ("Total,30", False)])
def test_numbers_distinguish_summary_row_from_item(read_inputs, row, is_item):
    assert len(read_inputs("name,rent", "Okra,10", "Wren,20", row)) == (3 if is_item else 2)


@pytest.mark.parametrize(
    "row", ["Total,Ely,30", "Max,,15", "Total Fitness,,12", "Dim Sum,,30", "Max Road,,20", ",Sum Town,30"]
)
def test_item_with_summary_label_is_kept(read_inputs, row):
    assert len(read_inputs("name,town,rent", "Okra,Ely,10", "Wren,Bath,20", row)) == 3


@pytest.mark.parametrize("row", [",£,m²", ",(per month),", "text,GBP,sq m", ",-,-"])
def test_unit_row_is_skipped(read_inputs, row):
    assert read_inputs("name,rent,size", row, "Okra,10,40") == ["name[Okra], rent[10], size[40]"]


@pytest.mark.parametrize("template", ["{number}", "2024-00{number}", "{name}-NICE-FLAT-{number}0", "10{number}7"])
def test_identifier_column_is_not_a_slot(read_training_mrs, template):
    lines = [
        f"{template.format(number=number, name=name)},{name},{name} is a nice flat of 2024 with 1 hall and 2 or 3 beds."
        for number, name in enumerate(NAMES, 1)
    ]
    assert read_training_mrs("entry,name,text", *lines) == [f"name[{name}]" for name in NAMES]


TRIPLE = ["Aarhus_Airport", "cityServed", "Aarhus"]
TRIPLE_STRING = " | ".join(TRIPLE)
TEXT = "Aarhus Airport serves the city of Aarhus."


@pytest.mark.parametrize(
    "content",
    [
        f"input,target\n{TRIPLE_STRING},{TEXT}",
        f"mr,ref\n{TRIPLE_STRING},{TEXT}",
        f'input,text\n"({", ".join(TRIPLE)})",{TEXT}',
        f"subject,predicate,object,text\n{','.join(TRIPLE)},{TEXT}",
        f"{TRIPLE_STRING}\t{TEXT}\n" * 2,
        f'facts,text\n"{[TRIPLE]}",{TEXT}',
        json.dumps({"input": [TRIPLE_STRING], "target": TEXT}),
        json.dumps({"tripleset": [TRIPLE], "text": TEXT}),
        json.dumps({"mr": [TRIPLE], "text": TEXT}),
        json.dumps({"triples": [dict(zip(["subject", "property", "object"], TRIPLE))], "text": TEXT}),
        json.dumps([TRIPLE, TRIPLE]),
    ],
)
def test_triples_are_refused(read_training_mrs, content):
    with pytest.raises(InputError, match="triples are not supported"):
        read_training_mrs(content)


def test_parse_mr_refuses_triple_with_parentheses():
    with pytest.raises(InputError, match="triples are not supported"):
        parse_mr("Okra|basedOn|Okra_(film)")


def test_list_with_pipes_is_not_a_triple(read_training_mrs):
    mrs = read_training_mrs("name,extras,text", "Okra,wifi | pool | gym,Okra has wifi and a pool and a gym.")
    assert mrs == ["name[Okra], extras[wifi | pool | gym]"]


@pytest.mark.parametrize(
    ("lines", "expected_mr"),
    [
        (["name,sizes,text", 'Okra,"8,10",Okra comes in sizes 8 and 10.'], "name[Okra], sizes[8,10]"),
        (["name;cost;kg;text", "Okra;1.295;1,5;Okra kostet 1.295 bei 1,5 kg."], "name[Okra], cost[1295], kg[1.5]"),
        (["ID|name|text", "1|okra|The okra is a shop.", "2|wren|The wren is a shop."], "name[okra]"),
        (["name,facts,text", "Okra,spa | pool | gym,Okra has a spa pool gym."], "name[Okra], facts[spa | pool | gym]"),
        (
            ["name,price,text", *(f"{name},{k}000,{name} costs £{k}k." for name, k in zip(NAMES, [61, 52, 78, 27]))],
            "name[Okra], price[61000]",
        ),
    ],
)
def test_ordinary_cells_are_not_taken_for_decimals_triples_or_ids(read_training_mrs, lines, expected_mr):
    assert read_training_mrs(*lines)[0] == expected_mr


def test_summary_detection_ignores_ids_and_notes(read_inputs):
    lines = ["id,name,rent,notes", "1,Okra,10,", "2,Wren,20,", "3,Average,,", "Total,,30,per month"]
    assert read_inputs(*lines) == ["name[Okra], rent[10]", "name[Wren], rent[20]", "name[Average]"]


def test_localized_formula_errors_are_not_values(read_inputs):
    assert read_inputs("name,town", "Okra,#NV") == ["name[Okra]"]
    with pytest.raises(InputError, match="'#WERT!' is a formula's error code"):
        read_inputs("name,town", "Okra,#WERT!")


@pytest.mark.parametrize("cell", ["inf", "-Inf", "Infinity", "∞"])
def test_infinity_is_refused(read_inputs, read_training_mrs, cell):
    message = f"'{cell}' in slot rent is not a finite number"
    with pytest.raises(InputError, match=message):
        read_inputs("name,rent", f"Okra,{cell}")
    with pytest.raises(InputError, match=f"line 3: {message}"):
        read_training_mrs("name,rent,text", "Wren,20,Wren costs 20.", f"Okra,{cell},Okra is a flat.")
    with pytest.raises(InputError, match=f"line 3: {message}"):
        read_training_mrs("mr,ref", "rent[20],It costs 20.", f"rent[{cell}],It is a flat.")
