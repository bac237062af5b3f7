"""Encoders, one per module. An encoder is constructed from `ModelSettings` and is called as

    states, summary = encoder(embedded, mask)

`embedded` [B, S, E] contains the source embeddings, padded on the right, and `mask` [B, S] is false at the padding.
The decoder attends to `states` [B, S, H], and `summary` [B, H] is its initial hidden state.
"""
