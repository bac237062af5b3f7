"""MRs, texts, tokens and n-grams. This package does not import torch."""
