"""Search for the best protocol, in rounds."""

from msgspec.structs import replace

from backend.search.requests import Constraints, Design, SearchRequest
from backend.search.rounds import (
    SearchBatch,
    SearchPart,
    best_design,
    fraction_done,
    next_batches,
    run_batch,
)
from tasks.kinds import JobKind


def _title(request: SearchRequest) -> str:
    goal, settings = request.goal, request.settings
    of = f" of {', '.join(goal.parameters)}" * bool(goal.parameters)
    return (
        f"Best {request.constraints.duration_ms / 1000:g} s for {settings.method} "
        f"{goal.criterion.upper()}{of}, {settings.channel.source.name}"
    )


def _warm_up() -> None:
    run_batch(next_batches(SearchRequest(Constraints(1000), restarts=1))[0])


KIND = JobKind(
    name="search",
    route="/designer",
    request_type=SearchRequest,
    batch_type=SearchBatch,
    part_type=SearchPart,
    result_type=Design,
    title=_title,
    split=next_batches,
    run=run_batch,
    merge=best_design,
    extend=next_batches,
    progress=fraction_done,
    reached=lambda request, design: replace(request, seconds=None, restarts=design.restarts),
    warm_up=_warm_up,
)
