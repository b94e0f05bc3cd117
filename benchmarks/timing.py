"""Measuring a command's time and memory."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median
from timeit import timeit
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
    done = subprocess.run([sys.executable, __file__, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(*map(float, done.stdout.split()))


def in_turns(ours: Callable[[], object], baseline: Callable[[], object], rounds: int) -> tuple[float, float, float]:
    """The median seconds of each, after a first call, and their ratio. Taking turns evens out the machine's moods."""
    times = [[timeit(work, number=1) for work in (ours, baseline)] for _ in range(1 + rounds)]
    fast, slow = (median(column) for column in zip(*times[1:], strict=True))
    return fast, slow, slow / fast


if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
