"""Fits against PINTS's CMA-ES on Myokit, and fits of long recordings and of many cells."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pints

from backend.fitting.cells import cell_requests, fit_cell
from backend.fitting.example import simulated_recording
from backend.fitting.recordings import Recording, load_recording
from backend.fitting.requests import CellFit, CellRequest, Experiment, FitRequest, FitSettings
from backend.fitting.trace import Trace
from backend.models.channels import load_channel
from backend.models.choice import ChannelChoice, ModelSource
from backend.models.priors import median, random_cells
from backend.protocols.library import library_protocol
from backend.tables import write_csv
from benchmarks.harness import Measurement, one_core, run_python, seconds
from tasks.direct import run_job
from tasks.kinds.fit import KIND
from tests.fitting.myokit_peer import SineWavePeer
from tests.support import DATA

_REAL_CELL = DATA / "beattie-2018" / "cell-5-pr7.csv.gz"
_SAME_RMSE = 1.001  # the peer may stop this far above our RMSE
_PEER_SEEDS = 3
_PEER_LIMIT_S = 45


def measure() -> Iterator[Measurement]:
    is_real = _REAL_CELL.exists()
    recording = load_recording(_REAL_CELL) if is_real else _simulated("herg", "pr7", 0.1)[0]
    with one_core():
        yield _against_pints(_request("herg", "pr7", recording), recording.name)
        for model, protocol, interval_ms, limit_ms in (
            ("herg", "pr5", 0.1, 500),
            ("wang1997", "staircase", 0.2, 1000),
        ):
            (other,) = _simulated(model, protocol, interval_ms)
            samples = sum(len(sweep.current) for sweep in other.sweeps)
            elapsed = seconds(lambda: fit_cell(_request(model, protocol, other)))  # noqa: B023
            name = f"Fit {model} to {protocol}, {samples:,} samples, one core"
            yield Measurement(name, 1000 * elapsed, "ms", at_most=limit_ms)
    plate = FitRequest(
        Experiment(tuple(_simulated("herg", "staircase", 0.2, 384)), library_protocol("staircase"))
    )
    elapsed = seconds(lambda: run_job(KIND, plate), repeats=1)
    yield Measurement("Fit a 384-well plate on the staircase, all cores", elapsed, "s", at_most=20)
    yield from _commands(recording)


def _simulated(model: str, protocol: str, interval_ms: float, count: int = 1) -> list[Recording]:
    channel, played = load_channel(ChannelChoice(ModelSource(model))), library_protocol(protocol)
    cells = random_cells(list(channel.prior().values()), count, np.random.default_rng(0))
    return [
        simulated_recording(f"simulated cell {seed}", channel, played, cell, interval_ms, seed)
        for seed, cell in enumerate(cells.T)
    ]


def _request(model: str, protocol: str, recording: Recording) -> CellRequest:
    settings = FitSettings(ChannelChoice(ModelSource(model)))
    experiment = Experiment((recording,), library_protocol(protocol))
    return cell_requests(FitRequest(experiment, None, settings))[0]


def _against_pints(request: CellRequest, name: str) -> Measurement:
    """Neither side's compilation counts. Ours includes its intervals; the peer gives none."""
    fit = fit_cell(request)
    assert isinstance(fit, CellFit)
    ours = float(np.median([seconds(lambda: fit_cell(request), 1) for _ in range(5)]))
    trace = Trace(request.fitted, request.settings)
    runs = [_cma_es(trace, _SAME_RMSE * fit.fitted.rmse, seed) for seed in range(_PEER_SEEDS)]
    theirs = float(np.median([elapsed for elapsed, _, _ in runs]))
    listed = "; ".join(
        f"{elapsed:.1f} s, {count:,} simulations, RMSE {rmse:.5f}" for elapsed, count, rmse in runs
    )
    return Measurement(
        f"Fit {name} against PINTS's CMA-ES on Myokit, medians, one core each",
        theirs / ours,
        "× faster",
        at_least=100,
        detail=f"{1000 * ours:.0f} ms to an RMSE of {fit.fitted.rmse:.5f} nA. "
        f"PINTS, stopped within 0.1% of that or at {_PEER_LIMIT_S} s: {listed}",
    )


def _cma_es(trace: Trace, goal: float, seed: int) -> tuple[float, int, float]:
    """The peer starts as we do: in the logarithms, from the prior's centre, with its spread."""
    peer, channel = SineWavePeer(trace.times_ms), load_channel()
    centre, spread = np.log([median(prior) for prior in channel.prior().values()]), channel.prior_sd

    def rmse(point: np.ndarray) -> float:
        residuals = peer.current(np.exp(centre + spread * point)) - trace.current
        return float(np.nan_to_num(np.sqrt(np.mean(residuals[trace.kept] ** 2)), nan=1e9))

    np.random.seed(seed + 1)  # PINTS draws its own seed from this generator
    optimiser, count = pints.CMAES(np.zeros(len(centre)), 1.0), 0
    started = time.perf_counter()
    while optimiser.f_best() > goal and time.perf_counter() - started < _PEER_LIMIT_S:
        points = optimiser.ask()
        optimiser.tell([rmse(point) for point in points])
        count += len(points)
    return time.perf_counter() - started, count, optimiser.f_best()


def _commands(recording: Recording) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        path, (sweep,) = Path(folder) / "cell.csv", recording.sweeps
        write_csv(path, {"time_ms": sweep.times.round(4), "current_nA": sweep.current})
        arguments = "-m", "ionsight", "fit", str(path), "--protocol", "pr7", "--json"
        for label, limit_s in (("first ever, compiling", 2), ("later", 1)):
            elapsed, megabytes = run_python(*arguments, IONSIGHT_CACHE_DIR=f"{folder}/cache")
            name = f"`ionsight fit` from start to exit, {label}"
            yield Measurement(name, elapsed, "s", at_most=limit_s, detail=f"{megabytes:.0f} MB")
