"""Migrations from each released bundle format to the next."""

from typing import Any, NamedTuple

from torch import Tensor

from e2e_core.models.settings import DEFAULT_PRETRAINED

# Format 3 adds `Slot.redacted` and `Slot.private`. Their defaults describe an older bundle, which redacts no value.
FORMAT_VERSION = 3

# Tensor keys of format 1, and their names in format 2.
_FORMAT_2_TENSOR_KEYS = {
    "embedding": "embedding.weight",
    "encoder": "encoder.layer.weight",
    "encoder_bias": "encoder.layer.bias",
    "key": "decoder.attention.key.weight",
    "query": "decoder.attention.query.weight",
    "attention_bias": "decoder.attention.query.bias",
    "energy": "decoder.attention.energy.weight",
    "join": "decoder.join.weight",
    "join_bias": "decoder.join.bias",
    "gru_input": "decoder.gru.weight_ih_l0",
    "gru_input_bias": "decoder.gru.bias_ih_l0",
    "gru_state": "decoder.gru.weight_hh_l0",
    "gru_state_bias": "decoder.gru.bias_hh_l0",
    "output": "output.weight",
    "output_bias": "output.bias",
}

# Format 1 supported only the baseline architecture, so it did not store these model settings.
_FORMAT_1_MODEL_SETTINGS = {
    "encoder": "mlp",
    "decoder": "bahdanau",
    "attention_score": "additive",
    "attend_absent": True,
    "type": "gru",
    "pretrained": DEFAULT_PRETRAINED,
    "summed_positions": 0,
    "readout": 256,
}
# The decoder of a bundle that does not store these model settings, such as any of formats 1 and 2.
_DECODER_SETTINGS = {"cell": "gru", "layers": 1}
# The vocabularies of format 1 start with this many special tokens, which format 2 omits.
_FORMAT_1_SPECIAL_TOKEN_COUNT = 4


class StoredBundle(NamedTuple):
    """The parsed contents of config.json, vocabularies.json and model.safetensors."""

    config: dict[str, Any]
    vocabularies: dict[str, list[str]]
    tensors: dict[str, Tensor]


def migrate_bundle(stored: StoredBundle) -> StoredBundle:
    """Return the contents of a bundle, converted to format FORMAT_VERSION."""
    if stored.config["format_version"] == 1:
        stored = _migrate_format_1(stored)
    model_settings = _DECODER_SETTINGS | stored.config["model"]
    return stored._replace(config=stored.config | {"format_version": FORMAT_VERSION, "model": model_settings})


def _migrate_format_1(stored: StoredBundle) -> StoredBundle:
    config = stored.config | {"format_version": 2, "model": _FORMAT_1_MODEL_SETTINGS | stored.config["model"]}
    vocabularies = {name: tokens[_FORMAT_1_SPECIAL_TOKEN_COUNT:] for name, tokens in stored.vocabularies.items()}
    tensors = {
        _FORMAT_2_TENSOR_KEYS.get(key, key): tensor[None] if key == "energy" else tensor  # energy: [A] -> [1, A]
        for key, tensor in stored.tensors.items()
    }
    return StoredBundle(config, vocabularies, tensors)
