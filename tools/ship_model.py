"""Copy the pipeline's E2E model into the package, and write its model card from the pipeline's metrics."""

import json
import shutil
from pathlib import Path

from e2e_core.data.settings import DataSettings
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.files import write_text
from e2e_core.models.bundle import BUNDLE_FILES, Bundle
from e2e_core.paths import PACKAGED_MODEL_DIRECTORY, PROJECT_MODEL_DIRECTORY

# In the order of the columns of the score table.
METRIC_KEYS = ("bleu", "bleu_pooled", "nist", "rouge_l", "cider", "slot_error_rate", "unverified_rate")
MODEL_CARD_TEMPLATE = """\
# Model card: the E2E restaurant model

A GRU Seq2Seq model with attention and {parameters:,} parameters, and {predictor_parameters:,} more that rank its texts.
It was trained from scratch by the default pipeline ({epochs} epochs, {precision}, seed {seed}).
It describes a restaurant in English from these slots: {slots}.

## Data and licence

Trained on the training set of the E2E dataset, by Jekaterina Novikova, Ondřej Dušek and Verena Rieser
("The E2E Dataset: New Challenges For End-to-End Generation", SIGDIAL 2017, arXiv:1706.09254). The dataset is under
CC BY-SA 4.0, and so is this bundle, whose vocabulary and weights derive from it.

## Scores

With the default decoding. Settings were chosen on dev.

| Set | BLEU | Pooled BLEU | NIST | ROUGE-L | CIDEr | Slot error rate | Unverified |
|---|---|---|---|---|---|---|---|
{score_rows}

## Limits

- The slot checker both chooses the text and counts its errors, so its zeros are no independent measure.
- The style is plain and repetitive: the model aims at what most writers would say.
- An MR with a new value, other than a name, gets a text composed from stock sentences.
- Its attention was taught by an alignment loss.
- It knows one domain and one language. For others, train on your own data.
"""


def format_score_row(split: str) -> str:
    """Return the Markdown table row with the metrics of `split`, which is "dev" or "test"."""
    metrics = json.loads(Path(f"metrics/{split}.json").read_bytes())
    cells = [split, *(f"{metrics[key]:.4f}" for key in METRIC_KEYS)]
    return f"| {' | '.join(cells)} |"


def format_model_card(bundle: Bundle) -> str:
    """Return the model card in Markdown, with the scores from the metrics directory."""
    if bundle.ngram_predictor is None:
        raise SystemExit(f"error: the model in {PROJECT_MODEL_DIRECTORY} has no n-gram predictor. Run `dvc repro`.")
    return MODEL_CARD_TEMPLATE.format(
        **bundle.training_summary,
        predictor_parameters=sum(parameter.numel() for parameter in bundle.ngram_predictor.parameters()),
        slots=", ".join(f"`{slot}`" for slot in bundle.schema.slots),
        score_rows="\n".join(map(format_score_row, ("dev", "test"))),
    )


def main() -> None:
    if DataSettings.from_params() != DataSettings() or DecodeSettings.from_params() != DecodeSettings():
        raise SystemExit(
            "error: the packaged model requires the default `data` and `decode` sections. Restore params.yaml."
        )
    PACKAGED_MODEL_DIRECTORY.mkdir(exist_ok=True)
    for file_name in BUNDLE_FILES:
        shutil.copyfile(PROJECT_MODEL_DIRECTORY / file_name, PACKAGED_MODEL_DIRECTORY / file_name)
    write_text(PACKAGED_MODEL_DIRECTORY / "README.md", format_model_card(Bundle.load(PROJECT_MODEL_DIRECTORY)))


if __name__ == "__main__":
    main()
