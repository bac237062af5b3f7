import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2e_core.data.cells import format_cell
from e2e_core.data.mr import MAX_SLOT_COUNT, MAX_VALUE_CHARS, MR, Act, clean_text
from e2e_core.data.mr_parser import MAX_MR_CHARS, convert_to_mr, is_mr, parse_mr
from e2e_core.errors import InputError


@pytest.mark.parametrize(
    ("text", "expected_act_name", "expected_pairs"),
    [
        (
            "name[The Eagle], customer rating[5 out of 5]",
            "",
            [("name", "The Eagle"), ("customer rating", "5 out of 5")],
        ),
        ("  name [ The  Eagle ] ,food[French], ", "", [("name", "The Eagle"), ("food", "French")]),
        ("name[Fish, Chips (and more)]", "", [("name", "Fish, Chips (and more)")]),
        ("name[Zero [Remastered]], a[x=1]", "", [("name", "Zero [Remastered]"), ("a", "x=1")]),
        ("name[Cafe\u0301]", "", [("name", "Café")]),
        ("price (GBP)[5], size (cm)[3]", "", [("price (GBP)", "5"), ("size (cm)", "3")]),
        ("inform(esrb[T (for Teen)], genres[a, b])", "inform", [("esrb", "T (for Teen)"), ("genres", "a, b")]),
        ("ask(esrb[])", "ask", [("esrb", "")]),
        ("goodbye()", "goodbye", []),
        ("?request(area)", "?request", [("area", "")]),
        ("?compare(name=a;ram=4 gb;name=b)", "?compare", [("name", "a"), ("ram", "4 gb"), ("name", "b")]),
        ("inform(name='O'Neil's, Ltd';near=\"A; B\")", "inform", [("name", "O'Neil's, Ltd"), ("near", "A; B")]),
        (
            "inform(name=Kočár z Vídně,food=Czech,area)",
            "inform",
            [("name", "Kočár z Vídně"), ("food", "Czech"), ("area", "")],
        ),
        ("inform(day=May 2, 2019, price=1,000)", "inform", [("day", "May 2, 2019"), ("price", "1,000")]),
        ("name : Blue Spice | Type : pub ", "", [("name", "Blue Spice"), ("Type", "pub")]),
        ("name: Dirt: Showdown | time: 10:30", "", [("name", "Dirt: Showdown"), ("time", "10:30")]),
        ("goodbye (  = ? )", "goodbye", []),
        ("inform(name='a) @ b (c')", "inform", [("name", "a) @ b (c")]),
        ("inform(name[A (x), B (y)], mood[:)])", "inform", [("name", "A (x), B (y)"), ("mood", ":)")]),
        ("inform(a=; b='')", "inform", [("a", ""), ("b", "")]),
    ],
)
def test_parse_mr_accepts_supported_notations(text, expected_act_name, expected_pairs):
    assert parse_mr(text) == MR.from_pairs(expected_pairs, expected_act_name)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "The Eagle",
        "name[The Eagle",
        "name[The Eagle, food[French]",
        "[x]",
        "a[b], c",
        "inform(a='b)",
        "inform(a[b]",
        "sorry(area=centre) + recommend(area=east)",
        "sorry(area[centre]) + recommend(area[east])",
        "name : Okra, food : Thai",
    ],
)
def test_parse_mr_rejects_malformed_input(text):
    with pytest.raises(InputError, match=r"slot\[value\]"):
        parse_mr(text)


@pytest.mark.parametrize(
    "text", ["a[b], " * (MAX_SLOT_COUNT + 1), f"a[{'b' * (MAX_VALUE_CHARS + 1)}]", "a" * (MAX_MR_CHARS + 1)]
)
def test_parse_mr_rejects_input_over_size_limits(text):
    with pytest.raises(InputError, match="over the limit"):
        parse_mr(text)


@pytest.mark.parametrize(
    "text", ["sorry ( area = centre ) @ recommend ( area = east )", "sorry(area[centre]), recommend(area[east])"]
)
def test_parse_mr_keeps_slot_values_with_their_acts(text):
    mr = parse_mr(text)
    assert mr.acts == (Act("sorry", (("area", "centre"),)), Act("recommend", (("area", "east"),)))
    assert mr.key == parse_mr("recommend(area=east) @ sorry(area=centre)").key
    assert mr.key != parse_mr("sorry(area=east) @ recommend(area=centre)").key


@pytest.mark.parametrize("cell", ["Drill [used]", "T (for Teen)", "Dirt: Showdown", "http://a.example/?id=3", "Okra"])
def test_is_mr_rejects_slot_values(cell):
    assert not is_mr(cell)


def test_convert_to_mr_formats_dict_values():
    mr = convert_to_mr(
        {"act": "inform", "name": "007", "year": 1999, "kids": False, "genres": ["a", "b"], "near": None}
    )
    assert str(mr) == "inform(name[007], year[1999], kids[no], genres[a, b])"


def test_format_cell_treats_not_applicable_as_empty():
    assert [format_cell(cell) for cell in ("n/a", "N/A", "Na")] == ["", "", "Na"]


def test_mr_key_ignores_order_whitespace_and_case():
    assert parse_mr("a b[X, y], c[z]").key == MR.from_pairs([("ab", "x,y"), ("c", "z")])
    assert parse_mr("C[z],A_B[x,y]").key == MR.from_pairs([("ab", "x,y"), ("c", "z")])
    assert parse_mr("a b[x], c[z]").key == MR.from_pairs([("ab", "x"), ("c", "z")])


def test_mr_key_normalizes_values():
    assert parse_mr("a[coffee_shop], b[2.0], c[?]").key == parse_mr("a[Coffee shop], b[2], c[]").key


SLOT_NAMES = st.from_regex(r"[a-z]([a-z_ ]{0,5}[a-z])?", fullmatch=True).map(clean_text)
SLOT_VALUE_PAIRS = st.lists(st.tuples(SLOT_NAMES, st.text().map(clean_text)), min_size=1, max_size=5).map(tuple)
ACTS = st.builds(Act, st.sampled_from(["inform", "?ask", "Hotel-Book"]), SLOT_VALUE_PAIRS | st.just(()))
MRS = st.builds(MR.from_pairs, SLOT_VALUE_PAIRS) | st.builds(MR, st.lists(ACTS, min_size=1, max_size=3).map(tuple))


@given(MRS)
def test_parse_mr_round_trips_serialized_mr(mr):
    assert parse_mr(str(mr)) == mr


@given(st.text(st.characters(exclude_characters="[(=:")))
def test_parse_mr_rejects_text_without_delimiters(text):
    with pytest.raises(InputError, match=r"slot\[value\]"):
        parse_mr(text)


def serialize_parsed_mr(text):
    """Return `text` in the bracket notation, or None on InputError. Any other exception fails the test."""
    try:
        return str(parse_mr(text))
    except InputError:
        return None


@given(st.text() | st.text("ab[]()=,;'\" \\"))
def test_parse_mr_ignores_surrounding_whitespace(text):
    assert serialize_parsed_mr(f" {text}\n") == serialize_parsed_mr(text)


@given(st.text() | st.text("ab[]()=,;'\" \\"))
def test_parse_mr_never_returns_empty_mr(text):
    assert serialize_parsed_mr(text) != ""
