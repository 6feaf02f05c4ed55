"""Timing, memory and the record of one measurement."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Measurement:
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""  # the raw times behind a ratio, and any scaling of the peer

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of several runs. Treat a peer alike."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)


def run_python(*arguments: str, **environment: str) -> tuple[float, float]:
    """Wall seconds and peak megabytes of a fresh interpreter, as in `-m ionsight score pr7`."""
    # A child's peak starts at its parent's size, so a small go-between starts it.
    go_between = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", go_between, sys.executable, *arguments]
    elapsed, kibibytes = subprocess.check_output(command, env=os.environ | environment).split()
    return float(elapsed), int(kibibytes) * 1024 / 1e6
