"""Precision against duration: a brief search at each of several durations."""

from collections.abc import Sequence

from backend.search.durations import FIRST_DURATIONS, Curve, CurveRequest, curve_of, next_searches
from backend.search.requests import Design, SearchRequest
from backend.search.rounds import search
from tasks.kinds import JobKind

_USUAL_REFINEMENTS = 6


def _title(request: CurveRequest) -> str:
    model = request.settings.channel.source.name
    if request.target is None:
        return f"Precision against duration, {model}"
    return f"Shortest protocol for {100 * request.target:.3g}%, {model}"


def _progress(request: CurveRequest, parts: Sequence[Design | None]) -> float:
    expected = FIRST_DURATIONS + _USUAL_REFINEMENTS * (request.target is not None)
    return sum(part is not None for part in parts) / max(expected, len(parts))


KIND = JobKind(
    name="shortest",
    route="/designer",
    request_type=CurveRequest,
    batch_type=SearchRequest,
    part_type=Design,
    result_type=Curve,
    title=_title,
    split=next_searches,
    run=search,
    merge=curve_of,
    extend=next_searches,
    progress=_progress,
)
