import random

import pytest

from e2e_core.data.mr import MR
from e2e_core.data.rows import Row
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.slot_templates import render_default_sentence
from e2e_core.slots.verifier import SlotVerifier

BOOLEAN_SLOT = {"yes_no": True, "values": {"yes": [], "no": []}}
NUMERIC_SLOT = {"verbatim": True, "numeric": True}


@pytest.mark.parametrize(
    ("slot_name", "slot", "value", "expected"),
    [
        ("pool", BOOLEAN_SLOT, "yes", "It has a pool."),
        ("parking", BOOLEAN_SLOT, "no", "It has no parking."),
        ("vegan", BOOLEAN_SLOT, "no", "It is not vegan."),
        ("in_stock", BOOLEAN_SLOT, "yes", "It is in stock."),
        ("pets_allowed", BOOLEAN_SLOT, "no", "Pets are not allowed."),
        ("pets", BOOLEAN_SLOT, "no", "Pets: no."),
        ("pool", BOOLEAN_SLOT, "", "Does it have a pool?"),
        ("vegan", BOOLEAN_SLOT, "", "Is it vegan?"),
        ("pets", BOOLEAN_SLOT, "", "Pets?"),
        ("has_mac_release", BOOLEAN_SLOT | {"label": "has Mac release"}, "no", "It has no Mac release."),
        ("doors", NUMERIC_SLOT, "1", "It has 1 door."),
        ("serves", NUMERIC_SLOT, "4", "It serves 4."),
        ("allergens", {"verbatim": True}, "none", "It has no allergens."),
    ],
)
def test_default_sentence_matches_slot_name_and_type(slot_name, slot, value, expected):
    schema = Schema.parse({"english": True, "slots": {slot_name: slot}})
    assert render_default_sentence(schema, (SlotValue(slot_name, value),)) == expected


@pytest.fixture(scope="module")
def hotel_verifier():
    """Return a verifier for a synthetic corpus whose texts omit pool[no] and whose list values have semicolons."""
    rng = random.Random(0)
    rows = []
    for index in range(80):
        pool = rng.choice(["yes", "no"])
        languages = rng.sample(["French", "German", "Polish", "Greek"], rng.randint(1, 2))
        amenities = "a pool and free parking" if pool == "yes" else "free parking"
        text = f"Inn {index} is a hotel. Guests enjoy {amenities}. Staff speak {' and '.join(languages)}."
        mr = MR.from_pairs([("name", f"Inn {index}"), ("pool", pool), ("languages", "; ".join(languages))])
        rows.append(Row(mr, (text,), ""))
    return SlotVerifier(infer_schema(rows))


def test_slot_label_uses_corpus_capitalization():
    rows = []
    for index, value in enumerate(["yes", "no"] * 10):
        mr = MR.from_pairs([("name", f"Game {index}"), ("on_steam", value)])
        negation = "not " if value == "no" else ""
        rows.append(Row(mr, (f"Game {index} is {negation}on Steam.",), ""))
    assert infer_schema(rows).slots["on_steam"].label == "on Steam"


@pytest.mark.parametrize(
    ("template", "is_malformed"),
    [
        ("It is the most {}.", True),
        ("It is the {}.", False),
        ("It is the {} and a tickets.", True),
        ("There are one. It is the {}.", True),
        ("It is the {} of all It is here.", True),
        ("Is it the {},?", True),
        ("It is the {} of not of all.", True),
        ("It is the {}, not of all.", False),
    ],
)
def test_verifier_warns_about_grammatical_errors(template, is_malformed):
    schema = Schema.parse(
        {"english": True, "slots": {"kind": {"verbatim": True}}, "words": [{"words": "most one all"}]}
    )
    verification = SlotVerifier(schema).verify([SlotValue("kind", "funniest")], template.format("funniest"))
    assert any(warning.kind == "broken" for warning in verification.doubts) == is_malformed


def test_verifier_does_not_treat_omission_as_negation(hotel_verifier):
    slot_values = [SlotValue("name", "Owl"), SlotValue("pool", "no")]
    verification = hotel_verifier.verify(slot_values, "Owl is a hotel. Guests enjoy free parking.")
    assert verification.unchecked == [SlotValue("pool", "no")]


def test_verifier_splits_list_values_at_semicolons(hotel_verifier):
    mr = MR.from_pairs([("name", "Owl"), ("languages", "Greek; French")])
    slot_values = hotel_verifier.schema.extract_slot_values(mr)
    assert hotel_verifier.verify(slot_values, "Owl is a hotel. Staff speak Greek and French.").faithful
    verification = hotel_verifier.verify(slot_values, "Owl is a hotel. Staff speak Greek, French and Polish.")
    assert verification.status == "faulty"


def test_verifier_does_not_trust_default_sentence_or_act_heading():
    slots = {
        "name": {"verbatim": True, "contexts": {"called *": 9}},
        "town": {"verbatim": True, "contexts": {"* x": 9}},
        "pool": BOOLEAN_SLOT,
    }
    schema = Schema.parse(
        {"english": True, "subject": "name", "acts": ["suggest"], "words": [{"words": "x"}], "slots": slots}
    )
    slot_values = [SlotValue("name", "Owl"), SlotValue("pool", "no")]
    acts = (("suggest", tuple(slot_values)),)
    assert SlotVerifier(schema).verify(slot_values, "Suggest: Owl has no pool.", acts).status == "unverified"
