"""Simulate an estimated cell, or refit it. Each round is one step of the search."""

from collections.abc import Sequence

from backend.errors import InputError
from backend.regression import refit
from backend.regression.refit import Refit, RefitBatch, RefitRequest, Step
from tasks.kinds import JobKind


def _title(request: RefitRequest) -> str:
    verb = "Refit" if request.steps else "Simulation"
    model = request.simulator.study.cell.source.name
    return f"{verb} of a {model} cell from {len(request.measurements)} measurements"


def _extend(request: RefitRequest, steps: Sequence[Step]) -> list[RefitBatch]:
    return [] if refit.finished(request, steps[-1]) else [RefitBatch(request, steps[-1])]


def _merge(request: RefitRequest, steps: Sequence[Step | None]) -> Refit:
    taken = [step for step in steps if step is not None]
    if not taken:
        raise InputError("The cell has not been simulated yet.")
    return refit.conclude(request, taken[-1])


def _progress(request: RefitRequest, steps: Sequence[Step | None]) -> float:
    """Most searches settle within six steps, but how many is not known beforehand."""
    return 1 - 0.7 ** sum(step is not None for step in steps)


KIND = JobKind(
    name="refit",
    route="/regression",
    request_type=RefitRequest,
    batch_type=RefitBatch,
    part_type=Step,
    result_type=Refit,
    title=_title,
    split=lambda request: [RefitBatch(request)],
    run=refit.take_step,
    merge=_merge,
    extend=_extend,
    progress=_progress,
)
