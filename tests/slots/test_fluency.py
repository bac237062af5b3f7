import pytest

from e2e_core.slots.fluency import FluencyFilter, estimate_novel_bigram_count, extract_trigrams, is_repetitive
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.verifier import SlotVerifier

SCHEMA = Schema.parse({"english": True, "slots": {"town": {"verbatim": True, "names": True}}})


def align_town(text, town):
    return SlotVerifier(SCHEMA).verify([SlotValue("town", town)], text).evidence


def extract_training_trigrams(text):
    return list(extract_trigrams(SCHEMA, text, align_town(text, "Ely")))


def build_filter(training_texts, expected_novel_bigram_count=9):
    trigrams = [trigram for text in training_texts for trigram in extract_training_trigrams(text)]
    return FluencyFilter(SCHEMA.copy_with(trigrams=trigrams, novelty=expected_novel_bigram_count))


@pytest.mark.parametrize(
    ("text", "has_only_known_trigrams", "novel_bigram_count"),
    [
        ("The train to New Ross is late.", True, 0),
        ("The train to New Ross is late is late.", False, 1),
        ("The train is late to New Ross.", False, None),  # too many novel bigrams
        ("The train to New Ross.", False, None),  # sentence fragment
        ("The train from New Ross is late.", False, None),  # novel slot collocation
    ],
)
def test_filter_compares_text_with_training_ngrams(text, has_only_known_trigrams, novel_bigram_count):
    fluency_filter = build_filter(["The train to Ely is late."])
    aligned_spans = align_town(text, "New Ross")
    assert fluency_filter.has_only_known_trigrams(text, aligned_spans) == has_only_known_trigrams
    assert fluency_filter.count_novel_bigrams(text, aligned_spans) == novel_bigram_count


@pytest.mark.parametrize(
    ("last_words", "expected_estimate", "expected_count"), [(["late", "late"], 0, None), (["late", "full"], 2, 2)]
)
def test_count_novel_bigrams_rejects_count_above_estimate(last_words, expected_estimate, expected_count):
    training_texts = [f"The train to Ely is {word}." for word in last_words]
    estimate = estimate_novel_bigram_count([extract_training_trigrams(text) for text in training_texts])
    assert estimate == expected_estimate
    text = "The train to Rye is slow."
    assert build_filter(training_texts, estimate).count_novel_bigrams(text, align_town(text, "Rye")) == expected_count


def test_count_novel_bigrams_rejects_value_predicated_of_addressee():
    fluency_filter = build_filter(["It is a Ely train.", "You are a fan."])
    text = "You are a Rye train."
    assert fluency_filter.count_novel_bigrams(text, align_town(text, "Rye")) is None


def test_is_repetitive_counts_equal_sentence_starts():
    assert is_repetitive("The job is permanent. The job pays well. The job closes soon.")
    assert not is_repetitive("The job is permanent. The job pays well. The role closes soon.")
