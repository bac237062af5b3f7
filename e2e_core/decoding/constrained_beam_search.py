"""Lexically constrained beam search, which restricts a model to texts that the slot verifier is likely to accept.

The search masks tokens that the MR does not license, repeated mentions of a slot value, and the end token while a
constraint is unsatisfied. It ranks partial hypotheses by their log-probability minus a penalty per unsatisfied
constraint, as in NeuroLogic decoding (Lu et al., 2021). A finished hypothesis leaves the beam and has no penalty.
For a spreadsheet, the search also stays on the n-gram graph of the training examples.
"""

from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch

from e2e_core.decoding.constraint_builder import ConstraintBuilder
from e2e_core.decoding.constraints import ConstraintState, ConstraintTracker, TokenScores
from e2e_core.decoding.hypotheses import Hypothesis
from e2e_core.models.base import Model
from e2e_core.slots.delexicalization import DelexicalizedMR
from e2e_core.slots.ngram_graph import END_TOKEN, START_CONTEXT, Context, advance_context, normalize_token

# All four constants are in units of log-probability.
# Penalty per unsatisfied constraint: approximately the log-probability that realizing one slot value costs.
CONSTRAINT_PENALTY = 2.0
# Less probable tokens are masked, because forcing them makes the text disfluent (Hewitt et al., 2022).
MIN_TOKEN_LOG_PROBABILITY = -7.0
# Added per token, to offset part of the model's bias toward short hypotheses.
TOKEN_REWARD = 0.4
# A hypothesis is pruned once its score is this far below the best score for its source.
MAX_SCORE_GAP = 8.0


class PartialHypothesis(NamedTuple):
    """An unfinished hypothesis, which occupies one row of the decoder state."""

    source_index: int
    parent_row: int  # the decoder row of its prefix at the previous step
    token_ids: tuple[int, ...] = ()
    log_probability: float = 0.0  # includes TOKEN_REWARD for each token
    constraint_state: ConstraintState = ConstraintState()
    context: Context = START_CONTEXT  # its node in the n-gram graph


@torch.inference_mode()
def run_constrained_beam_search(
    model: Model,
    constraint_builder: ConstraintBuilder,
    sources: Sequence[DelexicalizedMR],
    max_length: int,
    beam_size: int,
    *,
    is_ordered: bool = False,
) -> list[list[Hypothesis]]:
    """Return the finished hypotheses of each source, by descending `log_probability`. A list may be empty.

    :param max_length: Maximum number of decoding steps.
    :param beam_size: Maximum number of unfinished hypotheses per source.
    :param is_ordered: Whether a hypothesis must realize the slot values in the order of its source.
    """
    vocabulary = model.decode(range(model.vocabulary_size))
    token_word_sets = list(map(constraint_builder.get_word_set, vocabulary))
    get_ngram_bias = cache(partial(_compute_ngram_bias, model, constraint_builder.ngram_successors))
    trackers = [
        ConstraintTracker(constraint_builder, source, token_word_sets, is_ordered=is_ordered) for source in sources
    ]
    finished_by_source: list[list[Hypothesis]] = [[] for _ in sources]
    active_hypotheses = [PartialHypothesis(source_index=index, parent_row=index) for index in range(len(sources))]
    state = model.start([source.tokens for source in sources])
    last_ids = None

    for _ in range(max_length):
        state, logits = model.step(state, last_ids)
        if constraint_builder.schema.ngrams:
            logits = logits + torch.stack([get_ngram_bias(hypothesis.context) for hypothesis in active_hypotheses])
        log_probs = logits.log_softmax(1).cpu().numpy()  # [N, V]
        token_scores = np.where(log_probs >= MIN_TOKEN_LOG_PROBABILITY, log_probs + TOKEN_REWARD, -np.inf)

        continuations: list[PartialHypothesis] = []
        for source_index, group in groupby(enumerate(active_hypotheses), lambda item: item[1].source_index):
            beam = dict(group)
            tracker = trackers[source_index]
            finished = finished_by_source[source_index]
            finished.extend(_finish_hypotheses(model, tracker, beam, token_scores))
            best_finished_score = max((hypothesis.log_probability for hypothesis in finished), default=-np.inf)
            continuations.extend(_extend_hypotheses(tracker, beam, token_scores, beam_size, best_finished_score))
        if not continuations:
            break

        active_hypotheses = [
            hypothesis._replace(context=advance_context(hypothesis.context, vocabulary[hypothesis.token_ids[-1]]))
            for hypothesis in continuations
        ]
        parent_rows = [hypothesis.parent_row for hypothesis in active_hypotheses]
        state = model.reorder(state, torch.tensor(parent_rows, device=model.device))
        last_ids = torch.tensor([hypothesis.token_ids[-1] for hypothesis in active_hypotheses], device=model.device)

    return [sorted(finished, key=lambda hypothesis: -hypothesis.log_probability) for finished in finished_by_source]


def _compute_ngram_bias(model: Model, successors: dict[Context, set[str]], context: Context) -> torch.Tensor:
    """Return the bias [V] of the logits after `context`: 0 for its successors in the n-gram graph, else -inf."""
    allowed_tokens = successors.get(context, set())
    is_allowed = [normalize_token(token) in allowed_tokens for token in model.decode(range(model.vocabulary_size))]
    is_allowed[model.end_id] = END_TOKEN in allowed_tokens
    return torch.where(torch.tensor(is_allowed, device=model.device), 0.0, -torch.inf)


def _finish_hypotheses(
    model: Model, tracker: ConstraintTracker, beam: dict[int, PartialHypothesis], token_scores: TokenScores
) -> list[Hypothesis]:
    """Return a finished hypothesis for each one in `beam` that satisfies all constraints and may end here."""
    finished = []
    for row, hypothesis in beam.items():
        if not tracker.is_complete(hypothesis.constraint_state):
            continue
        end_score = float(token_scores[row, model.end_id])
        if end_score > -np.inf:
            tokens = model.decode(hypothesis.token_ids)
            log_probability = hypothesis.log_probability + end_score
            finished.append(Hypothesis(tokens, is_finished=True, log_probability=log_probability))
    return finished


def _extend_hypotheses(
    tracker: ConstraintTracker,
    beam: dict[int, PartialHypothesis],
    token_scores: TokenScores,
    beam_size: int,
    best_finished_score: float,
) -> list[PartialHypothesis]:
    """Return up to `beam_size` one-token continuations of one source's hypotheses, best first.

    :param beam: The source's unfinished hypotheses, by decoder row.
    :param token_scores: Next-token scores [N, V] of all decoder rows.
    :param best_finished_score: Score of the source's best finished hypothesis, or -inf if it has none.
    """
    rows = list(beam)
    parents = list(beam.values())
    parent_log_probs = np.array([[parent.log_probability] for parent in parents], np.float32)  # [K, 1]
    log_probs = token_scores[rows] + parent_log_probs  # [K, V]
    unsatisfied_counts = np.stack([tracker.get_unsatisfied_counts(parent.constraint_state) for parent in parents])
    scores = (log_probs - CONSTRAINT_PENALTY * unsatisfied_counts).ravel()  # [K * V]

    unpruned_indices = np.flatnonzero(scores > max(best_finished_score, scores.max()) - MAX_SCORE_GAP)
    top_indices = unpruned_indices[np.argsort(-scores[unpruned_indices], kind="stable")[:beam_size]]

    continuations = []
    for flat_index in top_indices.tolist():
        parent_index, token_id = divmod(flat_index, token_scores.shape[1])
        parent = parents[parent_index]
        continuation = PartialHypothesis(
            source_index=parent.source_index,
            parent_row=rows[parent_index],
            token_ids=(*parent.token_ids, token_id),
            log_probability=float(log_probs[parent_index, token_id]),
            constraint_state=tracker.advance_state(parent.constraint_state, token_id),
            context=parent.context,
        )
        continuations.append(continuation)
    return continuations
