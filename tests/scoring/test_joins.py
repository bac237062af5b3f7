"""Joins on ID columns, and the agreement of `compare` with `score`."""

import json

import pytest

from e2e_core import InputError, compare, score
from e2e_core.cli.score import compare_systems

MRS = ["name[Okra], eatType[pub]", "name[Wren], food[French]", "name[Ember], area[riverside]"]
TEXTS = ["Okra is a pub in town.", "Wren serves French food daily.", "Ember is by the riverside."]


def make_rows(indices=(0, 1, 2), **columns):
    """Return the rows at `indices` of a table with the specified columns."""
    return [{name: cells[index] for name, cells in columns.items()} for index in indices]


def test_score_names_empty_reference(write_file, capsys):
    path = write_file("refs.tsv", f"mr\tref\n{MRS[0]}\t{TEXTS[0]}\n{MRS[0]}\t\n{MRS[1]}\t{TEXTS[1]}\n")
    compare(path, TEXTS[:2], TEXTS[:2])
    assert capsys.readouterr().err == f"note: empty references are ignored: {path}, line 3.\n"


@pytest.mark.parametrize(
    "columns",
    [{"ID": [1, 2, 3]}, {"id": ["1.0", "2.0", "3.0"]}, {"id": ["001", " 2", 3.0]}, {"index": [2, 0, 1], "id": "123"}],
    ids=["name_case", "decimal_point", "padding", "renumbered_index"],
)
def test_score_joins_on_rewritten_ids(columns):
    references = make_rows(index=[0, 1, 2], id=[1, 2, 3], ref=TEXTS)
    assert score(references, make_rows((1, 2, 0), **columns, output=TEXTS))["bleu"] == 1


@pytest.mark.parametrize("ids", ["bax", "abx", "aab"])
def test_score_rejects_ids_that_differ_from_references(ids):
    with pytest.raises(InputError, match=r"outputs\[\d\]: id '.' is repeated, out of order or not in the references"):
        score(make_rows(id="abc", ref=TEXTS), make_rows(id=ids, output=TEXTS))


def test_ignore_columns_disables_order_check_and_key_join():
    hypotheses = make_rows(id=[3, 1, 2], output=TEXTS)
    with pytest.raises(InputError, match="out of order"):
        score(TEXTS, hypotheses)
    for references in (TEXTS, make_rows(id=[1, 2, 3], ref=TEXTS)):
        assert score(references, hypotheses, ignore_columns=["ID"])["bleu"] == 1


def test_score_rejects_outputs_that_are_only_ids(write_file):
    with pytest.raises(InputError, match="IDs rather than texts"):
        score(TEXTS, write_file("outputs.csv", "id\n1\n2\n3\n"))


@pytest.mark.parametrize(
    ("references", "system_a", "system_b"),
    [
        (TEXTS, make_rows(mr=MRS, output=TEXTS), make_rows((1, 0, 2), mr=MRS, output=TEXTS)),
        (TEXTS, TEXTS, make_rows(mr=MRS, output=TEXTS[::-1])),
        (make_rows(id="aab", ref=TEXTS), make_rows((2, 0), id="aab", output=TEXTS), TEXTS),
        (
            make_rows(act=["inform"] * 3, mr=MRS, ref=TEXTS),
            make_rows(mr=MRS, output=TEXTS),
            make_rows((2, 1, 0), mr=[f"inform({mr})" for mr in MRS], output=TEXTS),
        ),
    ],
    ids=["row_order", "mrs_in_one_system", "ids_in_one_system", "acts_in_one_system"],
)
def test_compare_returns_the_scores_of_score(references, system_a, system_b, write_file, capsys):
    paths = [
        write_file(f"{index}.json", json.dumps(rows)) for index, rows in enumerate([references, system_a, system_b])
    ]
    comparison = compare(*paths)
    for key, path in zip("ab", paths[1:]):
        expected = score(paths[0], path)
        assert {name: result[key] for name, result in comparison.items()} == {
            name: expected[name] for name in comparison
        }
    compare_systems(list(map(str, paths)))
    assert "B - A" in capsys.readouterr().out


def test_compare_reads_repeated_source_once():
    hypotheses = iter(TEXTS)
    assert compare(TEXTS, hypotheses, hypotheses)["bleu"]["b"] == 1


def test_compare_pairs_two_files_that_contain_their_references(write_file, capsys):
    def write_table(name, indices, **columns):
        rows = make_rows(indices, **columns)
        return str(write_file(name, "\n".join(map("\t".join, [columns, *(row.values() for row in rows)]))))

    hypotheses = [TEXTS[0], "Wren has food.", "Ember is there."]
    path_a = write_table("a.tsv", (0, 1, 2), mr=MRS, ref=TEXTS, output=hypotheses)
    compare_systems([path_a, write_table("b.tsv", (2, 0, 1), mr=MRS, ref=TEXTS, output=hypotheses)], as_json=True)
    result = json.loads(capsys.readouterr().out)["bleu"]
    assert (result["b"], result["ci95"]) == (score(path_a, path_a)["bleu"], [0, 0])
    with pytest.raises(InputError, match="different MRs or references"):
        compare_systems([path_a, write_table("c.tsv", (0, 1), mr=MRS, ref=TEXTS, output=hypotheses)])
    with pytest.raises(InputError, match=r"no references beside the output column in .*d\.tsv"):
        compare_systems([path_a, write_table("d.tsv", (0, 1, 2), mr=MRS, output=hypotheses)])
