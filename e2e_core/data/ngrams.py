"""Vectorized n-gram counting over many texts, for the metrics and for minimum Bayes risk (MBR) reranking."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.signedinteger[Any]]
FloatArray = NDArray[np.float64]

# Maximum n-gram order of the BLEU score that MBR maximizes.
MBR_NGRAM_ORDER = 4
# Maximum number of occurrences of one n-gram in one text that count toward that score.
MAX_NGRAM_OCCURRENCES = 4

# Number of bits available for a non-negative int64.
_MAX_PACKED_BITS = 63
_END_OF_TEXT_ID = -1


class EncodedTexts(NamedTuple):
    """Tokenized texts, with each token encoded as its index in `vocabulary`."""

    token_ids: IntArray  # [tokens]; all texts, concatenated
    lengths: IntArray  # [texts]; the token count of each text
    vocabulary: list[str]

    @staticmethod
    def from_texts(tokenized_texts: Iterable[Iterable[str]]) -> "EncodedTexts":
        """Return the encoded texts, with token ids assigned in order of first occurrence."""
        ids_by_token: dict[str, int] = defaultdict(count().__next__)
        token_ids = array("i")
        offsets = [0]
        for tokens in tokenized_texts:
            token_ids.extend(map(ids_by_token.__getitem__, tokens))
            offsets.append(len(token_ids))
        return EncodedTexts(np.asarray(token_ids), np.diff(offsets), list(ids_by_token))

    def retokenize(self, tokenize: Callable[[str], Iterable[str]]) -> "EncodedTexts":
        """Return the texts with each token replaced by its subtokens.

        :param tokenize: Splits a token into subtokens. It is called once for each vocabulary entry.
        """
        subtokens = EncodedTexts.from_texts(map(tokenize, self.vocabulary))  # one sequence per vocabulary entry
        subtoken_counts = subtokens.lengths[self.token_ids]  # [tokens]
        output_offsets = np.append(0, subtoken_counts.cumsum())  # [tokens + 1]
        # For each token, the distance from its subtokens in the output to the same subtokens in `subtokens`.
        shifts = subtokens.lengths.cumsum()[self.token_ids] - output_offsets[1:]
        source_indices = np.repeat(shifts, subtoken_counts) + np.arange(output_offsets[-1])
        lengths = np.diff(output_offsets[self.lengths.cumsum()], prepend=0)
        return EncodedTexts(subtokens.token_ids[source_indices], lengths, subtokens.vocabulary)

    def iter_texts(self) -> Iterator[list[int]]:
        """Return an iterator over the token ids of each text."""
        offsets = [0, *self.lengths.cumsum().tolist()]
        return (self.token_ids[start:end].tolist() for start, end in pairwise(offsets))


def normalize_bleu_token(token: str) -> str:
    """Return a model token as BLEU counts it: lowercased and without its leading space."""
    return token.strip().lower()


def encode_bleu_tokens(tokenized_texts: Iterable[Iterable[str]]) -> EncodedTexts:
    """Return the encoded texts, with `normalize_bleu_token` applied to each token."""
    return EncodedTexts.from_texts(tokenized_texts).retokenize(lambda token: [normalize_bleu_token(token)])


class NgramCounts(NamedTuple):
    """A sparse n-gram-by-text count matrix for one order n, with entries sorted by n-gram id and then text index."""

    ngram_ids: IntArray  # [entries]
    text_indices: IntArray  # [entries]
    frequencies: IntArray  # [entries]
    prefix_ids: IntArray  # [distinct n-grams]; the id of the first n - 1 tokens in the counts of order n - 1

    @property
    def distinct_count(self) -> int:
        """The number of distinct n-grams."""
        return len(self.prefix_ids)

    def compute_keys(self, group_indices: IntArray | None = None) -> IntArray:
        """Return an int64 key for each entry: the n-gram id in the high 32 bits, the text index in the low 32 bits.

        :param group_indices: Maps each text index to an index that replaces it, such as the segment of a reference.
        """
        indices = self.text_indices if group_indices is None else group_indices[self.text_indices]
        return self.ngram_ids.astype(np.int64) << 32 | indices

    def expand_occurrences(self) -> tuple[IntArray, IntArray]:
        """Return the text index and the occurrence id of each occurrence of an n-gram in a text.

        The k-th occurrence has the id `ngram_id * MAX_NGRAM_OCCURRENCES + k`, for 0 <= k < MAX_NGRAM_OCCURRENCES.
        """
        occurrence_mask = self.frequencies[:, None] > np.arange(MAX_NGRAM_OCCURRENCES)  # [entries, occurrences]
        entry_indices, occurrence_indices = np.divmod(np.flatnonzero(occurrence_mask), MAX_NGRAM_OCCURRENCES)
        occurrence_ids = self.ngram_ids[entry_indices] * MAX_NGRAM_OCCURRENCES + occurrence_indices
        return self.text_indices[entry_indices], occurrence_ids

    def split_at(self, text_count: int) -> tuple["NgramCounts", "NgramCounts"]:
        """Return the counts of the first `text_count` texts, and those of the remaining texts, reindexed from 0."""
        return (
            self._select_entries(self.text_indices < text_count, text_offset=0),
            self._select_entries(self.text_indices >= text_count, text_offset=text_count),
        )

    def _select_entries(self, mask: NDArray[np.bool_], text_offset: int) -> "NgramCounts":
        indices = np.flatnonzero(mask)
        return NgramCounts(
            self.ngram_ids[indices],
            self.text_indices[indices] - text_offset,
            self.frequencies[indices],
            self.prefix_ids,
        )


def count_ngrams(texts: EncodedTexts, max_order: int) -> Iterator[NgramCounts]:
    """Yield the n-gram counts of `texts` for each order from 1 to `max_order`.

    Each order requires one sort of the start positions of its n-grams, by (prefix id, last token id).
    """
    token_ids = np.insert(texts.token_ids, texts.lengths.cumsum(), _END_OF_TEXT_ID)
    vocabulary_size = max(1, len(texts.vocabulary))
    text_index_by_position = np.repeat(np.arange(len(texts.lengths), dtype=np.int32), texts.lengths + 1)
    start_positions = np.arange(len(token_ids), dtype=np.int32)
    ngram_ids = np.zeros(len(token_ids), np.int32)  # for each start position; initially the empty prefix
    for prefix_length in range(max_order):
        last_token_ids = token_ids[start_positions + prefix_length]
        is_within_text = last_token_ids != _END_OF_TEXT_ID
        keys = (ngram_ids * np.int64(vocabulary_size) + last_token_ids)[is_within_text]
        keys, start_positions = _sort_by_key(keys, start_positions[is_within_text])

        is_new_ngram = compute_run_start_mask(keys)
        ngram_ids = is_new_ngram.cumsum(dtype=np.int32) - 1
        text_indices = text_index_by_position[start_positions]
        entry_starts = np.flatnonzero(is_new_ngram | compute_run_start_mask(text_indices))
        yield NgramCounts(
            ngram_ids=ngram_ids[entry_starts],
            text_indices=text_indices[entry_starts],
            frequencies=np.diff(entry_starts, append=len(keys)).astype(np.int32),
            prefix_ids=keys[is_new_ngram] // vocabulary_size,
        )


def _sort_by_key(keys: IntArray, positions: IntArray) -> tuple[IntArray, IntArray]:
    """Return both arrays, sorted by key and then by position."""
    position_bits = int(positions.max(initial=0)).bit_length()
    key_bits = int(keys.max(initial=0)).bit_length()
    if key_bits + position_bits > _MAX_PACKED_BITS:
        permutation = np.lexsort([positions, keys])
        return keys[permutation], positions[permutation]
    packed = keys << position_bits | positions  # sorting one int64 array is several times as fast as lexsort
    packed.sort()
    position_mask = (1 << position_bits) - 1
    return packed >> position_bits, (packed & position_mask).astype(positions.dtype)


def compute_run_start_mask(values: IntArray) -> NDArray[np.bool_]:
    """Return a mask that is True at the first element of each run of equal values."""
    return np.append(np.ones(len(values[:1]), bool), values[1:] != values[:-1])


def look_up_sorted(keys: IntArray, values: IntArray, query_keys: IntArray) -> IntArray:
    """Return the value for each of `query_keys`, or 0 if it is not in `keys`.

    :param keys: Keys in ascending order.
    :param values: The value for each of `keys`.
    """
    if not len(keys):
        return np.zeros_like(query_keys)
    indices = np.searchsorted(keys, query_keys).clip(max=len(keys) - 1)
    return np.where(keys[indices] == query_keys, values[indices], 0)


def sum_by_index(indices: IntArray, values: IntArray | FloatArray, size: int) -> FloatArray:
    """Return an array of length `size` whose element i is the sum of `values[indices == i]`."""
    return np.bincount(indices, values, size).astype(np.float64)
