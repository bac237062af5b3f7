import pytest

from e2e_core.data.mr_parser import convert_to_mr
from e2e_core.data.rows import Row
from e2e_core.data.tokens import format_placeholder
from e2e_core.preprocessing.dataset import build_dataset
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.slots.english import get_ordinal_suffix, spell_number
from e2e_core.slots.phrases import split_sentences
from e2e_core.slots.relexicalization import relexicalize_tokens
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.slot_templates import render_default_sentence
from e2e_core.slots.template_generator import TemplateGenerator
from e2e_core.slots.verifier import SlotVerifier


def build_template_generator(pairs, corrections_path=None):
    rows = [Row(convert_to_mr(mr), (text,), "") for mr, text in pairs]
    dataset = build_dataset(infer_schema(rows, corrections_path), rows, rows, PreprocessSettings())
    return TemplateGenerator(SlotVerifier(dataset.schema))


def generate_verified_text(template_generator, mr):
    (result,) = template_generator.generate(*template_generator.schema.normalize_mr(convert_to_mr(mr)))
    assert result.verification.faithful
    return result.text


@pytest.mark.parametrize(
    ("make_value", "make_text", "unseen_value", "expected"),
    [
        (lambda n: 250 * n, lambda n: f"It costs £{250 * n:,}.", "1234567.0", "It costs £1,234,567."),
        (lambda n: 250 * n, lambda n: f"It costs {250 * n:,} euros.".replace(",", "."), 7500, "It costs 7.500 euros."),
        (lambda n: 1990 + n, lambda n: f"It dates from {1990 + n}.", "2,031", "It dates from 2031."),
        (lambda n: n % 9 + 2, lambda n: f"It has {spell_number(n % 9 + 2)} big rooms.", 1, "It has one big room."),
        (lambda n: n % 9 + 2, lambda n: f"There are {n % 9 + 2} batteries.", 1, "There is 1 battery."),
        (lambda n: n, lambda n: f"It is on the {n}{get_ordinal_suffix(n)} floor.", 42, "It is on the 42nd floor."),
        (lambda n: n / 100, lambda n: f"It is {n}% off.", 0.85, "It is 85% off."),
        (lambda n: f"{n} cm", lambda n: f"It is {n} centimetres wide.", "80 cm", "It is 80 centimetres wide."),
        (lambda n: n / 100, lambda n: f"It is {n}% off.", 1.2, "It is 120% off."),
        (lambda n: 1000 * n, lambda n: f"It pays £{n}k.", 32500, "It pays £32.5k."),
        (lambda n: f"{n}-{n + 2}", lambda n: f"It takes {n} to {n + 2} days.", "30-45", "It takes 30 to 45 days."),
        (
            lambda n: f"{n % 9 + 1}-{n % 9 + 3}",
            lambda n: f"It takes {spell_number(n % 9 + 1)} to {spell_number(n % 9 + 3)} days.",
            "2 - 12",
            "It takes two to twelve days.",
        ),
        (lambda n: n + 1, lambda n: f"It has {n + 1} steep stone flights.", 1, "It has 1 steep stone flight."),
        (lambda n: n + 1, lambda n: f"It needs {n + 1} years' experience.", 1, "It needs 1 year's experience."),
        (lambda n: n + 1, lambda n: f"It has {n + 1} movies.", 1, "It has 1 movie."),
        (lambda n: f"{n % 11 + 13}:00", lambda n: f"It opens at {n % 11 + 1} p.m.", "09:30", "It opens at 9:30 a.m."),
        (lambda n: n % 5 + 1, lambda n: f"It is rated {n % 5 + 1} out of 5.", 4.5, "It is rated 4.5 out of 5."),
        (
            lambda n: f"{n}/03/2026",
            lambda n: f"It opens on March {n}, 2026.",
            "02/11/2030",
            "It opens on November 2, 2030.",
        ),
        (lambda n: f"{n % 11 + 13}:00", lambda n: f"It opens at {n % 11 + 1}pm.", "09:30", "It opens at 9:30am."),
    ],
)
def test_template_generator_uses_corpus_number_format(make_value, make_text, unseen_value, expected):
    template_generator = build_template_generator(({"value": make_value(n)}, make_text(n)) for n in range(1, 29))
    assert generate_verified_text(template_generator, {"value": unseen_value}) == expected


def test_default_sentence_for_unseen_unit_is_not_verified():
    template_generator = build_template_generator(
        ({"value": f"{n} cm"}, f"It is {n} centimetres wide.") for n in range(1, 29)
    )
    (result,) = template_generator.generate(*template_generator.schema.normalize_mr(convert_to_mr({"value": "80 in"})))
    assert (result.text, result.verification.status) == ("The value is 80 in.", "unverified")


def test_template_generator_prefers_custom_sentence(write_file):
    pairs = [({"name": f"Inn{count}", "beds": count}, f"Inn{count} sleeps {count} guests.") for count in range(2, 30)]
    corrections_path = write_file(
        "corrections.yaml", "slots: {beds: {sentence: 'It has room for {value} sleepy heads.'}}"
    )
    template_generator = build_template_generator(pairs, corrections_path)
    assert generate_verified_text(template_generator, {"name": "Zed", "beds": 1}) == "Zed has room for 1 sleepy head."


def test_default_sentence_uses_corpus_unit_but_not_adjacent_value():
    brands = ["Audi", "Audi", "Kia"]
    pairs = [
        (
            {"year": 1990 + index, "make": brands[index % 3], "prep_min": index + 2},
            f"A {1990 + index} {brands[index % 3]} that is {index + 2} minutes from ready.",
        )
        for index in range(40)
    ]
    schema = build_template_generator(pairs).schema
    assert render_default_sentence(schema, (SlotValue("year", "2018"),)) == "The year is 2018."
    assert render_default_sentence(schema, (SlotValue("prep_min", "5"),)) == "The prep is 5 minutes."


def test_template_generator_realizes_coded_values_with_nested_surface_forms():
    surface_forms = {"N": "north", "E": "east", "NE": "north-east", "SE": "south-east", "S": "south"}
    pairs = [
        ({"wind": code, "speed": speed}, f"It blows from the {surface_form} at {speed} mph.")
        for speed in range(2, 14)
        for code, surface_form in surface_forms.items()
    ]
    template_generator = build_template_generator(pairs)
    texts = [generate_verified_text(template_generator, {"wind": code, "speed": 50}) for code in surface_forms]
    assert texts == [f"It blows from the {surface_form} at 50 mph." for surface_form in surface_forms.values()]


def test_split_sentences_does_not_split_after_abbreviations():
    text = "Acme Ltd. is hiring. P.F. Chang is at No. 5 now. Go!"
    assert split_sentences(text) == ["Acme Ltd. is hiring.", "P.F. Chang is at No. 5 now.", "Go!"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("USA", "From the USA"),
        ("Isle of Wight", "From the Isle of Wight"),
        ("Czech Republic", "From the Czech Republic"),
        ("The Cayman Islands", "From The Cayman Islands"),
        ("France", "From France"),
        ("Republic", "From Republic"),
        ("UK", "From UK"),  # the training texts have it without an article
    ],
)
def test_new_geographical_name_gets_definite_article(name, expected):
    schema = Schema.parse({"english": True, "slots": {"origin": {"verbatim": True, "names": True, "seen": ["UK"]}}})
    placeholder = format_placeholder("origin")
    tokens = [" From", f" {placeholder}"]
    assert relexicalize_tokens(schema, {placeholder: (SlotValue("origin", name),)}, tokens) == expected
