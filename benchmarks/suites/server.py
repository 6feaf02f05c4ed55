"""The server: start-up, dispatch, recovery from faults, and a class of browsers."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Measurement
from benchmarks.server import dispatch, population, start_up


def measure() -> Iterator[Measurement]:
    for part in (start_up, dispatch, population):
        with tempfile.TemporaryDirectory() as folder:
            yield from part.measure(Path(folder))
