"""A Seq2Seq model with attention and a GRU decoder, trained from scratch. Start at `seq2seq.py`."""
