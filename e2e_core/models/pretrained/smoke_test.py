"""A smoke test of a pretrained model, which runs the code of the train stage on one example."""

from pathlib import Path

import torch

from e2e_core.data.examples import Example
from e2e_core.models.pretrained.network import build_network, convert_model_errors, load_config
from e2e_core.models.pretrained.transformer import Transformer
from e2e_core.models.settings import ModelSettings
from e2e_core.models.vocabulary import SPECIAL_TOKENS
from e2e_core.slots.schema import Schema

_EXAMPLE = Example(("color[red]", "size[small]"), (" It", " is", " small", " and", " red"), [None, None, 1, None, 0])
# Maximum difference between the logits of incremental decoding and of teacher forcing: rounding errors are smaller.
MAX_LOGIT_DIFFERENCE = 0.01


def validate_architecture(settings: ModelSettings, model_directory: Path) -> None:
    """Raise an InputError unless the configuration in `model_directory` is supported. No weights are read."""
    with convert_model_errors(settings.pretrained), torch.device("meta"):
        build_network(load_config(model_directory), len(SPECIAL_TOKENS), len(SPECIAL_TOKENS))


def run_smoke_test(settings: ModelSettings) -> None:
    """Raise an InputError unless the model loads, and its incremental decoding agrees with teacher forcing."""
    with convert_model_errors(settings.pretrained), torch.no_grad():
        vocabularies = {"source": _EXAMPLE.source, "target": _EXAMPLE.target}
        model = Transformer.from_pretrained(settings, vocabularies, Schema()).eval()
        sources = [_EXAMPLE.source, _EXAMPLE.source[:1]]  # different lengths, so that one is padded
        targets = torch.tensor([model.encode(_EXAMPLE).target] * len(sources))
        row_indices = torch.tensor([1, 0, 0])  # as in a beam search, an MR has several hypotheses
        expected_logits = model(model.encode_sources(sources), targets).logits[row_indices, 1]

        state, _ = model.step(model.start(sources), None)
        _, logits = model.step(model.reorder(state, row_indices), targets[row_indices, 0])
        is_unmasked = ~logits.isneginf()
        if not torch.allclose(logits[is_unmasked], expected_logits[is_unmasked], atol=MAX_LOGIT_DIFFERENCE):
            raise ValueError("its logits are not finite, or differ between training and decoding")
