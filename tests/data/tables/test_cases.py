"""Tests on the files in fixtures/tables and on the public corpora."""

import json

import numpy as np
import pandas as pd
import pytest

from e2e_core import InputError, score
from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.data.tables.reader import read_table
from e2e_core.mr_table import MRTable
from e2e_core.scoring.bleu import compute_text_bleu
from e2e_core.scoring.inputs import ReadOptions, match_hypotheses_to_references
from e2e_core.scoring.overlap import TokenizedCorpus
from e2e_core.slots.schema import Slot

OKRA_MR = "name[Okra], eatType[pub]"
JUNIPER_MR = "name[Juniper], food[French]"
TGEN_BLEU = 0.6593  # the official score of TGen on the E2E test set


@pytest.fixture
def tables_directory(fixtures_directory, monkeypatch):
    """Make fixtures/tables the working directory."""
    monkeypatch.chdir(fixtures_directory / "tables")


def read_segments(references, outputs, **column_settings):
    options = ReadOptions("utf-8", ColumnSettings(**column_settings), "")
    return match_hypotheses_to_references(references, [outputs], options)[0]


def test_references_and_outputs_use_different_columns(tables_directory):
    segment = read_segments("ref_and_output.csv", "ref_and_output.csv")[0]
    assert segment.hypothesis == "Completely unrelated words here now."
    assert segment.references == ("Okra is a pub in town.",)
    with pytest.raises(InputError, match="both the references and the outputs"):
        read_segments("ref_and_output.csv", "ref_and_output.csv", text_column="output")


@pytest.mark.parametrize(
    "outputs_file", ["o_headerless.csv", "o_id_tab.tsv", "o_dup.tsv", "o_dict.json", "o_system_col.csv"]
)
@pytest.mark.parametrize("references_file", ["refs.csv", "refs_headerless.csv"])
def test_output_files_are_matched_to_references(tables_directory, references_file, outputs_file):
    pairs = [(str(segment.mr), segment.hypothesis) for segment in read_segments(references_file, outputs_file)]
    assert pairs == [(OKRA_MR, "Okra is a pub."), (JUNIPER_MR, "Juniper serves French dishes.")]


@pytest.mark.parametrize(
    ("file_name", "expected_mr", "expected_prefix", "expected_text_counts"),
    [
        ("hf_numpy_refs.csv", OKRA_MR, "Okra is a pub in town.", [3, 2]),
        ("refs_headerless.csv", OKRA_MR, "Okra is a pub in town.", [1, 1]),
        ("double_pipe.txt", "name[Blue Spice], Type[pub]", "Blue Spice is a pub .", [2, 1]),
        ("sheet_target_slot.csv", "name[Red Drill], target[beginners], output[500 W]", "The Red Drill is a 500 W", [1]),
        ("sheet_description.csv", "name[Okra], food[Thai]", "Okra serves Thai food.", [1]),
        ("sheet_dialogue_act.csv", "inform(name[Okra], food[Thai])", "Okra serves Thai.", [1]),
        ("da_and_mr.csv", "inform(name[Okra], food[Thai])", "Okra serves Thai.", [1]),
        ("sheet_header_unit.csv", "name[Red Drill], price (EUR)[40]", "The Red Drill costs 40.", [1]),
    ],
)
def test_file_parses_identically_as_corpus_and_as_references(
    tables_directory, file_name, expected_mr, expected_prefix, expected_text_counts
):
    rows = read_corpus(file_name).rows
    assert str(rows[0].mr) == expected_mr
    assert rows[0].texts[0].startswith(expected_prefix)
    assert [len(row.texts) for row in rows] == expected_text_counts
    segments = read_segments(file_name, ["x"] * len(rows))
    assert [(segment.mr, segment.references) for segment in segments] == [(row.mr, row.texts) for row in rows]


def test_read_corpus_groups_workbook_rows_by_mr(tables_directory):
    rows = read_corpus("pairs.xlsx").rows
    assert len(rows) == 5
    assert sum(len(row.texts) for row in rows) == 6


def test_find_header_ignores_conventional_name_in_data_row(tables_directory):
    table = read_table("sheet_cell_target.csv", "mrs")
    mrs = MRTable(table, ColumnSettings(), ColumnSettings(), dict.fromkeys(["name", "near", "food"], Slot())).iter_mrs()
    assert [mr.pairs[1] for mr in mrs] == [("near", "Union Station"), ("near", "Target"), ("near", "City Hall")]


@pytest.mark.parametrize(
    ("file_name", "expected_text_column", "expected_ignored_columns"),
    [
        ("tables/sheet_listing_ref.csv", "description", ["listing_ref", "notes"]),
        ("catalogues/flats_train.csv", "text", ["id", "notes"]),
        ("catalogues/trains_train.csv", "text", []),
    ],
)
def test_read_corpus_ignores_unrealized_columns(
    fixtures_directory, file_name, expected_text_column, expected_ignored_columns
):
    roles = read_corpus(fixtures_directory / file_name).roles
    assert roles.text_columns == [expected_text_column]
    assert roles.ignored_columns == expected_ignored_columns


def test_score_tokenizes_chinese_and_japanese(tables_directory):
    chinese_scores = score("chinese.csv", "chinese.csv")
    assert [chinese_scores[key] for key in ("bleu", "bleu_pooled", "rouge_l", "slot_error_rate")] == [1, 1, 1, 0]
    assert "tok:zh" in chinese_scores["details"]["signature"]
    assert 0.5 < score("chinese.csv", ["老街是一家川菜餐厅。", "海湾是一家位于河边的餐厅。"])["bleu"] < 0.8
    japanese_scores = score(["さくらは駅の近くのカフェです。"], ["さくらは駅の近くのパブです。"])
    assert 0.5 < japanese_scores["bleu"] < 0.9
    assert "tok:char" in japanese_scores["details"]["signature"]


def count_records(path):
    """Return the number of records in a corpus file, independently of `read_table`."""
    if path.suffix == ".csv":
        return len(pd.read_csv(path))
    lines = [line for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]
    return len(json.loads("".join(lines))) if path.suffix == ".json" else len(lines)


@pytest.mark.parametrize(
    ("file_name", "published_text_count"),
    [
        ("e2e/devset.csv", 4672),
        ("e2e_pipes/valid.txt", 4672),
        ("multiwoz/valid.csv", None),
        ("viggo/train.csv", 5103),
        ("viggo_small/train_103.csv", 103),
        *((f"rnnlg_restaurant/{split}.json", None) for split in ("train", "valid", "test")),
        *(
            (f"fewshotwoz/{domain}/{split}.{extension}", None)
            for domain in ("attraction", "restaurant")
            for split in ("train", "test")
            for extension in ("txt", "json")
        ),
    ],
)
def test_read_corpus_loads_every_record_of_public_corpora(reference_directory, file_name, published_text_count):
    path = reference_directory / "data" / file_name
    expected_text_count = count_records(path) if published_text_count is None else published_text_count
    rows = read_corpus(path).rows
    assert sum(len(row.texts) for row in rows) == expected_text_count
    assert all(parse_mr(str(row.mr)) == row.mr for row in rows)
    assert not any(set("=@") & set(value) for row in rows for _, value in row.mr.pairs)


def format_pipe_mr(mr):
    return " | ".join(map(" : ".join, parse_mr(mr).pairs))


@pytest.mark.slow
def test_tgen_bleu_is_independent_of_table_layout(e2e_directory, reference_directory, tmp_path, write_file):
    references = pd.read_csv(e2e_directory / "testset_w_refs.csv")
    outputs = pd.read_csv(reference_directory / "scoring/outputs/tgen.tsv", sep="\t").rename(columns={"MR": "mr"})
    merged = references.merge(outputs)
    shuffled_outputs = outputs.sample(frac=1, random_state=0)
    outputs_by_mr = shuffled_outputs.set_index("mr")["output"]
    reference_lists = references.groupby("mr", sort=False)["ref"].agg(list).rename("references").reset_index()
    reference_arrays = reference_lists.assign(references=reference_lists["references"].map(np.array))
    spreadsheet = pd.DataFrame([dict(parse_mr(mr).pairs) for mr in references["mr"]])
    spreadsheet["description"] = references["ref"]
    pipe_lines = [f"{format_pipe_mr(mr)}||{text}" for mr, text in references.values]
    ampersand_lines = [f"{mr} & {text}" for mr, text in shuffled_outputs.values]

    def export_table(file_name, write_to_path, **options):
        write_to_path(tmp_path / file_name, **options)
        return tmp_path / file_name

    merged_path = export_table("merged.csv", merged.to_csv)
    sources_by_layout = {
        "data frames": (references, shuffled_outputs),
        "one data frame": (merged, merged),
        "list cells, series": (reference_lists, outputs_by_mr),
        "array cells, ordered series": (reference_arrays, outputs["output"]),
        "slot columns": (spreadsheet, shuffled_outputs),
        "series, dict": (references.set_index("mr")["ref"], dict(shuffled_outputs.values)),
        "one file": (merged_path, merged_path),
        "serialized arrays, workbook": (
            export_table("arrays.csv", reference_arrays.to_csv),
            export_table("outputs.xlsx", shuffled_outputs.to_excel),
        ),
        "serialized lists, JSON": (
            export_table("lists.csv", reference_lists.to_csv),
            export_table("by_mr.json", outputs_by_mr.to_json),
        ),
        "workbook, duplicate outputs": (
            export_table("spreadsheet.xlsx", spreadsheet.to_excel),
            export_table("duplicates.tsv", merged[["mr", "output"]].to_csv, sep="\t"),
        ),
        "headerless": (
            export_table("headerless_references.csv", references.to_csv, header=False, index=False),
            export_table("headerless_outputs.csv", shuffled_outputs.to_csv, header=False, index=False),
        ),
        "pipes, ampersands": (
            write_file("pipes.txt", "\n".join(pipe_lines)),
            write_file("ampersands.txt", "\n".join(ampersand_lines)),
        ),
        "row numbers": (references, export_table("ids.tsv", outputs["output"].to_csv, sep="\t", header=False)),
        "system column": (
            references,
            export_table("system.csv", outputs.assign(system="t")[["system", "output"]].to_csv, index=False),
        ),
    }
    for layout, (reference_source, output_source) in sources_by_layout.items():
        segments = read_segments(reference_source, output_source)
        corpus = TokenizedCorpus(
            [segment.hypothesis for segment in segments], [segment.references for segment in segments]
        )
        assert round(compute_text_bleu(corpus).value, 4) == TGEN_BLEU, layout
    assert round(score(references, shuffled_outputs)["bleu"], 4) == TGEN_BLEU
