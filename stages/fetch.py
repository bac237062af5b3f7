"""Provide the corpus: the official E2E files, the synthetic sample, or a snapshot of the user's files."""

from pathlib import Path

from e2e_core.data.download import download_corpus
from e2e_core.data.raw_files import select_download_source, validate_raw_files, write_stub_files
from e2e_core.data.sample import write_sample_corpus
from e2e_core.data.settings import RAW_DIRECTORY, DataSettings
from e2e_core.data.snapshot import update_snapshot, uses_snapshot
from e2e_core.errors import exit_on_error, log_message


def main() -> None:
    settings = DataSettings.from_params()
    validate_raw_files()
    if settings.origin == "e2e":
        download_corpus(RAW_DIRECTORY, select_download_source())
    elif settings.origin == "synthetic":
        write_sample_corpus(RAW_DIRECTORY)
        log_message("Wrote the synthetic sample corpus")

    if uses_snapshot(Path("dvc.yaml")):
        update_snapshot(settings.get_split_paths())
    elif settings.origin == "custom":
        log_message("data.train is a custom file, so nothing is downloaded")
        write_stub_files()


if __name__ == "__main__":
    with exit_on_error():
        main()
