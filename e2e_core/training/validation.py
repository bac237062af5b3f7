"""Evaluation of a model on the dev set between epochs."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import suppress

import numpy as np
import torch
from numpy.typing import NDArray

from e2e_core.data.examples import Example
from e2e_core.data.rows import Row
from e2e_core.decoding.greedy_search import run_greedy_search
from e2e_core.decoding.requests import GenerationRequest
from e2e_core.errors import InputError
from e2e_core.models.base import Model
from e2e_core.models.kernels import optimize_for_inference
from e2e_core.scoring.bleu import compute_text_bleu
from e2e_core.scoring.overlap import TokenizedCorpus
from e2e_core.slots.content_selection import select_required
from e2e_core.slots.delexicalization import DelexicalizedMR
from e2e_core.slots.relexicalization import relexicalize_tokens
from e2e_core.slots.schema import Schema
from e2e_core.training.batches import BatchLoader
from e2e_core.training.loss import compute_loss

# A dev set with more examples than both of these limits is subsampled at even intervals, to at most the larger limit.
MIN_VALIDATION_SIZE = 200
MAX_VALIDATION_FRACTION = 0.25  # of the number of training examples

MAX_VALIDATION_BATCH_SIZE = 256


class Validator:
    """Evaluates a model on an evenly spaced sample of the dev set."""

    def __init__(
        self, model: Model, schema: Schema, examples: Sequence[Example], rows: Sequence[Row], train_example_count: int
    ) -> None:
        """Subsample and encode the dev set.

        :param examples: The dev examples, for the loss.
        :param rows: The dev MRs with their references, for BLEU.
        :param train_example_count: The size of the training set, which limits the size of the subsample.
        """
        max_example_count = max(MIN_VALIDATION_SIZE, int(train_example_count * MAX_VALIDATION_FRACTION))
        stride = math.ceil(len(examples) / max_example_count)
        self.schema = schema
        self.dev_loader = BatchLoader(map(model.encode, examples[::stride]), model.device)
        self.batch_size = min(MAX_VALIDATION_BATCH_SIZE, model.max_search_rows // 4)
        self.sources: list[DelexicalizedMR] = []
        self.references = []
        for row in rows[::stride]:
            # Skip an MR that the model can't encode. The evaluate stage uses the template generator for it.
            with suppress(InputError):
                acts, slot_values = schema.validate_mr(row.mr)
                request = GenerationRequest(row.mr, acts, slot_values, select_required(schema, slot_values), [])
                for source in request.add_sources(schema, model.placeholders).sources[:1]:
                    self.sources.append(source)
                    self.references.append(row.texts)

    def evaluate_model(self, model: Model, max_length: int, pool: Executor) -> tuple[float, float]:
        """Return the negative log-likelihood per token, and the official BLEU score of greedy decoding.

        :param max_length: Maximum length of a hypothesis, in tokens.
        :param pool: Processes the batches in parallel if the model is on a CPU.
        """
        inference_model = optimize_for_inference(model)
        map_batches = pool.map if model.device.type == "cpu" else map

        @torch.no_grad()
        def compute_batch_nll(example_indices: NDArray[np.int64]) -> float:
            return float(compute_loss(inference_model, self.dev_loader.get_batch(example_indices)).nll)

        def decode_batch(start_index: int) -> list[str]:
            sources = self.sources[start_index : start_index + self.batch_size]
            hypotheses = run_greedy_search(inference_model, [source.tokens for source in sources], max_length)
            return [
                relexicalize_tokens(self.schema, source.placeholders, hypothesis.tokens)
                for source, hypothesis in zip(sources, hypotheses)
            ]

        text_batches = map_batches(decode_batch, range(0, len(self.sources), self.batch_size))
        batch_nlls = map_batches(compute_batch_nll, self.dev_loader.plan_epoch(self.batch_size, seed=0, epoch=0))
        texts = [text for text_batch in text_batches for text in text_batch]
        bleu = compute_text_bleu(TokenizedCorpus(texts, self.references)).value if texts else 0.0
        return sum(batch_nlls) / self.dev_loader.token_count, bleu
