"""Render the metrics, plots and predictions as one HTML page."""

import os
from pathlib import Path

from e2e_core.data.settings import DataSettings
from e2e_core.errors import exit_on_error, log_message
from e2e_core.files import write_text
from e2e_core.project.git import BASELINE_COMMAND, has_baseline
from e2e_core.reporting.page import render_report

REPORT_PATH = Path("data/report.html")


def main() -> None:
    origin = DataSettings.from_params().origin
    page = render_report(Path("metrics"), Path("plots"), Path("data/predictions"), Path("data/model"), origin)
    write_text(REPORT_PATH, page)
    log_message(f"Open {REPORT_PATH} in a browser")

    if "DVC_EXP_NAME" not in os.environ and not has_baseline(Path()):
        log_message(f"To keep this run as the baseline for experiments, run: {BASELINE_COMMAND}")


if __name__ == "__main__":
    with exit_on_error():
        main()
