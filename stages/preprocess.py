"""Read the corpus, infer its schema, and write delexicalized examples and vocabularies to data/prepared."""

from pathlib import Path

from e2e_core.data.examples import save_examples
from e2e_core.data.rows import save_rows
from e2e_core.data.settings import DataSettings
from e2e_core.errors import exit_on_error, log_message
from e2e_core.files import write_json, write_text
from e2e_core.parallel import allow_forking
from e2e_core.preprocessing.coverage import format_coverage_report
from e2e_core.preprocessing.dataset import build_dataset
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.preprocessing.splits import read_splits

OUTPUT_DIRECTORY = Path("data/prepared")
CORRECTIONS_PATH = Path("data/corrections.yaml")
SCHEMA_HEADER = "# Rewritten by every run. To correct an entry, copy it to data/corrections.yaml and change it there.\n"


def main() -> None:
    settings = PreprocessSettings.from_params()
    data_settings = DataSettings.from_params()
    splits = read_splits(data_settings.get_split_paths(), data_settings)

    columns = splits.column_roles.to_settings()
    schema = infer_schema(splits.train, CORRECTIONS_PATH, e2e_phrases=settings.e2e_phrases, columns=columns)
    dataset = build_dataset(schema, splits.train, splits.dev, settings)  # relabel, augment, delexicalize

    write_json(OUTPUT_DIRECTORY / "training/schema.json", dataset.schema.model_dump())
    write_json(OUTPUT_DIRECTORY / "training/vocabularies.json", dataset.vocabularies)
    save_examples(OUTPUT_DIRECTORY / "training/train.jsonl", dataset.train)
    save_examples(OUTPUT_DIRECTORY / "training/dev.jsonl", dataset.dev)
    save_rows(OUTPUT_DIRECTORY / "dev.jsonl", splits.dev)
    save_rows(OUTPUT_DIRECTORY / "test.jsonl", splits.test)
    write_text(OUTPUT_DIRECTORY / "schema.yaml", SCHEMA_HEADER + dataset.schema.to_yaml())

    sizes = splits.count_sizes()
    statistics = {
        "texts": sizes[0]["texts"],
        "vocabulary": len(dataset.vocabularies["target"]),
        "noisy": round(dataset.noisy_fraction, 4),
        "sets": sizes,  # a list, which `dvc metrics show` omits from its table
    }
    write_json(Path("metrics/corpus.json"), statistics)
    log_message(
        f"{statistics['texts']} training texts, of which {dataset.noisy_fraction:.0%} disagree with their MR; "
        f"{statistics['vocabulary']} words cover {1 - dataset.unknown_fraction:.1%} of them"
    )
    log_message(format_coverage_report(dataset.schema, splits.train, CORRECTIONS_PATH))
    log_message(f"The schema is in {OUTPUT_DIRECTORY.as_posix()}/schema.yaml")


if __name__ == "__main__":
    with exit_on_error(), allow_forking():
        main()
