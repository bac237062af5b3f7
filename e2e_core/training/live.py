"""Training curves that update after each epoch, through DVCLive.

The files are no stage's outputs and Git ignores them, so they affect neither dvc.lock nor the run cache.
"""

import os
from collections.abc import Sequence

from dvclive.live import Live

from e2e_core.errors import log_message
from e2e_core.files import write_text
from e2e_core.paths import get_workspace_directory
from e2e_core.training.state import EpochRecord


class LiveCurves:
    """Writes a page and a TSV file per metric to data/live/NAME, where NAME is the experiment's, or `workspace`."""

    def __init__(self) -> None:
        root_directory = get_workspace_directory() / "data/live"
        write_text(root_directory / ".gitignore", "*\n")
        directory = root_directory / os.environ.get("DVC_EXP_NAME", "workspace")
        # By default, DVCLive would edit dvc.yaml and save an experiment.
        self.live = Live(str(directory), report="html", dvcyaml=None, save_dvc_exp=False)
        self.live.make_report()
        log_message(f"To watch the curves, open {self.live.report_file}")

    def log_new_epochs(self, history: Sequence[EpochRecord]) -> None:
        """Log the epochs of `history` that are not yet logged. After a resumption, those include the earlier ones."""
        for record in history[self.live.step :]:
            values = record._asdict()
            self.live.step = values.pop("epoch")
            for name, value in values.items():
                if value is not None:
                    self.live.log_metric(name, value)
        self.live.sync()
