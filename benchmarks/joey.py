"""Measure Joey NMT on the same training examples: a GRU with additive attention, and our default layer sizes."""

import json
import re
from pathlib import Path

import yaml

from benchmarks.measure import measure_process
from e2e_core.data.examples import load_examples
from e2e_core.data.rows import load_rows
from e2e_core.models.settings import ModelSettings
from e2e_core.slots.delexicalization import DelexicalizedMR
from e2e_core.slots.schema import Schema

JOEY_PYTHON = Path(".venv-joey/bin/python").absolute()
SPLITS = ("train", "dev", "test")
TRAIN_BATCH_SIZE = 128


def write_token_file(path, sequences, vocabulary):
    """Write one sequence per line, with each token as `w<id>`, so that Joey NMT's tokenizer does not split it."""
    token_ids = {token: token_id for token_id, token in enumerate(vocabulary)}
    lines = (" ".join(f"w{token_ids.get(token)}" for token in tokens) + "\n" for tokens in sequences)
    path.write_text("".join(lines))


def write_parallel_corpus(project_directory, joey_directory):
    """Write a source file and a target file per split. Return the numbers of training and test examples.

    The test sources are the 630 MRs that benchmarks.api wrote. The dev and test targets are only fillers.
    """
    prepared_directory = project_directory / "data/prepared/training"
    schema = Schema.load(prepared_directory / "schema.json")
    vocabularies = json.loads((prepared_directory / "vocabularies.json").read_bytes())
    train_sources, train_targets, _ = zip(*load_examples(prepared_directory / "train.jsonl"))
    test_sources = [
        DelexicalizedMR.from_slot_values(schema, *schema.validate_mr(row.mr)).tokens
        for row in load_rows(project_directory / "630.jsonl")
    ]
    for split, sources in zip(SPLITS, (train_sources, test_sources[:1], test_sources)):
        write_token_file(joey_directory / f"{split}.mr", sources, vocabularies["source"])
        write_token_file(joey_directory / f"{split}.en", train_targets[: len(sources)], vocabularies["target"])
    return len(train_sources), len(test_sources)


def build_config(train_example_count, beam_size):
    """Return the Joey NMT configuration for one epoch of training, followed by beam search on the test split."""
    model_settings = ModelSettings().resolve_auto_values(is_large=True)
    steps_per_epoch = train_example_count // TRAIN_BATCH_SIZE
    language_config = {"level": "word", "lowercase": False, "max_length": 200, "voc_min_freq": 1, "voc_limit": 9999}
    embedding_config = {"embedding_dim": model_settings.embedding, "scale": False}
    return {
        "name": "e2e",
        "joeynmt_version": "2.3.0",
        "model_dir": "model",
        "use_cuda": False,
        "data": {
            "dataset_type": "plain",
            **{split: split for split in SPLITS},
            "src": language_config | {"lang": "mr"},
            "trg": language_config | {"lang": "en"},
        },
        "testing": {
            "beam_size": beam_size,
            "beam_alpha": 1.0,
            "batch_size": 64,
            "max_output_length": 80,
            "eval_metrics": ["bleu"],
        },
        "training": {
            "optimizer": "adam",
            "learning_rate": 0.002,
            "scheduling": "exponential",
            "clip_grad_norm": 1.0,
            "batch_size": TRAIN_BATCH_SIZE,
            "epochs": 1,
            "validation_freq": steps_per_epoch,
            "logging_freq": steps_per_epoch,
            "early_stopping_metric": "loss",
            "overwrite": True,
        },
        "model": {
            "encoder": {
                "type": "recurrent",
                "rnn_type": "gru",
                "embeddings": embedding_config,
                "hidden_size": model_settings.readout // 2,
                "bidirectional": True,
                "num_layers": 1,
            },
            "decoder": {
                "type": "recurrent",
                "rnn_type": "gru",
                "embeddings": embedding_config,
                "hidden_size": model_settings.hidden,
                "num_layers": 1,
                "hidden_dropout": 0.0,
                "attention": "bahdanau",
                "init_hidden": "bridge",
                "input_feeding": False,
            },
        },
    }


def measure_joey(project_directory, beam_size):
    """Return the parameter count, training throughput and beam search throughput from Joey NMT's log."""
    joey_directory = project_directory / "joey"
    joey_directory.mkdir()
    train_example_count, test_example_count = write_parallel_corpus(project_directory, joey_directory)
    (joey_directory / "config.yaml").write_text(yaml.safe_dump(build_config(train_example_count, beam_size)))

    log = measure_process(JOEY_PYTHON, "-m", "joeynmt", "train", "config.yaml", cwd=joey_directory).output
    token_count, train_seconds = re.findall(r"num\. of tokens: (\d+), ([\d.]+)\[sec\]", log)[0]
    search_seconds = re.findall(r"Generation took ([\d.]+)", log)[-1]
    return {
        "parameters": int(re.findall(r"Total params: (\d+)", log)[0]),
        "train_tokens_per_s": round(int(token_count) / float(train_seconds)),
        "beam_mrs_per_s": round(test_example_count / float(search_seconds), 1),
    }
