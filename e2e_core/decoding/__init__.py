"""Decoding algorithms on top of `Model.start`, `Model.step` and `Model.reorder`, and the reranking of their output.

Letters in shape comments: B sources, K beam size, N decoder rows, T target length, V vocabulary size.
"""
