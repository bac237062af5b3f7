import re
from string import ascii_lowercase

import pytest

from e2e_core.data.mr import MR
from e2e_core.data.rows import Row
from e2e_core.data.tokens import format_placeholder
from e2e_core.generator import Generator
from e2e_core.models.settings import ModelSettings
from e2e_core.preprocessing.dataset import build_dataset
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.slots.redaction import Redactor
from e2e_core.slots.relexicalization import relexicalize_tokens
from e2e_core.slots.results import SlotError
from e2e_core.slots.schema import Schema, Slot, SlotValue
from e2e_core.slots.verifier import SlotVerifier
from e2e_core.training.loop import Trainer, TrainingData
from e2e_core.training.settings import TrainSettings

# Every identifying value contains one of these markers.
MARKER_PATTERN = re.compile(r"(?i)\w*(?:zq|7391)\w*")


def build_order_row(index):
    """Return a row with identifying values, which its text copies, abbreviates, alters or omits."""
    suffix = ascii_lowercase[index // 26] + ascii_lowercase[index % 26]
    first_name = f"Zq{suffix}"
    cells = {
        "customer": f"{first_name} Zqson{suffix}",
        "email": f"zqmail{suffix}@zqhost.example",
        "code": f"ZQ-7391{index:02}",
        "street": f"Zq{ascii_lowercase[index % 15]}ton Road",
        "account": f"97391{index:03}",  # no text has it
        "total": f"7391{index:02}",
        "plan": ["basic", "premium", "NA"][index % 3],
        "extras": "mug, pen" if index % 2 else f"pen, mug, zqgift{suffix}" if index % 10 == 0 else "mug",
    }
    text = (
        "{customer} of {street} has the {plan} plan. Write to {email} about order {code}. "
        "It costs £{total}. It comes with {extras}."
    ).format(**cells)
    if index % 7 == 0:
        text += f" We thank {first_name} warmly."
    if index % 11 == 0:
        text = text.replace(cells["customer"], first_name)
    return Row(MR.from_pairs(cells.items()), (text,), "")


ORDER_ROWS = [build_order_row(index) for index in range(60)]


@pytest.fixture(scope="module")
def order_data():
    dataset = build_dataset(infer_schema(ORDER_ROWS), ORDER_ROWS, ORDER_ROWS[:4], PreprocessSettings())
    return TrainingData(dataset.schema, dataset.vocabularies, dataset.train, dataset.dev, ORDER_ROWS[:4])


@pytest.mark.parametrize("model_type", ["gru", "pretrained"])
def test_saved_bundle_contains_no_identifying_value(order_data, make_tiny_pretrained, tmp_path, model_type):
    model_settings = ModelSettings(type=model_type, pretrained=str(make_tiny_pretrained("t5")))
    Trainer(order_data, model_settings, TrainSettings(epochs=1, lr=0.01, device="cpu")).train_model().save(tmp_path)
    for file_name in ("schema.json", "vocabularies.json"):
        assert MARKER_PATTERN.findall((tmp_path / file_name).read_text("utf-8")) == []
    for path in tmp_path.iterdir():  # the weights and the numbers in config.json can match a short marker by chance
        assert not re.search(rb"(?i)zqson|zqmail|zq-7391|zq.ton|zqgift", path.read_bytes())
    text = Generator.load(tmp_path).compose({"customer": "Ann Roy", "street": "Elm Way", "plan": "Premium"})
    assert text == "Ann Roy of Elm Way has the premium plan."


def test_categories_and_missing_value_markers_are_kept(order_data):
    assert Redactor(order_data.schema).redact_schema([]).slots["plan"].seen == ["NA", "basic", "premium"]


def test_marker_that_occurs_once_among_names_is_kept():
    names = ["None", *(f"Zq{letter}" for letter in ascii_lowercase)]
    rows = [Row(MR.from_pairs([("name", name)]), (f"It is called {name}.",), "") for name in names]
    assert Redactor(infer_schema(rows)).redact_schema([]).slots["name"].seen == ["None"]


def test_values_in_corrections_are_kept(write_file):
    corrections_path = write_file("corrections.yaml", "slots:\n  street:\n    seen: [Zqaton Road, Elm Way]\n")
    schema = Redactor(infer_schema(ORDER_ROWS, corrections_path)).redact_schema([])
    assert schema.slots["street"].seen == ["Zqaton Road", "Elm Way"]


def test_value_that_the_model_can_generate_is_still_reported_as_added():
    names = ["The Mill", "The Zq"]
    schema = Schema(slots={"near": Slot(verbatim=True, seen=names, private=names)})
    schema = Redactor(schema).redact_schema([" the", " mill"])
    assert schema.slots["near"].seen == ["The Mill"]
    assert SlotVerifier(schema).verify([], "It is by the mill.").faults == [SlotError("added", "near", "The Mill")]


@pytest.mark.parametrize(("values", "expected_text"), [(["teal"], "Plum"), (["Teal"], "plum")])
def test_case_convention_survives_redaction(values, expected_text):
    schema = Redactor(Schema(slots={"color": Slot(verbatim=True, seen=values, private=values)})).redact_schema([])
    placeholder = format_placeholder("color")
    assert schema.slots["color"].seen == []
    assert (
        relexicalize_tokens(schema, {placeholder: (SlotValue("color", "plum"),)}, [f" {placeholder}"]) == expected_text
    )


def test_value_shapes_survive_redaction(order_data):
    schemas = order_data.schema, Redactor(order_data.schema).redact_schema([])
    original, redacted = (SlotVerifier(schema).aligner.context_classifier.shapes_by_open_slot for schema in schemas)
    assert redacted == original
    assert redacted["customer"] == {"proper"}
