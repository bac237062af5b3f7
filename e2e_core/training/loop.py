"""The training loop."""

import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import torch
from tqdm import tqdm

from e2e_core.data.examples import MIN_LARGE_CORPUS_SIZE, Example
from e2e_core.data.rows import Row
from e2e_core.errors import InputError
from e2e_core.models.bundle import Bundle, build_model
from e2e_core.models.devices import choose_device, choose_precision
from e2e_core.models.ngram_predictor import NgramPredictor
from e2e_core.models.settings import ModelSettings
from e2e_core.models.threads import create_thread_pool, limit_to_one_thread
from e2e_core.slots.redaction import Redactor
from e2e_core.slots.schema import Schema
from e2e_core.training import workers
from e2e_core.training.batches import BatchLoader
from e2e_core.training.checkpoint import Checkpoint
from e2e_core.training.gradients import GradientComputer
from e2e_core.training.schedules import compute_learning_rate
from e2e_core.training.settings import MAX_EVALUATION_COUNT, TrainSettings
from e2e_core.training.state import EpochRecord, TrainingState
from e2e_core.training.validation import Validator

PROGRESS_BAR_FORMAT = "Training {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
# Maximum number of training examples for the n-gram predictor. A larger corpus is subsampled at even intervals.
MAX_PREDICTOR_EXAMPLE_COUNT = 50_000
# Training has diverged if its loss reaches this multiple of the loss of a uniform distribution, log(V). Gradient
# clipping can keep the loss of a diverged run finite. The dev loss has no such limit: on a small corpus, a high dev
# loss only indicates overfitting.
MAX_TRAIN_LOSS_RATIO = 2
METRIC_DECIMALS = 6  # of the losses and BLEU scores in the training history

HistoryCallback = Callable[[Sequence[EpochRecord]], None]


class TrainingData(NamedTuple):
    schema: Schema
    vocabularies: Mapping[str, Sequence[str]]
    train: Sequence[Example]
    dev: Sequence[Example]  # for the dev loss
    dev_rows: Sequence[Row]  # MRs and references for dev BLEU


class Trainer:
    """Builds a model, resolves the `auto` settings for the corpus, and trains the model."""

    def __init__(self, data: TrainingData, model_settings: ModelSettings, settings: TrainSettings) -> None:
        self.schema = data.schema
        self.device = choose_device(settings.device)
        self.dtype = choose_precision(settings.precision, self.device)

        torch.manual_seed(settings.seed)
        is_large_corpus = len(data.train) >= MIN_LARGE_CORPUS_SIZE
        model_settings = model_settings.resolve_auto_values(is_large_corpus)
        model = build_model(model_settings, data.vocabularies, data.schema).to(self.device)

        self.train_loader = BatchLoader(map(model.encode, data.train), self.device)
        example_count = self.train_loader.example_count
        self.max_text_length = int(self.train_loader.target_lengths.max())
        self.validator = Validator(model, data.schema, data.dev, data.dev_rows, example_count)
        predictor_stride = 1 + example_count // MAX_PREDICTOR_EXAMPLE_COUNT
        self.predictor_examples = data.train[::predictor_stride] if is_large_corpus else []

        self.settings = settings.resolve_auto_values(
            model_settings.type, example_count, self.validator.dev_loader.example_count, len(data.schema.acts)
        )
        self.steps_per_epoch = math.ceil(example_count / self.settings.batch_size)
        self.state = TrainingState(model, self.settings, self.steps_per_epoch)
        # Normalize by the mean token count per batch. Each batch's actual count would overweight short texts' tokens.
        loss_scale = self.steps_per_epoch / self.train_loader.token_count
        self.gradient_computer = GradientComputer(model, self.settings, self.dtype, loss_scale)
        self.summary = self.settings.model_dump() | {
            "device": self.device.type,
            "precision": "bf16" if self.dtype == torch.bfloat16 else "float32",
            "workers": workers.get_world_size(),
            "examples": example_count,
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
        }

    def train_model(
        self, checkpoint: Checkpoint | None = None, history_callback: HistoryCallback | None = None
    ) -> Bundle:
        """Train the model, and return a bundle with the weights of the epoch that `train.select` chooses.

        :param checkpoint: The checkpoint to resume from, if it has been saved, and to save to between epochs.
        :param history_callback: Called with the history so far, whenever an epoch is logged.
        :raises InputError: If training diverges.
        """
        state = self.state
        _log_progress(f"Model: {_format_settings(state.model.settings.get_active_values())}")
        _log_progress(f"Training: {_format_settings(self.summary)}")
        saved_tensors = workers.broadcast_object(checkpoint.load() if checkpoint else None)
        if saved_tensors:
            state.load_state_dict(saved_tensors)
            _log_progress(f"Resuming after epoch {len(state.history)}")

        self._run_remaining_epochs(checkpoint, history_callback)

        selected_epoch = state.selected_epoch.epoch
        _log_progress(f"Selected epoch {selected_epoch} (train.select: {self.settings.select})")
        return Bundle(
            model=state.load_best_model().eval(),
            schema=Redactor(self.schema).redact_schema(state.model.target.regular_tokens),
            max_text_length=self.max_text_length,
            training_summary=self.summary | {"selected_epoch": selected_epoch},
            ngram_predictor=self._fit_ngram_predictor(),
        )

    def _run_remaining_epochs(self, checkpoint: Checkpoint | None, history_callback: HistoryCallback | None) -> None:
        """Train, validate, save and log each epoch that is not yet in the history."""
        epoch_count = self.settings.epochs
        completed_epoch_count = len(self.state.history)
        checkpoint_interval = math.ceil(epoch_count / MAX_EVALUATION_COUNT)
        progress_bar = tqdm(
            total=self.state.total_steps,
            initial=completed_epoch_count * self.steps_per_epoch,
            bar_format=PROGRESS_BAR_FORMAT,
            smoothing=0,
            disable=None if workers.is_local_main_process() else True,  # None disables it unless stderr is a terminal
            leave=False,
        )
        with limit_to_one_thread(), create_thread_pool(self.settings.threads) as pool, progress_bar:
            for epoch in range(completed_epoch_count + 1, epoch_count + 1):
                start_time = time.perf_counter()
                record = self.run_epoch(epoch, pool, progress_bar)
                tokens_per_second = self.train_loader.token_count / (time.perf_counter() - start_time)
                should_evaluate = epoch % self.settings.eval_every == 0 or epoch == epoch_count
                if should_evaluate:
                    record = self._add_dev_metrics(record, pool)
                self.state.record_epoch(record)
                if should_evaluate or epoch % checkpoint_interval == 0:
                    if checkpoint and epoch < epoch_count:
                        checkpoint.save(self.state.get_state_dict())
                    elapsed_seconds = time.perf_counter() - start_time
                    _log_progress(_format_epoch(record, epoch_count, elapsed_seconds, tokens_per_second))
                    if history_callback:
                        history_callback(self.state.history)

    def run_epoch(self, epoch: int, pool: Executor, progress_bar: "tqdm[Any]") -> EpochRecord:
        """Train for one epoch, and return its record without dev metrics.

        :param epoch: The epoch number, starting at 1.
        """
        first_step = (epoch - 1) * self.steps_per_epoch
        total_nll = torch.zeros((), device=self.device)
        token_count = 0
        batch_plan = self.train_loader.plan_epoch(self.settings.batch_size, self.settings.seed, epoch)
        for step, example_indices in enumerate(batch_plan, first_step):
            batch = self.train_loader.get_batch(example_indices)
            total_nll += self.gradient_computer.compute_gradients(batch, step, pool)
            self.state.update(step)
            token_count += int(self.train_loader.target_lengths[example_indices].sum())
            if progress_bar.update():  # true only on a redraw; reading the loss forces a device sync
                postfix = f"epoch {epoch}/{self.settings.epochs}, loss {float(total_nll) / token_count:.3f}"
                progress_bar.set_postfix_str(postfix, refresh=False)

        train_loss = float(total_nll) / token_count
        max_loss = MAX_TRAIN_LOSS_RATIO * math.log(self.state.model.vocabulary_size)
        self._check_divergence(train_loss, epoch, max_loss)
        learning_rate = compute_learning_rate(self.settings, first_step, self.state.total_steps)
        return EpochRecord(epoch, lr=float(f"{learning_rate:.6g}"), train_loss=round(train_loss, METRIC_DECIMALS))

    def _add_dev_metrics(self, record: EpochRecord, pool: Executor) -> EpochRecord:
        dev_loss, dev_bleu = self.validator.evaluate_model(self.state.averaged_model, self.max_text_length, pool)
        self._check_divergence(dev_loss, record.epoch, max_loss=math.inf)
        return record._replace(dev_loss=round(dev_loss, METRIC_DECIMALS), dev_bleu=round(dev_bleu, METRIC_DECIMALS))

    def _check_divergence(self, loss: float, epoch: int, max_loss: float) -> None:
        """Raise an InputError if `loss` is NaN or at least `max_loss`."""
        if math.isnan(loss) or loss >= max_loss:
            section = "finetune" if self.state.model.is_pretrained else "train"
            raise InputError(
                f"training diverged: the loss in epoch {epoch} is {loss:.3g}. "
                f"{section}.lr is {self.settings.lr:g}, which is probably too high; lower it."
            )

    def _fit_ngram_predictor(self) -> NgramPredictor | None:
        """Return a trained n-gram predictor, or None for a small corpus or a pretrained model."""
        model = self.state.model
        if not self.predictor_examples or model.is_pretrained:
            return None
        with limit_to_one_thread():
            return NgramPredictor.fit_predictor(model.get_vocabularies()["source"], self.predictor_examples)


def _format_epoch(record: EpochRecord, epoch_count: int, elapsed_seconds: float, tokens_per_second: float) -> str:
    fields = [f"Epoch {record.epoch}/{epoch_count}", f"lr {record.lr:.4f}", f"loss {record.train_loss:.4f}"]
    if record.dev_loss is not None:
        fields += [f"dev loss {record.dev_loss:.4f}", f"dev BLEU {record.dev_bleu:.4f}"]
    fields += [f"{elapsed_seconds:.1f} s", f"{tokens_per_second:,.0f} tokens/s"]
    return "  ".join(fields)


def _format_settings(settings: dict[str, object]) -> str:
    return ", ".join(f"{key} {value}" for key, value in settings.items())


def _log_progress(message: str) -> None:
    """Write `message` to stderr above the progress bar, once per node."""
    if workers.is_local_main_process():
        tqdm.write(message, sys.stderr)
