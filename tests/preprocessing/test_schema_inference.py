import pytest

from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.errors import InputError
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.slots.results import SlotError
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.verifier import SlotVerifier


@pytest.fixture(scope="module")
def train_rows(sample_directory):
    return read_corpus(sample_directory / "trainset.csv").rows


@pytest.fixture(scope="module")
def inferred_schema(train_rows):
    return infer_schema(train_rows)


def test_infer_schema_learns_slot_types_and_phrases_without_built_in_corrections(train_rows):
    schema = infer_schema(train_rows, e2e_phrases=False)
    assert schema.english
    assert schema.is_copied(SlotValue("name", "Okra"))
    assert schema.is_copied(SlotValue("food", "Thai"))
    assert schema.slots["familyFriendly"].yes_no
    assert not schema.slots["familyFriendly"].verbatim

    verifier = SlotVerifier(schema)
    slot_values = [SlotValue("familyFriendly", "no")]
    assert verifier.verify(slot_values, "It is for adults only.").faults == []
    assert verifier.verify(slot_values, "It welcomes children.").faults == [SlotError("wrong", "familyFriendly", "no")]


def test_inferred_schema_round_trips_through_yaml(inferred_schema, write_file):
    loaded_schema = Schema.load(write_file("schema.yaml", inferred_schema.to_yaml()))
    assert loaded_schema.to_yaml() == inferred_schema.to_yaml()
    assert loaded_schema.slots["familyFriendly"] == inferred_schema.slots["familyFriendly"]


def test_infer_schema_applies_corrections_per_value(train_rows, inferred_schema, write_file):
    corrections = "slots:\n  familyfriendly:\n    values:\n      no: [grown-ups]\n  food:\n    values: {}\n"
    schema = infer_schema(train_rows, write_file("corrections.yaml", corrections))
    assert schema.slots["familyFriendly"].values["no"] == ["grown-ups"]
    assert schema.slots["familyFriendly"].values["yes"] == inferred_schema.slots["familyFriendly"].values["yes"]
    assert schema.is_copied(SlotValue("food", "French"))


def test_infer_schema_rejects_correction_of_unknown_slot(train_rows, write_file):
    with pytest.raises(InputError, match=r"corrections\.yaml: .*no slot 'fod'"):
        infer_schema(train_rows, write_file("corrections.yaml", "slots: {fod: {verbatim: true}}"))


@pytest.mark.parametrize(
    ("mr", "expected_message"),
    [
        ("colour[red]", "The slots are name"),
        ("familyFriendly[maybe]", "Its values are yes, no"),
        ("ask(name[x])", "unknown act"),
        ("name[]", "Provide a value"),
    ],
)
def test_validate_mr_rejects_mr_outside_inferred_schema(inferred_schema, mr, expected_message):
    with pytest.raises(InputError, match=expected_message):
        inferred_schema.validate_mr(parse_mr(mr))


def test_infer_schema_learns_viggo_slot_types(reference_directory):
    schema = infer_schema(read_corpus(reference_directory / "data/viggo/train.csv").rows)
    list_slots = {name for name, slot in schema.slots.items() if slot.is_list}
    assert list_slots == {"genres", "platforms", "player_perspective"}
    assert sum(slot.yes_no for slot in schema.slots.values()) == 4
    for slot_name in ("name", "developer", "release_year", "exp_release_date"):
        assert schema.is_copied(SlotValue(slot_name, "New"))
    assert "rpg" in schema.slots["genres"].values["role-playing"]
    assert "average" in schema.slots["rating"].unchecked
