"""Time whole commands, with all their processes. Shared by the benchmarks of the engine."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float  # of the command and all its processes
    busy: list[float]  # the share of the time that each CPU of the machine was busy
    driver_megabytes: float  # peak resident memory
    all_megabytes: float


def measure(*arguments, cwd, env=None):
    """Run Python with `arguments`. Nothing else should be running."""
    environment = {
        name: value for name, value in (env or os.environ).items() if name != "PYTHONDONTWRITEBYTECODE"
    }
    psutil.cpu_percent(percpu=True)
    start, cpu, driver, total = time.perf_counter(), sum(os.times()[2:4]), 0, 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], cwd=cwd, env=environment, stdout=subprocess.DEVNULL
    )
    while True:
        with suppress(psutil.Error):
            sizes = [each.memory_info().rss for each in (process, *process.children(recursive=True))]
            driver, total = max(driver, sizes[0]), max(total, sum(sizes))
        with suppress(psutil.TimeoutExpired):
            assert process.wait(0.25) == 0, arguments
            break
    seconds, busy = (
        time.perf_counter() - start,
        [percent / 100 for percent in psutil.cpu_percent(percpu=True)],
    )
    return Usage(seconds, sum(os.times()[2:4]) - cpu, busy, driver / 1e6, total / 1e6)
