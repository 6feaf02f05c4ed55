"""Designed protocols against published ones, in simulation. It takes about five minutes."""

import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from backend.information.scores import Score
from backend.protocols.editing import appended
from backend.protocols.protocol import Protocol
from backend.protocols.rigs import check_rig
from backend.protocols.templates import from_template
from backend.protocols.timeline import play
from backend.search import moves
from backend.search.nodes import plan_nodes
from backend.search.objective import Objective
from backend.search.problem import pose
from backend.search.requests import Constraints, SearchRequest
from benchmarks.harness import Measurement, one_core, seconds
from ionsight.api.channels import score
from ionsight.api.protocols import convert, load_protocol
from ionsight.api.search import check, optimise
from tests.support import DATA

SECONDS, WORKERS = 30, 2
FRESH = {"seed": 1_000_003, "samples": 4096}
# Each published design, its frame, and how many times lower a design's S4 must be.
RIVALS = (
    ("pr7", "none", 50),
    ("spacefill2024", "lei-short", 6),
    ("staircase", "lei", 4),
    ("hh3step", "lei", 4),
    ("hhsobol3step", "lei", 4),
    ("hhbrute3gstep", "lei", 4),
    ("spacefill26", "lei", 4),
)
CHECKED = {"pr7": 40, "spacefill2024": 5}  # lower, since the scatter of fits is itself a sample


def measure() -> Iterator[Measurement]:
    yield _gradient_cost()
    pairs, longest = {}, 0.0
    for name, frame, target in RIVALS:
        path = DATA / "rigs" / "series" / f"{name}.csv"
        if name not in ("pr7", "staircase") and not path.exists():
            continue
        rival = load_protocol(name if name in ("pr7", "staircase") else path)
        began = time.perf_counter()
        design = optimise(
            play(rival).duration_ms,
            frame=frame,
            rig="syncropatch",
            seconds=SECONDS,
            workers=WORKERS,
        )
        longest = max(longest, time.perf_counter() - began)
        pairs[name] = _through_a_rig_file(design.protocol), rival
        ours, theirs = score(pairs[name], **FRESH)
        detail = f"{_errors(ours, theirs)}; {design.restarts:,} restarts; scored from its .eph file"
        yield Measurement(f"S4 lower than {name}", _gain(ours, theirs), "×", target, None, detail)
    yield Measurement(f"Longest search of {SECONDS} s", longest, "s", at_most=1.03 * SECONDS)
    for name in (name for name in CHECKED if name in pairs):
        yield from _checked(name, *pairs[name])
    yield from _on_wang(pairs)
    yield from _sodium()


def _gain(ours: Score, theirs: Score) -> float:
    return (theirs.s4 or math.inf) / ours.s4


def _errors(ours: Score, theirs: Score) -> str:
    their_error = f"{theirs.s4**0.5:.3%}" if theirs.s4 else "no information"
    return f"{ours.duration_ms / 1000:.1f} s; worst √EEV {ours.s4**0.5:.3%} against {their_error}"


def _through_a_rig_file(protocol: Protocol) -> Protocol:
    assert not any(use.broken for use in check_rig(protocol, "syncropatch"))
    with tempfile.TemporaryDirectory() as folder:
        convert(protocol, Path(folder) / "design.eph")
        return load_protocol(Path(folder) / "design.eph")


def _gradient_cost() -> Measurement:
    problem = pose(SearchRequest(Constraints(8000), restarts=1))
    layout, rng = problem.layout, np.random.default_rng(0)
    nodes = plan_nodes(problem.channel, layout, problem.request.settings.noise)
    objective = Objective(problem, nodes, problem.cells(32, rng), sharpness=20)
    point = layout.coordinates(moves.random_steps(layout, rng))
    with one_core():
        exact, alone = (
            seconds(lambda f=f: f(point), 200) for f in (objective.gradient_at, objective.loss_at)
        )
    detail = f"{1e6 * exact:.0f} µs against {point.size + 1} × {1e6 * alone:.0f} µs; 32 cells"
    gain = (point.size + 1) * alone / exact
    return Measurement("Exact gradient against differences", gain, "×", 20, None, detail)


def _checked(name: str, design: Protocol, rival: Protocol) -> Iterator[Measurement]:
    ours, theirs = check([design, rival], cells=128, seed=FRESH["seed"]).protocols
    worst = [max(found.observed) for found in (ours, theirs)]
    detail = f"worst scatter {worst[0]:.3%} against {worst[1]:.3%}; {ours.fits} fits each"
    gain = (worst[1] / worst[0]) ** 2
    yield Measurement(f"Variance of fits lower than {name}", gain, "×", CHECKED[name], None, detail)
    ratios = np.array([np.divide(found.observed, found.predicted) for found in (ours, theirs)])
    yield Measurement(
        f"Scatter against prediction, {name} and its design",
        100 * np.abs(ratios - 1).max(),
        "% at most",
        at_most=25,
        detail=f"{ratios.size} parameters; {ours.astray + theirs.astray} fits astray",
    )


def _on_wang(pairs: dict[str, tuple[Protocol, Protocol]]) -> Iterator[Measurement]:
    """The designs were made for the two-gate model, so this has no target."""
    scores = {
        name: score(pair, model="wang1997", seed=FRESH["seed"]) for name, pair in pairs.items()
    }
    order = sorted(one.s4 or math.inf for pair in scores.values() for one in pair)
    for name, (ours, theirs) in scores.items():
        ranks = [order.index(one.s4 or math.inf) + 1 for one in (ours, theirs)]
        detail = f"{_errors(ours, theirs)}; ranks {ranks[0]} and {ranks[1]} of {len(order)}"
        gain = _gain(ours, theirs)
        yield Measurement(f"On wang1997, S4 lower than {name}", gain, "×", detail=detail)


def _sodium() -> Iterator[Measurement]:
    tests = {"first_test_mV": -80, "last_test_mV": 40, "test_spacing_mV": 10, "test_ms": 25}
    rest = {"holding_mV": -120, "tail_mV": -120, "tail_ms": 25, "pause_ms": 450}
    activation, inactivation = (
        from_template("activation", tests | rest),
        from_template("availability"),
    )
    families = {
        "activation": activation,
        "inactivation": inactivation,
        "activation and inactivation": appended(activation, inactivation),
    }
    for name, family in families.items():
        sodium = {"model": "moreno2016", "workers": WORKERS}
        duration_ms = play(family).duration_ms
        design = optimise(duration_ms, rig="syncropatch", holding_mV=-120, seconds=8, **sodium)
        ours, theirs = score([design.protocol, family], seed=FRESH["seed"], **sodium)
        detail = f"{_errors(ours, theirs)}; 8 s of search"
        yield Measurement(
            f"Sodium, S4 lower than {name}", _gain(ours, theirs), "×", 1, None, detail
        )
