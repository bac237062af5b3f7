"""Construction of the Transformers network, with the corpus vocabulary instead of the pretrained subword vocabulary."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import (
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedModel,
)
from transformers.activations import NewGELUActivation
from transformers.initialization import no_init_weights
from transformers.utils import logging

from e2e_core.errors import InputError, format_choices
from e2e_core.models.kernels import replace_modules
from e2e_core.models.pretrained.attention import ATTENTION_IMPLEMENTATION
from e2e_core.models.vocabulary import END_ID, PAD_ID, SPECIAL_TOKENS, START_ID

# oneDNN caches a kernel and its buffers for each batch shape. Its default of about 1,000 entries takes over a gigabyte.
os.environ.setdefault("LRU_CACHE_CAPACITY", "16")
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
logging.set_verbosity_error()
logging.disable_progress_bar()

_LOAD_OPTIONS: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


@contextmanager
def convert_model_errors(model_name: str | Path) -> Iterator[None]:
    """Re-raise an error from loading or running the pretrained model `model_name` as an InputError."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # a corrupt file or an unsupported architecture can raise any exception type
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"model.pretrained: {model_name} is corrupt, or is not an encoder-decoder model that can be fine-tuned "
            f"({type(error).__name__}: {reason}). Use an intact model of the T5 or BART family."
        ) from None


def load_config(model_directory: Path) -> dict[str, Any]:
    """Return the Transformers configuration of a text-to-text model, or raise a ValueError for another model."""
    config = AutoConfig.from_pretrained(model_directory, **_LOAD_OPTIONS)
    if type(config) not in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
        raise ValueError(f"its model_type, {config.model_type}, is not a text-to-text architecture")
    entries, _ = config.get_config_dict(model_directory)
    return {key: value for key, value in entries.items() if not key.startswith("_")}


def build_network(
    config: Mapping[str, Any], input_vocabulary_size: int, output_vocabulary_size: int
) -> PreTrainedModel:
    """Return an encoder-decoder whose weights the caller must load.

    :param config: The Transformers configuration of the pretrained model.
    :param input_vocabulary_size: Number of input embeddings, which the encoder and the decoder both use.
    :param output_vocabulary_size: Number of logits. The output vocabulary is a prefix of the input vocabulary.
    """
    overrides: dict[str, Any] = {
        "vocab_size": output_vocabulary_size,
        "pad_token_id": PAD_ID,
        "decoder_start_token_id": START_ID,
        "eos_token_id": END_ID,
    }
    with no_init_weights():
        network: PreTrainedModel = AutoModelForSeq2SeqLM.from_config(
            AutoConfig.for_model(**dict(config) | overrides),
            attn_implementation=ATTENTION_IMPLEMENTATION,
            dtype=torch.float32,
        )
    hidden_size = network.get_output_embeddings().in_features
    network.set_input_embeddings(nn.Embedding(input_vocabulary_size, hidden_size))
    network.set_output_embeddings(nn.Linear(hidden_size, output_vocabulary_size, bias=False))
    _disable_functional_dropout(network)
    return replace_modules(network, _create_fused_gelu)


def _disable_functional_dropout(network: nn.Module) -> None:
    """Set the dropout rates that are float attributes to 0, because training can seed only `nn.Dropout` modules."""
    for module in network.modules():
        for name, value in vars(module).items():
            if name.endswith(("dropout", "layerdrop")) and isinstance(value, float):
                setattr(module, name, 0.0)


def _create_fused_gelu(module: nn.Module) -> nn.Module | None:
    """`nn.GELU("tanh")` computes the same function as `NewGELUActivation`, in one operation instead of eight."""
    return nn.GELU("tanh") if isinstance(module, NewGELUActivation) else None


class PretrainedCheckpoint:
    """The configuration, network and tokenizer of a pretrained model, with its original subword vocabulary."""

    def __init__(self, model_directory: Path) -> None:
        with convert_model_errors(model_directory):
            self.config = load_config(model_directory)
            network, loading_info = AutoModelForSeq2SeqLM.from_pretrained(
                model_directory, use_safetensors=True, output_loading_info=True, **_LOAD_OPTIONS
            )
            if missing_keys := sorted(loading_info["missing_keys"]):  # Transformers initializes them randomly
                raise ValueError(f"its weights lack {format_choices(missing_keys, 3)}")
            self.network = network.float()
            self.tokenizer = AutoTokenizer.from_pretrained(model_directory, **_LOAD_OPTIONS)
            # A special token may lack an embedding, as <mask> does in bart-large-cnn.
            subword_ids = set(range(self.tokenizer.vocab_size)).difference(self.tokenizer.all_special_ids)
            if max(subword_ids) >= len(network.get_input_embeddings().weight):
                raise ValueError("its tokenizer has more subwords than its weights have embeddings")

    @torch.no_grad()
    def transfer_weights(self, network: PreTrainedModel, surface_forms: Sequence[Sequence[str]]) -> None:
        """Copy the pretrained weights into `network`, using fast vocabulary transfer (Gee et al., 2022).

        The embeddings of a token are initialized with the mean of the pretrained embeddings of its subwords.

        :param network: A network from `build_network`.
        :param surface_forms: For each token of the input vocabulary, the strings to split into subwords. A placeholder
            has several. The entries of the special tokens are ignored.
        """
        config = self.network.config
        # The pretrained ids for SPECIAL_TOKENS. The unknown token is initialized like the padding token.
        special_ids = (config.pad_token_id, config.decoder_start_token_id, config.eos_token_id, config.pad_token_id)
        subword_ids_by_token = [[special_id] for special_id in special_ids]
        for token_forms in surface_forms[len(SPECIAL_TOKENS) :]:
            subword_ids_by_token.append(
                [subword_id for surface_form in token_forms for subword_id in self._encode_subwords(surface_form)]
            )

        input_layer = self.network.get_input_embeddings()
        input_embeddings = [_average_embeddings(input_layer(torch.tensor(ids))) for ids in subword_ids_by_token]
        output_weight = self.network.get_output_embeddings().weight
        output_embeddings = [output_weight[ids].mean(0) for ids in subword_ids_by_token[: network.config.vocab_size]]

        pretrained_tensors = self.network.state_dict()
        for name, tensor in network.state_dict().items():
            if pretrained_tensors[name].shape == tensor.shape:
                tensor.copy_(pretrained_tensors[name])
            else:  # the shape depends on the vocabulary size
                tensor.zero_()
        network.get_input_embeddings().get_parameter("weight").copy_(torch.stack(input_embeddings))
        network.get_output_embeddings().weight.copy_(torch.stack(output_embeddings))

    def _encode_subwords(self, surface_form: str) -> list[int]:
        """Return the subword ids that `surface_form` has in the middle of a text.

        The dummy prefix "0" absorbs the word boundary that a tokenizer adds at the start of its input. A character
        outside the tokenizer's vocabulary yields its unknown id.
        """
        encoding = self.tokenizer(f"0{surface_form}", add_special_tokens=False, return_offsets_mapping=True)
        subword_ids = [
            subword_id for subword_id, (_, end) in zip(encoding.input_ids, encoding.offset_mapping) if end > 1
        ]
        return subword_ids or encoding.input_ids[-1:]


def _average_embeddings(embeddings: Tensor) -> Tensor:
    """Return the mean of the rows of `embeddings`, rescaled to their mean L2 norm."""
    mean_norm: Tensor = embeddings.norm(dim=1).mean()
    return nn.functional.normalize(embeddings.mean(0), dim=0) * mean_norm
