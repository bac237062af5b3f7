"""The training loop, checkpoints, and data-parallel training with threads or processes."""
