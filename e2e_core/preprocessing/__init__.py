"""Preprocessing: from a corpus to a schema, vocabularies and training examples. This package does not import torch."""
