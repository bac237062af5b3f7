"""Options that several subcommands have in common."""

from typing import Annotated, Any, Literal

from typer import Option

from e2e_core.reporting.result_table import TableStyle

EncodingOption = Annotated[str, Option("--encoding", metavar="NAME", help="Character encoding of the input files.")]
SeedOption = Annotated[int | None, Option("--seed", help="Random seed. Default: 0.")]
MRColumnOption = Annotated[
    str | None, Option("--mr-column", metavar="NAME", help="Name or number of the column that contains the MRs.")
]
TextColumnsOption = Annotated[
    list[str] | None, Option("--text-column", metavar="NAME", help="Column that contains texts. May be repeated.")
]
IgnoreColumnsOption = Annotated[
    list[str] | None, Option("--ignore-column", metavar="NAME", help="Column to ignore. May be repeated.")
]
SlotColumnsOption = Annotated[
    list[str] | None,
    Option(
        "--slot-column",
        metavar="NAME",
        help="Column to use as a slot even if no text appears to realize it. May be repeated.",
    ),
]
TableStyleOption = Annotated[TableStyle | None, Option("--format", help="Output format of the table.")]
SplitOption = Annotated[Literal["dev", "test"], Option("--set", help="Data split to read from each run.")]


def drop_unset_options(**options: Any) -> dict[str, Any]:
    """Return the keyword arguments that are not None, so that unset options do not override defaults."""
    return {name: value for name, value in options.items() if value is not None}


def build_column_options(
    mr_column: str | None,
    text_columns: list[str] | None,
    ignore_columns: list[str] | None,
    slot_columns: list[str] | None = None,
) -> dict[str, Any]:
    """Return the column options that are set, keyed by the field names of `ColumnSettings`."""
    return drop_unset_options(
        mr_column=mr_column, text_column=text_columns, ignore_columns=ignore_columns, slot_columns=slot_columns
    )
