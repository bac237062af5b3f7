"""The `e2e-nlg` command. Subcommands import their dependencies lazily, so that `--help` and `score` skip torch."""

import signal
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from e2e_core.cli.baseline import save_baseline
from e2e_core.cli.experiments import list_experiments
from e2e_core.cli.generate import generate_texts, plot_attention
from e2e_core.cli.init import init_project
from e2e_core.cli.score import compare_systems, score_outputs
from e2e_core.errors import exit_on_error
from e2e_core.parallel import allow_forking
from e2e_core.version import __version__

app = Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command("generate")(generate_texts)
app.command("score")(score_outputs)
app.command("compare")(compare_systems)
app.command("experiments")(list_experiments)
app.command("attention")(plot_attention)
app.command("init")(init_project)
app.command("baseline")(save_baseline)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"e2e-nlg {__version__}")
        raise Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Generate text from meaning representations (MRs), and score the result.

    \b
    e2e-nlg generate "name[The Eagle], food[French]"
    e2e-nlg score references.csv outputs.tsv
    e2e-nlg init my-project --sample
    """


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    # Raise KeyboardInterrupt on SIGTERM, so that `write_atomically` deletes its temporary file.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with exit_on_error(), allow_forking():
        app()
