"""Validate params.yaml and the external dependencies, before any other stage deletes its outputs."""

from pathlib import Path

from e2e_core.data.raw_files import validate_raw_files
from e2e_core.errors import exit_on_error
from e2e_core.files import write_json, write_text
from e2e_core.models.pretrained.download import list_pretrained_files
from e2e_core.models.pretrained.validation import validate_pretrained_model
from e2e_core.models.settings import ModelSettings
from e2e_core.project.git import configure_fallback_identity
from e2e_core.project.params import validate_params
from e2e_core.project.pipeline import uses_code_digests, write_code_digests
from e2e_core.scoring.settings import ScoreSettings
from e2e_core.training.settings import FinetuneSettings, MetaSettings

OPTIONAL_PARAMS_PATH = Path("data/params.optional")


def main() -> None:
    validate_params()
    validate_raw_files()
    configure_fallback_identity(Path())
    if ScoreSettings.from_params().meteor:
        from e2e_core.scoring.meteor import warn_if_meteor_is_missing  # the scorer is slow to import

        warn_if_meteor_is_missing()
    model_settings = ModelSettings.from_params()
    validate_pretrained_model(model_settings)  # downloads the model if it is not cached

    # DVC fails if a stage lists a section that params.yaml lacks, so train depends on this copy of the optional ones.
    optional_params: dict[str, object] = {"format_version": MetaSettings.from_params().format_version}
    if model_settings.type == "pretrained":
        optional_params["finetune"] = FinetuneSettings.from_params().get_explicit_values()
    write_json(OPTIONAL_PARAMS_PATH, optional_params)

    if uses_code_digests(Path("dvc.yaml")):
        write_code_digests({"train": [OPTIONAL_PARAMS_PATH, *list_pretrained_files(model_settings)]})
    # The content is constant: it orders the next stages after this one, and never invalidates them.
    write_text(Path("data/params.checked"), "checked\n")


if __name__ == "__main__":
    with exit_on_error():
        main()
