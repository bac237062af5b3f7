"""Prediction of the n-grams in an MR's references: one logistic regression per n-gram, on the bag of source tokens.

MBR decoding can estimate the same probabilities from samples of the model. On a large corpus, the predictor is faster
and has no sampling noise.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from e2e_core.data.examples import Example, Tokens
from e2e_core.data.ngrams import (
    MAX_NGRAM_OCCURRENCES,
    MBR_NGRAM_ORDER,
    FloatArray,
    IntArray,
    count_ngrams,
    encode_bleu_tokens,
    normalize_bleu_token,
)
from e2e_core.models.vocabulary import Vocabulary

NGRAM_SEPARATOR = "\t"  # joins the tokens of an n-gram

MAX_NGRAM_COUNT = 4000  # number of predicted n-grams
MAX_WEIGHT_COUNT = 1_000_000  # source tokens times predicted n-grams
MAX_SELECTION_TEXT_COUNT = 3000  # size of the evenly spaced sample of texts from which the n-grams are selected
COUNTING_CHUNK_SIZE = 8192  # texts whose n-grams are counted at once, which bounds the memory use

STEP_COUNT = 200
BATCH_SIZE = 256
LEARNING_RATE = 0.2  # at the first step; decays linearly to zero
ADAM_BETAS = (0.8, 0.95)
L2_PENALTY = 0.5  # relative to the loss summed over all texts
MIN_BASE_RATE = 1e-4  # base rates are clamped this far from 0 and 1, so that their logits are finite


class NgramPredictor(nn.Module):
    """Predicts, for each of a fixed list of n-grams, the probability that a reference for an MR contains it."""

    def __init__(self, source_tokens: Sequence[str], ngrams: Sequence[str]) -> None:
        """Create an untrained predictor.

        :param source_tokens: The source vocabulary.
        :param ngrams: Sorted n-grams, joined with NGRAM_SEPARATOR. The k-th copy of an n-gram in this list represents
            its k-th occurrence in a text.
        """
        super().__init__()
        self.source = Vocabulary(source_tokens)
        self.ngrams = list(ngrams)
        self.layer = nn.Linear(len(self.source), len(ngrams))
        self.ngram_tokens = [ngram.split(NGRAM_SEPARATOR) for ngram in ngrams]
        self.occurrence_indices = np.arange(len(ngrams)) - np.searchsorted(ngrams, ngrams)  # 0 for each first copy
        self.is_unigram = np.array([len(tokens) == 1 for tokens in self.ngram_tokens])  # true for unigrams

    def forward(self, sources: Sequence[Tokens]) -> Tensor:
        """Return the logits [B, n-grams]."""
        features = np.zeros((len(sources), len(self.source)), np.float32)
        for bag_of_tokens, source in zip(features, sources):
            bag_of_tokens[self.source.encode(source)] = 1
        logits: Tensor = self.layer(torch.from_numpy(features))
        return logits

    @torch.inference_mode()
    def predict_probabilities(self, sources: Sequence[Tokens]) -> FloatArray:
        """Return the probability [B, n-grams] that a reference for each source contains each of `self.ngrams`."""
        return self.forward(sources).sigmoid().double().numpy()

    def find_ngrams(self, token_sequences: Sequence[Tokens]) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield the occurrences of `self.ngrams` in tokenized texts, for each n-gram order.

        Each item is a pair of parallel arrays: indices into `token_sequences`, and indices into `self.ngrams`.
        """
        # The predictor's n-grams are counted as additional texts, so that they get the same n-gram ids.
        encoded = encode_bleu_tokens([*self.ngram_tokens, *token_sequences])
        for order, counts in enumerate(count_ngrams(encoded, MBR_NGRAM_ORDER), 1):
            predictor_counts, text_counts = counts.split_at(len(self.ngrams))

            has_order = encoded.lengths[predictor_counts.text_indices] == order  # excludes parts of longer n-grams
            ngram_ids = predictor_counts.ngram_ids[has_order]
            columns = predictor_counts.text_indices[has_order]
            column_by_occurrence_id = np.full(counts.distinct_count * MAX_NGRAM_OCCURRENCES, -1, np.int32)
            column_by_occurrence_id[ngram_ids * MAX_NGRAM_OCCURRENCES + self.occurrence_indices[columns]] = columns

            text_indices, occurrence_ids = text_counts.expand_occurrences()
            occurrence_columns = column_by_occurrence_id[occurrence_ids]
            is_predicted = occurrence_columns >= 0
            yield text_indices[is_predicted], occurrence_columns[is_predicted]

    @classmethod
    def fit_predictor(cls, source_tokens: Sequence[str], examples: Sequence[Example]) -> Self:
        """Return a predictor for the most frequent target n-grams, trained on `examples`.

        :param source_tokens: The source vocabulary.
        """
        targets = [example.target for example in examples]
        ngram_count = min(MAX_NGRAM_COUNT, MAX_WEIGHT_COUNT // len(source_tokens))
        stride = 1 + len(targets) // MAX_SELECTION_TEXT_COUNT
        predictor = cls(source_tokens, _select_frequent_ngrams(targets[::stride], ngram_count))

        index_by_source: dict[Tokens, int] = {}
        source_indices = np.array(
            [index_by_source.setdefault(example.source, len(index_by_source)) for example in examples]
        )
        ngram_counts = np.zeros((len(index_by_source), len(predictor.ngrams)), np.int32)
        for start in range(0, len(targets), COUNTING_CHUNK_SIZE):
            for text_indices, columns in predictor.find_ngrams(targets[start : start + COUNTING_CHUNK_SIZE]):
                np.add.at(ngram_counts, (source_indices[start + text_indices], columns), np.int32(1))
        text_counts = np.bincount(source_indices)
        predictor._fit_weights(list(index_by_source), torch.from_numpy(ngram_counts), torch.from_numpy(text_counts))
        return predictor

    def _fit_weights(self, sources: list[Tokens], ngram_counts: Tensor, text_counts: Tensor) -> None:
        """Set the biases to the logits of the base rates, and train the weights on the binary cross-entropy.

        :param sources: The distinct sources.
        :param ngram_counts: [sources, n-grams] Number of texts of each source that contain each n-gram.
        :param text_counts: [sources] Number of texts of each source.
        """
        nn.init.zeros_(self.layer.weight)
        base_rates = ngram_counts.sum(0, dtype=ngram_counts.dtype) / text_counts.sum()
        self.layer.bias.data = base_rates.logit(MIN_BASE_RATE)
        optimizer = torch.optim.Adam(
            [self.layer.weight], lr=LEARNING_RATE, betas=ADAM_BETAS, weight_decay=L2_PENALTY, fused=True
        )
        batches = np.random.default_rng(0).integers(len(sources), size=(STEP_COUNT, BATCH_SIZE))
        for step, indices in enumerate(batches):
            optimizer.zero_grad()
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / STEP_COUNT)
            logits = self.forward([sources[index] for index in indices])
            logit_gradients = logits.detach().sigmoid() * text_counts[indices, None] - ngram_counts[indices]
            logits.backward(logit_gradients * (len(sources) / BATCH_SIZE))
            optimizer.step()


def _select_frequent_ngrams(token_sequences: Sequence[Tokens], ngram_count: int) -> list[str]:
    """Return the `ngram_count` n-grams with the highest document frequency, sorted.

    The k-th occurrence of an n-gram in a text counts as a separate n-gram, so the result can contain duplicates.
    """
    document_frequencies: Counter[tuple[str, int]] = Counter()
    for sequence in token_sequences:
        tokens = list(map(normalize_bleu_token, sequence))
        frequencies = Counter(
            NGRAM_SEPARATOR.join(tokens[start : start + order])
            for order in range(1, MBR_NGRAM_ORDER + 1)
            for start in range(len(tokens) - order + 1)
        )
        document_frequencies.update(
            (ngram, occurrence_index)
            for ngram, frequency in frequencies.items()
            for occurrence_index in range(min(frequency, MAX_NGRAM_OCCURRENCES))
        )
    return sorted(ngram for (ngram, _), _ in document_frequencies.most_common(ngram_count))
