"""Run a packaged stage script: `python -m e2e_core.stages NAME`. Projects from `init` have no `stages/` directory."""

import runpy
import sys

from e2e_core.errors import InputError, exit_on_error, format_choices
from e2e_core.project.pipeline import TEMPLATE_DIRECTORY


def main() -> None:
    scripts = {path.stem: path for path in sorted((TEMPLATE_DIRECTORY / "stages").glob("[!_]*.py"))}
    if len(sys.argv) != 2 or sys.argv[1] not in scripts:
        raise InputError(f"expected one stage name. The stages are {format_choices(scripts)}.")
    runpy.run_path(str(scripts[sys.argv[1]]), run_name="__main__")


if __name__ == "__main__":
    with exit_on_error():
        main()
