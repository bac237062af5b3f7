"""An implementation of `Model` that wraps a pretrained encoder-decoder."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple, Self, cast

import torch
from torch import Tensor
from torch.nn.functional import one_hot
from transformers import DynamicCache, EncoderDecoderCache

from e2e_core.data.examples import Example, Tokens
from e2e_core.data.tokens import PLACEHOLDER_START, format_placeholder
from e2e_core.models.base import IGNORE_INDEX, EncodedExample, Model, ModelOutput, shift_tokens_right
from e2e_core.models.pretrained.attention import QueryLayout, build_additive_mask
from e2e_core.models.pretrained.download import resolve_model_directory
from e2e_core.models.pretrained.network import PretrainedCheckpoint, build_network
from e2e_core.models.pretrained.prompt import SEPARATOR, build_prompt, parse_source_token
from e2e_core.models.settings import ModelSettings
from e2e_core.models.vocabulary import END_ID, PAD_ID, START_ID, UNKNOWN_ID, Vocabulary
from e2e_core.slots.phrases import humanize_name
from e2e_core.slots.schema import Schema

# Attention maps and the alignment loss use the mean cross-attention over all heads of this many final layers.
AVERAGED_LAYER_COUNT = 3
# Lower bound of a learning rate multiplier, so that a zero-initialized parameter is still updated.
MIN_LR_SCALE = 1e-3
# Maximum number of slot values whose embeddings are averaged to initialize a placeholder's embedding.
MAX_PLACEHOLDER_VALUE_COUNT = 20


class TransformerSearchState(NamedTuple):
    mr_indices: Tensor  # [B] the MR of each hypothesis
    cache: EncoderDecoderCache  # keys and values: per hypothesis for self-attention, per MR for cross-attention
    encoder_states: Tensor  # [MRs, S, H]
    attention_mask: Tensor  # [MRs, 1, 1, S]
    placeholder_bias: Tensor  # [MRs, V] added to the logits: -inf for the placeholders that the MR lacks, else 0


class Transformer(Model):
    """A pretrained encoder-decoder whose vocabulary is replaced by that of the corpus."""

    is_pretrained = True
    storage_dtype = torch.bfloat16  # half the size of float32, and the training precision on a CPU with bf16
    min_shard_size = 4
    max_search_rows = 192  # each hypothesis takes about a megabyte

    def __init__(
        self, settings: ModelSettings, vocabularies: Mapping[str, Sequence[str]], config: Mapping[str, Any]
    ) -> None:
        """Create a model whose weights the caller must load.

        :param vocabularies: "target" lists the target tokens, and "source" the prompt tokens that are not among them.
        :param config: The Transformers configuration of the pretrained model.
        """
        super().__init__(settings, vocabularies["target"])
        self.source = Vocabulary([*vocabularies["target"], *vocabularies["source"]])
        self.config = dict(config)
        self.network = build_network(config, len(self.source), len(self.target))

    @classmethod
    def from_pretrained(
        cls, settings: ModelSettings, vocabularies: Mapping[str, Sequence[str]], schema: Schema
    ) -> Self:
        """Return a model for fine-tuning, initialized from `settings.pretrained`.

        :param vocabularies: The "source" and "target" token lists of the preprocessed corpus.
        """
        prompt_tokens = {token for source_token in vocabularies["source"] for token in build_prompt([source_token])}
        prompt_only_tokens = sorted(prompt_tokens - set(vocabularies["target"]))
        checkpoint = PretrainedCheckpoint(resolve_model_directory(settings.pretrained))
        model = cls(settings, {"source": prompt_only_tokens, "target": vocabularies["target"]}, checkpoint.config)
        surface_forms = [_get_initial_surface_forms(schema, token) for token in model.source.tokens]
        checkpoint.transfer_weights(model.network, surface_forms)
        return model

    def forward(self, sources: Tensor, targets: Tensor) -> ModelOutput:
        output = self.network(
            input_ids=sources,
            attention_mask=sources != PAD_ID,
            decoder_input_ids=shift_tokens_right(targets),
            output_attentions=True,
            use_cache=False,
        )
        prompt_attention = torch.stack(output.cross_attentions[-AVERAGED_LAYER_COUNT:]).mean((0, 2))  # [B, T, S]
        # Sum the attention over the prompt tokens of each source token.
        separators = (sources == self.source.ids[SEPARATOR]).long()
        source_token_indices = separators.cumsum(1) - separators  # [B, S]
        pooling_matrix = one_hot(source_token_indices, sources.shape[1])  # [B, S, S]
        return ModelOutput(output.logits, prompt_attention @ pooling_matrix.to(prompt_attention.dtype))

    def start(self, sources: Sequence[Tokens]) -> TransformerSearchState:
        source_ids = self.encode_sources(sources)
        mask = source_ids != PAD_ID
        placeholders = [token.strip() if PLACEHOLDER_START in token else None for token in self.target.tokens]
        is_allowed = [
            [placeholder is None or placeholder in source for placeholder in placeholders] for source in sources
        ]
        return TransformerSearchState(
            mr_indices=torch.arange(len(sources), device=self.device),
            cache=EncoderDecoderCache(DynamicCache(), DynamicCache()),
            encoder_states=self.network.get_encoder()(input_ids=source_ids, attention_mask=mask).last_hidden_state,
            attention_mask=build_additive_mask(mask),
            placeholder_bias=torch.where(torch.tensor(is_allowed, device=self.device), 0.0, -torch.inf),
        )

    def step(self, state: TransformerSearchState, previous_ids: Tensor | None) -> tuple[TransformerSearchState, Tensor]:
        input_ids = torch.full_like(state.mr_indices, START_ID) if previous_ids is None else previous_ids
        output = self.network(
            encoder_outputs=(state.encoder_states,),
            attention_mask=state.attention_mask,
            decoder_input_ids=input_ids[:, None],
            cache=state.cache,
            use_cache=True,
            query_layout=QueryLayout.from_mr_indices(state.mr_indices),  # forwarded to `apply_attention`
        )
        logits = output.logits[:, 0] + state.placeholder_bias[state.mr_indices]
        return state, self.mask_special_tokens(logits, previous_ids)

    def reorder(self, state: TransformerSearchState, row_indices: Tensor) -> TransformerSearchState:
        state.cache.self_attention_cache.reorder_cache(cast("torch.LongTensor", row_indices))
        return state._replace(mr_indices=state.mr_indices[row_indices])

    def encode(self, example: Example) -> EncodedExample:
        """Return the example as token ids. Unknown target tokens become IGNORE_INDEX, so the loss excludes them."""
        encoded = super().encode(example)
        target = [IGNORE_INDEX if token_id == UNKNOWN_ID else token_id for token_id in encoded.target]
        return encoded._replace(target=target)

    def get_lr_scales(self) -> dict[str, float]:
        """Return the RMS of each parameter as its learning rate multiplier, as in Adafactor (Shazeer and Stern, 2018).

        T5's parameters differ in magnitude by a factor of 100, and BART's are all smaller, so no single learning rate
        suits them.
        """
        return {
            name: max(float(parameter.detach().square().mean().sqrt()), MIN_LR_SCALE)
            for name, parameter in self.named_parameters()
        }

    def source_ids(self, source: Tokens) -> list[int]:
        return [*self.source.encode(build_prompt(source)), END_ID]

    def compute_attention(self, example: Example) -> Tensor:
        """Return the attention weights, renormalized without the prompt's end token, which is an attention sink."""
        weights = super().compute_attention(example)
        return weights / weights.sum(1, keepdim=True)

    def get_vocabularies(self) -> dict[str, list[str]]:
        return {"source": self.source.tokens[len(self.target) :], "target": self.target.regular_tokens}


def _get_initial_surface_forms(schema: Schema, token: str) -> list[str]:
    """Return the strings whose subword embeddings initialize the embedding of `token`.

    For a placeholder, these are training values of its slot, with a different subset for each placeholder of the slot.
    For any other token, the token itself.
    """
    if PLACEHOLDER_START not in token:
        return [token]
    placeholder = token.strip()
    slot_name, _ = parse_source_token(placeholder)
    placeholder_index = next(index for index in count() if format_placeholder(slot_name, index) == placeholder)
    slot = schema.slots[slot_name]
    all_values = [*slot.seen, *filter(None, slot.values)]
    values = all_values[placeholder_index :: placeholder_index + 1][:MAX_PLACEHOLDER_VALUE_COUNT]
    if not values:
        values = [f"{placeholder_index + 2} {humanize_name(slot_name)}"]
    return [f" {value}" for value in values]
