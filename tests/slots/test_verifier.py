import csv
from pathlib import Path

import pytest

from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.slots.migrations import create_verifier
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.verifier import SlotVerifier

PUB_MR = "name[Okra], eatType[pub], near[Abbey Gate]"
ADVERSARIAL_CASES_PATH = Path(__file__).parents[1] / "fixtures/texts/verifier.csv"
GAME_SLOTS = {
    "linux": {"yes_no": True, "values": {"yes": ["linux"], "no": []}},
    "mac": {"yes_no": True, "values": {"yes": ["mac"], "no": []}},
    "mood": {"values": {"glad": ["fun"]}, "unchecked": ["glad"]},
}


@pytest.fixture(params=["packaged_schema", "inferred_schema"])
def verifier(request):
    """Return a verifier for each E2E schema. Only the inferred schema needs the E2E corpus."""
    if request.param == "packaged_schema":
        return request.getfixturevalue("packaged_generator").verifier
    return request.getfixturevalue("e2e_verifier")


def verify_text(verifier, mr, text):
    return verifier.verify(verifier.schema.extract_slot_values(parse_mr(mr)), text)


def format_slot_errors(verification):
    return sorted(map(str, verification.faults))


def read_csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("mr", "text", "expected_errors"),
    [
        (PUB_MR, "Okra is a pub not far from Abbey Gate. Okra is nice.", []),
        (PUB_MR, "Okra is a pub.", ["missing near[Abbey Gate]"]),
        (PUB_MR, "Okra is a French pub near Abbey Gate.", ["added food[French]"]),
        (PUB_MR, "Okra is a coffee shop near Abbey Gate.", ["wrong eatType[pub]"]),
        (PUB_MR, "Okra is not a pub. It is near Abbey Gate.", ["wrong eatType[pub]"]),
        (PUB_MR, "Abbey Gate is a pub near Okra.", ["wrong name[Okra]"]),
        (PUB_MR, "Okra is a pub near Abbey Gate. It is near Abbey Gate.", ["repeated near[Abbey Gate]"]),
        (PUB_MR, "Okra is a pub near Abbey Gate and has a", ["cut off"]),
        (PUB_MR, "Okra is a pub. This pub is near Abbey Gate.", []),
        (PUB_MR, "", ["missing eatType[pub]", "missing name[Okra]", "missing near[Abbey Gate]"]),
        ("priceRange[£20-25], food[Fast food]", "Fast-food for £20-£25.", []),
        ("priceRange[£20-25]", "It costs between £20 and £25.", []),
        ("priceRange[less than £20], customer rating[high]", "Cheap, and rated 5 out of 5.", []),
        ("priceRange[high], customer rating[high]", "It has a high price range.", ["missing customer rating[high]"]),
        ("familyFriendly[no], area[riverside]", "It isn't very kid friendly, but it's by the river.", []),
        ("familyFriendly[yes]", "It is not family-friendly.", ["wrong familyFriendly[yes]"]),
        ("name[The Pub], near[Cheap Eats]", "The Pub is near Cheap Eats.", []),
        ("name[Mill], near[Mill House]", "It is near Mill House.", ["missing name[Mill]"]),
        ("name[French], food[French]", "French serves French food.", []),
        ("name[Okra], food[Thai]", "Okra serves Chinese food.", ["wrong food[Thai]"]),
    ],
)
def test_verify_reports_slot_errors(verifier, mr, text, expected_errors):
    assert format_slot_errors(verify_text(verifier, mr, text)) == expected_errors


@pytest.mark.parametrize(
    ("mr", "text", "expected_warnings"),
    [
        (PUB_MR, "Okra is a pub near Abbey Gate.", []),
        (PUB_MR, "Okra is a cosy pub near Abbey Gate.", [("unsupported", "", "cosy")]),
        (PUB_MR, "Okra is a pub near Abbey Gate with 40", [("unsupported", "", "40"), ("broken", "", "40")]),
        (PUB_MR, "Okra is a pub with a rating near Abbey Gate.", [("unsupported", "", "rating")]),
        (PUB_MR, "Okra is a ★ pub near Abbey Gate.", [("unsupported", "", "★")]),
        (PUB_MR, "Okra is a a pub near Abbey Gate.", [("broken", "", "a a")]),
        (PUB_MR, "Abbey Gate is a pub by Okra.", [("role", "near", "Abbey Gate"), ("role", "name", "Okra")]),
        ("name[Okra], priceRange[less than £20]", "Okra is cheap.", [("unsupported", "priceRange", "cheap")]),
        (
            "name[Okra], area[riverside]",
            "Okra is canalside.",
            [("unproved", "area", "riverside"), ("unsupported", "", "canalside")],
        ),
    ],
)
def test_verify_reports_warnings(verifier, mr, text, expected_warnings):
    verification = verify_text(verifier, mr, text)
    assert verification.faults == []
    assert verification.doubts == expected_warnings


@pytest.mark.parametrize(
    ("other_slots", "text", "expected_status", "expected_errors", "expected_warnings"),
    [
        (
            "priceRange[cheap], customer rating[high]",
            "Okra is cheap and has a high rating. Its prices are also high.",
            "unverified",
            [],
            [("role", "customer rating", "high")],
        ),
        ("eatType[pub]", "Okra is a low quality pub.", "unverified", [], [("unsupported", "", "low")]),
        ("eatType[pub]", "Okra is a below average pub.", "unverified", [], [("unsupported", "", "average")]),
        ("eatType[pub]", "Okra is a pub. It is located.", "faulty", ["cut off"], [("broken", "", "located.")]),
        (
            "eatType[pub], near[Abbey Gate]",
            "Okra is a pub in Abbey Gate.",
            "unverified",
            [],
            [("role", "near", "Abbey Gate")],
        ),
        ("eatType[pub], near[Abbey Gate]", "Okra is a pub close to Abbey Gate.", "verified", [], []),
        (
            "familyFriendly[no]",
            "Okra is suitable for adults.",
            "unverified",
            [],
            [("role", "familyFriendly", "adults")],
        ),
        ("eatType[coffee shop]", "Okra serves coffee.", "unverified", [], [("role", "eatType", "coffee")]),
        (
            "eatType[pub]",
            "Don't miss Okra, a pub.",
            "unverified",
            [],
            [("unsupported", "", "Do"), ("unsupported", "", "n't"), ("unsupported", "", "miss")],
        ),
        (
            "familyFriendly[no]",
            "Okra shuns children.",
            "unverified",
            [],
            [("unproved", "familyFriendly", "no"), ("unsupported", "", "shuns")],
        ),
        ("familyFriendly[no]", "Okra is unsuitable for children.", "verified", [], []),
        (
            "food[Italian]",
            "Okra is free of Italian food.",
            "faulty",
            ["wrong food[Italian]"],
            [("role", "food", "Italian"), ("unsupported", "", "free")],
        ),
    ],
)
def test_verify_classifies_borderline_texts(
    verifier, other_slots, text, expected_status, expected_errors, expected_warnings
):
    verification = verify_text(verifier, f"name[Okra], {other_slots}", text)
    assert verification.status == expected_status
    assert format_slot_errors(verification) == expected_errors
    assert verification.doubts == expected_warnings


@pytest.mark.parametrize("case", read_csv_rows(ADVERSARIAL_CASES_PATH), ids=lambda case: case["text"])
def test_verify_classifies_adversarial_texts(verifier, case):
    """The column `label` is the ground truth. The columns after it are the expected output of the verifier."""
    verification = verify_text(verifier, case["mr"], case["text"])
    assert verification.faithful == (case["label"] == "correct")
    assert verification.status == case["status"]
    assert "; ".join(map(str, verification.faults)) == case["slot_errors"]
    assert "; ".join(f"{kind} {slot}[{substring}]" for kind, slot, substring in verification.doubts) == case["warnings"]


@pytest.mark.parametrize(("text", "expected"), [("It costs less than £20.", False), ("It costs under £20.", True)])
def test_is_imprecise_detects_ambiguous_phrase(verifier, text, expected):
    verification = verify_text(verifier, "priceRange[less than £20]", text)
    assert verifier.is_imprecise(verification, text) == expected


@pytest.fixture
def game_verifier():
    return SlotVerifier(Schema.parse({"english": True, "slots": GAME_SLOTS, "words": [{"words": "runs"}]}))


def test_verify_reports_unknown_slot_as_unchecked(game_verifier):
    mr = "linux[no], MAC[false], mood[glad], other[x]"
    verification = verify_text(game_verifier, mr, "It is not on Linux or Mac, but it is fun.")
    assert verification.status == "unverified"
    assert verification.faults == []
    assert verification.unchecked == [SlotValue("other", "x")]


def test_verify_limits_negation_to_its_clause(game_verifier):
    verification = verify_text(game_verifier, "linux[no], mac[no]", "It is not on Linux, but runs on a Mac.")
    assert format_slot_errors(verification) == ["wrong mac[no]"]


@pytest.mark.parametrize(
    ("mr", "expected_status", "expected_errors"),
    [("linux[no], mac[yes]", "unverified", []), ("linux[no], mac[no]", "faulty", ["wrong mac[no]"])],
)
def test_format_1_verifier_reports_slot_errors_but_verifies_no_text(mr, expected_status, expected_errors):
    verifier = create_verifier(Schema.parse({"english": True, "slots": GAME_SLOTS}))
    verification = verify_text(verifier, mr, "It is not on Linux, but runs on a Mac.")
    assert verification.status == expected_status
    assert format_slot_errors(verification) == expected_errors
    assert verification.doubts == [("untaught", "", "")]


def test_verify_agrees_with_official_slot_error_script(e2e_verifier, reference_directory):
    agreements = []
    for output_path in sorted((reference_directory / "scoring/outputs").iterdir()):
        official_errors = read_csv_rows(reference_directory / f"scoring/slot_errors/{output_path.stem}.csv")
        error_row_numbers = {int(error["row"]) for error in official_errors}
        for row_number, row in enumerate(read_corpus(output_path).rows, 1):
            has_slot_error = bool(verify_text(e2e_verifier, str(row.mr), row.texts[0]).faults)
            agreements.append(has_slot_error == (row_number in error_row_numbers))
    assert len(agreements) == 11 * 630  # 11 systems, 630 test MRs
    assert sum(agreements) / len(agreements) >= 0.98


def test_verify_doubts_several_values_of_a_single_valued_slot(verifier):
    mr = "name[Okra], priceRange[cheap], priceRange[high]"
    verification = verify_text(verifier, mr, "Okra is a cheap place with a high price range.")
    assert verification.doubts == [("multivalued", "priceRange", "")]


@pytest.mark.parametrize(
    ("text", "expected_status"),
    [("It runs on Mac.", "verified"), ("It is Mac.", "unverified"), ("It runs from Mac.", "unverified")],
)
def test_verify_doubts_frames_that_training_lacks(game_verifier, text, expected_status):
    verifier = SlotVerifier(game_verifier.schema.copy_with(attested_frames=["on <mac>"]))
    assert verify_text(verifier, "mac[yes]", text).status == expected_status
