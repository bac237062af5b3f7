"""The `model` section of params.yaml. No torch."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, field_validator

from e2e_core.errors import format_choices
from e2e_core.settings import Settings

ModelType = Literal["gru", "pretrained"]
DEFAULT_PRETRAINED = "google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"

# For each value of `model.encoder`, its module in `gru/encoders/` and its class.
ENCODERS = {
    "mlp": "mlp:MLPEncoder",
    "bigru": "bigru:BiGRUEncoder",
}

# On a large corpus, half the parameters give the same BLEU in half the time, and dropout only slows convergence.
LARGE_CORPUS_VALUES: dict[str, float] = {
    "embedding": 64,
    "hidden": 192,
    "readout": 128,
    "attention": 32,
    "embedding_dropout": 0.0,
    "output_dropout": 0.0,
}


class ModelSettings(Settings):
    """The architecture. The defaults of the `auto_keys` are those for a small corpus."""

    section = "model"
    auto_keys = tuple(LARGE_CORPUS_VALUES)

    type: ModelType = "gru"
    pretrained: str = Field(DEFAULT_PRETRAINED, min_length=1)
    encoder: str = "mlp"
    decoder: Literal["luong", "bahdanau"] = "luong"
    cell: Literal["gru", "lstm"] = "gru"
    layers: int = Field(1, ge=1, le=8)
    attention_score: Literal["additive", "dot"] = "additive"
    attend_absent: bool = False
    summed_positions: NonNegativeInt = 8
    embedding: int = Field(128, ge=1, le=4096)
    hidden: int = Field(256, ge=1, le=4096)
    readout: int = Field(256, ge=1, le=4096)
    attention: int = Field(64, ge=1, le=4096)
    embedding_dropout: float = Field(0.1, ge=0, lt=1)
    output_dropout: float = Field(0.2, ge=0, lt=1)

    def resolve_auto_values(self, is_large: bool) -> Self:
        """Return a copy in which each omitted or `auto` key has its value for a large or a small corpus."""
        return self.model_copy(update=LARGE_CORPUS_VALUES | self.get_explicit_values()) if is_large else self

    def get_active_values(self) -> dict[str, object]:
        """Return the keys that a model of this `type` reads, with their values."""
        if self.type == "gru":
            return self.model_dump(exclude={"pretrained"})
        return self.model_dump(include={"type", "pretrained"})

    @field_validator("encoder")
    @classmethod
    def _validate_encoder(cls, name: str) -> str:
        if name not in ENCODERS:
            raise ValueError(f"The encoders are {format_choices(ENCODERS)}")
        return name
