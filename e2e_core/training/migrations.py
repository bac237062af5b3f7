"""Migration of the training params from each released format of params.yaml to the current one. No torch."""

from e2e_core.data.examples import MIN_LARGE_CORPUS_SIZE
from e2e_core.training.settings import FinetuneSettings, TrainSettings


def migrate_params(
    format_version: int, train: TrainSettings, finetune: FinetuneSettings, example_count: int
) -> tuple[TrainSettings, FinetuneSettings]:
    """Return the `train` and `finetune` sections that have, in the current format, the meaning of the stored ones.

    :param format_version: `meta.format_version` of the stored file.
    :param example_count: Number of training examples.
    """
    if format_version > 2:
        return train, finetune
    explicit_values = train.get_explicit_values()

    # Formats 1 and 2 have no `finetune` section: both model types read `train`.
    shared_values = {key: value for key, value in explicit_values.items() if key in FinetuneSettings.model_fields}
    finetune = FinetuneSettings(**shared_values | finetune.get_explicit_values())

    # In those formats, an automatic SGD learning rate also depends on `batch_size`.
    if train.optimizer == "sgd" and "batch_size" in explicit_values and "lr" not in explicit_values:
        lr = 2.0 if train.batch_size > 32 else 1.0
        train = TrainSettings(lr=2 * lr if example_count >= MIN_LARGE_CORPUS_SIZE else lr, **explicit_values)
    return train, finetune
