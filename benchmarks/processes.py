"""Wall time and peak memory of whole processes."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

TAXONLENS = [sys.executable, "-m", "core.cli"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.megabytes:6.0f} MB"


def measure(*commands: Sequence[object]) -> Cost:
    """Run the commands one after another: their total time, and the highest peak of memory."""
    started, peak = time.perf_counter(), 0
    for command in commands:
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        assert process.stderr is not None
        said = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{command} failed:\n{said}")
        peak = max(peak, usage.ru_maxrss)
    return Cost(time.perf_counter() - started, peak / (1024**2 if sys.platform == "darwin" else 1024))


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*(statistics.median(values) for values in zip(*costs, strict=True)))
