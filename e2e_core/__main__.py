"""Entry point for `python -m e2e_core`, which is equivalent to the `e2e-nlg` command."""

from e2e_core.cli import main

if __name__ == "__main__":
    main()
