"""The `decode` section of params.yaml."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from e2e_core.data.columns import ColumnNames
from e2e_core.settings import Settings

Strategy = Literal["greedy", "beam", "sample", "mbr"]


class DecodeSettings(Settings):
    """Decoding options. params.yaml documents each key."""

    section = "decode"

    strategy: Strategy = "mbr"
    beam_size: int = Field(16, ge=1, le=256)
    length_penalty: float = Field(1.0, ge=0, le=10)
    temperature: float = Field(1.0, ge=0.01, le=100)
    top_p: float = Field(1.0, gt=0, le=1)
    seed: NonNegativeInt = 0
    samples: Literal["auto"] | Annotated[int, Field(ge=2, le=1024)] = "auto"
    references: int = Field(3, ge=1, le=100)  # number of references that MBR's expected BLEU assumes
    brevity: float = Field(0.1, ge=0, le=10)  # weight of the brevity penalty in the MBR score
    likelihood: float = Field(0.05, ge=0, le=100)  # weight of a candidate's log-probability in the MBR score
    faithful: bool = True  # MBR returns only verified candidates, and falls back to templates
    required_slots: ColumnNames = []  # for a spreadsheet's rows: slots that each text must realize, or `all`
    max_words: NonNegativeInt = 0  # 0 for no limit
    max_length: int = Field(0, ge=0, le=2000)  # in tokens; 0 derives it from the longest training text
    batch_size: int = Field(1024, ge=1, le=65_536)  # decoder rows per thread
    threads: int = Field(2, ge=1, le=256)

    @property
    def only_verified(self) -> bool:
        """Whether candidates are filtered by the slot verifier. Only the MBR strategy applies `faithful`."""
        return self.strategy == "mbr" and self.faithful
