"""The attention weights of one text, labeled for plotting as a heat map."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class AttentionMap(NamedTuple):
    mr: str
    # Column labels: `slot[value]` for each slot value, plus one for the absent slots if the model attends to them.
    slots: list[str]
    words: list[str]  # row labels: the tokens of the text
    weights: NDArray[np.float32]  # [words, slots]; each row sums to 1
    # For each token, the index in `slots` of the slot value that the verifier aligns it with, or None.
    aligned_slot_indices: Sequence[int | None] = ()
    is_supervised: bool = False  # the model was trained with an alignment loss
    is_template_text: bool = False  # the text comes from the template generator, and the model only force-decoded it

    def to_dict(self) -> dict[str, object]:
        """Return the labels and the weights as JSON values. The weights are rounded to integer percentages."""
        return {"slots": self.slots, "words": self.words, "weights": (100 * self.weights).round().astype(int).tolist()}


def compute_alignment_accuracy(attention_maps: Iterable[AttentionMap]) -> float | None:
    """Return the fraction of aligned tokens whose highest attention weight is on the aligned slot value.

    Return None if no token is aligned with a slot value.
    """
    is_correct = [
        token_weights.argmax() == slot_index
        for attention_map in attention_maps
        for token_weights, slot_index in zip(attention_map.weights, attention_map.aligned_slot_indices)
        if slot_index is not None
    ]
    return round(float(np.mean(is_correct)), 6) if is_correct else None
