"""Design protocols, and check them by simulated fits."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from backend.information.scores import Method, Noise, ScoreSettings
from backend.models.choice import Distribution
from backend.protocols.library import HOLDING_MV
from backend.search.check import DEFAULT_CELLS, CheckRequest, Checks
from backend.search.durations import Curve, CurveRequest
from backend.search.requests import (
    DEFAULT_SECONDS,
    Constraints,
    Criterion,
    Design,
    Goal,
    SearchRequest,
)
from backend.search.rounds import SearchPart, best_design, fraction_done
from ionsight.api.arguments import File, name_tuple
from ionsight.api.channels import channel_choice
from ionsight.api.protocols import ProtocolSource, load_protocol, load_protocols
from tasks.direct import run_job
from tasks.kinds import kind_named

OnProgress = Callable[[float], None] | None


def optimise(
    duration_ms: float,
    *,
    goal: Criterion = "s4",
    parameters: Sequence[str] = (),
    seconds: float | None = None,
    restarts: int | None = None,
    start: ProtocolSource | None = None,
    afresh: bool = False,
    keep_if_stopped: bool = False,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: OnProgress = None,
    **settings: Any,
) -> Design:
    """The best protocol found, on the rigs' grid, with its score in simulation.

    Args:
        duration_ms: Of the whole protocol, with its frame.
        goal: The criterion to improve, "s1" to "s4", over `parameters` alone if any are named.
        seconds, restarts: The budget; by default 30 s. A search by restarts is reproducible, and
            the result's `restarts` repeats a timed one.
        start: A protocol to improve.
        afresh: Take only the locked segments from `start`, and begin the rest from nothing.
        keep_if_stopped: Answer Ctrl-C with the best design so far.
        settings: Any of `frame`, `rig`, `lowest_mV`, `highest_mV`, `shortest_ms`, `holding_mV`,
            `segments` and `locked` (segments of `start` to keep, counted from 0), and of `score`'s
            `method`, `model`, `current`, `vary`, `values`, `prior`, `samples`, `seed`, `noise`
            and `eta`.
    """
    constraints, scoring = _constraints("optimise", duration_ms, start, **settings)
    if seconds is None and restarts is None:
        seconds = DEFAULT_SECONDS
    from_drawing = start is not None and not afresh
    wanted = Goal(goal, name_tuple(parameters or ()))
    request = SearchRequest(constraints, wanted, scoring, from_drawing, seconds, restarts)
    so_far: list[SearchPart | None] = []

    def progress(request: SearchRequest, parts: Sequence[SearchPart | None]) -> float:
        so_far[:] = parts
        return fraction_done(request, parts)

    kind = dataclasses.replace(kind_named("search"), progress=progress)
    try:
        return run_job(kind, request, workers=workers, broker=broker, on_progress=on_progress)
    except KeyboardInterrupt:
        if not (keep_if_stopped and any(part and part.scored for part in so_far)):
            raise
        return best_design(request, so_far)


def shortest(
    precision: float | None,
    duration_ms: float = 30_000.0,
    *,
    parameters: Sequence[str] = (),
    restarts: int | None = None,
    start: ProtocolSource | None = None,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: OnProgress = None,
    **settings: Any,
) -> Curve:
    """Designs of several durations up to `duration_ms`, and the shortest to reach a precision.

    `precision` is the worst parameter's relative error, √S4: 0.01 is 1%. None gives the curve
    alone. `restarts` are for each duration, `start` holds any locked segments, and the other
    keywords are those of `optimise`.
    """
    constraints, scoring = _constraints("shortest", duration_ms, start, **settings)
    request = CurveRequest(constraints, precision, name_tuple(parameters or ()), scoring, restarts)
    kind = kind_named("shortest")
    return run_job(kind, request, workers=workers, broker=broker, on_progress=on_progress)


def check(
    protocols: ProtocolSource | Iterable[ProtocolSource],
    *,
    cells: int = DEFAULT_CELLS,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: OnProgress = None,
    **settings: Any,
) -> Checks:
    """Fit four noisy recordings of each of `cells` fresh cells, beside the predicted precision.

    `settings` are any of `score`'s `model`, `current`, `vary`, `values`, `prior`, `seed` and
    `noise`.
    """
    request = CheckRequest(load_protocols(protocols), _scoring("check", **settings), cells)
    kind = kind_named("check")
    return run_job(kind, request, workers=workers, broker=broker, on_progress=on_progress)


def _constraints(
    verb: str,
    duration_ms: float,
    start: ProtocolSource | None,
    /,
    *,
    holding_mV: float | None = None,
    locked: Iterable[int] = (),
    **settings: Any,
) -> tuple[Constraints, ScoreSettings]:
    """Keywords that are no constraints go to the score's settings."""
    drawing = None if start is None else load_protocol(start)
    if holding_mV is None:
        holding_mV = drawing.holding_mV if drawing else HOLDING_MV
    own = {name: settings.pop(name) for name in Constraints.__struct_fields__ if name in settings}
    given: dict[str, Any] = {"holding_mV": holding_mV, "drawing": drawing, "locked": tuple(locked)}
    return Constraints(duration_ms, **own | given), _scoring(verb, **settings)


def _scoring(
    verb: str,
    /,
    *,
    method: Method = "precision",
    model: File = "herg",
    current: str | None = None,
    vary: Sequence[str] | None = None,
    values: Mapping[str, float] | None = None,
    prior: Mapping[str, Distribution] | None = None,
    samples: int | None = None,
    seed: int = 0,
    noise: Noise | None = None,
    eta: float = 1.0,
    **unknown: Any,
) -> ScoreSettings:
    if unknown:
        raise TypeError(f"{verb}() got an unexpected keyword argument {next(iter(unknown))!r}")
    channel = channel_choice(model, current=current, vary=vary, values=values, prior=prior)
    return ScoreSettings(method, channel, samples, seed, noise=noise or Noise(), eta=eta)
