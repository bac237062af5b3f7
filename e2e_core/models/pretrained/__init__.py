"""A pretrained Transformers encoder-decoder, fine-tuned on the same examples as the GRU model."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # huggingface_hub reads it at import time
