"""The job that the controls start and the results follow, and which of its cells is in view."""

from backend.fitting.requests import FitRequest, Fits
from backend.fitting.results import Fit, finished
from components.jobs import JobWatcher
from tasks.kinds.fit import KIND

JOB = JobWatcher("fit", KIND)
SHOWN = "fit-shown"


def shown_fit(request: FitRequest, result: Fits, shown: str | None) -> Fit | None:
    """The chosen cell or, if that has no fit in this job, the first that has."""
    cells = enumerate(finished(request, result))
    fits = {str(index): cell for index, cell in cells if isinstance(cell, Fit)}
    return fits.get(shown or "") or next(iter(fits.values()), None)
