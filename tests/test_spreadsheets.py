"""End-to-end tests on synthetic spreadsheets, whose texts are freely written or depend on their numbers."""

import random
import re
from collections import Counter
from itertools import combinations

import pandas as pd
import pytest

from e2e_core import InputError
from e2e_core.data.rows import split_train_dev
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.slots.content_selection import select_required
from e2e_core.slots.formats import parse_number
from e2e_core.slots.schema import SlotValue
from e2e_core.slots.verifier import SlotVerifier

SHEET_NAMES = ["furniture", "jobs", "cottages", "wines"]
SOFA = {
    "name": "Tansy",
    "category": "sofa",
    "material": "cotton",
    "colour": "teal",
    "width_cm": 192,
    "height_cm": 94,
    "seats": 3,
    "price_gbp": 869,
    "assembly_required": "no",
    "guarantee_years": 5,
    "delivery_days": "3-5",
    "stock_qty": 17,
}


@pytest.fixture(scope="module")
def furniture_generator(load_sheet_generator):
    return load_sheet_generator("sheets/furniture")


@pytest.fixture(scope="module")
def read_new_rows(fixtures_directory):
    return lambda name: pd.read_csv(fixtures_directory / f"{name}_new.csv", dtype=str)


def get_opening(text):
    masked_text = str(text)
    for span in reversed(text.verification.evidence):
        masked_text = f"{masked_text[: span.start]}_{masked_text[span.end :]}"
    return tuple(masked_text.split()[:4])


@pytest.mark.parametrize(
    "name", ["furniture", *(pytest.param(name, marks=pytest.mark.slow) for name in SHEET_NAMES[1:])]
)
def test_model_writes_verified_and_varied_texts(load_sheet_generator, read_new_rows, name):
    texts = load_sheet_generator(f"sheets/{name}").generate(read_new_rows(f"sheets/{name}"))
    assert all(text.faithful for text in texts)
    assert sum(text.method != "model" for text in texts) <= 2
    assert max(Counter(map(get_opening, texts)).values()) <= 12


def test_text_depends_only_on_its_row(furniture_generator, read_new_rows):
    table = read_new_rows("sheets/furniture")
    texts = furniture_generator.generate(table)
    assert furniture_generator.generate(table[table.columns[::-1]].iloc[:4:-1]) == texts[:4:-1]


def test_omitted_names_the_slots_that_are_left_out(furniture_generator):
    text = furniture_generator.generate(SOFA)
    assert {span.fact.slot for span in text.verification.evidence} == SOFA.keys() - text.omitted
    assert "stock_qty" in text.omitted
    assert "17" not in text


def test_required_slots_are_realized(furniture_generator):
    text = furniture_generator.generate(SOFA, required_slots=["Height_cm", "assembly_required"])
    assert text.faithful
    assert {"height_cm", "assembly_required"}.isdisjoint(text.omitted)
    assert not furniture_generator.generate(SOFA, required_slots="all").omitted
    with pytest.raises(InputError, match="cannot require 'weight'"):
        furniture_generator.generate(SOFA, required_slots=["weight"])


def test_mr_notation_requires_all_of_its_slots(furniture_generator):
    mr = "name[Tansy], category[sofa], material[oak], price_gbp[869], height_cm[94]"
    text = "The oak Tansy sofa costs £869."
    assert list(map(str, furniture_generator.check(mr, text).faults)) == ["missing height_cm[94]"]
    assert furniture_generator.check(SOFA | {"material": "oak", "seats": 1}, text).faithful
    assert not furniture_generator.generate(mr).omitted


def test_max_words_omits_optional_slots_or_is_reported(furniture_generator):
    text = furniture_generator.generate(SOFA, max_words=14)
    assert text.faithful
    assert len(text.split()) <= 14
    assert [warning.kind for warning in furniture_generator.generate(SOFA, max_words=3).doubts] == ["long"]


@pytest.mark.parametrize(
    ("sentence", "expected_status"),
    [
        ("It is delivered in three to five days.", "verified"),
        ("It is delivered in 6-8 days.", "unverified"),
        ("It is 94cm wide and 192cm high.", "unverified"),
        ("It comes fully assembled.", "verified"),
        ("It comes flat-packed.", "unverified"),
        ("It comes ready for you to assemble.", "unverified"),
        ("It is made of pine.", "faulty"),
        ("The stock qty is 17.", "unverified"),
    ],
)
def test_check_judges_optional_slots(furniture_generator, sentence, expected_status):
    text = f"The Tansy is a three-seater sofa in teal cotton. It costs £869. {sentence}"
    assert furniture_generator.check(SOFA, text).status == expected_status


@pytest.mark.parametrize(
    ("name", "expected_texts"),
    [
        ("matches", ["Ashby beat Kelby with a score of 88 to 71.", "Kelby beat Ashby with a score of 88 to 71."]),
        ("shares", ["The shares of Willow Paper rose 2.5%.", "The shares of Willow Paper fell 2.5%."]),
        ("targets", [f"The Marden branch reached {percent}% of its sales target." for percent in (95, 120)]),
        ("microphones", ["The Lyra Two is a unidirectional microphone. It is imported."]),
        (
            "airfields",
            [
                "Marden airfield handles 1 flight daily, 40 metres above sea level.",
                "Marden airfield handles 12 flights daily, 1 metre above sea level.",
            ],
        ),
        ("towers", ["The Marden Tower has 1 steep stone flight. The stairs are 4 metres wide.", None]),
        ("rooms", [None, None]),
    ],
)
@pytest.mark.slow
def test_wording_that_depends_on_numbers_is_right_or_not_verified(
    load_sheet_generator, read_new_rows, name, expected_texts
):
    texts = load_sheet_generator(f"numbers/{name}").generate(read_new_rows(f"numbers/{name}"))
    assert [text if text.faithful else None for text in texts] == expected_texts


@pytest.mark.parametrize(
    ("name", "row", "text"),
    [
        ("matches", ["Ashby", "Kelby", 71, 88], "Ashby beat Kelby with a score of 71 to 88."),
        ("matches", ["Ashby", "Kelby", 71, 88], "Ashby beat Kelby with a score of 88 to 71."),
        ("matches", ["Ashby", "Kelby", 71, 88], "Kelby beat Ashby with a score of 71 to 88."),
        ("matches", ["Ashby", "Kelby", 80, 80], "Ashby beat Kelby with a score of 80 to 80."),
        ("shares", ["Elm", -2.5], "The shares of Elm rose -2.5%."),
        ("shares", ["Elm", -2.5], "The shares of Elm rose 2.5%."),
        ("shares", ["Elm", -2.5], "The shares of Elm fell -2.5%."),
        ("shares", ["Elm", 2.5], "The shares of Elm fell 2.5%."),
        ("targets", ["Elm", 1.2], "The Elm branch reached 1.2% of its sales target."),
        ("airfields", ["Elm", 12, 1], "Elm airfield handles 12 flights daily, 1 metres above sea level."),
    ],
)
def test_verifier_rejects_wrong_numbers(infer_sheet_schema, read_sheet, name, row, text):
    schema = infer_sheet_schema(f"numbers/{name}")
    mr = read_sheet(f"numbers/{name}")[0][0].mr
    _, slot_values = schema.normalize_mr(mr.from_pairs((slot, str(value)) for (slot, _), value in zip(mr.pairs, row)))
    assert not SlotVerifier(schema).verify(slot_values, text).faithful


def test_equal_ends_of_a_range_are_one_number(load_sheet_generator, read_new_rows):
    table = read_new_rows("sheets/jobs").assign(salary_min="22800", salary_max="22800")
    for text in load_sheet_generator("sheets/jobs").generate(table.head(8)):
        assert text.faithful
        assert text.count("£22,800") == 1


def test_list_item_is_neither_negated_nor_embellished(infer_sheet_schema):
    schema = infer_sheet_schema("catalogues/flats")
    verifier = SlotVerifier(schema)
    for item, text in (("no lift", "It comes with a no lift."), ("garden", "It comes with a shared garden.")):
        slot_values = [SlotValue("features", item)]
        assert not verifier.verify(slot_values, text).faithful


def generate_mutant_rows(schema, slot_values, realized_slot_values, pool, rng):
    """Yield the row with a realized value dropped, changed, negated or flipped, or with two realized values swapped."""

    def replace_values(replacements):
        return [slot_value._replace(value=replacements.get(slot_value, slot_value.value)) for slot_value in slot_values]

    for target in realized_slot_values:
        yield [slot_value for slot_value in slot_values if slot_value != target]
        yield replace_values(
            {target: rng.choice([other.value for other in pool if other.slot == target.slot and other != target])}
        )
        if parse_number(target.value):
            yield replace_values({target: f"-{target.value}"})
    for first, second in combinations(realized_slot_values, 2):
        if first.value != second.value and schema.slots[first.slot].numeric == schema.slots[second.slot].numeric:
            yield replace_values({first: second.value, second: first.value})


@pytest.mark.parametrize("name", SHEET_NAMES)
@pytest.mark.slow
def test_verifier_rejects_mutants_and_accepts_held_out_texts(read_sheet, load_sheet_generator, read_new_rows, name):
    rows, columns = read_sheet(f"sheets/{name}")
    train_rows, dev_rows = split_train_dev(rows, "auto", 0)
    schema = infer_schema(train_rows, columns=columns)
    verifier, rng = SlotVerifier(schema), random.Random(0)

    def verify_row(slot_values, text):
        return verifier.verify(slot_values, text, required=select_required(schema, slot_values))

    dev_pairs = [(schema.extract_slot_values(row.mr), row.texts[0]) for row in dev_rows]
    error_free_count = sum(not verify_row(*pair).faults for pair in dev_pairs)
    texts = load_sheet_generator(f"sheets/{name}").generate(read_new_rows(f"sheets/{name}"))
    pairs = [*dev_pairs, *((schema.extract_slot_values(text.mr), text) for text in texts)]
    pool = sorted({slot_value for slot_values, _ in pairs for slot_value in slot_values})
    survivors, mutant_count = [], 0
    for slot_values, text in pairs:
        if (verification := verify_row(slot_values, text)).faithful:
            realized_slot_values = list(dict.fromkeys(span.fact for span in verification.evidence))
            for mutant in generate_mutant_rows(schema, slot_values, realized_slot_values, pool, rng):
                mutant_count += 1
                if verify_row(mutant, text).faithful:
                    survivors.append((set(mutant) ^ set(slot_values), text))
    print(f"{name}: {error_free_count} of {len(dev_pairs)} held-out texts have no slot error")
    print(f"{len(survivors)} of {mutant_count} mutants survive", *survivors[:10], sep="\n")
    assert error_free_count >= 0.7 * len(dev_pairs)
    assert mutant_count > 500
    assert len(survivors) < 0.01 * mutant_count


@pytest.fixture
def train_corrected_generator(load_sheet_generator, write_file):
    return lambda corrections: load_sheet_generator("sheets/furniture", write_file("corrections.yaml", corrections))


@pytest.mark.slow
def test_corrections_steer_content_and_wording(train_corrected_generator, read_new_rows):
    generator = train_corrected_generator(
        """
        avoid: [priced at, costs]
        slots:
          guarantee_years: {sentence: ""}
          assembly_required: {sentence: {"no": ""}}
          stock_qty: {required: true, sentence: "We have {value} in stock."}
          width_cm: {required: true, sentence: "Its footprint is {value}cm by {height_cm}cm."}
        """
    )
    table = read_new_rows("sheets/furniture").dropna(subset=["width_cm", "height_cm"])
    texts = generator.generate(table)
    for row, text in zip(table.itertuples(), texts):
        assert text.faithful
        assert not re.search("(?i)priced at|costs|guarantee|fully|no assembly", text)
        assert f"We have {row.stock_qty} in stock." in text
        assert f"Its footprint is {row.width_cm}cm by {row.height_cm}cm." in text
    assert sum(text.method == "model" for text in texts) >= 0.8 * len(texts)
    assert not any(re.search("(?i)priced at|costs", text) for text in generator.generate(table, strategy="greedy"))


@pytest.mark.slow
def test_full_set_of_sentences_is_learned_by_the_model(train_corrected_generator):
    sentences = {"name": "Meet the {value}.", "category": "It is a {value}.", "material": "We make it from {value}."}
    sentences |= {"price_gbp": "Pay £{value} today."}
    sentences |= dict.fromkeys(SOFA.keys() - sentences.keys(), "")
    generator = train_corrected_generator(
        str({"slots": {name: {"sentence": text} for name, text in sentences.items()}})
    )
    text = generator.generate(SOFA)
    assert (text.method, text.status) == ("model", "verified")
    assert sorted(text.rstrip(".").split(". ")) == [
        "It is a sofa",
        "Meet the Tansy",
        "Pay £869 today",
        "We make it from cotton",
    ]


def test_sentence_with_unknown_slot_is_rejected(infer_sheet_schema, write_file):
    path = write_file("corrections.yaml", "slots: {width_cm: {sentence: '{value} by {depth}'}}")
    with pytest.raises(InputError, match=r"corrections\.yaml: the sentence of width_cm has \{depth\}"):
        infer_sheet_schema("sheets/furniture", path)


def test_empty_cell_and_boolean_in_categorical_column_are_omitted(furniture_generator):
    text = furniture_generator.generate(SOFA | {"height_cm": "", "colour": "no"})
    assert text.faithful
    assert "colour" in text.omitted
