"""The `e2e-nlg init` subcommand."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from e2e_core.cli.options import (
    EncodingOption,
    IgnoreColumnsOption,
    MRColumnOption,
    SlotColumnsOption,
    TextColumnsOption,
    build_column_options,
    drop_unset_options,
)


def init_project(
    project_directory: Annotated[Path, Argument(metavar="DIR")],
    use_sample: Annotated[
        bool, Option("--sample", help="Use a small synthetic corpus, which requires no download.")
    ] = False,
    train_path: Annotated[Path | None, Option("--train", metavar="FILE", help="Custom training set.")] = None,
    dev_path: Annotated[
        Path | None, Option("--dev", metavar="FILE", help="Dev set. Default: a held-out fraction of the training MRs.")
    ] = None,
    test_path: Annotated[
        Path | None, Option("--test", metavar="FILE", help="Test set. References are optional.")
    ] = None,
    model_type: Annotated[
        Literal["gru", "pretrained"] | None, Option(help="Default: selected by the size and language of --train.")
    ] = None,
    mr_column: MRColumnOption = None,
    text_columns: TextColumnsOption = None,
    ignore_columns: IgnoreColumnsOption = None,
    slot_columns: SlotColumnsOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Create a Git and DVC project, ready for `dvc repro`. The default corpus is E2E.

    \b
    e2e-nlg init demo --sample
    e2e-nlg init flats --train flats.xlsx
    e2e-nlg init games --train train.csv --dev dev.csv
    """
    from e2e_core.data.columns import ColumnSettings
    from e2e_core.project.create import create_project

    columns = ColumnSettings.parse(build_column_options(mr_column, text_columns, ignore_columns, slot_columns))
    paths_by_split = drop_unset_options(train=train_path, dev=dev_path, test=test_path)
    create_project(
        project_directory,
        sample=use_sample,
        files=paths_by_split,
        encoding=encoding,
        columns=columns,
        model_type=model_type,
    )
    print(f"Created the project {project_directory}. With this environment active, run in that directory: dvc repro")
