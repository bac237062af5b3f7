"""The sequence-to-sequence models, their common interface, and the bundle format that stores a trained model.

Tensor shapes: B batch size, S source length, T target length, E embedding size, H hidden size, A attention size,
C context size, V target vocabulary size, K beam size.
"""
