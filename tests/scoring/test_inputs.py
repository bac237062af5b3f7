"""Reading references and hypotheses, and joining them."""

import pytest

from e2e_core import InputError, score

OKRA_MR = "name[Okra], food[French]"
WREN_MR = "name[Wren], eatType[pub]"
EMBER_MR = "name[Ember], area[riverside]"
REFERENCES = {
    OKRA_MR: ["Okra serves French food."],
    WREN_MR: ["Wren is a pub.", "There is a pub called Wren."],
    EMBER_MR: [f"Ember is by the river {index}." for index in range(45)],
}
HYPOTHESES = {OKRA_MR: "Okra has French food.", WREN_MR: "Wren is a pub.", EMBER_MR: "Ember"}
METRIC_NAMES = ("bleu", "nist", "rouge_l", "cider")


def format_tsv(pairs, header="mr\tref"):
    return "\n".join([header, *(f"{mr}\t{text}" for mr, text in pairs)])


def test_score_is_independent_of_input_format(write_file):
    expected = score(REFERENCES, HYPOTHESES)
    pairs = [(mr, text) for mr, texts in REFERENCES.items() for text in texts]
    reference_paths = [
        write_file("empty_reference.tsv", format_tsv([*pairs, (OKRA_MR, "")])),
        write_file("multiline_cell.tsv", format_tsv(pairs).replace("Wren is a pub.", '"Wren is\na pub."')),
        write_file("references.txt", "\n\n".join("\n".join(texts) for texts in REFERENCES.values()) + "\n"),
    ]
    hypothesis_paths = [
        write_file("hypotheses.tsv", format_tsv(HYPOTHESES.items(), "MR\toutput")),
        write_file("hypotheses.txt", "\r\n".join(HYPOTHESES.values()) + "\r\n\r\n"),
    ]
    for reference_path in reference_paths:
        for hypothesis_path in hypothesis_paths:
            result = score(reference_path, hypothesis_path)
            assert [result[name] for name in METRIC_NAMES] == [expected[name] for name in METRIC_NAMES]

    shuffled_hypotheses = {
        EMBER_MR: HYPOTHESES[EMBER_MR],
        "FOOD[french],name[Okra]": HYPOTHESES[OKRA_MR],
        WREN_MR: HYPOTHESES[WREN_MR],
    }
    assert score(reference_paths[0], shuffled_hypotheses) == expected


def test_score_counts_slot_errors_and_references():
    result = score(REFERENCES, HYPOTHESES)
    assert result["slot_error_rate"] == pytest.approx(1 / 6, abs=1e-6)
    assert result["details"]["slots"]["area"]["missing"] == 1
    assert result["details"]["references"] == 48


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(OKRA_MR, "x"), (EMBER_MR, "x")], r"2 outputs for 3 MRs.*name\[Wren\]"),
        ([(OKRA_MR, "x"), (WREN_MR, "x"), (OKRA_MR, "y")], r"line 4: 3 outputs for 3 MRs.*name\[Okra\].*line 2"),
        ([(OKRA_MR, "x"), (WREN_MR, "x"), ("name[Zed]", "x")], r"line 4: 3 outputs for 3 MRs.*name\[Zed\]"),
    ],
    ids=["missing_mr", "conflicting_duplicate", "unknown_mr"],
)
def test_score_reports_counts_and_first_mismatched_mr(write_file, pairs, message):
    with pytest.raises(InputError, match=message):
        score(REFERENCES, write_file("out.tsv", format_tsv(pairs, "MR\toutput")))


def test_score_rejects_plain_text_with_too_few_lines(write_file):
    with pytest.raises(InputError, match=r"2 outputs for 3 MRs.*name\[Ember\]"):
        score(REFERENCES, write_file("out.txt", "a\nb\n"))


def test_score_accepts_empty_hypotheses(write_file):
    assert score(REFERENCES, write_file("out.txt", "\n\n\n"))["slot_error_rate"] == 1


def test_score_rejects_mr_without_references():
    with pytest.raises(InputError, match="no reference"):
        score({OKRA_MR: ["", " "]}, ["x"])
