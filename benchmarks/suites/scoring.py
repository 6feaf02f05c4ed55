"""Both scores against Myokit, scikit-learn and ennemi, on one core; and what else they cost."""

import time
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

import ennemi
import numpy as np
from sklearn.utils.extmath import randomized_svd

from backend.clamp.responses import respond
from backend.clamp.simulation import accurate_grid
from backend.information import paper, precision
from backend.information.scores import Method, ScoreSettings
from backend.information.scoring import score_protocol
from backend.information.transforms import rank_normal
from backend.models.channels import BUNDLED, load_channel
from backend.models.choice import ChannelChoice, ModelSource
from backend.protocols.formats import load_protocol
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import play
from benchmarks import myokit_channels
from benchmarks.harness import Measurement, one_core, run_python, seconds
from tests.support import DATA

PEER_CELLS = 200
PEER_SENSITIVITY_CELLS = 16


def _protocols() -> dict[str, Protocol]:
    original = DATA / "beattie-2018" / "pr6-voltage.csv.gz"
    names = [f"pr{number}" for number in range(1, 8)]
    return {n: load_protocol(original if n == "pr6" and original.exists() else n) for n in names}


def _ours(protocol: Protocol, method: Method, samples: int | None = None) -> float:
    return seconds(partial(score_protocol, protocol, ScoreSettings(method, samples=samples)))


def _peer_simulation(protocol: Protocol) -> tuple[float, float, str]:
    """Seconds for 10,000 cells in Myokit's fastest solver and for their SVD, scaled from a few."""
    channel, timeline = load_channel(), play(protocol)
    cells = paper.paper_cells(channel, PEER_CELLS, seed=0)
    runners = {
        name: myokit_channels.runner(simulation, timeline.duration_ms)
        for name, simulation in myokit_channels.simulators(timeline).items()
    }
    fastest = min(runners, key=lambda name: seconds(partial(runners[name], cells[:, 0])))
    start = time.perf_counter()
    currents = np.array([runners[fastest](cell) for cell in cells.T])
    simulating = time.perf_counter() - start

    # A ratio means nothing unless both simulate the same thing.
    grid = accurate_grid(channel, timeline, np.arange(float(currents.shape[1])))
    ours = respond(channel, grid, cells[:, :8], from_rest=False).current.T
    assert np.median(np.abs(ours - currents[:8])) < 1e-3 * np.abs(ours).max()
    scale = paper.DEFAULT_SAMPLES / PEER_CELLS
    decomposing = seconds(lambda: randomized_svd(currents, 3, random_state=0), repeats=1)
    return scale * simulating, scale * decomposing, fastest


def _peer_estimators(protocol: Protocol) -> float:
    """28 CMIs and 8 MIs, scaled from one of each.

    ennemi has no MI with a vector, so that counts as one estimate of the same dimension.
    """
    channel = load_channel()
    cells = paper.paper_cells(channel, paper.DEFAULT_SAMPLES, seed=0)
    scores = paper.current_modes(channel, paper.paper_grid(channel, play(protocol)), cells, 3, 0)
    a, b, *z = rank_normal(np.vstack([cells[:2], scores.scores]), np.random.default_rng(0))
    estimate = partial(ennemi.estimate_mi, k=5, max_threads=1, preprocess=False)
    cmi = seconds(lambda: estimate(a, b, cond=np.transpose(z)), repeats=2)
    return 28 * cmi + 8 * seconds(lambda: estimate(a, z[0], cond=np.transpose(z[1:])), repeats=2)


def _peer_sensitivities(protocol: Protocol) -> float:
    timeline = play(protocol)
    run = myokit_channels.runner(myokit_channels.cvodes(timeline, True), timeline.duration_ms)
    cells = precision.precision_cells(load_channel(), precision.DEFAULT_SAMPLES, seed=0)[0]
    timed = seconds(lambda: [run(cell) for cell in cells.T[:PEER_SENSITIVITY_CELLS]], repeats=1)
    return timed * precision.DEFAULT_SAMPLES / PEER_SENSITIVITY_CELLS


def _against_peers(protocols: dict[str, Protocol]) -> Iterator[Measurement]:
    ratios = []
    for name, protocol in protocols.items():
        simulating, decomposing, solver = _peer_simulation(protocol)
        estimating, ours = _peer_estimators(protocol), _ours(protocol, "paper")
        ratios.append((simulating + decomposing + estimating) / ours)
        detail = (
            f"{1000 * ours:.0f} ms; Myokit ({solver}) {simulating:.1f} s, "
            f"SVD {decomposing:.1f} s, ennemi {estimating:.1f} s"
        )
        target = 200 if name == "pr7" else None
        yield Measurement(f"`paper`, {name}", ratios[-1], "×", at_least=target, detail=detail)
    yield Measurement("`paper`, geometric mean", geometric_mean(ratios), "×", at_least=200)
    for name in ("pr3", "pr6", "pr7"):
        peer, ours = _peer_sensitivities(protocols[name]), _ours(protocols[name], "precision")
        detail = f"{1000 * ours:.1f} ms; Myokit with sensitivities {peer:.1f} s"
        yield Measurement(f"`precision`, {name}", peer / ours, "×", at_least=100, detail=detail)


def _scaling(protocols: dict[str, Protocol]) -> Iterator[Measurement]:
    usual: dict[Method, int] = {
        "paper": paper.DEFAULT_SAMPLES,
        "precision": precision.DEFAULT_SAMPLES,
    }
    for method, samples in usual.items():
        for name in ("pr1", "pr7"):
            small, large = (_ours(protocols[name], method, n * samples) for n in (1, 10))
            label, detail = f"`{method}`, {name}: time for ten times the samples", f"{large:.2f} s"
            yield Measurement(label, large / small, "×", at_most=15, detail=detail)
    _, megabytes = run_python("-m", "ionsight", "score", "pr5", "--method", "paper")
    yield Measurement("`paper`, pr5: peak memory of the command", megabytes, "MB", at_most=600)


def _other_models(protocol: Protocol) -> Iterator[Measurement]:
    """A model has up to four times hERG's states and pairs of parameters, so it may cost more."""
    most: dict[Method, int] = {"paper": 5, "precision": 12}
    for method, target in most.items():
        for model in [name for name in BUNDLED if name != "herg"]:
            settings = ScoreSettings(method, ChannelChoice(ModelSource(model)))
            own, herg = (
                seconds(partial(score_protocol, protocol, settings)),
                _ours(protocol, method),
            )
            label, detail = f"`{method}`, pr7: {model} against herg", f"{1000 * own:.0f} ms"
            yield Measurement(label, own / herg, "× the time", at_most=target, detail=detail)


def measure() -> Iterator[Measurement]:
    protocols = _protocols()
    with one_core():
        yield from _against_peers(protocols)
        yield from _other_models(protocols["pr7"])
        yield from _scaling(protocols)
