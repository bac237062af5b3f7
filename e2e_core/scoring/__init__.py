"""The official E2E metrics, with confidence intervals and significance tests. Does not import torch."""
