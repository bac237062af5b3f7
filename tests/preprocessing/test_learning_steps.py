"""One small test for each step of schema inference, on corpora whose correct result is known."""

from itertools import product

import pytest

from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.rows import Row
from e2e_core.data.tokens import detokenize, format_placeholder, tokenize
from e2e_core.preprocessing.schema_inference.format_selection import select_number_formats, select_text_formats
from e2e_core.preprocessing.schema_inference.inference import infer_schema, sample_pairs
from e2e_core.preprocessing.schema_inference.sentence_compression import TemplateToken, compress_sentence
from e2e_core.preprocessing.schema_inference.significance import is_significant
from e2e_core.preprocessing.schema_inference.slot_types import infer_slot
from e2e_core.preprocessing.schema_inference.template_selection import learn_templates
from e2e_core.slots.schema import Schema
from e2e_core.slots.verifier import SlotVerifier


def build_rows(pairs):
    return [Row(parse_mr(mr), (text,), "") for mr, text in pairs]


@pytest.fixture(scope="module")
def hotel_rows():
    pairs = []
    for index, (stars, pool, size) in enumerate(product(range(1, 6), ["yes", "no"], ["S", "L"] * 2)):
        mr = f"name[Inn{index}], stars[{stars}], rooms[{index + 10}], pool[{pool}], size[{size}]"
        text = f"Inn{index} has {index + 10} rooms and scores {stars} out of 5. "
        text += f"It has {'a' if pool == 'yes' else 'no'} pool. It is {'tiny' if size == 'S' else 'huge'}."
        pairs.append((mr, text))
    return build_rows(pairs)


@pytest.fixture(scope="module")
def hotel_schema(hotel_rows):
    return infer_schema(hotel_rows)


@pytest.mark.parametrize(
    ("success_count", "trial_count", "expected"), [(5, 5, False), (6, 6, True), (55, 100, False), (0, 100, False)]
)
def test_significance_requires_an_improbable_excess(success_count, trial_count, expected):
    assert is_significant(success_count, trial_count, base_rate=0.5) == expected


def test_only_the_longest_matching_format_is_selected():
    samples = [(f"2026-03-{day}", f"It opens on {day} March 2026.") for day in range(10, 20)]
    assert select_number_formats(samples) == ["ymd as D Month Y"]


def test_text_format_ignores_sentence_initial_capitals():
    assert select_text_formats([("Oak", "It is oak."), ("Elm", "It is elm."), ("Ash", "Yes. Ash.")]) == ["lower case"]


def test_paraphrased_number_is_lexicalized():
    samples = [(str(price), f"It costs £{price}." if price else "It is free.") for price in [0, 0, 0, *range(5, 15)]]
    slot = infer_slot("price", samples, Schema(english=True))
    assert (slot.numeric, slot.verbatim, slot.special) == (True, True, ["0"])


def test_phrases_are_learned_for_codes_and_booleans(hotel_schema):
    assert hotel_schema.slots["size"].values == {"L": ["huge"], "S": ["tiny"]}
    assert hotel_schema.slots["pool"].values == {"no": [], "yes": ["pool"]}


def test_phrase_keeps_the_number_before_its_unit():
    sizes = {"1024": "1 TB", "512": "half a terabyte"}
    rows = build_rows(
        (f"name[Pad{index}], disk[D{code}]", f"Pad{index} has {sizes[code]}.")
        for index, code in enumerate([*sizes] * 10)
    )
    assert "tb" not in infer_schema(rows).slots["disk"].values["D1024"]


def test_value_without_reliable_phrases_is_unchecked(hotel_rows, hotel_schema):
    rows = [row._replace(texts=(row.texts[0].replace(" It is tiny.", ""),)) for row in hotel_rows]
    assert infer_schema(rows).slots["size"].unchecked == ["S"]
    assert hotel_schema.slots["size"].unchecked == []


def test_constants_units_and_plurals_are_learned(hotel_schema):
    slot = hotel_schema.slots["rooms"]
    assert hotel_schema.constants == ["out of 5"]
    assert (slot.units, slot.measure, slot.plurals) == (["room", "rooms"], "{value} rooms", {"room": "rooms"})


def test_contexts_subject_and_positions_are_learned(hotel_schema):
    assert hotel_schema.subject == "name"
    assert hotel_schema.slots["stars"].contexts["scores *"] == 40
    assert hotel_schema.slots["rooms"].position < hotel_schema.slots["pool"].position


def test_word_requires_the_slot_that_it_is_attached_to(hotel_schema):
    assert SlotVerifier(hotel_schema).required_features["scores"] == [{"stars"}]


def test_word_can_require_any_one_of_several_values():
    texts = {"A": "It is dry, hot.", "B": "It is dry, cold.", "C": "It is foggy.", "D": "It is stormy."}
    rows = build_rows((f"day[{index}], sky[{code}]", texts[code]) for index, code in enumerate([*texts] * 10))
    assert SlotVerifier(infer_schema(rows)).required_features["dry"] == [{"sky[A]"}, {"sky[B]"}]


def test_templates_include_compressed_sentences(hotel_rows, hotel_schema):
    schema = learn_templates(hotel_schema, sample_pairs(hotel_schema, hotel_rows, 100))
    name, rooms, stars = map(format_placeholder, ("name", "rooms", "stars"))
    expected = {f"{subject} has {rooms} rooms and scores {stars} out of 5." for subject in (name, "It")}
    assert expected <= {template.text for template in schema.templates}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("It has X and costs Y", {"It has X", "It costs Y"}),
        ("It has X and Y", {"It has X", "It has Y"}),
        ("It has a X Y", {"It has a Y"}),
        ("It has a X in Y", {"It has a X"}),
        ("It is located in X", set()),
        ("It has X and the fee is Y", {"It has X", "the fee is Y"}),
    ],
)
def test_compression_deletes_only_optional_constituents(sentence, expected):
    tokens = tuple(TemplateToken(token, token if token in (" X", " Y") else "") for token in tokenize(sentence))
    variants = compress_sentence(tokens, False, {"is", "has", "costs"}, allow_pronoun=True, coordination_only=False)
    assert {detokenize(token.text for token in variant.tokens) for variant in variants} == expected
