"""Tests of the supported file formats, and of the error messages for malformed files."""

import csv
import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from e2e_core.data.missing_values import is_missing_marker
from e2e_core.data.mr import clean_text
from e2e_core.data.rows import split_train_dev
from e2e_core.data.tables.column_roles import ColumnRoles
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.errors import InputError
from e2e_core.files import format_table

MR_1 = "name[NA], food[Thai]"
MR_2 = "name[007], near[Café Nord]"
TEXT_1 = "NA serves Thai, hot."
TEXT_2 = "007 is near Café Nord."
SPREADSHEET_ROLES = ColumnRoles(
    mr_column=None, act_column=None, text_columns=["text"], slot_columns=["name", "food", "near"], ignored_columns=[]
)
CANONICAL_CSV = f'mr,ref\n"{MR_1}","{TEXT_1}"\n"{MR_2}",{TEXT_2}\n'
# The same two pairs in each supported format.
CONTENT_BY_FILE_NAME = {
    "canonical.csv": CANONICAL_CSV,
    "bom.csv": "\ufeff" + CANONICAL_CSV.replace("\n", "\r\n"),
    "crcrlf.csv": CANONICAL_CSV.replace("\n", "\r\r\n"),
    "blank_rows.csv": "\n" + CANONICAL_CSV.replace("\n", "\n,\n\n"),
    "title.csv": "My corpus, May,\n\n" + CANONICAL_CSV,
    "decomposed.csv": CANONICAL_CSV.replace("é", "e\u0301"),
    "spaces.csv": f' MR , Ref \n "{MR_1}" , " {TEXT_1} "\n"{MR_2}",  {TEXT_2} \n',
    "multiline_cell.csv": CANONICAL_CSV.replace("serves ", "serves\n"),
    "semicolons.csv": f"id;Meaning_Representation;Human Reference;note\n1;{MR_1};{TEXT_1};\n2;{MR_2};{TEXT_2};ok\n",
    "tabs.tsv": f"target\tmr\n{TEXT_1}\t{MR_1}\n{TEXT_2}\t{MR_2}",
    "headerless.tsv": f"{MR_1}\t{TEXT_1}\n{MR_2}\t{TEXT_2}\n",
    "single_quotes.tsv": f"MR\toutput\n'{MR_1}'\t'{TEXT_1}'\n'{MR_2}'\t'{TEXT_2}'\n",
    "spreadsheet.csv": f'Menu\nname,food,near,text\nNA,Thai,,"{TEXT_1}"\n007,,Café Nord,{TEXT_2}\n',
    "lines.jsonl": "\n\n".join(
        map(json.dumps, [{"mr": MR_1, "ref": TEXT_1}, {"mr": MR_2, "target": TEXT_2, "references": [TEXT_2]}])
    ),
    "list.json": json.dumps(
        [{"mr": {"name": "NA", "food": "Thai"}, "references": [TEXT_1]}, {"MR": MR_2, "ref": TEXT_2}], indent=1
    ),
    "renamed.csv": CANONICAL_CSV.replace("mr,ref", "input,words"),
    "headerless.csv": CANONICAL_CSV.partition("\n")[2],
    "index.csv": f',mr,ref\n0,"{MR_1}","{TEXT_1}"\n1,"{MR_2}",{TEXT_2}\n',
    "code_fence.csv": f"```csv\n{CANONICAL_CSV}```\n",
    "column_groups.csv": (
        f'Dish,,,Words\nname,food,near,blurb\nNA,Thai,,"{TEXT_1}"\n007,,Café Nord,{TEXT_2}\nTotal,,7,\n'
    ),
    "pipes.txt": f"name : NA | food : Thai||{TEXT_1} \nname : 007 | near : Café Nord||{TEXT_2}\n",
    "ampersand.txt": f"{MR_1} &  {TEXT_1}\n{MR_2} & {TEXT_2}\n",
    "by_mr.json": json.dumps({MR_1: TEXT_1, MR_2: [TEXT_2]}, indent=1),
    "by_column.json": json.dumps({"mr": {"0": MR_1, "1": MR_2}, "ref": {"0": TEXT_1, "1": TEXT_2}}),
    "arrays.jsonl": f"{json.dumps([MR_1, TEXT_1])}\n{json.dumps([MR_2, TEXT_2])}\n",
    "wrapped.json": json.dumps({"data": [{"mr": MR_1, "ref": TEXT_1}, {"mr": MR_2, "ref": TEXT_2}]}),
    "arrays.json": "# license\n" + json.dumps([[MR_1, TEXT_1, "template"], [MR_2, TEXT_2, "template"]]),
}
EXPECTED_PAIRS = [(MR_1, (TEXT_1,)), (MR_2, (TEXT_2,))]


def read_pairs(path, **options):
    return [(str(row.mr), row.texts) for row in read_corpus(path, **options).rows]


@pytest.mark.parametrize("file_name", CONTENT_BY_FILE_NAME)
def test_read_corpus_returns_same_pairs_for_every_format(write_file, file_name):
    assert read_pairs(write_file(file_name, CONTENT_BY_FILE_NAME[file_name])) == EXPECTED_PAIRS


@pytest.mark.parametrize(
    "content",
    [
        f"{MR_1}\n\n{MR_2}",
        f'MR\n"{MR_1}"\n"{MR_2}"\n',
        f"mr\n{MR_1}\n{MR_2}\n",
        "name,food,near\nNA,Thai,\n007,,Café Nord",
        json.dumps([MR_1, MR_2]),
    ],
)
def test_read_corpus_accepts_mrs_without_texts(write_file, content):
    pairs = read_pairs(write_file("in.txt", content), train_roles=SPREADSHEET_ROLES, texts_required=False)
    assert pairs == [(MR_1, ()), (MR_2, ())]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "no rows"),
        (f"name[cut\t{TEXT_1}\n{MR_1}\t{TEXT_1}\n", "line 1: can't read"),
        (f"The Eagle, French\t{TEXT_1}\n{MR_1}\t{TEXT_1}\n", "line 1: can't read"),
        ("mr,ref\n", "no rows"),
        (CANONICAL_CSV + "name[x,y\n", r"line 4: can't read the MR 'name\[x'"),
        (CANONICAL_CSV + "a[b], c[d],text\n", "line 4: the row has 3 cells, but the table has 2 columns"),
        (CANONICAL_CSV + 'a[b],"open\nc[d],text\n', "line 4: .*close each quote"),
        (CANONICAL_CSV + "a[b],\n", "line 4: .*no reference"),
        (f'mr,one,two\n"{MR_1}",{TEXT_2},{TEXT_2}\n', "candidates are one, two.*--text-column"),
        (f'a,b,ref\n"{MR_1}","{MR_2}",{TEXT_2}\n', "candidates are a, b.*--mr-column"),
        (f"{MR_1},{TEXT_2}\n{MR_2},{TEXT_2}\n", "candidates are column 1, column 2.*double quotes"),
        ("name,food\nOkra,Thai\n", "no text column; the columns are name, food"),
        (f"007,Café Nord,{TEXT_2}\n007,Café Nord,{TEXT_2}\n", "Add a header row"),
        (f"name,near,text\n007,#REF!,{TEXT_2}\n007,Café Nord,{TEXT_2}\n", "line 2: '#REF!' is a formula's error"),
        pytest.param(CANONICAL_CSV + "a[b]," + "x" * 200_000, "line 4: .*limit of 131,072", id="long_cell"),
        pytest.param("a[" * 1_000_000, "line 1 exceeds the limit of 1,000,000", id="long_line"),
        pytest.param(CANONICAL_CSV + "a[b]," + "x" * 5001, "line 4: .*limit of 5,000", id="long_text"),
        ('{"mr": "a[b]", "ref": "x"}\n{"mr": \n', "line 2: invalid JSON"),
        (CANONICAL_CSV.encode("cp1252"), "--encoding"),
        (CANONICAL_CSV.encode("utf-16-le"), "--encoding"),
    ],
)
def test_read_corpus_reports_location_and_remedy_for_malformed_file(write_file, content, expected_message):
    with pytest.raises(InputError, match=f"malformed.csv.*{expected_message}"):
        read_corpus(write_file("malformed.csv", content))


def test_read_corpus_decodes_specified_encoding(write_file):
    assert read_pairs(write_file("cp1252.csv", CANONICAL_CSV.encode("cp1252")), encoding="cp1252") == EXPECTED_PAIRS


def test_read_corpus_preserves_leading_quote_in_unquoted_tsv(write_file):
    path = write_file("unquoted.tsv", f'MR\toutput\n{MR_1}\t"NA" is Thai.\n')
    assert read_pairs(path) == [(MR_1, ('"NA" is Thai.',))]


@given(st.text("=+-@'\" a,\t", min_size=1).map(clean_text).filter(bool), st.sampled_from(",\t"))
def test_format_table_escapes_formulas_and_round_trips(tmp_path_factory, text, delimiter):
    assume(not is_missing_marker(text))
    content = format_table([("mr", "output"), ("a[b]", text)], delimiter)
    _, (_, written_cell) = csv.reader(content.splitlines(), delimiter=delimiter)
    assert written_cell[0] not in "=+-@" or written_cell.rstrip(",") in ("+", "-")  # a lone sign is no formula
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_text(content)
    assert read_corpus(path).rows[0].texts == (text,)


def test_split_train_dev_depends_on_seed_but_not_on_row_order(sample_directory):
    rows = read_corpus(sample_directory / "trainset.csv").rows
    train_rows, dev_rows = split_train_dev(rows, 0.1, 0)
    assert (len(train_rows), len(dev_rows)) == (540, 60)
    _, reversed_dev_rows = split_train_dev(rows[::-1], 0.1, 0)
    assert set(reversed_dev_rows) == set(dev_rows)
    _, reseeded_dev_rows = split_train_dev(rows, 0.1, 1)
    assert set(reseeded_dev_rows) != set(dev_rows)
