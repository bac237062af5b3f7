"""The `preprocess` section of params.yaml."""

from typing import Literal

from pydantic import Field, PositiveInt

from e2e_core.settings import Settings


class PreprocessSettings(Settings):
    section = "preprocess"

    min_count: PositiveInt | Literal["auto"] = "auto"
    max_tokens: int = Field(250, ge=1, le=1000)
    noisy_pairs: Literal["keep", "drop", "relabel"] = "relabel"
    augment: bool = True
    e2e_phrases: bool = True
