"""Reading the train, dev and test splits that the `data` section of params.yaml names."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from e2e_core.data.rows import Row, split_train_dev
from e2e_core.data.settings import DataSettings
from e2e_core.data.tables.column_roles import ColumnRoles, MissingColumnError
from e2e_core.data.tables.corpus import Corpus, read_corpus
from e2e_core.errors import InputError, format_choices, log_message


class CorpusSplits(NamedTuple):
    train: list[Row]
    dev: list[Row]
    test: list[Row]  # empty if there is no test file
    column_roles: ColumnRoles  # of the training file

    def count_sizes(self) -> list[dict[str, object]]:
        """Return the name, MR count and text count of each split, starting with train."""
        return [
            {"set": name, "mrs": len(rows), "texts": sum(len(row.texts) for row in rows)}
            for name, rows in (("train", self.train), ("dev", self.dev), ("test", self.test))
        ]


def read_splits(paths: Mapping[str, Path], settings: DataSettings) -> CorpusSplits:
    """Return the rows of each split. Without a dev file, dev is held out from the training file.

    :param paths: The file of `train`, and optionally those of `dev` and `test`.
    :param settings: The encoding, the column roles and the size of a held-out dev set.
    """
    train, roles = _read_training_file(paths["train"], settings)
    if "dev" in paths:
        dev = read_corpus(paths["dev"], settings.get_encoding(paths["dev"]), settings.columns, roles).rows
    else:
        mr_count = len(train)
        train, dev = split_train_dev(train, settings.dev_share, settings.split_seed)
        log_message(f"No dev file: {len(dev)} of {mr_count} MRs are held out as dev, with seed {settings.split_seed}")

    test = []
    if "test" in paths:
        encoding = settings.get_encoding(paths["test"])
        test = read_corpus(paths["test"], encoding, settings.columns, roles, texts_required=False).rows
    return CorpusSplits(train, dev, test, roles)


def _read_training_file(path: Path, settings: DataSettings) -> Corpus:
    """Return the training corpus, and log its column roles and any columns that params.yaml does not list."""
    try:
        corpus = read_corpus(path, settings.get_encoding(path), settings.columns)
    except MissingColumnError as error:
        key = next(key for key, names in settings.names_by_key.items() if error.name in names)
        raise InputError(f"data.{key}: {error} Correct or remove that name in params.yaml.") from None
    roles = corpus.roles
    log_message(f"Columns of {path}: {roles}")
    new_columns = [column for column in roles.inferred_columns if column != roles.act_column]
    if new_columns and settings.text_column and settings.slot_columns:  # `init` sets both for a spreadsheet
        log_message(
            f"note: params.yaml has no role for {format_choices(new_columns)}, so each run infers it. "
            "To set it, add the name to data.slot_columns or data.ignore_columns."
        )
    return corpus
