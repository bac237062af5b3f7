"""Compare generation for a spreadsheet with Transformers' beam search: python -m benchmarks.spreadsheet

The model is the default one for the furniture sheet. The inputs are new rows, whose cells are drawn independently from
the columns of that sheet's test file. Transformers decodes the best content plan of each row with the same network and
beam size, without constraints or verification.
"""

import json
import tempfile
import time
from pathlib import Path

import pandas as pd
import torch

from benchmarks.measure import measure_process
from e2e_core import Generator
from e2e_core.decoding.plan_search import BEAM_SIZE_DIVISOR
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.files import write_json
from e2e_core.models.vocabulary import PAD_ID

SHEETS_DIRECTORY = Path(__file__).parent.parent / "tests/fixtures/sheets"
ROW_COUNTS = (30, 1000)
TRANSFORMERS_ROW_COUNT = 96
TRANSFORMERS_BATCH_SIZE = 32


def sample_rows(row_count):
    """Return a DataFrame in which each column is a random sample of that column in the test file."""
    table = pd.read_csv(SHEETS_DIRECTORY / "furniture_new.csv", dtype=str, keep_default_na=False)
    columns = enumerate(table.items())
    return pd.DataFrame(
        {name: column.sample(row_count, replace=True, random_state=seed).array for seed, (name, column) in columns}
    )


def measure_command(model_directory, rows):
    """Return the throughput of `e2e-nlg generate` as a whole process, and the fraction of verified texts."""
    with tempfile.TemporaryDirectory() as directory:
        rows.to_csv(Path(directory, "rows.csv"), index=False)
        arguments = ("--model", model_directory, "--input", "rows.csv", "--output", "texts.csv")
        measurement = measure_process("e2e-nlg", "generate", *arguments, cwd=directory)
        statuses = pd.read_csv(Path(directory, "texts.csv"))["status"]
    return measurement.to_dict() | {
        "rows_per_s": round(len(rows) / measurement.seconds, 1),
        "verified": round((statuses == "verified").mean(), 3),
    }


def measure_transformers(model_directory, rows):
    """Return the throughput of `network.generate`, excluding the time to load the model."""
    generator = Generator.load(model_directory)
    model = generator.bundle.model.eval()
    model.network.set_attn_implementation("eager")
    sources = [generator._build_request(row, (), 0).sources[0].tokens for row in rows.to_dict("records")]
    start_time = time.perf_counter()
    for start in range(0, len(sources), TRANSFORMERS_BATCH_SIZE):
        source_ids = model.encode_sources(sources[start : start + TRANSFORMERS_BATCH_SIZE])
        model.network.generate(
            source_ids,
            attention_mask=source_ids != PAD_ID,
            num_beams=DecodeSettings().beam_size // BEAM_SIZE_DIVISOR,
            max_new_tokens=generator.bundle.max_text_length,
        )
    return {"rows_per_s": round(len(rows) / (time.perf_counter() - start_time), 1)}


def main():
    torch.set_num_threads(DecodeSettings().threads)
    with tempfile.TemporaryDirectory() as directory:
        measure_process("e2e-nlg", "init", directory, "--train", SHEETS_DIRECTORY / "furniture_train.csv")
        results = {"dvc repro": measure_process("dvc", "repro", cwd=directory).to_dict()}
        model_directory = Path(directory, "data/model")
        results |= {f"{count} rows": measure_command(model_directory, sample_rows(count)) for count in ROW_COUNTS}
        results["Transformers"] = measure_transformers(model_directory, sample_rows(TRANSFORMERS_ROW_COUNT))
    write_json(Path(__file__).with_name("spreadsheet.json"), results)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
