import pytest

from e2e_core.errors import InputError
from e2e_core.training.schedules import compute_learning_rate
from e2e_core.training.settings import TrainSettings


@pytest.mark.parametrize(
    ("schedule", "warmup_steps", "expected"),
    [
        ("cosine", 0, [4, 3.732, 3, 2, 1, 0.268]),
        ("cosine", 3, [1.333, 2.667, 4, 4, 3, 1]),
        ("linear", 2, [2, 4, 4, 3, 2, 1]),
        ("constant", 4, [1, 2, 3, 4, 4, 4]),
    ],
)
def test_compute_learning_rate_returns_known_values(schedule, warmup_steps, expected):
    settings = TrainSettings(lr=4, schedule=schedule, warmup_steps=warmup_steps)
    assert [compute_learning_rate(settings, step, 6) for step in range(6)] == pytest.approx(expected, abs=1e-3)


def test_compute_learning_rate_rejects_a_warmup_as_long_as_the_run():
    with pytest.raises(InputError, match="warmup_steps is 6, but the run has only 6 steps"):
        compute_learning_rate(TrainSettings(warmup_steps=6), 0, 6)
