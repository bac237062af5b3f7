"""Tests of greedy search, beam search, sampling and the MBR utility."""

from collections import Counter

import pytest
import torch

from e2e_core.data.examples import Example
from e2e_core.data.tokens import PLACEHOLDER_START
from e2e_core.decoding.beam_search import run_beam_search
from e2e_core.decoding.greedy_search import run_greedy_search
from e2e_core.decoding.mbr import compute_expected_bleu, estimate_from_samples
from e2e_core.decoding.sampling import sample_hypotheses
from e2e_core.models.kernels import optimize_for_inference
from e2e_core.slots.delexicalization import DelexicalizedMR
from e2e_core.training.batches import Batch
from e2e_core.training.loss import compute_loss

MAX_LENGTH = 80


@pytest.fixture(scope="module")
def model(packaged_generator):
    return optimize_for_inference(packaged_generator.bundle.model)


@pytest.fixture(scope="module")
def sources(packaged_generator, sample_data):
    schema = packaged_generator.schema
    return [
        DelexicalizedMR.from_slot_values(schema, *schema.validate_mr(row.mr)).tokens for row in sample_data.dev_rows
    ]


@pytest.fixture(scope="module")
def greedy_outputs(model, sources):
    return [hypothesis.tokens for hypothesis in run_greedy_search(model, sources, MAX_LENGTH)]


def test_greedy_search_is_unchanged_by_inference_optimization(packaged_generator, sources, greedy_outputs):
    hypotheses = run_greedy_search(packaged_generator.bundle.model, sources, MAX_LENGTH)
    assert [hypothesis.tokens for hypothesis in hypotheses] == greedy_outputs


def test_beam_search_with_beam_size_one_equals_greedy_search(model, sources, greedy_outputs):
    beams = run_beam_search(model, sources, MAX_LENGTH, beam_size=1, length_penalty=1.0)
    assert [hypothesis.tokens for (hypothesis,) in beams] == greedy_outputs


def test_sampling_with_minimal_top_p_equals_greedy_search(model, sources, greedy_outputs):
    sample_lists = sample_hypotheses(model, sources, MAX_LENGTH, sample_count=1, seed=0, top_p=1e-6)
    assert [sample.tokens for (sample,) in sample_lists] == greedy_outputs


@torch.no_grad()
def test_beam_search_ranks_by_teacher_forced_likelihood(packaged_generator, model, sources):
    (hypotheses,) = run_beam_search(model, sources[:1], MAX_LENGTH, beam_size=6, length_penalty=0.0)
    losses = []
    for hypothesis in hypotheses:
        encoded_example = model.encode(Example(sources[0], hypothesis.tokens, [None] * len(hypothesis.tokens)))
        batch = Batch(*(torch.tensor([ids]) for ids in encoded_example))
        losses.append(float(compute_loss(packaged_generator.bundle.model, batch).nll))
    assert len(set(hypotheses)) == 6
    assert [-hypothesis.log_probability for hypothesis in hypotheses] == pytest.approx(sorted(losses), abs=0.2)


@torch.inference_mode()
def test_sampling_matches_first_token_distribution(model, sources):
    sample_count = 500
    _, logits = model.step(model.start(sources[:1]), None)
    probabilities = logits.softmax(1)[0]
    (samples,) = sample_hypotheses(model, sources[:1], MAX_LENGTH, sample_count, seed=0)
    for token, count in Counter(sample.tokens[0] for sample in samples).most_common(4):
        assert count / sample_count == pytest.approx(probabilities[model.target.ids[token]].item(), abs=0.005)


def test_sampling_at_high_temperature_excludes_special_tokens_and_absent_placeholders(model):
    (samples,) = sample_hypotheses(model, [("food[French]",)], MAX_LENGTH, sample_count=200, seed=0, temperature=50)
    sampled_tokens = {token for sample in samples for token in sample.tokens}
    assert len(sampled_tokens) > 0.8 * model.vocabulary_size
    assert [token for token in sampled_tokens if token.startswith("<")] == []
    assert [token for token in sampled_tokens if PLACEHOLDER_START in token] == []


def test_expected_bleu_is_highest_for_consensus_candidate():
    consensus = tuple("abcde")
    outlier = tuple("wxyze")
    candidates = [outlier, consensus, consensus[:4], consensus * 2]
    samples = [tuple("ABCDE")] * 3 + [outlier]  # n-grams match case-insensitively
    probabilities = estimate_from_samples(candidates, samples)
    utilities = compute_expected_bleu(candidates, probabilities, reference_count=1, brevity_weight=1)
    assert candidates[utilities.argmax()] == consensus
