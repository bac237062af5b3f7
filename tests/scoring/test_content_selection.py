"""The metrics and the coverage report for a schema that has optional slots."""

from pathlib import Path

import pytest

from e2e_core import score
from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.rows import Row
from e2e_core.preprocessing.coverage import format_coverage_report
from e2e_core.scoring import api, fallback_rate
from e2e_core.slots.results import VerificationResult
from e2e_core.slots.schema import Schema
from e2e_core.text import Text

SCHEMA = Schema.parse(
    {
        "english": True,
        "selects_content": True,
        "columns": {"ignore_columns": ["Stock qty"]},
        "words": [{"words": "best"}],
        "slots": {
            "name": {"verbatim": True, "names": True},
            "colour": {"required": False, "values": {"red": ["red"], "blue": ["blue"]}},
            "size": {"optional_values": ["medium"], "values": {"large": ["large"], "medium": ["medium"]}},
            "depot": {"required": False, "unmentioned": True, "verbatim": True},
        },
    }
)


@pytest.fixture
def schema_path(write_file):
    return write_file("schema.json", SCHEMA.model_dump_json())


@pytest.mark.parametrize(
    ("hypothesis", "expected_rate", "expected_colour_counts"),
    [
        ("Okra is large and red.", 0, (1, 0, 0)),
        ("Okra is large.", 0, (0, 1, 0)),
        ("It is large.", 1 / 2, (0, 1, 0)),
        ("Okra is large and blue.", 1 / 3, (1, 0, 1)),
    ],
)
def test_slot_error_rate_excludes_omitted_values(schema_path, hypothesis, expected_rate, expected_colour_counts):
    result = score({"name[Okra], colour[red], size[large]": ["Okra is large."]}, [hypothesis], schema=schema_path)
    assert result["slot_error_rate"] == pytest.approx(expected_rate, abs=1e-6)
    statistics = result["details"]["slots"]["colour"]
    assert (statistics["checked"], statistics["omitted"], statistics["wrong"]) == expected_colour_counts
    assert statistics["missing"] == 0


def test_score_selects_project_schema_and_skips_its_ignored_columns(schema_path, write_file, monkeypatch):
    monkeypatch.setattr(api, "find_default_model_directory", lambda: schema_path.parent)
    references = write_file("refs.csv", "name,colour,Stock qty,text\nOkra,red,7,Okra is red and it is the best.\n")
    details = score(references, ["It is Okra."], slot_columns=["Stock qty"])["details"]
    assert f"schema:{SCHEMA.digest}" in details["signature"]
    assert (set(details["slots"]), details["texts_with_errors"]) == ({"name", "colour"}, 0)


def test_fallback_rate_requires_generation_methods():
    methods = ("model", "model", "composed", "plain")
    texts = [Text.create("A.", None, VerificationResult([], [], []), method) for method in methods]
    assert fallback_rate.measure_texts(texts).value == 0.5
    assert fallback_rate.measure_texts(["A."]) is None


def format_report_lines(pairs):
    rows = [Row(parse_mr(mr), (text,), "") for mr, text in pairs]
    return [" ".join(line.split()) for line in format_coverage_report(SCHEMA, rows, Path("c.yaml")).splitlines()[1:]]


def test_coverage_report_lists_policies_without_advice_for_omissions():
    pairs = [
        ("name[Okra], colour[red], size[large], depot[Hull]", "Okra is large and red."),
        ("name[Wren], colour[blue], size[medium], depot[Hull]", "It is Wren."),
    ]
    assert format_report_lines(pairs) == [
        "name required, 100% verified",
        "colour optional, 50% mentioned",
        "size required, 100% verified; 'medium': optional, 0% mentioned",
        "depot never mentioned",
    ]


def test_coverage_report_has_advice_for_unverifiable_required_slot_and_contradictions():
    lines = format_report_lines([("name[Okra], colour[red], size[large]", "Okra is blue.")])
    assert lines[2].startswith("size required, 0% verified Texts omit 'large'")
    assert "`required`" in lines[3]
    assert "wrong colour" in lines[4]
