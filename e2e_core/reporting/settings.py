"""The `plots` section of params.yaml."""

from pydantic import Field, field_validator

from e2e_core.data.mr_parser import parse_mr
from e2e_core.settings import Settings


class PlotSettings(Settings):
    section = "plots"

    attention: list[str] = Field([], max_length=50)  # heat maps to draw: MRs, or one-based dev row numbers

    @field_validator("attention")
    @classmethod
    def _validate_examples(cls, examples: list[str]) -> list[str]:
        for example in examples:
            if not example.isdecimal():
                parse_mr(example)
        return examples
