from hypothesis import given
from hypothesis import strategies as st

from e2e_core.slots.content_selection import hash_row, rank_content_plans, select_required
from e2e_core.slots.ngram_graph import START_CONTEXT, advance_context, build_successor_map, extract_ngrams
from e2e_core.slots.schema import Schema, SlotValue

COPIED_SLOT = {"verbatim": True, "numeric": True, "frames": [""]}
SCHEMA = Schema.parse(
    {
        "selects_content": True,
        "ranges": {"low": "high"},
        "slots": {
            "low": COPIED_SLOT,
            "high": COPIED_SLOT,
            "width": COPIED_SLOT | {"required": False},
            "stock": COPIED_SLOT | {"required": False, "unmentioned": True},
            "pool": {"yes_no": True, "optional_values": ["no"], "values": {"yes": ["pool"], "no": []}},
        },
        "plans": [
            {"slots": ["width", "low", "high", "pool[yes]"], "word_count": 20},
            {"slots": ["low", "high"], "word_count": 8},
        ],
    }
)
NUMBERS = st.integers(1, 3).map(str)
ROWS = st.fixed_dictionaries(
    {}, optional=dict.fromkeys(["low", "high", "width", "stock"], NUMBERS) | {"pool": st.sampled_from(["yes", "no"])}
)


def list_slot_values(**row):
    return [SlotValue(*item) for item in row.items()]


def get_slot_names(slot_values):
    return [slot_value.slot for slot_value in slot_values]


def test_select_required_follows_policies_and_options():
    slot_values = list_slot_values(low="1", high="2", width="3", stock="4", pool="no")
    assert get_slot_names(select_required(SCHEMA, slot_values)) == ["low", "high"]
    assert get_slot_names(select_required(SCHEMA, slot_values, ["stock"])) == ["low", "high", "stock"]
    assert select_required(SCHEMA, slot_values, ["all"]) == slot_values


def test_range_with_equal_ends_requires_one_number():
    assert get_slot_names(select_required(SCHEMA, list_slot_values(low="2", high="2.0"))) == ["low"]


def test_plan_that_fits_the_row_ranks_first_unless_it_is_too_long():
    slot_values = list_slot_values(low="1", high="2", width="3", pool="yes")
    required = select_required(SCHEMA, slot_values)
    assert get_slot_names(rank_content_plans(SCHEMA, slot_values, required)[0]) == ["width", "low", "high", "pool"]
    assert get_slot_names(rank_content_plans(SCHEMA, slot_values, required, 12)[0]) == ["low", "high", "pool"]


@given(ROWS)
def test_every_plan_has_the_required_values_and_no_unmentioned_one(row):
    slot_values = list_slot_values(**row)
    required = select_required(SCHEMA, slot_values)
    plans = rank_content_plans(SCHEMA, slot_values, required)
    assert plans or not required
    assert plans == rank_content_plans(SCHEMA, slot_values[::-1], required)
    for plan in plans:
        assert set(required) <= set(plan) <= set(slot_values)
        assert "stock" not in get_slot_names(plan)


def is_on_graph(training_texts, text):
    def split_tokens(words):
        return [f" {word}" for word in words.split()]

    successors = build_successor_map(
        [ngram for words in training_texts for ngram in extract_ngrams(split_tokens(words))]
    )
    context = START_CONTEXT
    for token in split_tokens(text):
        if token not in successors.get(context, ()):
            return False
        context = advance_context(context, token)
    return True


def test_ngram_graph_joins_sentences_only_where_both_or_neither_has_a_verb():
    texts = [
        "X is a very big red barn that sleeps N .",
        "This very big red barn costs P .",
        "Y has a very big red barn for N .",
    ]
    assert is_on_graph(texts, "X is a very big red barn for N .")
    assert not is_on_graph([*texts, "Buy a very big red barn today ."], "Buy a very big red barn that sleeps N .")


def test_hash_row_ignores_spelling_and_order():
    expected_hash = hash_row(list_slot_values(rent="1295", street="St Anne's Road"))
    assert hash_row(list_slot_values(street="St Anne’s Road", rent="1,295")) == expected_hash
    assert hash_row(list_slot_values(rent="1296", street="St Anne's Road")) != expected_hash
