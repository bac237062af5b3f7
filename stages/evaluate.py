"""Decode and score the dev set, and plot the training curves and attention heat maps."""

from pathlib import Path

from e2e_core.data.rows import load_rows
from e2e_core.data.settings import DataSettings
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.errors import exit_on_error
from e2e_core.evaluation import Evaluation
from e2e_core.generator import Generator
from e2e_core.parallel import allow_forking
from e2e_core.reporting.examples import select_heat_map_examples
from e2e_core.reporting.figures import draw_heat_map, write_curves, write_heat_map_table
from e2e_core.reporting.redaction import redact_attention_map
from e2e_core.reporting.settings import PlotSettings
from e2e_core.scoring.settings import ScoreSettings

PLOTS_DIRECTORY = Path("plots")


def main() -> None:
    decode_settings = DecodeSettings.from_params()
    origin = DataSettings.from_params().origin
    generator = Generator.load("data/model")
    rows = load_rows(Path("data/prepared/dev.jsonl"))
    examples = select_heat_map_examples(PlotSettings.from_params().attention, rows, generator.schema)

    evaluation = Evaluation("dev", generator, rows, decode_settings)
    evaluation.generate_texts()
    evaluation.compute_scores(ScoreSettings.from_params())
    evaluation.write_predictions(Path("data/predictions"))
    evaluation.write_metrics(Path("metrics"), is_synthetic=origin == "synthetic")

    write_curves(Path("data/history.csv"), PLOTS_DIRECTORY, ", synthetic data" if origin == "synthetic" else "")
    for number, example in enumerate(examples, 1):
        attention_map = generator.attention(generator.generate(example.mr, **decode_settings.model_dump()))
        if origin == "custom" and not example.is_dev_row:  # plots/ is committed to Git
            attention_map = redact_attention_map(attention_map)
        draw_heat_map(attention_map, PLOTS_DIRECTORY / "attention" / f"{number:02}.png")
        if number == 1:
            write_heat_map_table(attention_map, PLOTS_DIRECTORY / "attention.csv")


if __name__ == "__main__":
    with exit_on_error(), allow_forking():
        main()
