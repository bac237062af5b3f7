"""Training curves, attention heat maps, result tables and the HTML report. Does not import torch."""
