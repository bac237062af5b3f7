"""Tests of the `Generator` API, with the packaged E2E model."""

import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import torch

from e2e_core import InputError, score
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.paths import PACKAGED_MODEL_DIRECTORY

# Names with special characters, or that resemble slot values, articles, missing values or each other.
EDGE_CASE_NAMES = [
    "Zzyzx Café",
    "O'Neil's",
    "The Pub",
    "Cheap Eats",
    "Mill",
    "The Mill House",
    "Nan",
    "007",
    "<b>$x$ {{ }}",
    "An Old Inn",
]
EAGLE_MR = "name[The Eagle], food[French]"
MISMATCHED_ARTICLE_PATTERN = r"\ba [AEIOaeio]|\ban [^AEIOUaeiou]"
REPEATED_TRIGRAM_PATTERN = r"(\b\w+ \w+ \w+ )\1"
MAX_PACKAGED_MODEL_BYTES = 5_000_000


def sample_mrs(schema, mr_count):
    """Return `mr_count` random MRs as dicts, each with a name and up to seven other slots."""
    rng = random.Random(0)
    other_slots = [slot for slot in schema.slots if slot != "name"]
    mrs = []
    for _ in range(mr_count):
        names = iter(rng.sample(EDGE_CASE_NAMES, 2))
        mr = {}
        for slot in ["name", *rng.sample(other_slots, rng.randrange(8))]:
            values = list(schema.slots[slot].values)
            mr[slot] = rng.choice(values) if values else next(names)
        mrs.append(mr)
    return mrs


def test_generate_returns_verified_well_formed_text_for_random_mrs(packaged_generator):
    mrs = sample_mrs(packaged_generator.schema, 500)
    texts = packaged_generator.generate(mrs)
    assert sum(text.method == "model" for text in texts) >= 0.9 * len(mrs)
    for mr, text in zip(mrs, texts, strict=True):
        assert text.faithful, text
        assert packaged_generator.check(mr, text) == text.verification, text
        assert all(mr[slot] in text for slot in ("name", "near") if slot in mr), text
        assert text.endswith("."), text
        assert text.isprintable(), text
        assert not re.search(MISMATCHED_ARTICLE_PATTERN, text), text
        assert not re.search(REPEATED_TRIGRAM_PATTERN, text), text


def test_generate_uses_matching_templates_for_unseen_values(packaged_generator, fixtures_directory):
    mrs = (fixtures_directory / "texts/guide_mrs.txt").read_text("utf-8").splitlines()
    texts = packaged_generator.generate(mrs)
    assert {text.status for text in texts} == {"verified"}
    # Only the last two MRs have no unseen value.
    assert [text.method for text in texts] == ["composed"] * (len(mrs) - 2) + ["model"] * 2
    assert not re.search(r"the Soho|the by|sushi food|is a £|_", " ".join(texts))
    assert texts[4] == "Mori serves sushi and is in Soho. It has a customer rating of 4.5."


def test_check_returns_aligned_span_for_each_slot_value(packaged_generator):
    mr = {"name": "Okra", "familyFriendly": False, "area": "riverside"}
    verification = packaged_generator.check(mr, "Okra is adults only, by the river.")
    assert verification.status == "verified"
    assert [(str(span.fact), span.words) for span in verification.evidence] == [
        ("name[Okra]", "Okra"),
        ("familyFriendly[no]", "adults only"),
        ("area[riverside]", "river"),
    ]


@pytest.mark.parametrize("strategy", ["greedy", "beam", "sample", "mbr"])
def test_generate_is_independent_of_batching(packaged_generator, strategy):
    mrs = sample_mrs(packaged_generator.schema, 24)
    expected_texts = packaged_generator.generate(mrs, strategy=strategy)
    reversed_texts = packaged_generator.generate(mrs[::-1], strategy=strategy, batch_size=7, threads=1)
    assert reversed_texts[::-1] == expected_texts
    assert [packaged_generator.generate(mr, strategy=strategy) for mr in mrs[:6]] == expected_texts[:6]


@pytest.mark.parametrize(
    "mr",
    [
        {"name": "Okra", "food": "Thai"},
        {
            "name": "Okra",
            "food": "Ethiopian",
            "eatType": "inn",
            "area": "harbour",
            "priceRange": "£5-10",
            "customer rating": "4 out of 5",
        },
        {"food": "Thai", "near": "Abbey Gate"},
    ],
)
def test_generate_realizes_unseen_values_verbatim(packaged_generator, mr):
    text = packaged_generator.generate(mr)
    assert text.faithful
    for value in mr.values():
        assert value in text


def test_generate_is_invariant_to_case_slot_order_and_mr_format(packaged_generator):
    equivalent_mrs = [EAGLE_MR, "FOOD[french],Name[The Eagle]", {"food": "French", "name": "The Eagle"}]
    assert len(set(packaged_generator.generate(equivalent_mrs))) == 1


def test_alternatives_returns_distinct_verified_texts_best_first(packaged_generator):
    texts = packaged_generator.alternatives(EAGLE_MR, 5)
    assert len(set(texts)) == 5
    assert {text.status for text in texts} == {"verified"}
    assert texts[0] == packaged_generator.generate(EAGLE_MR)


def test_generate_falls_back_to_template_if_all_hypotheses_are_truncated(packaged_generator):
    text = packaged_generator.generate(f"{EAGLE_MR}, area[riverside], near[Okra]", max_length=2)
    assert (text.status, text.method) == ("verified", "composed")


def test_generate_reports_truncation_if_faithful_is_disabled(packaged_generator):
    text = packaged_generator.generate(f"{EAGLE_MR}, area[riverside], near[Okra]", max_length=2, faithful=False)
    assert (text.status, text.method) == ("faulty", "model")
    assert {slot_error["kind"] for slot_error in text.to_dict()["faults"]} == {"missing", "cut_off"}


def test_generate_reports_number_of_invalid_mr(packaged_generator):
    with pytest.raises(InputError, match=r"^MR 2: .*'familyFriendly\[maybe\]'"):
        packaged_generator.generate([EAGLE_MR, "familyFriendly[maybe]"])


def test_generate_rejects_unknown_option(packaged_generator):
    with pytest.raises(InputError, match=r"decode\.beams"):
        packaged_generator.generate([EAGLE_MR], beams=3)


def test_generate_rejects_contradictory_slot_values(packaged_generator):
    with pytest.raises(InputError, match="familyFriendly is both yes and no"):
        packaged_generator.generate("name[Okra], familyFriendly[yes], familyFriendly[no]")


def test_attention_returns_relexicalized_labels_and_normalized_weights(packaged_generator):
    attention_map = packaged_generator.attention(packaged_generator.generate(EAGLE_MR))
    assert attention_map.slots[:2] == ["name[The Eagle]", "food[French]"]
    assert "The Eagle" in attention_map.words
    assert attention_map.weights.sum(1) == pytest.approx(1, abs=1e-5)


def test_attention_rejects_string_without_mr(packaged_generator):
    with pytest.raises(InputError, match="requires a Text from `generate`"):
        packaged_generator.attention("Okra is a pub.")


def test_packaged_model_is_within_size_limit():
    assert sum(path.stat().st_size for path in PACKAGED_MODEL_DIRECTORY.iterdir()) <= MAX_PACKAGED_MODEL_BYTES


def test_packaged_model_reproduces_model_card_scores(packaged_generator, e2e_directory):
    model_card = (PACKAGED_MODEL_DIRECTORY / "README.md").read_text("utf-8")
    dev_cells = re.search(r"^\| dev \|(.*)\|$", model_card, re.MULTILINE)[1].split("|")
    expected_scores = [float(cell) for cell in dev_cells]

    dev_path = e2e_directory / "devset.csv"
    metrics = score(dev_path, packaged_generator.generate([row.mr for row in read_corpus(dev_path).rows]))
    metric_keys = ("bleu", "bleu_pooled", "nist", "rouge_l", "cider", "slot_error_rate", "unverified_rate")
    # Floating-point rounding on another CPU may break a tie between candidates differently.
    assert [metrics[key] for key in metric_keys] == pytest.approx(expected_scores, rel=1e-3)


def test_generator_and_text_support_pickle_round_trip(packaged_generator):
    text = packaged_generator.generate(EAGLE_MR)
    unpickled_generator, unpickled_text = pickle.loads(pickle.dumps((packaged_generator, text)))
    assert unpickled_text.to_dict() == text.to_dict()
    assert unpickled_generator.generate(EAGLE_MR).to_dict() == text.to_dict()


def test_concurrent_generate_calls_preserve_torch_thread_count(packaged_generator):
    def generate_and_get_thread_count(_):
        return packaged_generator.generate(EAGLE_MR, strategy="greedy"), torch.get_num_threads()

    torch.set_num_threads(3)
    try:
        with ThreadPoolExecutor(6) as pool:
            results = set(pool.map(generate_and_get_thread_count, range(60)))
        assert torch.get_num_threads() == 3
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(1)
    assert results == {(packaged_generator.generate(EAGLE_MR, strategy="greedy"), 3)}


@pytest.mark.parametrize(
    ("slot_value", "expected_phrase"),
    [
        ("near[station]", "near the station"),
        ("food[Middle Eastern]", "Middle Eastern food"),
        ("eatType[fast food]", "a fast food place"),
        ("area[outskirts]", "on the outskirts"),
        ("customer rating[five stars]", "rating of five stars"),
        ("customer rating[none]", "has no customer rating"),
    ],
)
def test_generate_selects_phrase_by_value_type(packaged_generator, slot_value, expected_phrase):
    assert expected_phrase in packaged_generator.generate(f"name[Okra], {slot_value}")


def test_generate_with_greedy_search_warns_about_unseen_value_type(packaged_generator):
    text = packaged_generator.generate("name[Okra], area[by the sea]", strategy="greedy")
    assert text.status == "unverified"
    assert text.doubts == [("frame", "area", "by the sea")]


def test_generate_omits_missing_values(packaged_generator):
    expected_text = packaged_generator.generate("name[Okra], eatType[pub]")
    assert packaged_generator.generate("name[Okra], eatType[pub], near[nan], food[None]") == expected_text
    assert packaged_generator.generate({"name": "Okra", "eatType": "pub", "familyFriendly": "N/A"}) == expected_text
    with pytest.raises(InputError, match="'None' in slot near is ambiguous"):
        packaged_generator.generate("name[Okra], eatType[pub], near[None]")


def test_generate_returns_empty_text_for_summary_row_of_dataframe(packaged_generator):
    rows = [["Okra", "Thai", 10], ["Total", None, 10], ["Wren", "French", 20]]
    texts = packaged_generator.generate(pd.DataFrame(rows, columns=["name", "food", "priceRange"]))
    assert [text.mr and text.mr.pairs[0][1] for text in texts] == ["Okra", None, "Wren"]
    assert texts[1] == ""
