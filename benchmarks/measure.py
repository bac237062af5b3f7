"""Measure the wall time of a function call, or the wall time and peak memory of a subprocess."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import NamedTuple

import psutil

# Subprocesses resolve `python`, `dvc` and `e2e-nlg` in the virtual environment of this interpreter.
SUBPROCESS_ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
SUBPROCESS_ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)
MEMORY_SAMPLING_INTERVAL_SECONDS = 0.25
# `ru_maxrss` is in bytes on macOS, and in kilobytes on Linux.
RSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10
# Number of trailing characters of a failed command's output to include in the error message.
MAX_ERROR_OUTPUT_LENGTH = 3000


class ProcessMeasurement(NamedTuple):
    """The measurements of one subprocess. Instances sort by wall time."""

    seconds: float
    peak_mb: float
    output: str  # stdout and stderr, interleaved

    def to_dict(self):
        return {"seconds": round(self.seconds, 3), "peak_mb": round(self.peak_mb)}


def measure_process(*command, cwd=None):
    """Run `command` and return its ProcessMeasurement. Exit with its output if it fails."""
    with tempfile.TemporaryFile() as log_file:
        start_time = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=cwd, env=SUBPROCESS_ENVIRONMENT, stdout=log_file, stderr=log_file
        )
        with ThreadPoolExecutor(1) as pool:
            has_exited = Event()
            sampled_peak = pool.submit(sample_peak_memory, process.pid, has_exited)
            try:
                _, wait_status, resource_usage = os.wait4(process.pid, 0)
                seconds = time.perf_counter() - start_time
            finally:
                has_exited.set()
        log_file.seek(0)
        output = log_file.read().decode()
    if wait_status:
        raise SystemExit(f"{command} failed:\n{output[-MAX_ERROR_OUTPUT_LENGTH:]}")
    return ProcessMeasurement(seconds, max(sampled_peak.result(), resource_usage.ru_maxrss / RSS_UNITS_PER_MB), output)


def sample_peak_memory(process_id, has_exited):
    """Return the peak, in MB, of the total memory of a process tree. `ru_maxrss` covers only its largest process.

    A shared page counts once, since each process contributes its proportional set size (PSS), which only Linux has.
    """
    peak_bytes = 0
    while not has_exited.wait(MEMORY_SAMPLING_INTERVAL_SECONDS) and sys.platform == "linux":
        with suppress(psutil.Error):  # a process has exited
            root = psutil.Process(process_id)
            if children := root.children(recursive=True):
                peak_bytes = max(peak_bytes, sum(process.memory_full_info().pss for process in (root, *children)))
    return peak_bytes / 2**20


def measure_median_process(*command, repeat_count=5, cwd=None):
    """Run `command` `repeat_count` times, and return the ProcessMeasurement with the median wall time."""
    return select_median([measure_process(*command, cwd=cwd) for _ in range(repeat_count)])


def measure_median_seconds(function, repeat_count=3):
    """Return the median wall time of `repeat_count` calls to `function`."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return select_median(durations)


def select_median(values):
    """Return the middle element of the sorted `values`; for an even count, the higher of the two."""
    return sorted(values)[len(values) // 2]
