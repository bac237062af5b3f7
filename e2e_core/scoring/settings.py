"""The `score` section of params.yaml."""

from pydantic import Field, NonNegativeInt

from e2e_core.settings import Settings


class ScoreSettings(Settings):
    section = "score"

    bleu_order: int = Field(4, ge=1, le=9)  # maximum n-gram order of BLEU
    cased: bool = False  # whether BLEU is case-sensitive
    meteor: bool = False  # whether to compute METEOR, which requires Java
    resamples: int = Field(1000, ge=100, le=100_000)  # number of bootstrap resamples
    seed: NonNegativeInt = 0  # seed of the bootstrap
