"""The `e2e-nlg experiments` subcommand."""

from typing import Annotated

from typer import Option

from e2e_core.cli.options import SplitOption, TableStyleOption


def list_experiments(
    table_style: TableStyleOption = None,
    split_name: SplitOption = "dev",
    sort_metric: Annotated[str, Option("--sort", metavar="METRIC", help="Key of the metric to sort by.")] = "bleu",
    commit_count: Annotated[
        int, Option("--commits", metavar="N", min=1, help="Include the last N commits and their experiments.")
    ] = 1,
) -> None:
    """List each configuration, best first, with its mean ± standard deviation over seeds.

    \b
    e2e-nlg experiments
    e2e-nlg experiments --format latex --set test
    """
    from e2e_core.project.history import read_runs
    from e2e_core.reporting.experiments import build_experiments_table

    table_style = table_style or "text"
    table = build_experiments_table(read_runs(split_name, commit_count), table_style, sort_metric)
    print(table.format(table_style))
