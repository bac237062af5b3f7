"""Tests of the constraint tracker and of constrained beam search."""

import numpy as np
import pytest

from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.tokens import format_placeholder, tokenize
from e2e_core.decoding.constrained_beam_search import run_constrained_beam_search
from e2e_core.decoding.constraint_builder import ConstraintBuilder
from e2e_core.decoding.constraints import ConstraintState, ConstraintTracker
from e2e_core.slots.delexicalization import DelexicalizedMR
from e2e_core.slots.relexicalization import relexicalize_tokens
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.verifier import SlotVerifier

NAME = format_placeholder("name")


def delexicalize_mr(schema, mr):
    return DelexicalizedMR.from_slot_values(schema, *schema.validate_mr(parse_mr(mr)))


def trace_unsatisfied_counts(constraint_builder, source, text):
    """Return the number of unsatisfied constraints after each token of `text`. A token's id is its index."""
    tokens = tokenize(text)
    tracker = ConstraintTracker(constraint_builder, source, list(map(constraint_builder.get_word_set, tokens)))
    state = ConstraintState()
    counts = []
    for token_id in range(len(tokens)):
        counts.append(tracker.get_unsatisfied_counts(state)[token_id])
        state = tracker.advance_state(state, token_id)
    return counts


@pytest.mark.parametrize(
    ("mr", "text", "expected_count"),
    [
        ("name[A], eatType[pub]", f"{NAME} is a", 1),
        ("name[A], eatType[pub]", f"{NAME} is a pub.", 0),
        ("name[A], eatType[pub]", f"{NAME} is an Italian", np.inf),  # unlicensed word
        ("name[A], eatType[pub]", f"{NAME} is a pub. It is a pub", np.inf),  # repeated slot value
        ("name[A], priceRange[moderate]", f"{NAME} is medium", 0.5),  # partial match
        ("name[A], eatType[pub]", f"{NAME} is a pub and", np.inf),  # conjunction after the last slot value
        ("name[A], familyFriendly[no]", f"{NAME} is not family friendly", 0),
        ("name[A], familyFriendly[no]", f"{NAME} is not. It is family friendly.", 1),  # negation in another clause
        ("name[A], eatType[pub], familyFriendly[no]", f"{NAME} is not a pub", np.inf),  # negated slot value
    ],
)
def test_tracker_counts_unsatisfied_constraints(packaged_generator, mr, text, expected_count):
    source = delexicalize_mr(packaged_generator.schema, mr)
    *prefix_counts, final_count = trace_unsatisfied_counts(packaged_generator.constraint_builder, source, text)
    assert np.isfinite(prefix_counts).all()
    assert final_count == expected_count


def test_tracker_treats_extended_surface_form_as_one_mention():
    schema = Schema.parse({"english": True, "slots": {"age": {"values": {"teen": ["T", "teen", "T for teen"]}}}})
    source = DelexicalizedMR.from_slot_values(schema, (), [SlotValue("age", "teen")])
    counts = trace_unsatisfied_counts(ConstraintBuilder(SlotVerifier(schema)), source, "T for teen. Teen")
    assert counts == [0, 0, 0, 0, np.inf]


def test_constrained_search_returns_verified_text_independent_of_batch(packaged_generator):
    def search_sources(sources):
        return run_constrained_beam_search(
            packaged_generator.bundle.model, packaged_generator.constraint_builder, sources, max_length=60, beam_size=8
        )

    schema = packaged_generator.schema
    mrs = ["name[A1], food[French], familyFriendly[no], priceRange[cheap]", "name[A1], area[riverside], near[B2]"]
    sources = [delexicalize_mr(schema, mr) for mr in mrs]
    for mr, source, batched_hypotheses in zip(mrs, sources, search_sources(sources), strict=True):
        (unbatched_hypotheses,) = search_sources([source])
        assert batched_hypotheses[0].tokens == unbatched_hypotheses[0].tokens
        text = relexicalize_tokens(schema, source.placeholders, batched_hypotheses[0].tokens)
        assert packaged_generator.check(mr, text).status == "verified"
