"""The slot schema, slot alignment and verification, delexicalization and templates. Does not import torch."""
