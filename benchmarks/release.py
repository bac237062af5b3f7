"""Compare the working tree with a Git revision, in speed and memory: python -m benchmarks.release [REVISION]

Each workload is a whole process, and both trees get the same input files.
Their runs are interleaved, so that changes in machine load affect both equally.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from shutil import unpack_archive

from benchmarks.inputs import sample_distinct_mrs
from benchmarks.measure import measure_process, select_median
from e2e_core.data.rows import Row, save_rows
from e2e_core.files import write_json
from e2e_core.paths import PACKAGED_MODEL_DIRECTORY
from e2e_core.project.params import set_params

REPOSITORY_DIRECTORY = Path(__file__).parent.parent
RELEASE_REVISION = "188eb5f"  # release 0.2.0
REPEAT_COUNT = 3
SMALL_ROW_COUNT = 630  # the size of the E2E test set
DEFAULT_MR_COUNT = 5000  # for the default decoding strategy
LARGE_ROW_COUNT = 20_000  # for greedy decoding, scoring and the workbook
HUGE_ROW_COUNT = 360_000  # for a workbook near the size limit, which is read once
# Reads the corpus at sys.argv[1]. The package of the table readers depends on the revision.
READ_SCRIPT = """
import importlib.util, pathlib, sys
package = "e2e_core.tables" if importlib.util.find_spec("e2e_core.tables") else "e2e_core.data.tables"
importlib.import_module(f"{package}.corpus").read_corpus(pathlib.Path(sys.argv[1]))
"""


def measure_python(source_directory, *arguments, cwd):
    """Return the measurement of `python ARGUMENTS`, with the package imported from `source_directory`."""
    return measure_process("env", f"PYTHONPATH={source_directory}", "python", *arguments, cwd=cwd)


def extract_revision(revision, output_directory):
    """Write the files of a Git revision to `output_directory`, and return it."""
    archive_path = output_directory.with_suffix(".zip")
    subprocess.run(["git", "archive", "--output", archive_path, revision], cwd=REPOSITORY_DIRECTORY, check=True)
    unpack_archive(archive_path, output_directory)
    return output_directory


def write_inputs(directory):
    """Write the MRs, references, hypotheses and workbooks that the workloads read, with their row counts as names."""
    import pandas as pd

    from e2e_core import Generator

    generator = Generator.load(PACKAGED_MODEL_DIRECTORY)
    mrs = sample_distinct_mrs(generator.schema, LARGE_ROW_COUNT)
    hypotheses, references = (generator.generate(mrs, strategy=strategy) for strategy in ("greedy", "sample"))
    table = pd.DataFrame(dict(mr.pairs) | {"text": str(text)} for mr, text in zip(mrs, hypotheses))
    for count in (SMALL_ROW_COUNT, DEFAULT_MR_COUNT, LARGE_ROW_COUNT):
        (directory / f"{count}.mrs.txt").write_text("".join(f"{mr}\n" for mr in mrs[:count]), "utf-8")
        (directory / f"{count}.txt").write_text("".join(f"{text}\n" for text in hypotheses[:count]), "utf-8")
        save_rows(directory / f"{count}.jsonl", (Row(mr, (text,), "") for mr, text in zip(mrs[:count], references)))
    copies = (
        table.replace("^Place ", f"Place{index} ", regex=True) for index in range(HUGE_ROW_COUNT // LARGE_ROW_COUNT)
    )
    for sheet in (table[:SMALL_ROW_COUNT], table, pd.concat(copies)):
        sheet.to_excel(directory / f"{len(sheet)}.xlsx", index=False)


def list_workloads(input_directory, output_directory):
    """Return the interpreter's arguments for each workload, in an order in which each stage has its inputs."""
    command = ("-m", "e2e_core")
    generate = (*command, "generate", "--model", PACKAGED_MODEL_DIRECTORY, "--input")
    workloads = {
        f"generate {count}": (*generate, input_directory / f"{count}.mrs.txt")
        for count in (SMALL_ROW_COUNT, DEFAULT_MR_COUNT)
    }
    for count in (SMALL_ROW_COUNT, LARGE_ROW_COUNT):
        stem = input_directory / str(count)
        workloads |= {
            f"generate greedy {count}": (*generate, f"{stem}.mrs.txt", "--strategy", "greedy"),
            f"score {count}": (*command, "score", f"{stem}.jsonl", f"{stem}.txt"),
            f"read workbook {count}": ("-c", READ_SCRIPT, f"{stem}.xlsx"),
            f"init {count}": (*command, "init", output_directory / str(count), "--train", f"{stem}.xlsx"),
        }
    return workloads | {stage: ("-m", "e2e_core.stages", stage) for stage in ("preprocess", "train")}


def create_project(source_directory, project_directory):
    """Create an E2E project that trains for one epoch and has fetched its data, and return `project_directory`."""
    measure_python(source_directory, "-m", "e2e_core", "init", project_directory, cwd=project_directory.parent)
    set_params(project_directory / "params.yaml", {"train.epochs": "1"})
    for stage_name in ("check", "fetch"):
        measure_python(source_directory, "-m", "e2e_core.stages", stage_name, cwd=project_directory)
    return project_directory


def compare_revision(revision, directory):
    """Return, for each workload, the median measurement of both trees and the ratios between them."""
    sources = {"release": extract_revision(revision, directory / "source"), "current": REPOSITORY_DIRECTORY}
    projects = {name: create_project(source, directory / name) for name, source in sources.items()}
    with ProcessPoolExecutor(1) as pool:  # the peak memory of a subprocess is at least that of this process
        pool.submit(write_inputs, directory).result()
    runs = {}
    for repeat_index in range(REPEAT_COUNT):
        workloads = {name: list_workloads(directory, directory / f"{name}-{repeat_index}") for name in sources}
        for workload_name in workloads["current"]:
            for name, source in sources.items():
                measurement = measure_python(source, *workloads[name][workload_name], cwd=projects[name])
                runs.setdefault(workload_name, {}).setdefault(name, []).append(measurement)
    arguments = ("-c", READ_SCRIPT, f"{HUGE_ROW_COUNT}.xlsx")
    runs[f"read workbook {HUGE_ROW_COUNT}"] = {
        name: [measure_python(source, *arguments, cwd=directory)] for name, source in sources.items()
    }
    return {name: summarize_runs(*map(select_median, run.values())) for name, run in runs.items()}


def summarize_runs(release, current):
    return {
        "release": release.to_dict(),
        "current": current.to_dict(),
        "speedup": round(release.seconds / current.seconds, 2),
        "memory_ratio": round(current.peak_mb / release.peak_mb, 2),
    }


def main(revision=RELEASE_REVISION):
    with tempfile.TemporaryDirectory() as directory:
        results = compare_revision(revision, Path(directory))
    write_json(Path(__file__).with_name("release.json"), results)
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
