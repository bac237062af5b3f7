"""Decode the test set, and score it if it has references."""

from pathlib import Path

from e2e_core.data.rows import load_rows
from e2e_core.data.settings import DataSettings
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.errors import exit_on_error, log_message
from e2e_core.evaluation import Evaluation
from e2e_core.generator import Generator
from e2e_core.parallel import allow_forking
from e2e_core.prediction_table import write_test_table
from e2e_core.scoring.settings import ScoreSettings


def main() -> None:
    data_settings = DataSettings.from_params()
    generator = Generator.load("data/model")
    rows = load_rows(Path("data/prepared/test.jsonl"))
    if not rows:
        log_message("No test file: set data.test to predict one")

    evaluation = Evaluation("test", generator, rows, DecodeSettings.from_params())
    evaluation.generate_texts()
    if evaluation.has_references:
        evaluation.compute_scores(ScoreSettings.from_params())
    evaluation.write_predictions(Path("data/predictions"))
    write_test_table(Path("data/predictions/test.csv"), data_settings, generator.schema.columns, rows, evaluation.texts)
    evaluation.write_metrics(Path("metrics"), is_synthetic=data_settings.origin == "synthetic")


if __name__ == "__main__":
    with exit_on_error(), allow_forking():
        main()
