import pytest
import torch

from e2e_core.training.checkpoint import MAX_STALE_CHECKPOINTS, Checkpoint, acquire_checkpoint, compute_fingerprint


def test_checkpoint_load_logs_and_ignores_corrupt_file(tmp_path, capsys):
    checkpoint = Checkpoint(tmp_path)
    checkpoint.save({"weight": torch.ones(9)})
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-1] + b"\x01")
    assert checkpoint.load() is None
    assert "is corrupt" in capsys.readouterr().err


def test_acquire_checkpoint_isolates_concurrent_runs_and_prunes_stale_checkpoints(tmp_path):
    tensors = {"weight": torch.ones(1)}
    with acquire_checkpoint(tmp_path, "run") as first, acquire_checkpoint(tmp_path, "run") as second:
        assert first.path == tmp_path / "run-0/state"
        assert second.path == tmp_path / "run-1/state"
        first.save(tensors)
        for index in range(MAX_STALE_CHECKPOINTS + 4):
            with pytest.raises(KeyboardInterrupt), acquire_checkpoint(tmp_path, f"interrupted{index}") as checkpoint:
                checkpoint.save(tensors)
                raise KeyboardInterrupt
        torch.testing.assert_close(first.load(), tensors)
    # Pruning runs on acquisition, so the checkpoint of the last interrupted run is in addition to the limit.
    assert len(list(tmp_path.glob("*/state"))) == MAX_STALE_CHECKPOINTS + 1


def test_compute_fingerprint_depends_on_configuration_and_contents_but_not_paths(write_file):
    original_path = write_file("original", "x")
    fingerprint = compute_fingerprint(1, [original_path])
    assert compute_fingerprint(1, [write_file("copy", "x")]) == fingerprint
    changed_configuration = compute_fingerprint(2, [original_path])
    changed_contents = compute_fingerprint(1, [write_file("modified", "y")])
    assert len({fingerprint, changed_configuration, changed_contents}) == 3
