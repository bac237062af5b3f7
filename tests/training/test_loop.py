import math

import numpy as np
import pytest
import torch
from safetensors.torch import save
from tqdm import tqdm

from e2e_core import Generator, InputError
from e2e_core.models.base import IGNORE_INDEX
from e2e_core.models.devices import choose_device
from e2e_core.models.threads import create_thread_pool
from e2e_core.training.batches import BatchLoader
from e2e_core.training.checkpoint import Checkpoint
from e2e_core.training.gradients import GradientComputer, SeededDropout
from e2e_core.training.settings import TrainSettings
from e2e_core.training.state import TrainingState


def get_first_batch(loader):
    return loader.get_batch(loader.plan_epoch(batch_size=64, seed=0, epoch=1)[0])


def serialize_weights(model):
    return save(model.state_dict())


def test_trainer_fits_sample_corpus_with_cosine_schedule(make_trainer):
    trainer = make_trainer(epochs=10, eval_every=4)
    generator = Generator(trainer.train_model())
    history = trainer.state.history
    assert [record.epoch for record in history if record.dev_bleu is not None] == [4, 8, 10]
    expected_lr_ratios = [(1 + math.cos(math.pi * index / 10)) / 2 for index in range(10)]
    assert [record.lr / history[0].lr for record in history] == pytest.approx(expected_lr_ratios, rel=1e-4)
    assert history[-1].dev_bleu > 0.7
    assert generator.generate("name[Zed], food[Italian], near[Okra]").faithful


def test_plan_epoch_is_deterministic_and_covers_each_example_once(make_trainer, sample_data):
    loader = make_trainer().train_loader

    def get_plan(epoch):
        return [indices.tolist() for indices in loader.plan_epoch(batch_size=64, seed=1, epoch=epoch)]

    plan = get_plan(epoch=1)
    assert get_plan(epoch=1) == plan
    assert get_plan(epoch=2) != plan
    assert sorted(index for indices in plan for index in indices) == list(range(len(sample_data.train)))

    batch_targets = [loader.get_batch(np.array(indices)).targets for indices in plan]
    assert sum(int((targets != IGNORE_INDEX).sum()) for targets in batch_targets) == loader.token_count
    padded_token_count = sum(map(torch.numel, batch_targets))
    assert loader.token_count > 0.9 * padded_token_count


def test_run_epoch_averages_loss_over_tokens(make_trainer, monkeypatch):
    def compute_constant_token_loss(batch, *_):
        return (batch.targets != IGNORE_INDEX).sum() * 2.0

    trainer = make_trainer(batch_size=7)
    monkeypatch.setattr(trainer.gradient_computer, "compute_gradients", compute_constant_token_loss)
    assert trainer.run_epoch(1, pool=None, progress_bar=tqdm(disable=True)).train_loss == 2


def test_sharded_gradients_match_single_thread_gradients(make_trainer):
    gradients = {}
    for thread_count in (1, 3):
        model_settings = {"embedding_dropout": 0, "output_dropout": 0}
        trainer = make_trainer(model_settings, precision="float32", threads=thread_count, batch_size=100)
        assert trainer.gradient_computer.shard_count == thread_count
        with create_thread_pool(thread_count) as pool:
            trainer.gradient_computer.compute_gradients(get_first_batch(trainer.train_loader), 0, pool)
        gradients[thread_count] = [parameter.grad for parameter in trainer.state.parameters]
    torch.testing.assert_close(gradients[1], gradients[3])


def test_seeded_dropout_matches_rate_and_preserves_mean():
    dropout = SeededDropout(0.1)
    dropout.rng = np.random.default_rng(0)
    outputs = dropout(torch.ones(999, 101))
    assert (outputs == 0).float().mean().item() == pytest.approx(0.1, abs=0.005)
    assert outputs.mean().item() == pytest.approx(1, abs=0.005)


def test_compute_gradients_needs_no_device_sync(make_trainer, sample_data):
    """Meta tensors have no data, so any operation that would synchronize with a GPU raises an exception."""
    model = make_trainer().state.model.to("meta")
    loader = BatchLoader(map(model.encode, sample_data.train), model.device)
    gradient_computer = GradientComputer(model, TrainSettings(), torch.float32, loss_scale=1)
    gradient_computer.compute_gradients(get_first_batch(loader), step=0, pool=None)
    assert all(parameter.grad.is_meta for parameter in model.parameters())


def test_train_returns_weights_of_selected_epoch(make_trainer, monkeypatch):
    dev_losses = iter([2.0, 1.0, 3.0])
    weights_by_epoch = []

    def evaluate_model(model, *_):
        weights_by_epoch.append(serialize_weights(model))
        return next(dev_losses), 0.5

    trainer = make_trainer(select_from=0)
    monkeypatch.setattr(trainer.validator, "evaluate_model", evaluate_model)
    bundle = trainer.train_model()
    assert bundle.training_summary["selected_epoch"] == 2
    final_weights = serialize_weights(bundle.model)
    assert [weights == final_weights for weights in weights_by_epoch] == [False, True, False]


@pytest.mark.parametrize(
    "overrides", [{}, {"optimizer": "adamw", "lr": 0.003, "average": 0.2}, {"momentum": 0, "clip": 0, "lr": 0.1}]
)
def test_resumed_training_matches_uninterrupted_training(make_trainer, tmp_path, monkeypatch, capsys, overrides):
    uninterrupted_trainer = make_trainer(**overrides)
    resumed_trainer = make_trainer(**overrides)
    expected_weights = serialize_weights(uninterrupted_trainer.train_model().model)
    original_update = TrainingState.update

    def interrupt_in_second_epoch(state, step):
        if step == uninterrupted_trainer.steps_per_epoch + 3:
            raise KeyboardInterrupt
        original_update(state, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TrainingState, "update", interrupt_in_second_epoch)
        make_trainer(**overrides).train_model(Checkpoint(tmp_path))
    assert serialize_weights(resumed_trainer.train_model(Checkpoint(tmp_path)).model) == expected_weights
    assert resumed_trainer.state.history == uninterrupted_trainer.state.history
    assert "Resuming after epoch 1" in capsys.readouterr().err


def test_train_reports_learning_rate_on_divergence(make_trainer):
    with pytest.raises(InputError, match=r"diverged.*train\.lr is 1000"):
        make_trainer(lr=1000).train_model()


@pytest.mark.skipif(torch.cuda.is_available(), reason="requires a machine without a GPU")
def test_trainer_rejects_unavailable_cuda_device(make_trainer):
    with pytest.raises(InputError, match="device cuda is not available"):
        make_trainer(device="cuda")


@pytest.mark.skipif(torch.cuda.is_available(), reason="requires a machine without a GPU")
def test_choose_device_falls_back_to_cpu_when_cuda_kernel_fails(monkeypatch, capsys):
    def raise_cuda_error(*_, device):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", raise_cuda_error)
    assert choose_device("auto").type == "cpu"
    assert "no kernel image" in capsys.readouterr().err
