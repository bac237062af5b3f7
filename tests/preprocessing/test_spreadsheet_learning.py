"""The steps that learn from a spreadsheet: slot policies, word licensing, collocations, denoising and recombination."""

import random

import pytest

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr_parser import convert_to_mr
from e2e_core.data.rows import Row
from e2e_core.preprocessing.denoising import denoise_text
from e2e_core.preprocessing.phrase_recombination import recombine_phrases
from e2e_core.preprocessing.relabeling import label_texts
from e2e_core.preprocessing.schema_inference.inference import infer_schema, sample_pairs
from e2e_core.slots.verifier import SlotVerifier

SOFA = {"name": "Tansy", "category": "sofa", "material": "oak", "colour": "teal", "width_cm": 192, "price_gbp": 869}


@pytest.fixture(scope="module")
def furniture_verifier(infer_sheet_schema):
    return SlotVerifier(infer_sheet_schema("sheets/furniture"))


def test_slot_policies_follow_the_mention_rates(infer_sheet_schema):
    slots = infer_sheet_schema("sheets/furniture").slots
    required_slots = {name for name, slot in slots.items() if slot.required}
    assert required_slots == {"name", "category", "material", "price_gbp", "seats"}
    assert slots["seats"].optional_values == ["1"]
    assert [name for name, slot in slots.items() if slot.unmentioned] == ["stock_qty"]
    assert not slots["stock_qty"].values


def test_boolean_slot_is_required_by_value(infer_sheet_schema):
    slot = infer_sheet_schema("sheets/cottages").slots["hot_tub"]
    assert (slot.required, slot.optional_values) == (True, ["no"])


def test_chance_matches_of_small_numbers_are_not_mentions():
    rng = random.Random(0)
    cells = [{"name": f"Inn{index}", "beds": rng.randint(2, 4), "stock": rng.randint(2, 4)} for index in range(80)]
    rows = [Row(convert_to_mr(row), (f"{row['name']} has {row['beds']} beds.",), "") for row in cells]
    slots = infer_schema(rows, columns=ColumnSettings(slot_columns=list(cells[0]))).slots
    assert (slots["beds"].required, slots["stock"].unmentioned) == (True, True)


def test_dates_and_ranges_are_learned(infer_sheet_schema):
    schema = infer_sheet_schema("sheets/jobs")
    assert schema.ranges == {"salary_min": "salary_max"}
    assert schema.slots["closing_date"].get_surface_forms("2025-07-04")[0] == "4 July"
    assert "32k" in schema.slots["salary_min"].get_surface_forms("32000")


def test_definite_names_are_learned(infer_sheet_schema):
    definite_values = infer_sheet_schema("sheets/cottages").slots["area"].definite_values
    assert "Cotswolds" in definite_values
    assert "Devon" not in definite_values


def test_collocations_require_comparisons(infer_sheet_schema):
    assert infer_sheet_schema("numbers/matches").collocations["<home> beat"] == [["away_points<home_points"]]
    assert infer_sheet_schema("numbers/shares").collocations["fell <change>"] == [["change<0"]]


def test_only_free_form_texts_have_many_rare_words(infer_sheet_schema):
    assert infer_sheet_schema("sheets/furniture").is_free_form
    assert infer_sheet_schema("catalogues/flats").formulaic


@pytest.mark.parametrize(
    ("word", "is_licensed"),
    [("costs", True), ("sells", True), ("wide", True), ("upholstered", False), ("compact", False), ("just", False)],
)
def test_only_words_that_fit_any_row_are_licensed(furniture_verifier, word, is_licensed):
    assert (word in furniture_verifier.required_features) == is_licensed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Put your feet up. The Tansy is a teal oak sofa.", "The Tansy is a teal oak sofa."),
        ("A joy in any hallway, the Tansy sofa is 192cm wide.", "The Tansy sofa is 192cm wide."),
        ("The Tansy is a sumptuous oak sofa.", "The Tansy is an oak sofa."),
        ("It costs just £869, so treat yourself.", "It costs £869."),
        ("Sink into the Tansy, a teal oak sofa.", "Sink into the Tansy, a teal oak sofa."),  # no part has a main verb
    ],
)
def test_denoise_text_deletes_unlicensed_words(furniture_verifier, text, expected):
    slot_values = furniture_verifier.schema.extract_slot_values(convert_to_mr(SOFA))
    assert denoise_text(furniture_verifier, slot_values, text) == expected


def test_label_texts_gives_the_content_plan_and_skips_contradictions(furniture_verifier):
    texts = ("At £869, the Tansy sofa is made of oak.", "The Tansy sofa is made of pine.", "Put your feet up.")
    ((pair, _),) = label_texts(furniture_verifier, [Row(convert_to_mr(SOFA), texts, "")])
    assert [slot_value.slot for slot_value in pair.slot_values] == ["price_gbp", "name", "category", "material"]


def test_recombine_phrases_joins_subject_and_predicate_of_different_texts(furniture_verifier):
    texts = ("Nobody forgets the oak Tansy sofa.", "It sparkles and costs £869.")
    pairs = sample_pairs(furniture_verifier.schema, [Row(convert_to_mr(SOFA), texts, "")], 10)
    assert {pair.text for pair in recombine_phrases(furniture_verifier, pairs)} == {"The oak Tansy sofa costs £869."}


def build_sale_rows():
    rng = random.Random(0)
    for index in range(60):
        row = {"name": f"Inn{index}", "price": rng.randint(20, 60), "stars": rng.randint(1, 5)}
        row["old_price"] = row["price"] + rng.randint(1, 30)
        rating = "is highly rated, with" if row["stars"] >= 4 else "has"
        text = f"{row['name']} costs £{row['price']}, reduced from £{row['old_price']}. "
        text += f"{rng.choice(['He', 'She', 'It'])} {rating} {row['stars']} stars."
        yield Row(convert_to_mr(row), (text,), "")


@pytest.mark.parametrize(
    ("text", "old_price", "is_verified"),
    [
        ("Zed costs £50, reduced from £70. It has 2 stars.", 70, True),
        ("Zed costs £50, reduced from £40. It has 2 stars.", 40, False),
        ("Zed costs £50, reduced from £70. It is highly rated, with 2 stars.", 70, False),
        ("Zed costs £50, reduced from £70. She has 2 stars.", 70, False),
    ],
)
def test_wording_that_depends_on_more_than_its_slot_is_not_verified(text, old_price, is_verified):
    schema = infer_schema(
        list(build_sale_rows()), columns=ColumnSettings(slot_columns=["name", "price", "old_price", "stars"])
    )
    slot_values = schema.extract_slot_values(
        convert_to_mr({"name": "Zed", "price": 50, "old_price": old_price, "stars": 2})
    )
    assert SlotVerifier(schema).verify(slot_values, text).faithful == is_verified
