"""The `data` section of params.yaml."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from e2e_core.data.columns import ColumnSettings

RAW_DIRECTORY = Path("data/raw")
# The files that the fetch stage writes to RAW_DIRECTORY.
FETCHED_FILE_NAMES = ("trainset.csv", "devset.csv", "testset.csv", "testset_w_refs.csv")
# The values of `data.dev` and `data.test` that mean no file.
_UNSET_PATHS = {Path(value) for value in ("none", "null", "")}


class DataSettings(ColumnSettings):
    """The files of the corpus, and how they are read."""

    section = "data"

    source: Literal["e2e", "sample"] = "e2e"
    train: Path = RAW_DIRECTORY / "trainset.csv"
    dev: Path = RAW_DIRECTORY / "devset.csv"
    test: Path = RAW_DIRECTORY / "testset_w_refs.csv"
    encoding: str = "utf-8"
    # Fraction of the training MRs to hold out if there is no dev file.
    dev_share: Annotated[float, Field(gt=0, le=0.5)] | Literal["auto"] = "auto"
    split_seed: int = 0

    @property
    def origin(self) -> Literal["e2e", "synthetic", "custom"]:
        """The source of the training file: the E2E corpus, the synthetic sample corpus, or a custom file."""
        if not is_fetched(self.train):
            return "custom"
        return "synthetic" if self.source == "sample" else "e2e"

    @property
    def columns(self) -> ColumnSettings:
        """The column roles, without the other keys of this section."""
        return ColumnSettings(**{key: getattr(self, key) for key in ColumnSettings.model_fields})

    def is_provided(self, path: Path) -> bool:
        """Return whether the dev or test `path` is in use. With a custom training file, a default path means unset."""
        return path not in _UNSET_PATHS and not (self.origin == "custom" and is_fetched(path))

    def get_split_paths(self) -> dict[str, Path]:
        """Return the file of each split that has one, by split name."""
        optional_paths = {"dev": self.dev, "test": self.test}
        return {"train": self.train} | {name: path for name, path in optional_paths.items() if self.is_provided(path)}

    def get_encoding(self, path: Path) -> str:
        """Return the encoding of `path`. `data.encoding` applies only to custom files."""
        return "utf-8" if is_fetched(path) else self.encoding


def is_fetched(path: Path) -> bool:
    """Return whether `path` is an output of the fetch stage."""
    return path.parent == RAW_DIRECTORY and path.name in FETCHED_FILE_NAMES
