"""Whole cells against Myokit's CVODES at tolerance 1e-6, and large populations."""

import os
import platform
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from backend.cells.pacing import pace
from backend.cells.planning import complete, plain_pacing
from backend.cells.population import columns, draw_scales, simulate
from backend.cells.study import CellChoice, PopulationRequest, Study
from backend.models.reading import model_source
from benchmarks.harness import Measurement, one_core, run_python, seconds
from tasks.direct import run_job
from tasks.kinds.population import KIND
from tests.cells.myokit_peer import MyokitCell, apd
from tests.support import DATA

_PEER_TOLERANCE = 1e-6
_PEER_CELLS = 3
_OUR_CELLS = 256
_BEATS = 30


def measure() -> Iterator[Measurement]:
    whole = complete(Study())
    with one_core():
        yield _against_myokit("tnnp2004, 30 beats", plain_pacing(whole, _BEATS), _pace, 100)
        yield _against_myokit("tnnp2004, all 32 outputs", whole, _all_experiments, 40)
        yield _one_cell_against_myokit()
        if platform.machine() == "x86_64":
            with get_context("spawn").Pool(1) as pool:  # a process compiles for one processor
                yield pool.apply(_pacing_with_avx2_alone)
        for file in ("ohara-2011.mmt", "grandi-2010.mmt", "paci-2020.mmt"):
            uploaded = Study(CellChoice(model_source(DATA / "myocytes" / file)))
            yield _against_myokit(f"{file}, 30 beats", plain_pacing(uploaded, _BEATS), _pace, 20)

    for name, study, cells in (
        ("all 32 outputs", whole, 512),
        ("APD", Study(outputs=("APD",)), 2048),
    ):
        request = PopulationRequest(study, cells)
        runs = [partial(run_job, KIND, request, workers=workers) for workers in (1, 2)]
        one, two = np.min([[seconds(run, 1) for run in runs] for _ in range(4)], axis=0)
        detail = f"{cells:,} cells: {one:.2f} s on one, {two:.2f} s on two"
        yield Measurement(f"Two cores against one, {name}", one / two, "×", 1.8, detail=detail)
    yield from _commands()


def _against_myokit(
    name: str, study: Study, experiment: Callable[[MyokitCell], float], at_least: float
) -> Measurement:
    """Both sides are compiled beforehand. Ours measures every output; the peer only APDs."""
    scales = draw_scales(study, 0, 0, _OUR_CELLS)
    our_apds = columns(simulate(study, scales[:_PEER_CELLS]))["APD"]
    ours = seconds(lambda: simulate(study, scales), 2) / _OUR_CELLS
    peer, peer_apds = MyokitCell(study.cell, _PEER_TOLERANCE), []

    def run_peer() -> None:
        peer_apds.clear()
        for factors in scales[:_PEER_CELLS]:
            peer.scale(dict(zip(study.parameters or (), factors, strict=True)))
            peer_apds.append(experiment(peer))

    theirs = seconds(run_peer, 2) / _PEER_CELLS
    detail = (
        f"{1e3 * ours:.2f} ms a cell over {_OUR_CELLS}, against {1e3 * theirs:.0f} ms over "
        f"{_PEER_CELLS}; APDs within {np.abs(our_apds - peer_apds).max():.2f} ms"
    )
    return Measurement(f"Against Myokit: {name}", theirs / ours, "×", at_least, detail=detail)


def _pacing_with_avx2_alone() -> Measurement:
    os.environ["IONSIGHT_CPU"] = "x86-64-v3"
    study = plain_pacing(Study(), _BEATS)
    with one_core():
        return _against_myokit("tnnp2004, 30 beats, AVX2 alone", study, _pace, 80)


def _one_cell_against_myokit() -> Measurement:
    """`pace` keeps its own tolerance, which is tighter than the peer's."""
    study = complete(Study())
    peer, our_apd = MyokitCell(study.cell, _PEER_TOLERANCE), pace(study, _BEATS).outputs["APD"]
    ours, theirs = seconds(lambda: pace(study, _BEATS)), seconds(lambda: _pace(peer))
    detail = (
        f"{1e3 * ours:.0f} ms against {1e3 * theirs:.0f} ms; "
        f"APDs within {abs(our_apd - _pace(peer)):.2f} ms"
    )
    name = "Against Myokit: one tnnp2004 cell, 30 beats"
    return Measurement(name, theirs / ours, "×", 2, detail=detail)


def _train(peer: MyokitCell, state: list[float], bcl_ms: float, beats: int) -> tuple:
    """The state afterwards, the last APD, and when that beat repolarised."""
    if beats > 1:
        state, _ = peer.run(state, bcl_ms, beats - 1)
    state, (times, voltage, _) = peer.beat(state, bcl_ms)
    return state, *apd(times, voltage)


def _pace(peer: MyokitCell) -> float:
    return _train(peer, peer.initial, 1000, _BEATS)[1]


def _all_experiments(peer: MyokitCell) -> float:
    """The simulations behind the 32 outputs, as the standard experiments define them."""
    base, base_apd, _ = _train(peer, peer.initial, 1000, _BEATS)
    for potassium_mM in (3, 8):
        peer.scale({"outside.K": potassium_mM / 5.4})
        _train(peer, base, 1000, 10)
    peer.scale({"outside.K": 1})

    low, high = 0.0, 64.0
    for _ in range(14):
        middle = (low + high) / 2
        _, (voltage,) = peer.run(base, 50, log=["cell.V"], level=middle / 52, pulse_ms=2)
        low, high = (low, middle) if voltage.max() > 0 else (middle, high)

    _train(peer, peer.run(base, 60_000, level=0)[0], 1000, 1)
    repolarised = _train(peer, base, 1000, 1)[2]
    for interval in (20, 30, 50, 80, 130, 210, 340):
        _train(peer, peer.run(base, repolarised + interval)[0], 1000, 1)

    fast = _train(peer, base, 500, 10)[0]

    def alternates(bcl_ms: float) -> bool:
        state, seventh, _ = _train(peer, fast, bcl_ms, 7)
        return not abs(seventh - _train(peer, state, bcl_ms, 1)[1]) <= 2

    low = next(bcl_ms for bcl_ms in range(400, 99, -20) if alternates(bcl_ms))
    for width in 20 / 2 ** np.arange(1, 6):
        low += width * alternates(low + width)
    return base_apd


def _commands() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments: str) -> tuple[float, float]:
            output = ("-o", str(Path(folder, "out.csv")))
            return run_python("-m", "ionsight", *arguments, *output, IONSIGHT_CACHE_DIR=folder)

        yield Measurement("`pace tnnp2004`, first use", run("pace", "tnnp2004")[0], "s")
        yield Measurement("`pace tnnp2004`", run("pace", "tnnp2004")[0], "s")
        yield Measurement("`population tnnp2004`, 300 cells", run("population", "tnnp2004")[0], "s")
        (start_up, _), (small, _), (large, megabytes) = (
            run("population", "tnnp2004", "--cells", cells) for cells in ("1", "1000", "10000")
        )
    yield Measurement("10,000 tnnp2004 cells, peak memory", megabytes, "MB", at_most=1000)
    yield Measurement(
        "10,000 cells against 1,000, time",
        (large - start_up) / (small - start_up),
        "×",
        at_most=11,
        detail=f"{large:.1f} s and {small:.1f} s, less {start_up:.1f} s of start-up",
    )
