"""The search for a spreadsheet's content plans. Rows with the same plan share one search."""

import random
from collections.abc import Sequence

from e2e_core.data.examples import Tokens
from e2e_core.decoding.constrained_beam_search import run_constrained_beam_search
from e2e_core.decoding.constraint_builder import ConstraintBuilder
from e2e_core.decoding.hypotheses import Hypothesis
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.models.base import Model
from e2e_core.slots.content_selection import hash_row
from e2e_core.slots.delexicalization import DelexicalizedMR
from e2e_core.slots.schema import SlotValue

# For each pass: the content plans of a row that it searches, and whether it keeps their order. Most rows need one pass.
PLAN_PASSES = ((slice(0, 1), True), (slice(1, 4), True), (slice(0, 4), False), (slice(4, None), True))
# On the n-gram graph, few tokens can follow a hypothesis, so `decode.beam_size` is divided by this.
BEAM_SIZE_DIVISOR = 4
# Maximum noise that is added to the log-probability of a candidate.
MAX_RANKING_NOISE = 3.0
MAX_CACHED_PLAN_COUNT = 10_000


class PlanSearch:
    """Runs constrained beam search for content plans, and caches their candidates."""

    def __init__(self, model: Model, constraint_builder: ConstraintBuilder, settings: DecodeSettings) -> None:
        """:param settings: Decoding options, with a nonzero `max_length`."""
        self.model = model
        self.constraint_builder = constraint_builder
        self.max_length = settings.max_length
        self.beam_size = max(1, settings.beam_size // BEAM_SIZE_DIVISOR)
        self._caches: dict[bool, dict[Tokens, list[Hypothesis]]] = {False: {}, True: {}}  # by `is_ordered`

    def search_plans(self, sources: Sequence[DelexicalizedMR], *, is_ordered: bool) -> dict[Tokens, list[Hypothesis]]:
        """Return the candidates of each plan by descending log-probability, keyed by its source tokens.

        :param is_ordered: Whether a candidate must realize the slot values in the order of its plan.
        """
        cache = self._caches[is_ordered]
        new_sources = list({source.tokens: source for source in sources if source.tokens not in cache}.values())
        new_candidates: dict[Tokens, list[Hypothesis]] = {}
        batch_size = max(1, self.model.max_search_rows // self.beam_size)
        for start in range(0, len(new_sources), batch_size):
            batch = new_sources[start : start + batch_size]
            candidate_lists = run_constrained_beam_search(
                self.model, self.constraint_builder, batch, self.max_length, self.beam_size, is_ordered=is_ordered
            )
            new_candidates.update(zip((source.tokens for source in batch), candidate_lists))
        if len(cache) < MAX_CACHED_PLAN_COUNT:
            cache.update(new_candidates)
        return cache | new_candidates


def perturb_ranking(candidates: Sequence[Hypothesis], slot_values: Sequence[SlotValue]) -> list[Hypothesis]:
    """Return `candidates` by log-probability plus noise, so that rows with the same plan can get different texts.

    :param slot_values: The row, which seeds the noise.
    """
    rng = random.Random(hash_row(slot_values))
    return sorted(candidates, key=lambda candidate: -candidate.log_probability - rng.uniform(0, MAX_RANKING_NOISE))
