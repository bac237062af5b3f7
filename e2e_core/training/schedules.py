"""Learning rate schedules: a linear warmup, followed by a decay. No torch."""

import math
from collections.abc import Callable

from e2e_core.errors import InputError
from e2e_core.training.settings import TrainSettings

# By `train.schedule`: the fraction of the peak learning rate, given the completed fraction of the steps after warmup.
DECAY_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,  # Loshchilov and Hutter (2017), no restarts
    "linear": lambda progress: 1 - progress,
    "constant": lambda progress: 1,
}


def compute_learning_rate(settings: TrainSettings, step: int, total_steps: int) -> float:
    """Return the learning rate at `step`, which starts at 0.

    :raises InputError: If the warmup would not end within `total_steps`.
    """
    warmup_steps = settings.warmup_steps
    if warmup_steps >= total_steps:
        raise InputError(
            f"train.warmup_steps is {warmup_steps:,}, but the run has only {total_steps:,} steps. "
            "Lower it, or train for more epochs."
        )
    if step < warmup_steps:
        return settings.lr * (step + 1) / warmup_steps
    return settings.lr * DECAY_FUNCTIONS[settings.schedule]((step - warmup_steps) / (total_steps - warmup_steps))
