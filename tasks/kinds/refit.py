"""Simulate an estimated cell, or refit it. Rounds of differences and of trial steps take turns."""

from collections.abc import Sequence

from backend.regression import refit
from backend.regression.refit import Refit, RefitBatch, RefitRequest, Simulated
from tasks.kinds import JobKind


def _title(request: RefitRequest) -> str:
    verb = "Refit" if request.steps else "Simulation"
    model = request.simulator.study.cell.source.name
    return f"{verb} of a {model} cell from {len(request.measurements)} measurements"


def _progress(request: RefitRequest, parts: Sequence[Simulated | None]) -> float:
    """Most searches settle within six steps, but how many is not known beforehand."""
    return 1 - 0.7 ** (1 + refit.steps_taken(request, parts))


KIND = JobKind(
    name="refit",
    route="/regression",
    request_type=RefitRequest,
    batch_type=RefitBatch,
    part_type=Simulated,
    result_type=Refit,
    title=_title,
    split=refit.next_batches,
    run=refit.run_batch,
    merge=refit.conclude,
    extend=refit.next_batches,
    progress=_progress,
)
