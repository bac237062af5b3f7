"""The metrics against sacreBLEU, known values and the official E2E scorer."""

import csv
import math
import random
import shutil
from importlib.util import find_spec
from itertools import zip_longest

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from e2e_core import compare, score, scoring
from e2e_core.reporting.terminal import format_scores
from e2e_core.scoring.bleu import compute_text_bleu
from e2e_core.scoring.bleu_pooled import compute_pooled_bleu
from e2e_core.scoring.overlap import TokenizedCorpus
from e2e_core.scoring.registry import METRICS, MetricFormat
from e2e_core.scoring.tokenizers import tokenize_ptb

MAX_REFERENCE_COUNT = 4  # per generated segment
TEXT_STRATEGY = st.lists(st.sampled_from(["a", "B", "b", "c.", "£20-25"]), max_size=9).map(" ".join)
REFERENCES_STRATEGY = st.lists(TEXT_STRATEGY.filter(bool), min_size=1, max_size=MAX_REFERENCE_COUNT)
SEGMENTS_STRATEGY = st.lists(st.tuples(TEXT_STRATEGY, REFERENCES_STRATEGY), min_size=1, max_size=5)

requires_meteor = pytest.mark.skipif(
    not (find_spec("pycocoevalcap") and shutil.which("java")), reason="requires Java and the meteor extra"
)


def generate_synthetic_corpus(segment_count=200):
    """Return references (one to five per segment) and hypotheses: random sentences with dropped and repeated words."""
    rng = random.Random(0)
    text = "The a pub café isn't near kid-friendly, £20-25 4.5 Okra's food. (cheap) rated by river it; and Thai"
    vocabulary = text.split()
    repeat_counts = (0, 1, 1, 1, 1, 1, 1, 2)

    def draw_integer(upper_bound):  # only `Random.random` is reproducible across Python versions
        return int(rng.random() * upper_bound)

    def draw_element(elements):
        return elements[draw_integer(len(elements))]

    def perturb_sentence(words):
        return " ".join(word for word in words for _ in range(draw_element(repeat_counts)))

    sentences = [[draw_element(vocabulary) for _ in range(8 + draw_integer(20))] for _ in range(segment_count)]
    references = [[perturb_sentence(words) for _ in range(1 + draw_integer(5))] for words in sentences]
    hypotheses = [perturb_sentence(words[2:]) for words in sentences]
    return references, hypotheses


def load_official_scores(reference_directory):
    """Return the official scores of each challenge system, keyed by the path of its outputs."""
    with (reference_directory / "scoring/scores.csv").open(encoding="utf-8") as file:
        return {reference_directory / f"scoring/outputs/{row['system']}.tsv": row for row in csv.DictReader(file)}


@given(SEGMENTS_STRATEGY, st.integers(1, 5), st.booleans())
def test_bleu_matches_sacrebleu(segments, max_order, cased):
    hypotheses, references = zip(*segments)
    reference_streams = [
        [texts[index] if index < len(texts) else None for texts in references] for index in range(MAX_REFERENCE_COUNT)
    ]
    expected = sacrebleu.BLEU(lowercase=not cased, max_ngram_order=max_order).corpus_score(
        hypotheses, reference_streams
    )
    bleu = compute_text_bleu(TokenizedCorpus(hypotheses, references), max_order, cased=cased)
    assert bleu.value == pytest.approx(expected.score / 100)


@given(SEGMENTS_STRATEGY)
def test_scores_are_finite_and_independent_of_segment_order(segments):
    hypotheses = [hypothesis for hypothesis, _ in segments]
    references = [texts for _, texts in segments]
    result = score(references, hypotheses, resamples=100)
    reversed_result = score(references[::-1], hypotheses[::-1], resamples=100)
    for name in ("bleu", "bleu_pooled", "nist", "rouge_l", "cider"):
        assert (name == "cider" and result[name] is None) or math.isfinite(result[name])
        assert result[name] == pytest.approx(reversed_result[name], abs=2e-6)


def test_score_returns_known_values_for_exact_matches():
    result = score([["a b c d"], ["e f g h"]], ["a b c d", "e f g h"])
    expected = {"bleu": 1, "nist": 3, "rouge_l": 1, "cider": 10, "slot_error_rate": None}
    assert {name: result[name] for name in expected} == expected


def test_rouge_l_maximizes_precision_and_recall_separately():
    precision = 3 / 4  # from the first reference
    recall = 2 / 2  # from the second reference
    expected = 2.44 * precision * recall / (recall + 1.44 * precision)
    assert score([["a x b y c z", "a d"]], ["a b c d"])["rouge_l"] == pytest.approx(expected, abs=1e-6)


def test_score_returns_recorded_values_for_synthetic_corpus():
    """A regression test without public data. The values are from a version that matched the official scorer."""
    result = score(*generate_synthetic_corpus(), resamples=100)
    expected = {"bleu": 0.704327, "nist": 9.247815, "rouge_l": 0.785231, "cider": 4.240509}
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=2e-6)


def test_pooled_bleu_pools_references_and_weights_by_reference_count():
    corpus = TokenizedCorpus(["A b, c d!", "x x x x"], [["e f g h"] * 3, ["a b c d"]])
    assert compute_pooled_bleu(corpus, pool_keys=[0, 0]).value == pytest.approx(0.75)
    assert compute_pooled_bleu(corpus, pool_keys=[0, 1]).value == 0


def test_tokenize_ptb_splits_contractions_and_drops_punctuation():
    text = "It isn't kid-friendly; \"d'oeuvre\" cost £20-£25, 20-25 or 10.50, etc., at Okra's."
    expected = "it is n't kid-friendly d'oeuvre cost # 20 # 25 20-25 or 10.50 etc. at okra 's"
    assert tokenize_ptb(text) == expected.split()


@given(st.text("ab1 .,-'&;£\t", max_size=30))
def test_tokenize_for_bleu_matches_sacrebleu_13a(text):
    encoded_texts = TokenizedCorpus([text], [["a"]]).tokenize_for_bleu()
    tokens = [encoded_texts.vocabulary[token_id] for token_id in next(encoded_texts.iter_texts())]
    assert tokens == Tokenizer13a()(text).split()


def test_confidence_interval_depends_on_seed_and_contains_score():
    references, hypotheses = generate_synthetic_corpus(segment_count=40)
    result = score(references, hypotheses)
    assert score(references, hypotheses) == result
    assert score(references, hypotheses, seed=1)["ci95"] != result["ci95"]
    lower_bound, upper_bound = result["ci95"]["bleu"]
    assert lower_bound < result["bleu"] < upper_bound


def test_compare_detects_significant_difference():
    references = [[f"word{index} is here and there today"] for index in range(40)]
    hypotheses = [text if index % 3 else "it is here and there" for index, (text,) in enumerate(references)]
    degraded_hypotheses = [text.replace("there", "gone") for text in hypotheses]
    assert compare(references, degraded_hypotheses, hypotheses)["bleu"]["p_value"] < 0.01
    assert compare(references, hypotheses, hypotheses)["bleu"]["p_value"] == 1


@pytest.mark.slow
def test_score_matches_official_scorer_on_challenge_systems(e2e_directory, reference_directory):
    official_scores = load_official_scores(reference_directory)
    assert len(official_scores) == 11
    for path, expected in official_scores.items():
        result = score(e2e_directory / "testset_w_refs.csv", path, resamples=100)
        for name in ("bleu", "nist", "rouge_l", "cider"):
            assert result[name] == pytest.approx(float(expected[name]), abs=2e-6), (path.stem, name)


@pytest.mark.slow
@requires_meteor
def test_meteor_supports_locale_with_decimal_comma(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    texts = ["the cat sat down", "a dog ran"]
    assert score(texts, texts, meteor=True)["meteor"] == 1


@pytest.mark.slow
@requires_meteor
def test_meteor_keeps_hindi_words_whole_and_supports_space_in_jar_path(tmp_path, monkeypatch):
    package_directory = find_spec("pycocoevalcap").submodule_search_locations[0]
    shutil.copytree(package_directory + "/meteor", tmp_path / "my libs" / "pycocoevalcap" / "meteor")
    monkeypatch.syspath_prepend(tmp_path / "my libs")
    references = ["काली नीली पीली माला", "राम ने दाल रोटी ली"]
    result = compare(references, ["केला नाला पुल मेला", "रोम ना दिल रूट लो"], references, meteor=True)["meteor"]
    assert (result["a"], result["b"]) == (0, 1)


@pytest.mark.slow
@requires_meteor
def test_meteor_matches_official_scorer(e2e_directory, reference_directory):
    path, expected = next(iter(load_official_scores(reference_directory).items()))
    result = score(e2e_directory / "testset_w_refs.csv", path, meteor=True)
    assert result["meteor"] == pytest.approx(float(expected["meteor"]), abs=1e-4)


def test_registry_adds_metric_from_one_module_and_one_entry(write_file, monkeypatch):
    module_path = write_file(
        "length.py",
        "from e2e_core.scoring.overlap import create_ratio_metric\n"
        "def compute_metric(corpus):\n"
        "    return create_ratio_metric(corpus.overlap.hypothesis_lengths.astype(float))\n",
    )
    monkeypatch.setattr(scoring, "__path__", [*scoring.__path__, str(module_path.parent)])
    monkeypatch.setitem(METRICS, "length", MetricFormat("Length", ".1f"))
    result = score(["a b", "c"], ["a b", "c d e f"])
    assert result["length"] == 3
    assert "length" in format_scores(result)
    assert compare(["a b"], ["a"], ["a b"])["length"]["difference"] == 1


@given(SEGMENTS_STRATEGY)
def test_chrf_matches_sacrebleu(segments):
    hypotheses, references = map(list, zip(*segments))
    expected = sacrebleu.corpus_chrf(hypotheses, list(zip_longest(*references)))
    assert score(references, hypotheses, resamples=100)["chrf"] == pytest.approx(expected.score / 100, abs=1e-6)


def test_chrf_of_several_chunks_matches_sacrebleu():
    references, hypotheses = generate_synthetic_corpus(segment_count=250)
    expected = sacrebleu.corpus_chrf(hypotheses, list(zip_longest(*references)))
    assert score(references, hypotheses, resamples=100)["chrf"] == pytest.approx(expected.score / 100, abs=1e-6)


def test_score_measures_diversity_and_length():
    result = score(["x", "y"], ["A b a b", "a b"])
    assert (result["distinct_2"], result["mean_length"]) == (2 / 4, 3)
    assert "distinct_2" in format_scores(result)
    assert "distinct_2" not in result["ci95"] | compare(["x"], ["a b"], ["a c"])
