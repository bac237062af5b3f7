"""The experiments table and its output styles."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2e_core.reporting.experiments import ExperimentRun, build_experiments_table
from e2e_core.reporting.result_table import MAX_TABLE_WIDTH, ResultTable
from e2e_core.scoring.registry import METRICS


def make_run(name, bleu, seed=1, inputs_digest="code", references_hash="refs", **train_params):
    params = {"train.lr": "2", "train.seed": str(seed)} | {f"train.{key}": value for key, value in train_params.items()}
    metrics = {"bleu": bleu, "slot_error_rate": 0.0, "references_hash": references_hash}
    return ExperimentRun(name, params, inputs_digest, metrics, "dev")


BASELINE_RUN = make_run("main", 0.5)
RUNS = [
    BASELINE_RUN,
    make_run("duplicate", 0.9, threads="1"),  # same configuration and seed as the baseline
    *(make_run(f"low-{seed}", bleu, seed, lr="0.1") for seed, bleu in enumerate([0.6, 0.7, 0.8])),
]


def format_runs(runs, style):
    return build_experiments_table(runs, style, "bleu").format(style)


def collapse_whitespace(text):
    return " ".join(text.split())


def test_experiments_table_averages_seeds_and_sorts_best_first():
    assert format_runs(RUNS, "csv").splitlines() == [
        "train.lr,experiments,seeds,bleu_mean,bleu_std,slot_error_rate_mean,slot_error_rate_std,set",
        "0.1,low-0 low-1 low-2,3,0.7,0.1,0.0,0.0,dev",
        "2,main,1,0.5,,0.0,,dev",
    ]
    assert format_runs(RUNS, "text").splitlines()[2].split() == ["0.1", "low-0", "dev", "3", "0.700±0.100", "0.00%"]
    assert r"0.1 & dev & 3 & 0.700 $\pm$ 0.100 & 0.00\% \\" in collapse_whitespace(format_runs(RUNS, "latex"))
    assert "| 0.1 | dev | 3 | 0.700 ± 0.100 | 0.00% |" in collapse_whitespace(format_runs(RUNS, "markdown"))


def test_experiments_table_lists_changes_relative_to_baseline():
    runs = [BASELINE_RUN, *(make_run("x", 0.6, lr="0.1", a=value, b="1", c="1", d="1") for value in "12")]
    table = build_experiments_table(runs, "latex", "bleu")
    assert [row[0] for row in table.rows] == [
        "train.lr=0.1 train.a=1 train.b=1 train.c=1 train.d=1",
        "train.lr=0.1 train.a=2 train.b=1 train.c=1 train.d=1",
        "baseline",
    ]


def test_experiments_table_lists_fallback_rate_of_the_runs_that_have_it():
    run = make_run("low", 1, lr="0.1")._replace(metrics={"bleu": 1, "fallback_rate": 0.25})
    table = build_experiments_table([BASELINE_RUN, run], "text", "fallback_rate")
    assert [row[-1] for row in (table.header, *table.rows)] == ["Fallback", "25.0%", "–"]


def test_experiments_table_sorts_error_rates_ascending():
    run_with_errors = make_run("low", 1, lr="0.1")._replace(metrics={"bleu": 1, "slot_error_rate": 0.1})
    table = build_experiments_table([run_with_errors, BASELINE_RUN], "csv", "slot_error_rate")
    assert [row[0] for row in table.rows] == ["2", "0.1"]


@pytest.mark.parametrize(
    ("overrides", "expected_column"),
    [({"inputs_digest": "edited"}, "inputs"), ({"references_hash": "split"}, "references")],
)
def test_experiments_table_separates_runs_with_different_inputs_or_references(overrides, expected_column):
    table = build_experiments_table([make_run("a", 0.5), make_run("b", 0.6, seed=2, **overrides)], "csv", "bleu")
    assert table.header[0] == expected_column
    assert len(table.rows) == 2


@given(
    st.lists(st.dictionaries(st.text("abc_", min_size=1, max_size=30), st.text(max_size=150)), min_size=1, max_size=4)
)
def test_experiments_table_fits_max_width_for_any_params(configurations):
    runs = [make_run("named-runs", 0, seed, **params) for params in configurations for seed in (1, 2)]
    runs = [run._replace(metrics=dict.fromkeys(METRICS, 0.1 * index)) for index, run in enumerate(runs)]
    assert max(map(len, format_runs(runs, "text").splitlines())) <= MAX_TABLE_WIDTH


def test_result_table_escapes_cells_in_every_style():
    table = ResultTable(["name_1", "n"], [["=a|<b>_c & 5%\x1b", 1]], label_column_count=1)
    csv_rows = list(csv.reader(table.format("csv").splitlines()))
    assert csv_rows[1][0].startswith("'=")
    assert r"=a\|\<b\>\_c \& 5%" in table.format("markdown")
    assert r"\_c \& 5\%" in table.format("latex")
    assert " {[}id]" in table._replace(rows=[["[id]", 1]]).format("latex")
    assert "\x1b" not in table.format("text")
