import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2e_core import Generator
from e2e_core.data.examples import Example
from e2e_core.decoding.mbr import compute_expected_bleu, estimate_from_predictor
from e2e_core.models.ngram_predictor import NGRAM_SEPARATOR, NgramPredictor

# Each character is one token.
TEXTS_BY_SOURCE = {("x",): ["abab", "abab", "abab", "acde"], ("y",): ["fghi"]}
SOURCES = list(TEXTS_BY_SOURCE)


@pytest.fixture(scope="module")
def predictor():
    examples = [Example(source, tuple(text), []) for source, texts in TEXTS_BY_SOURCE.items() for text in texts * 50]
    return NgramPredictor.fit_predictor(["x", "y"], examples)


def test_predict_probabilities_matches_ngram_frequencies_per_source(predictor):
    x_probabilities, y_probabilities = predictor.predict_probabilities(SOURCES)
    start = predictor.ngrams.index("a")
    assert predictor.ngrams[start : start + 3] == ["a", "a", "a\tb"]
    assert x_probabilities[start : start + 3] == pytest.approx([1, 0.75, 0.75], abs=0.05)
    assert y_probabilities[start] < 0.1
    assert y_probabilities[predictor.ngrams.index("f\tg\th\ti")] > 0.9


@given(st.lists(st.text("abAz", max_size=9), min_size=1, max_size=4))
def test_find_ngrams_returns_each_predicted_occurrence(predictor, texts):
    matches = [
        (text_index, predictor.ngrams[column])
        for text_indices, columns in predictor.find_ngrams(list(map(tuple, texts)))
        for text_index, column in zip(text_indices, columns)
    ]
    for text_index, text in enumerate(texts):
        for ngram in predictor.ngrams:
            substring = ngram.replace(NGRAM_SEPARATOR, "")
            occurrence_count = sum(text.lower().startswith(substring, start) for start in range(len(text)))
            assert matches.count((text_index, ngram)) == min(occurrence_count, predictor.ngrams.count(ngram))


def test_expected_bleu_is_highest_for_most_frequent_text_of_each_source(predictor):
    candidates = [tuple("fghi"), tuple("acde"), tuple("abab")]
    ngram_probabilities = estimate_from_predictor(predictor, SOURCES, [candidates] * 2)
    expected_bleu = compute_expected_bleu(candidates * 2, ngram_probabilities, 1, 0.1)
    assert expected_bleu.reshape(2, 3).argmax(1).tolist() == [2, 0]


def test_large_corpus_disables_auto_dropout_and_adds_predictor_to_bundle(make_trainer, monkeypatch, tmp_path):
    assert make_trainer().state.model.settings.output_dropout == 0.2
    monkeypatch.setattr("e2e_core.training.loop.MIN_LARGE_CORPUS_SIZE", 1000)
    bundle = make_trainer({"embedding_dropout": 0.3}).train_model()
    assert bundle.model.settings.embedding_dropout == 0.3
    assert bundle.model.settings.output_dropout == 0

    bundle.save(tmp_path)
    generator = Generator.load(tmp_path)
    sources = [("food[French]",)]
    expected_probabilities = bundle.ngram_predictor.predict_probabilities(sources)
    assert (generator.bundle.ngram_predictor.predict_probabilities(sources) == expected_probabilities).all()

    # MBR uses the predictor instead of sampling, unless `samples` is set.
    def reject_sampling(*args, **kwargs):
        raise RuntimeError("sample_hypotheses was called")

    monkeypatch.setattr("e2e_core.decoding.strategies.sample_hypotheses", reject_sampling)
    assert "French" in generator.generate("name[Okra], food[French]")
    with pytest.raises(RuntimeError, match="sample_hypotheses was called"):
        generator.generate("name[Okra], food[French]", samples=8)
