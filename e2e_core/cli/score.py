"""The `e2e-nlg score` and `e2e-nlg compare` subcommands."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from e2e_core.cli.options import (
    EncodingOption,
    IgnoreColumnsOption,
    MRColumnOption,
    SeedOption,
    SlotColumnsOption,
    SplitOption,
    TableStyleOption,
    TextColumnsOption,
    build_column_options,
    drop_unset_options,
)
from e2e_core.errors import InputError, log_message

SchemaOption = Annotated[
    Path | None, Option("--schema", metavar="PATH", help="Schema file or model bundle for the slot verifier.")
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
MeteorOption = Annotated[bool, Option("--meteor", help="Add METEOR 1.5. Requires Java and the `meteor` extra.")]
BleuOrderOption = Annotated[
    int | None, Option("--order", "--bleu-order", help="Maximum n-gram order of BLEU. Default: 4.")
]
CasedOption = Annotated[bool, Option("--cased", help="Compute case-sensitive BLEU.")]
OutputColumnOption = Annotated[
    str | None,
    Option(
        "--output-column",
        metavar="NAME",
        help="Column that contains the system outputs, if --text-column selects the references.",
    ),
]


def score_outputs(
    reference_path: Annotated[
        Path, Argument(metavar="REFS", help="References: a table, or plain text with a blank line between MRs.")
    ],
    hypothesis_paths: Annotated[
        list[Path],
        Argument(metavar="OUTPUTS...", help="System outputs: a table, one text per line, or - for standard input."),
    ],
    table_style: TableStyleOption = None,
    as_json: JsonOption = False,
    meteor: MeteorOption = False,
    bleu_order: BleuOrderOption = None,
    cased: CasedOption = False,
    schema_path: SchemaOption = None,
    seed: SeedOption = None,
    mr_column: MRColumnOption = None,
    text_columns: TextColumnsOption = None,
    output_column: OutputColumnOption = None,
    ignore_columns: IgnoreColumnsOption = None,
    slot_columns: SlotColumnsOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Score system outputs with the official E2E metrics. Multiple systems are printed as one table.

    \b
    e2e-nlg score testset_w_refs.csv outputs.tsv
    e2e-nlg score references.txt outputs.txt --json --meteor
    e2e-nlg score testset_w_refs.csv greedy.tsv mbr.tsv --format latex
    """
    from e2e_core.reporting.terminal import build_systems_table, format_scores
    from e2e_core.scoring import api

    column_options = build_column_options(mr_column, text_columns, ignore_columns, slot_columns)
    options = _build_score_options(meteor, bleu_order, cased, seed, output_column) | column_options
    scorers = api.score_systems(reference_path, hypothesis_paths, schema_path, encoding, options)
    system_names = _derive_system_names(hypothesis_paths)
    scorers_by_name = dict(zip(system_names, scorers))
    has_multiple_systems = len(hypothesis_paths) > 1
    if as_json:
        scores_by_name = {name: scorer.to_dict() for name, scorer in scorers_by_name.items()}
        result = scores_by_name if has_multiple_systems else scores_by_name[system_names[0]]
        print(json.dumps(result, indent=2, ensure_ascii=False))
    elif table_style or has_multiple_systems:
        table_style = table_style or "text"
        print(build_systems_table(scorers_by_name, table_style).format(table_style))
        log_message(scorers[0].format_signature())
    else:
        print(format_scores(scorers[0].to_dict()))


def compare_systems(
    arguments: Annotated[
        list[str],
        Argument(metavar="[REFS] A B", help="A and B are experiments, Git revisions, `workspace`, or output files."),
    ],
    split_name: SplitOption = "dev",
    example_count: Annotated[
        int, Option("--show", metavar="N", min=0, help="Number of most-changed texts to print.")
    ] = 5,
    as_json: JsonOption = False,
    meteor: MeteorOption = False,
    bleu_order: BleuOrderOption = None,
    cased: CasedOption = False,
    schema_path: SchemaOption = None,
    seed: SeedOption = None,
    mr_column: MRColumnOption = None,
    text_columns: TextColumnsOption = None,
    output_column: OutputColumnOption = None,
    ignore_columns: IgnoreColumnsOption = None,
    slot_columns: SlotColumnsOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Compare two systems with a paired bootstrap test. Also print the texts with the largest changes.

    \b
    e2e-nlg compare HEAD workspace
    e2e-nlg compare main my-experiment
    e2e-nlg compare testset_w_refs.csv greedy.tsv mbr.tsv
    """
    from e2e_core.reporting.terminal import format_changes, format_comparison
    from e2e_core.scoring import api

    if len(arguments) not in (2, 3):
        raise BadParameter(
            "expected two systems (A B), preceded by the references unless both contain them (REFS A B)."
        )
    column_options = build_column_options(mr_column, text_columns, ignore_columns, slot_columns)
    options = _build_score_options(meteor, bleu_order, cased, seed, output_column) | column_options
    references, systems = _resolve_comparison_inputs(arguments, split_name)
    try:
        scorer_a, scorer_b = api.score_systems(references, systems, schema_path, encoding, options)
    except InputError as error:
        # A reference file may belong to a different split than the predictions that were read from a run.
        if references and any(isinstance(system, list) for system in systems):
            raise InputError(
                f"{error} The {split_name} predictions were read from the run; use --set to select the split."
            ) from None
        raise
    comparison = api.compare_scores(scorer_a, scorer_b)
    if as_json:
        print(json.dumps(comparison, indent=2))
    else:
        summary = f"{format_comparison(comparison)}\n{scorer_a.format_signature()}"
        print(f"{summary}\n\n{format_changes(scorer_a, scorer_b, example_count)}")


def _build_score_options(
    meteor: bool, bleu_order: int | None, cased: bool, seed: int | None, output_column: str | None
) -> dict[str, Any]:
    """Return the options that are set, keyed by the keyword names of `e2e_core.score`."""
    return drop_unset_options(meteor=meteor, bleu_order=bleu_order, cased=cased, seed=seed, output_column=output_column)


def _derive_system_names(hypothesis_paths: list[Path]) -> list[str]:
    """Return the file stems if they are unique, and otherwise the full paths."""
    stems = [path.stem for path in hypothesis_paths]
    return stems if len(set(stems)) == len(stems) else list(map(str, hypothesis_paths))


def _resolve_comparison_inputs(
    arguments: list[str], split_name: str
) -> tuple[Path | None, list[Path | list[dict[str, Any]]]]:
    """Return the path of the references, and each system as the path of a file or as the records of a run.

    :param arguments: `REFS A B`, or `A B` to use the references that are stored with the outputs of both systems.
    """
    from e2e_core.project.history import is_file, read_predictions

    *reference_names, name_a, name_b = arguments
    systems = [Path(name) if is_file(name) else read_predictions(name, split_name) for name in (name_a, name_b)]
    return Path(reference_names[0]) if reference_names else None, systems
