"""Measure the pipeline, the commands, the API, the baseline and Joey NMT, and write benchmarks/results.json."""

import json
import os
import re
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.inputs import MAX_REPEATED_MR_COUNT, MR_COUNTS
from benchmarks.joey import measure_joey
from benchmarks.measure import measure_median_process, measure_process, select_median
from e2e_core.data.mr import MR
from e2e_core.data.rows import save_rows
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.files import write_json
from e2e_core.project.create import create_project
from e2e_core.project.params import set_params

# Two epochs, decoded greedily as the baseline is.
QUICK_PARAMS = {"train.epochs": "2", "decode.strategy": "greedy"}
# The encoder and the precision of Joey NMT.
JOEY_PARAMS = {"train.epochs": "1", "model.encoder": "bigru", "train.precision": "float32"}
EXAMPLE_MR = "name[The Eagle], food[French]"
COPY_COUNT = 10  # of the E2E data, for a large corpus
SMALL_CORPUS_SIZES = (100, 1000)  # in rows


def create_e2e_project(project_directory, params):
    """Create a project for the E2E data, with `params` overriding the defaults, and return `project_directory`."""
    create_project(project_directory, sample=False, files={}, encoding="utf-8")
    set_params(project_directory / "params.yaml", params)
    return project_directory


def measure_stage(project_directory, stage_name):
    """Return the wall time and peak memory of one pipeline stage, run without DVC."""
    return measure_process("python", "-m", "e2e_core.stages", stage_name, cwd=project_directory).to_dict()


def parse_training_throughput(log):
    """Return the median of the tokens/s values in a training log."""
    return statistics.median(int(value.replace(",", "")) for value in re.findall(r"([\d,]+) tokens/s", log))


def measure_pipeline(project_directory):
    """Return the measurements of a full `dvc repro`, of an up-to-date one, and of the shorter stages."""
    full_run = measure_process("dvc", "repro", cwd=project_directory)
    cached_run = measure_process("dvc", "repro", cwd=project_directory)
    results = {"dvc repro": full_run.to_dict(), "dvc repro again": cached_run.to_dict()}
    for stage_name in ("check", "fetch", "evaluate", "predict", "report"):
        results[stage_name] = measure_stage(project_directory, stage_name)
    results["train_tokens_per_s"] = parse_training_throughput(full_run.output)
    return results


def measure_quick_recipe(project_directory):
    """Return the measurements and the dev metrics of the pipeline up to the evaluate stage."""
    measurement = measure_process("dvc", "repro", "evaluate", cwd=project_directory)
    metrics = json.loads((project_directory / "metrics/dev.json").read_bytes())
    metric_keys = ("bleu", "bleu_pooled", "slot_error_rate", "unverified_rate")
    return measurement.to_dict() | {key: metrics[key] for key in metric_keys}


def measure_joey_equivalent(project_directory):
    """Return our training throughput with JOEY_PARAMS, in a project that has run its preprocess stage."""
    original_params = (project_directory / "params.yaml").read_bytes()
    set_params(project_directory / "params.yaml", JOEY_PARAMS)
    log = measure_process("python", "-m", "e2e_core.stages", "train", cwd=project_directory).output
    (project_directory / "params.yaml").write_bytes(original_params)
    return {"train_tokens_per_s": parse_training_throughput(log)}


def measure_startup(project_directory):
    """Return the measurements of `import torch` and of `e2e-nlg generate` for one MR."""
    import_runs = []
    generate_runs = []
    for _ in range(9):  # interleaved, so that changes in machine load affect both equally
        import_runs.append(measure_process("python", "-c", "import torch"))
        generate_runs.append(measure_process("e2e-nlg", "generate", EXAMPLE_MR, cwd=project_directory))
    return {"import torch": select_median(import_runs).to_dict(), "generate MR": select_median(generate_runs).to_dict()}


def measure_commands(project_directory):
    """Return the measurements of the CLI commands and of the last two stages, on the files from benchmarks.api."""

    def measure_command(*arguments, repeat_count):
        return measure_median_process("e2e-nlg", *arguments, repeat_count=repeat_count, cwd=project_directory).to_dict()

    results = measure_startup(project_directory)
    results["--help"] = measure_command("--help", repeat_count=5)
    results["attention"] = measure_command("attention", EXAMPLE_MR, "--output", "map.png", repeat_count=3)
    results["init"] = measure_command("init", project_directory.parent / "new", repeat_count=1)
    results["score test"] = measure_command(
        "score", "data/raw/testset_w_refs.csv", "data/predictions/test.tsv", repeat_count=5
    )

    # Greedy search exposes the overhead of the interfaces. benchmarks.api measures the other strategies.
    set_params(project_directory / "params.yaml", {"decode.strategy": "greedy"})
    for mr_count in MR_COUNTS:
        repeat_count = 1 if mr_count > MAX_REPEATED_MR_COUNT else 3
        references_file = f"{mr_count}.jsonl"
        hypotheses_files = (f"{mr_count}.greedy.txt", f"{mr_count}.mbr.txt")
        results[f"compare {mr_count}"] = measure_command(
            "compare", references_file, *hypotheses_files, repeat_count=repeat_count
        )
        set_params(project_directory / "params.yaml", {"data.test": references_file})
        shutil.copyfile(project_directory / references_file, project_directory / "data/prepared/test.jsonl")
        for stage_name in ("predict", "report"):
            results[f"{stage_name} stage {mr_count}"] = measure_stage(project_directory, stage_name)
    return results


def rename_subject(row, copy_index):
    """Return `row` with a suffix for `copy_index` (0 to 9) on its first slot value, in the MR and in the texts."""
    (subject_slot, old_name), *other_pairs = row.mr.pairs
    new_name = f"{old_name} {'ABCDEFGHIJ'[copy_index]}x"
    return row._replace(
        mr=MR.from_pairs([(subject_slot, new_name), *other_pairs]),
        texts=[text.replace(old_name, new_name) for text in row.texts],
    )


def replicate_corpus(corpus_path, copy_count):
    """Return `copy_count` copies of the rows of a corpus. Each copy has different names, so its MRs are distinct."""
    rows = read_corpus(corpus_path).rows
    return [rename_subject(row, copy_index) for copy_index in range(copy_count) for row in rows]


def measure_scaling(project_directory):
    """Return the measurements of preprocessing, one training epoch and scoring, on copies of the E2E data."""
    raw_directory = project_directory / "data/raw"
    save_rows(project_directory / "train.jsonl", replicate_corpus(raw_directory / "trainset.csv", COPY_COUNT))
    test_rows = replicate_corpus(raw_directory / "testset_w_refs.csv", COPY_COUNT)
    save_rows(project_directory / "test.jsonl", test_rows)
    (project_directory / "outputs.txt").write_text("".join(row.texts[0] + "\n" for row in test_rows), "utf-8")
    shutil.copyfile(raw_directory / "devset.csv", project_directory / "dev.csv")
    params = {"data.train": "train.jsonl", "data.dev": "dev.csv", "train.epochs": "1"}
    set_params(project_directory / "params.yaml", params)
    return {
        "preprocess": measure_stage(project_directory, "preprocess"),
        "epoch": measure_stage(project_directory, "train"),
        "score": measure_process("e2e-nlg", "score", "test.jsonl", "outputs.txt", cwd=project_directory).to_dict(),
    }


def measure_small_corpora(e2e_project_directory):
    """Return the pipeline measurements and generation method counts of the GRU model, on small custom corpora.

    Each corpus consists of evenly spaced rows of the E2E training set, and is used without the built-in E2E phrases.
    """
    import pandas as pd  # imported late, because the peak memory of a subprocess is at least that of this process

    corpus = pd.read_csv(e2e_project_directory / "data/raw/trainset.csv")
    results = {}
    for row_count in SMALL_CORPUS_SIZES:
        project_directory = e2e_project_directory.parent / str(row_count)
        corpus_path = e2e_project_directory.parent / f"{row_count}.csv"
        corpus[:: len(corpus) // row_count][:row_count].to_csv(corpus_path, index=False)
        create_project(project_directory, sample=False, files={"train": corpus_path}, model_type="gru")
        set_params(project_directory / "params.yaml", {"preprocess.e2e_phrases": "false"})

        training_run = measure_process("dvc", "repro", "train", cwd=project_directory)
        remaining_run = measure_process("dvc", "repro", cwd=project_directory)
        details = json.loads((project_directory / "metrics/details/dev.json").read_bytes())
        measurements = {"to a model": training_run.to_dict(), "the rest": remaining_run.to_dict()}
        results[f"{row_count} rows"] = measurements | details["methods"]
    return results


def compute_ratios(results):
    """Return the speed ratios between this package and the reference systems in `results`."""
    baseline = results["baseline"]
    joey = results["joey"]
    api = results["api"]
    train_throughput = results["pipeline"]["train_tokens_per_s"]
    equivalent_throughput = results["joey equivalent"]["train_tokens_per_s"]
    generate_seconds = results["commands"]["generate MR"]["seconds"]
    import_seconds = results["commands"]["import torch"]["seconds"]
    ratios = {
        "training tokens/s over Joey NMT's": train_throughput / joey["train_tokens_per_s"],
        "the same, with its encoder and precision": equivalent_throughput / joey["train_tokens_per_s"],
        "the floor's tokens/s over ours": api["floor_tokens_per_s"] / train_throughput,
        "greedy MRs/s over the baseline's": 20_000 / api["greedy 20000"] / baseline["greedy_mrs_per_s"],
        "beam MRs/s over Joey NMT's": 630 / api["beam 630"] / joey["beam_mrs_per_s"],
        "generate for one MR over import torch": generate_seconds / import_seconds,
    }
    return {name: round(value, 2) for name, value in ratios.items()}


def run_benchmark_module(module_name, directory):
    """Run a benchmark module on `directory` in a subprocess, and return the JSON on its last line of output."""
    return json.loads(measure_process("python", "-m", module_name, directory).output.splitlines()[-1])


def main():
    results = {"cores": os.cpu_count()}

    def record_section(name, measurements):
        results[name] = measurements
        print(name, json.dumps(measurements), flush=True)
        write_json(Path(__file__).with_name("results.json"), results)  # after each section, in case a later one fails

    with tempfile.TemporaryDirectory() as temporary_directory:
        default_directory = create_e2e_project(Path(temporary_directory) / "default", {})
        quick_directory = create_e2e_project(Path(temporary_directory) / "quick", QUICK_PARAMS)
        record_section("pipeline", measure_pipeline(default_directory))
        record_section("quick", measure_quick_recipe(quick_directory))
        record_section("baseline", run_benchmark_module("benchmarks.baseline", default_directory / "data/raw"))
        record_section("api", run_benchmark_module("benchmarks.api", default_directory))
        record_section("joey", measure_joey(default_directory, DecodeSettings().beam_size))
        record_section("joey equivalent", measure_joey_equivalent(quick_directory))
        record_section("commands", measure_commands(default_directory))
        record_section("ratios", compute_ratios(results))
        record_section("small", measure_small_corpora(default_directory))
        record_section("growth", measure_scaling(quick_directory))


if __name__ == "__main__":
    main()
