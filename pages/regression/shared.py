"""What the three views of the Regression page have in common."""

from backend.regression.measurements import Measurement, parse_measurement
from components.cell_source import CellSource
from components.jobs import JobWatcher
from tasks.kinds import refit

ROUTE = refit.KIND.route
SOURCE = CellSource("regression")
REFIT = JobWatcher("refit", refit.KIND, in_address=False)

# A store of [output, value, error] as typed, for each row that has a value or an edited error.
MEASURED = "regression-measured"
Typed = list[tuple[str, str, str]]


def measurements(typed: Typed) -> tuple[Measurement, ...]:
    return tuple(parse_measurement(*row) for row in typed if row[1])


def planned_errors(typed: Typed) -> dict[str, str]:
    """The errors of outputs that are yet to be measured."""
    return {output: error for output, value, error in typed if not value}
