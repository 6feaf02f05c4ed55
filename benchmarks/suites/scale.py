"""Processor time and peak memory at ten times the usual size, of whatever a user can enlarge."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import ionsight
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Step
from backend.records import to_json
from backend.tables import write_csv
from benchmarks.harness import Measurement, one_core
from tasks.job import Keys
from tasks.service import opened
from tasks.status import JobStatus
from tasks.store import Store

Work = Callable[[], object]
_MOST_GROWTH = 15  # ten times, and room for a logarithm and for caches


def _cost(work: Work) -> tuple[float, float]:
    """Processor seconds, and the peak megabytes of Python objects and arrays."""
    times = []
    for _ in range(5):  # the first may compile, and any may wait for new pages of memory
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak / 1e6


def _growth(name: str, usual: int, prepare: Callable[[int], Work]) -> Iterator[Measurement]:
    costs = zip(_cost(prepare(usual)), _cost(prepare(10 * usual)), strict=True)
    subject = name.format(f"{usual:,} to {10 * usual:,}")
    for (small, large), what, unit in zip(costs, ("time", "memory"), ("s", "MB"), strict=True):
        detail = f"{small:.3g} {unit}, then {large:.3g} {unit}"
        yield Measurement(
            f"{subject}: {what}", large / small, "×", at_most=_MOST_GROWTH, detail=detail
        )


def _steps(count: int) -> Protocol:
    levels = np.random.default_rng(0).integers(-120, 60, count).tolist()
    return Protocol("steps", -80.0, (Family(tuple(Step(100.0, float(mV)) for mV in levels)),))


def _score_samples(method: str, samples: int) -> Work:
    return partial(ionsight.score, "pr7", method=method, samples=samples)


def _score_steps(method: str, steps: int) -> Work:
    return partial(ionsight.score, _steps(steps), method=method)


def _simulate(steps: int) -> Work:
    return partial(ionsight.simulate, _steps(steps))


def _fit(folder: Path, protocol: Protocol, dt: float) -> Work:
    clean = ionsight.simulate(protocol, dt=dt)
    current = np.random.default_rng(0).normal(clean["current"], 0.02)
    path = folder / "recording.csv"
    write_csv(path, {"time_ms": clean["time_ms"].to_numpy(), "current_nA": current.round(4)})
    return partial(ionsight.fit, path, protocol)


def _population(cells: int) -> Work:
    return partial(ionsight.population, "lr1991", cells=cells, beats=2)


def _regress(folder: Path, cells: int) -> Work:
    rng = np.random.default_rng(0)
    x = rng.normal(0, 0.15, (cells, 16))
    y = rng.normal(x @ rng.normal(size=(16, 32)), 0.02)
    names = [f"p{index}" for index in range(16)]
    columns = dict(zip(names, np.exp(x).round(5).T, strict=True))
    columns |= {f"V{index}": column for index, column in enumerate(y.round(5).T)}
    write_csv(folder / "cells.csv", columns | {"status": ["ok"] * cells})
    return partial(ionsight.regress, folder / "cells.csv", parameters=names)


def _stored_runs(folder: Path, runs: int) -> Work:
    """What a server does with its runs at the start, and for the Runs page."""
    store = Store(folder / f"{runs} runs")
    for number in range(runs):
        status = JobStatus(
            id=f"{number:012x}",
            kind="score",
            route="/compare",
            title="A run",
            owner="",
            build="0",
            libraries={},
            digest=str(number),
            created=float(number),
            state="done",
        )
        keys = Keys(status.id)
        stored = {keys.status: to_json(status), keys.request: b"{}", keys.result: bytes(10_000)}
        store.write(stored, status.id)
    store.close()

    def open_and_list() -> None:
        with opened(store.folder, workers=1) as jobs:
            assert len(jobs.list()) == runs

    return open_and_list


def measure() -> Iterator[Measurement]:
    pr7 = library_protocol("pr7")
    with tempfile.TemporaryDirectory() as name, one_core():
        folder = Path(name)
        for method, samples in (("paper", 10_000), ("precision", 768)):
            yield from _growth(
                f"`{method}`, {{}} samples", samples, partial(_score_samples, method)
            )
            yield from _growth(f"`{method}`, {{}} segments", 64, partial(_score_steps, method))
        yield from _growth("Simulate {} segments", 200, _simulate)
        yield from _growth(
            "Read and fit Pr7 in {} samples", 80_000, lambda n: _fit(folder, pr7, 8000 / n)
        )
        yield from _growth("Read and fit {} segments", 64, lambda n: _fit(folder, _steps(n), 0.1))
        yield from _growth("Pace {} cells", 1000, _population)
        yield from _growth("Read and regress {} cells", 3000, partial(_regress, folder))
        yield from _growth("Open and list {} stored runs", 500, partial(_stored_runs, folder))
