"""Measuring a command's time and memory."""

import resource
import subprocess
import sys
import time
from typing import NamedTuple

POLYRL = [sys.executable, "-m", "polyrl_hf"]


class Cost(NamedTuple):
    """`peak_mb` is that of the largest single process."""

    seconds: float
    cpu_seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, {self.peak_mb:.0f} MB"


def measure(*command: object) -> Cost:
    # A child inherits its parent's peak memory, so a small process stands between.
    report = subprocess.run([sys.executable, __file__, *map(str, command)], stdout=subprocess.PIPE, check=True).stdout
    return Cost(*map(float, report.split()))


if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
