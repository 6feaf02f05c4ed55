"""Sample more cells within a cascade's ranges, in rounds until there are enough."""

from collections.abc import Sequence

from backend.regression import resampling
from backend.regression.cascade import ExtraCells
from backend.regression.resampling import ResamplingBatch, ResamplingRequest
from tasks.kinds import JobKind


def _title(request: ResamplingRequest) -> str:
    return f"More cells within ranges of {', '.join(given.output for given in request.ranges)}"


def _merge(request: ResamplingRequest, parts: Sequence[ExtraCells | None]) -> ExtraCells:
    return resampling.combine(request, [part for part in parts if part is not None])


def _progress(request: ResamplingRequest, parts: Sequence[ExtraCells | None]) -> float:
    found = sum(len(part.factors) for part in parts if part is not None)
    return min(0.99, found / request.cells)


KIND = JobKind(
    name="resampling",
    route="/cascade",
    request_type=ResamplingRequest,
    batch_type=ResamplingBatch,
    part_type=ExtraCells,
    result_type=ExtraCells,
    title=_title,
    split=lambda request: resampling.next_batches(request, []),
    run=resampling.sample,
    merge=_merge,
    extend=resampling.next_batches,
    progress=_progress,
)
