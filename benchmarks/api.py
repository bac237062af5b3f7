"""Measure the Python API and the upper bound on training speed, and print JSON: python -m benchmarks.api PROJECT"""

import json
import sys
from functools import partial
from pathlib import Path

import torch

from benchmarks.inputs import MAX_REPEATED_MR_COUNT, MR_COUNTS, sample_distinct_mrs
from benchmarks.measure import measure_median_seconds
from e2e_core import Generator, compare, score
from e2e_core.data.rows import Row, save_rows
from e2e_core.models.devices import choose_precision

# Side length of the square matrices that measure the peak FLOP rate.
MATRIX_SIZE = 2048


def estimate_max_training_throughput(model):
    """Return the tokens per second if training consisted only of its matrix products, at this CPU's peak FLOP rate."""
    dtype = choose_precision("auto", torch.device("cpu"))
    matrix = torch.randn(MATRIX_SIZE, MATRIX_SIZE).to(dtype)
    peak_flop_rate = max(2 * MATRIX_SIZE**3 / measure_median_seconds(lambda: matrix @ matrix) for _ in range(10))
    per_token_modules = [model.decoder.gru, model.decoder.attention.query, model.decoder.join, model.output]
    weight_count = sum(
        weight.numel() for module in per_token_modules for weight in module.parameters() if weight.ndim == 2
    )
    forward_flops = 2 * weight_count
    return peak_flop_rate / (3 * forward_flops)  # the backward pass has two products per forward product


def measure_generation(generator, mrs):
    """Return two dicts by decoding strategy: the seconds to generate texts for `mrs`, and those texts."""
    repeat_count = 1 if len(mrs) > MAX_REPEATED_MR_COUNT else 5
    seconds_by_strategy = {}
    texts_by_strategy = {}

    def generate_texts(strategy):
        texts_by_strategy[strategy] = generator.generate(mrs, strategy=strategy)

    for strategy in ("greedy", "beam", "sample", "mbr"):
        seconds_by_strategy[strategy] = measure_median_seconds(partial(generate_texts, strategy), repeat_count)
    return seconds_by_strategy, texts_by_strategy


def measure_api(generator, project_directory, mr_count):
    """Return the seconds of each API operation on `mr_count` MRs.

    Also write the references and hypotheses to `project_directory`, as inputs for the other benchmarks.
    """
    mrs = list(map(str, sample_distinct_mrs(generator.schema, mr_count)))
    seconds, texts_by_strategy = measure_generation(generator, mrs)
    greedy_texts = texts_by_strategy["greedy"]
    mbr_texts = texts_by_strategy["mbr"]
    references = {
        mr: [sampled_text, beam_text]
        for mr, sampled_text, beam_text in zip(mrs, texts_by_strategy["sample"], texts_by_strategy["beam"])
    }
    operations = {
        "score": lambda: score(references, mbr_texts),
        "compare": lambda: compare(references, greedy_texts, mbr_texts),
        "check": lambda: [generator.check(text.mr, text) for text in mbr_texts],
        "compose": lambda: list(map(generator.compose, mrs)),
    }
    seconds |= {name: measure_median_seconds(operation, 1) for name, operation in operations.items()}

    rows = (Row(text.mr, tuple(references[mr]), "") for mr, text in zip(mrs, greedy_texts))
    save_rows(project_directory / f"{mr_count}.jsonl", rows)
    for strategy, texts in texts_by_strategy.items():
        (project_directory / f"{mr_count}.{strategy}.txt").write_text("\n".join(texts) + "\n", "utf-8")
    return {f"{name} {mr_count}": round(value, 4) for name, value in seconds.items()}


def main(project_directory):
    model_directory = project_directory / "data/model"
    generator = Generator.load(model_directory)
    results = {
        "floor_tokens_per_s": round(estimate_max_training_throughput(generator.bundle.model)),
        "load_s": round(measure_median_seconds(lambda: Generator.load(model_directory)), 3),
    }
    for mr_count in MR_COUNTS:
        results |= measure_api(generator, project_directory, mr_count)
    print(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
