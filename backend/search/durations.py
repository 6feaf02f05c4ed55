"""Precision against duration, and the shortest protocol that reaches a given precision."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from backend.errors import InputError
from backend.information.scores import ScoreSettings
from backend.records import Record
from backend.search.climbing import effort_for
from backend.search.problem import pose
from backend.search.requests import Constraints, Design, Goal, SearchRequest

FIRST_DURATIONS = 7  # each with half the free time of the one before
_CLOSE_ENOUGH = 1.03  # the ratio of a duration that reaches the target to one that misses it


class CurveRequest(Record, frozen=True):
    """Searches for the `precision` method's S4, at durations up to that of the constraints.

    Attributes:
        target: The relative error, √S4, to reach: 0.01 is 1%. None asks for the curve alone.
        parameters: Those that must reach it; none means all.
        restarts: At each duration; None takes a number that suits the model.
    """

    constraints: Constraints
    target: float | None = None
    parameters: tuple[str, ...] = ()
    settings: ScoreSettings = ScoreSettings()
    restarts: int | None = None


class Curve(Record, frozen=True):
    """Designs by rising duration. `shortest` is the first to reach the target, if one does."""

    designs: tuple[Design, ...]
    shortest: Design | None
    target: float | None


def relative_error(design: Design) -> float:
    return math.inf if design.value is None else math.sqrt(design.value)


def next_searches(request: CurveRequest, done: Sequence[Design] = ()) -> list[SearchRequest]:
    """Durations spread widely, and then ever closer around the one that meets the target."""
    if request.target is not None and not 0 < request.target < 10:
        raise InputError(
            f"The precision to reach must be above 0% and below 1,000%, not {request.target:.0%}."
        )
    settings = replace(request.settings, method="precision")
    longest = SearchRequest(
        request.constraints, Goal("s4", request.parameters), settings, restarts=1
    )
    problem, whole_ms = pose(longest), request.constraints.duration_ms
    layout = problem.layout
    fixed_ms, least_ms = whole_ms - layout.free_ms, len(layout.stretches) * layout.shortest_ms
    if done:
        free_ms = _closer(request, done, fixed_ms, least_ms)
    else:
        free_ms = [layout.free_ms / 2**halvings for halvings in range(FIRST_DURATIONS)]
    durations = {min(_rounded_up(fixed_ms + max(ms, least_ms)), whole_ms) for ms in free_ms}
    restarts = effort_for(problem).brief_search if request.restarts is None else request.restarts
    longest = replace(longest, restarts=restarts)
    pose(longest)  # refuses a bad number of restarts
    return [
        replace(longest, constraints=replace(request.constraints, duration_ms=ms))
        for ms in sorted(durations - {design.score.duration_ms for design in done}, reverse=True)
    ]


def _closer(
    request: CurveRequest, done: Sequence[Design], fixed_ms: float, least_ms: float
) -> list[float]:
    curve = curve_of(request, done)
    if curve.shortest is None:
        return []
    reaches_ms = curve.shortest.score.duration_ms
    shorter = [d.score.duration_ms for d in curve.designs if d.score.duration_ms < reaches_ms]
    if not shorter:
        return [max((reaches_ms - fixed_ms) / factor, least_ms) for factor in (2, 4)]
    if reaches_ms < _CLOSE_ENOUGH * shorter[-1]:
        return []
    return np.geomspace(shorter[-1] - fixed_ms, reaches_ms - fixed_ms, 4)[1:3].tolist()


def _rounded_up(duration_ms: float) -> float:
    """To three figures, and whole milliseconds."""
    unit = max(10.0 ** (math.floor(math.log10(duration_ms)) - 2), 1.0)
    return math.ceil(round(duration_ms / unit, 6)) * unit


def curve_of(request: CurveRequest, so_far: Sequence[Design | None]) -> Curve:
    designs = sorted(filter(None, so_far), key=lambda design: design.score.duration_ms)
    reaching = (design for design in designs if relative_error(design) <= (request.target or 0))
    return Curve(tuple(designs), next(reaching, None), request.target)


def verdict(curve: Curve) -> str:
    """A sentence that answers the request, for a curve with at least one design."""
    best = curve.shortest or min(curve.designs, key=relative_error)
    error = relative_error(best)
    gives = f"{100 * error:.3g}%" if error < math.inf else "no information on some parameter"
    at = f"{best.score.duration_ms / 1000:g} s"
    if curve.target is None:
        return f"In simulation, the best design lasts {at} and gives {gives}."
    target = f"{100 * curve.target:.3g}%"
    if curve.shortest:
        return f"The shortest design found to reach {target} in simulation lasts {at} ({gives})."
    return (
        f"No design of up to {curve.designs[-1].score.duration_ms / 1000:g} s reaches {target} in "
        f"simulation: the best gives {gives}. Allow a longer protocol, or less noise."
    )
