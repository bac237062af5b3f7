"""Train the model, or resume an interrupted run that had the same params, data and code."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path

import torch

from e2e_core.data.examples import load_examples
from e2e_core.data.rows import load_rows
from e2e_core.errors import exit_on_error, log_message
from e2e_core.files import format_table, write_text
from e2e_core.models.pretrained.download import list_pretrained_files
from e2e_core.models.settings import ModelSettings
from e2e_core.paths import get_workspace_directory
from e2e_core.slots.schema import Schema
from e2e_core.training import workers
from e2e_core.training.checkpoint import acquire_checkpoint, compute_fingerprint
from e2e_core.training.live import LiveCurves
from e2e_core.training.loop import Trainer, TrainingData
from e2e_core.training.params import format_recommendation, load_train_settings
from e2e_core.training.settings import TrainSettings
from e2e_core.training.state import EpochRecord

INPUT_DIRECTORY = Path("data/prepared/training")
DEV_ROWS_PATH = Path("data/prepared/dev.jsonl")


def main() -> None:
    settings = TrainSettings.from_params()
    if workers.should_launch(settings.workers):
        workers.validate_gpu_count(settings.workers, settings.device)
        workers.launch_workers(settings.workers)  # each worker runs this script again
        return
    with workers.init_process_group(settings.device):
        train_model()


def train_model() -> None:
    """Train in this process, and write the bundle and the training history."""
    data = TrainingData(
        schema=Schema.load(INPUT_DIRECTORY / "schema.json"),
        vocabularies=json.loads((INPUT_DIRECTORY / "vocabularies.json").read_bytes()),
        train=load_examples(INPUT_DIRECTORY / "train.jsonl"),
        dev=load_examples(INPUT_DIRECTORY / "dev.jsonl"),
        dev_rows=load_rows(DEV_ROWS_PATH),
    )
    model_settings = ModelSettings.from_params()
    train_settings = load_train_settings(model_settings.type, len(data.train))
    is_main_process = workers.is_local_main_process()
    recommendation = format_recommendation(model_settings, train_settings, len(data.train), len(data.schema.acts))
    if recommendation and is_main_process:
        log_message(recommendation)

    trainer = Trainer(data, model_settings, train_settings)
    checkpoint_root = get_workspace_directory() / ".ckpt"
    run_id = compute_fingerprint((model_settings, trainer.summary, torch.__version__), list_input_paths(model_settings))
    with acquire_checkpoint(checkpoint_root, run_id) if is_main_process else nullcontext() as checkpoint:
        bundle = trainer.train_model(checkpoint, LiveCurves().log_new_epochs if is_main_process else None)
        if is_main_process:
            write_text(Path("data/history.csv"), format_table([EpochRecord._fields, *trainer.state.history]))
            bundle.save(Path("data/model"))


def list_input_paths(model_settings: ModelSettings) -> list[Path]:
    """Return the data, code and pretrained files that determine the result of training."""
    modules = [Path(str(module.__file__)) for name, module in sys.modules.items() if name.startswith("e2e_core")]
    return [*INPUT_DIRECTORY.iterdir(), DEV_ROWS_PATH, Path(__file__), *modules, *list_pretrained_files(model_settings)]


if __name__ == "__main__":
    with exit_on_error():
        main()
