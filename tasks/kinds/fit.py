"""Fit a channel to recordings: one batch for each cell."""

from collections.abc import Sequence

from backend.fitting.cells import cell_requests, fit_cell
from backend.fitting.example import example_request
from backend.fitting.requests import CellFit, CellRequest, Failure, FitRequest, Fits
from backend.records import Record
from tasks.kinds import JobKind


class FitPart(Record, frozen=True):
    cell: CellFit | Failure


def _title(request: FitRequest) -> str:
    names = [recording.name for recording in request.fitted.recordings]
    listed = ", ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more"
    return f"{listed}: fit of {request.settings.channel.source.name}"


def _run(batch: CellRequest) -> FitPart:
    return FitPart(fit_cell(batch))


def _merge(_request: FitRequest, parts: Sequence[FitPart | None]) -> Fits:
    return Fits(tuple(part.cell if part else None for part in parts))


KIND = JobKind(
    name="fit",
    route="/fit",
    request_type=FitRequest,
    batch_type=CellRequest,
    part_type=FitPart,
    result_type=Fits,
    title=_title,
    split=cell_requests,
    run=_run,
    merge=_merge,
    warm_up=lambda: fit_cell(cell_requests(example_request())[0]),
)
