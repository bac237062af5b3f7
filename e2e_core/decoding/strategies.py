"""Run the search that `decode.strategy` selects, and rerank its candidates with MBR."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from e2e_core.data.examples import Tokens
from e2e_core.data.ngrams import FloatArray
from e2e_core.decoding.beam_search import run_beam_search
from e2e_core.decoding.greedy_search import run_greedy_search
from e2e_core.decoding.hypotheses import Hypothesis
from e2e_core.decoding.mbr import compute_expected_bleu, estimate_from_predictor, estimate_from_samples
from e2e_core.decoding.sampling import sample_hypotheses
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.models.base import Model
from e2e_core.models.ngram_predictor import NgramPredictor

# Pseudo-references per source, if `decode.samples` is auto and the bundle has no `NgramPredictor`.
DEFAULT_SAMPLE_COUNT = 64
# Constrained search returns few candidates, so the sample count for ranking them is divided by this.
CONSTRAINED_SAMPLE_DIVISOR = 4
# Lower bound on the sample count after that division.
MIN_SAMPLE_COUNT = 2


def is_constrained_from_start(model: Model, settings: DecodeSettings) -> bool:
    """Return whether generation skips the unconstrained search.

    The decoder steps of a pretrained model are too expensive to spend on candidates that will fail verification.
    """
    return settings.only_verified and model.is_pretrained


def get_sample_count(settings: DecodeSettings, *, is_constrained: bool) -> int:
    """Return the number of pseudo-references that MBR samples per source.

    :param is_constrained: Whether the candidates come from constrained beam search.
    """
    sample_count = DEFAULT_SAMPLE_COUNT if settings.samples == "auto" else settings.samples
    if is_constrained:
        sample_count //= CONSTRAINED_SAMPLE_DIVISOR
    return max(MIN_SAMPLE_COUNT, sample_count)


def run_search(
    model: Model, sources: Sequence[Tokens], settings: DecodeSettings, text_count: int
) -> list[list[Hypothesis]]:
    """Return the hypotheses of each source from an unconstrained search. The MBR strategy uses beam search.

    :param settings: Decoding options, with a nonzero `max_length`.
    :param text_count: Number of texts requested per source: the sample count, or the minimum beam size.
    """
    if settings.strategy == "greedy":
        return [[hypothesis] for hypothesis in run_greedy_search(model, sources, settings.max_length)]
    if settings.strategy == "sample":
        return sample_hypotheses(
            model, sources, settings.max_length, text_count, settings.seed, settings.temperature, settings.top_p
        )
    beam_size = max(text_count, settings.beam_size)
    return run_beam_search(model, sources, settings.max_length, beam_size, settings.length_penalty)


def rerank_mbr(
    model: Model,
    ngram_predictor: NgramPredictor | None,
    candidates_by_source: dict[Tokens, list[Hypothesis]],
    settings: DecodeSettings,
    sample_count: int,
) -> dict[Tokens, list[Hypothesis]]:
    """Return each source's candidates, best first by log expected BLEU plus weighted log-probability.

    :param ngram_predictor: Predicts the n-grams of a reference. If None, they are estimated from samples of `model`.
    :param sample_count: Number of samples per source, if `ngram_predictor` is None.
    """
    sources = [source for source, candidates in candidates_by_source.items() if len(candidates) > 1]
    if not sources:
        return candidates_by_source
    candidate_lists = [[candidate.tokens for candidate in candidates_by_source[source]] for source in sources]
    if ngram_predictor is None:
        utilities_by_source = _score_with_samples(model, sources, candidate_lists, settings, sample_count)
    else:
        utilities_by_source = _score_with_predictor(ngram_predictor, sources, candidate_lists, settings)

    reranked = dict(candidates_by_source)
    for source, utilities in zip(sources, utilities_by_source):
        candidates = candidates_by_source[source]
        scores = utilities + [settings.likelihood * candidate.log_probability for candidate in candidates]
        reranked[source] = [candidates[index] for index in (-scores).argsort(kind="stable")]
    return reranked


def _score_with_predictor(
    ngram_predictor: NgramPredictor,
    sources: Sequence[Tokens],
    candidate_lists: Sequence[Sequence[Tokens]],
    settings: DecodeSettings,
) -> list[FloatArray]:
    """Return the log expected BLEU of each source's candidates, from predicted n-gram probabilities."""
    probabilities = estimate_from_predictor(ngram_predictor, sources, candidate_lists)
    all_candidates = list(chain(*candidate_lists))
    utilities = compute_expected_bleu(all_candidates, probabilities, settings.references, settings.brevity)
    return np.split(utilities, np.cumsum(list(map(len, candidate_lists)))[:-1])


def _score_with_samples(
    model: Model,
    sources: Sequence[Tokens],
    candidate_lists: Sequence[Sequence[Tokens]],
    settings: DecodeSettings,
    sample_count: int,
) -> list[FloatArray]:
    """Return the log expected BLEU of each source's candidates, against pseudo-references sampled from `model`."""
    # Samples are truncated to the longest candidate of their source, so that overlong ones need no extra steps.
    max_lengths = [max(map(len, candidates)) for candidates in candidate_lists]
    sample_lists = sample_hypotheses(
        model, sources, max(max_lengths), sample_count, settings.seed, settings.temperature, settings.top_p
    )
    utilities_by_source = []
    for candidates, samples, max_length in zip(candidate_lists, sample_lists, max_lengths):
        probabilities = estimate_from_samples(candidates, [sample.tokens[:max_length] for sample in samples])
        utilities = compute_expected_bleu(candidates, probabilities, settings.references, settings.brevity)
        utilities_by_source.append(utilities)
    return utilities_by_source
