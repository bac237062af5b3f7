"""The Seq2Seq model: embedding, encoder, decoder with attention, and output layer."""

from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import NamedTuple

import torch
from torch import Tensor, nn

from e2e_core.data.examples import Tokens
from e2e_core.data.tokens import PLACEHOLDER_START
from e2e_core.models.base import Model, ModelOutput, shift_tokens_right
from e2e_core.models.gru.attention import Memory
from e2e_core.models.gru.decoders import DECODER_CLASSES
from e2e_core.models.gru.vocabulary import SourceVocabulary
from e2e_core.models.settings import ENCODERS, ModelSettings
from e2e_core.models.vocabulary import PAD_ID, START_ID

# Weight decay multiplier of the attention parameters. With the full weight decay, attention becomes uniform.
ATTENTION_WEIGHT_DECAY_SCALE = 0.1


class GRUSearchState(NamedTuple):
    hidden: Tensor  # [K, B, H]
    memory: Memory
    placeholder_bias: Tensor  # [B, placeholders] added to the logits: -inf if the MR lacks the placeholder, else 0


class Seq2Seq(Model):
    """An encoder and a recurrent decoder with attention, which share one embedding table."""

    is_attendable: Tensor  # [source vocabulary]
    placeholder_ids: Tensor  # [2, placeholders] ids in the target vocabulary (row 0) and the source vocabulary (row 1)

    def __init__(
        self, settings: ModelSettings, vocabularies: Mapping[str, Sequence[str]], slot_names: Sequence[str]
    ) -> None:
        super().__init__(settings, vocabularies["target"])
        self.source = SourceVocabulary(vocabularies["source"], slot_names)

        # One embedding matrix: the source tokens, followed by the target tokens.
        self.embedding = nn.Embedding(len(self.source) + len(self.target), settings.embedding)
        self.embedding_dropout = nn.Dropout(settings.embedding_dropout)
        self.encoder = resolve_name(f"{__package__}.encoders.{ENCODERS[settings.encoder]}")(settings)
        self.decoder = DECODER_CLASSES[settings.decoder](settings)
        self.output_dropout = nn.Dropout(settings.output_dropout)
        self.output = nn.Linear(self.decoder.output_size, len(self.target))
        for name, parameter in self.named_parameters():
            if "bias" in name:
                nn.init.zeros_(parameter)

        self.register_buffer("is_attendable", self._build_attendable_mask(), persistent=False)
        self.register_buffer("placeholder_ids", self._build_placeholder_ids(), persistent=False)

    def _build_attendable_mask(self) -> Tensor:
        """Absent-slot tokens contribute to the initial decoder state, but by default they receive no attention."""
        is_attendable = torch.ones(len(self.source), dtype=torch.bool)
        is_attendable[PAD_ID] = False
        if not self.settings.attend_absent:
            is_attendable[list(self.source.absent_slot_ids.values())] = False
        return is_attendable

    def _build_placeholder_ids(self) -> Tensor:
        """A placeholder that is not in the source vocabulary maps to START_ID, which occurs in no source."""
        target_ids = [token_id for token_id, token in enumerate(self.target.tokens) if PLACEHOLDER_START in token]
        source_ids = [self.source.ids.get(token.strip(), START_ID) for token in self.target.decode(target_ids)]
        return torch.tensor([target_ids, source_ids], dtype=torch.long)

    def forward(self, sources: Tensor, targets: Tensor) -> ModelOutput:
        memory, hidden = self.run_encoder(sources)
        output, _ = self.run_decoder(shift_tokens_right(targets), hidden, memory)
        return output

    def run_encoder(self, sources: Tensor) -> tuple[Memory, Tensor]:
        """Return the attention memory and the initial decoder state [K, B, H] for the source ids [B, S]."""
        embedded = self.embedding_dropout(self.embedding(sources))  # [B, S, E]
        states, summary = self.encoder(embedded, sources != PAD_ID)  # [B, S, H], [B, H]
        memory = Memory(
            values=self.decoder.value(states), keys=self.decoder.attention.key(states), mask=self.is_attendable[sources]
        )
        return memory, self.decoder.create_state(summary)

    def run_decoder(self, input_ids: Tensor, hidden: Tensor, memory: Memory) -> tuple[ModelOutput, Tensor]:
        """Return the next-token logits and attention weights, and the final decoder state [K, B, H].

        :param input_ids: The previous target token at each time step [B, T].
        :param hidden: The decoder state before the first time step [K, B, H].
        """
        embedded = self.embedding_dropout(self.embedding(input_ids + len(self.source)))  # [B, T, E]
        outputs, attention, hidden = self.decoder(embedded, hidden, memory)
        return ModelOutput(self.output(self.output_dropout(outputs)), attention), hidden

    def start(self, sources: Sequence[Tokens]) -> GRUSearchState:
        source_ids = self.encode_sources(sources)
        memory, hidden = self.run_encoder(source_ids)
        has_placeholder = (source_ids[:, :, None] == self.placeholder_ids[1]).any(1)  # [B, placeholders]
        return GRUSearchState(hidden, memory, torch.where(has_placeholder, 0.0, -torch.inf))

    def step(self, state: GRUSearchState, previous_ids: Tensor | None) -> tuple[GRUSearchState, Tensor]:
        if previous_ids is None:
            input_ids = torch.full((len(state.memory.mask),), START_ID, device=self.device)
        else:
            input_ids = previous_ids
        output, hidden = self.run_decoder(input_ids[:, None], state.hidden, state.memory)
        logits = output.logits[:, 0].index_add_(1, self.placeholder_ids[0], state.placeholder_bias)
        return state._replace(hidden=hidden), self.mask_special_tokens(logits, previous_ids)

    def reorder(self, state: GRUSearchState, row_indices: Tensor) -> GRUSearchState:
        return GRUSearchState(
            hidden=state.hidden.index_select(1, row_indices),
            memory=Memory(*(tensor.index_select(0, row_indices) for tensor in state.memory)),
            placeholder_bias=state.placeholder_bias.index_select(0, row_indices),
        )

    def source_ids(self, source: Tokens) -> list[int]:
        return self.source.encode(source)

    def get_vocabularies(self) -> dict[str, list[str]]:
        return {"source": self.source.regular_tokens, "target": self.target.regular_tokens}

    def get_weight_decay_scales(self) -> dict[str, float]:
        return {
            name: ATTENTION_WEIGHT_DECAY_SCALE
            for name, _ in self.named_parameters()
            if name.startswith("decoder.attention.")
        }
