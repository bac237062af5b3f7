"""One script for each stage of dvc.yaml. DVC runs them as `python -m stages.NAME`."""
