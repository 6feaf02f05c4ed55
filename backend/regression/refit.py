"""Check an estimate by real simulation, and improve it by least squares on the model itself."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend.cells.study import OK, Study, Trace
from backend.engine.builder import LANES
from backend.errors import InputError
from backend.records import Array, Record
from backend.regression.dataset import Dataset, from_scale, to_scale
from backend.regression.inverse import Inference, estimates
from backend.regression.measurements import Measurement, observe
from backend.regression.posterior import Target, target_for
from backend.regression.simulator import Simulator, simulator_for

MOST_STEPS = 20
_DIFFERENCE = 0.03  # in ln factor: well above the integrator's noise, and central
_RETREAT = np.array([1.0, 0.75, 0.5, 0.25, 0.0])  # from the start towards the typical cell


class RefitRequest(Record, frozen=True):
    """With `steps` 0, the estimate is only simulated.

    Attributes:
        errors: Of the measurements, on the regression scales.
        origin: Names the population or table, for whoever shows the result.
    """

    simulator: Simulator
    measurements: tuple[Measurement, ...]
    start: Inference
    target: Target
    errors: Array
    prior_sd: Array
    steps: int = MOST_STEPS
    origin: str = ""


class RefitBatch(Record, frozen=True):
    """Cells to simulate: (cells, parameters)."""

    simulator: Simulator
    factors: Array
    traces: bool = False


class Simulated(Record, frozen=True):
    """A row for each cell of a batch. `y` is on the regression scales, and NaN where it failed."""

    y: Array
    statuses: tuple[str, ...]
    traces: tuple[Trace, ...]


class Refit(Record, frozen=True):
    """`inference.agreement` holds the simulated outputs; `traces` are the cell's beats."""

    inference: Inference
    steps: int
    simulations: int
    traces: tuple[Trace, ...]


def refit_request(
    data: Dataset,
    study: Study,
    measurements: tuple[Measurement, ...],
    start: Inference,
    *,
    steps: int = MOST_STEPS,
    origin: str = "",
) -> RefitRequest:
    seen = observe(data, measurements)
    measured = data.select(outputs=[output.name for output in seen.outputs])
    return RefitRequest(
        simulator=simulator_for(measured, study),
        measurements=measurements,
        start=start,
        target=target_for(data, seen.y, np.eye(len(seen.y))),
        errors=seen.sd,
        prior_sd=data.prior_sd,
        steps=steps,
        origin=origin,
    )


def run_batch(batch: RefitBatch) -> Simulated:
    cells = batch.simulator.run(batch.factors, traces=batch.traces)
    return Simulated(to_scale(cells.values, batch.simulator.outputs), cells.statuses, cells.traces)


def next_batches(request: RefitRequest, parts: Sequence[Simulated] = ()) -> list[RefitBatch]:
    return _Search(request, parts).wanted


def steps_taken(request: RefitRequest, parts: Sequence[Simulated | None]) -> int:
    return _Search(request, parts).steps


def run_here(request: RefitRequest) -> Refit:
    """All of it, in this thread."""
    parts: list[Simulated] = []
    while batches := next_batches(request, parts):
        parts += map(run_batch, batches)
    return conclude(request, parts)


class _Cell(Struct, frozen=True):
    x: Array
    y: Array
    status: str
    traces: tuple[Trace, ...]


def _cell(x: Array, part: Simulated, row: int) -> _Cell:
    traces = tuple(trace for trace in part.traces if trace.cell == row)
    return _Cell(x, part.y[row], part.statuses[row], traces)


class _NotYetSimulatedError(Exception):
    pass


class _Search:
    """The whole search, played from its start on the parts so far, until it lacks one.

    Attributes:
        wanted: The batches of the round at which it stopped; none if it ran to its end.
        target: Counts the simulator's own resolution among the errors, so that even exact
            measurements do not make the search chase numerical noise.
        jacobian: At the best cell; None if that is only simulated.
    """

    def __init__(self, request: RefitRequest, parts: Sequence[Simulated | None]) -> None:
        self._request, self._parts = request, iter(parts)
        self._sharp = request.simulator.sharpened()
        self.target = request.target
        self.wanted: list[RefitBatch] = []
        self.best: _Cell | None = None
        self.jacobian: Array | None = None
        self.steps, self.simulations, self.settled = 0, 0, False
        start = np.log([estimate.value for estimate in request.start.estimates])
        with suppress(_NotYetSimulatedError):
            if request.steps:
                self._descend(self._first_cell(start))
            else:
                self._only_simulate(start)

    def _simulated(self, *batches: RefitBatch) -> list[Simulated]:
        found = [part for part in islice(self._parts, len(batches)) if part]
        if len(found) < len(batches):
            self.wanted = list(batches)
            raise _NotYetSimulatedError
        self.simulations += sum(len(batch.factors) for batch in batches)
        return found

    def _only_simulate(self, start: Array) -> None:
        simulator = self._request.simulator
        factors = np.vstack([np.exp(start), simulator.known_factors])
        (part,) = self._simulated(RefitBatch(simulator, factors, traces=True))
        simulator.require_reproduced(part.y[1:])
        self.best = _cell(start, part, 0)

    def _first_cell(self, start: Array) -> _Cell:
        simulator, typical = self._request.simulator, self.target.prior_mean
        x = typical + _RETREAT[:, None] * (start - typical)
        usual, sharp, starts = self._simulated(
            RefitBatch(simulator, simulator.known_factors),
            RefitBatch(self._sharp, simulator.known_factors),
            RefitBatch(self._sharp, np.exp(x), traces=True),
        )
        simulator.require_reproduced(usual.y)
        resolution = simulator.resolution(usual.y - sharp.y)
        self.target = self.target.blurred(np.hypot(self._request.errors, resolution))
        alive = np.flatnonzero(np.isfinite(starts.y).all(axis=1))
        if not len(alive):
            raise InputError(
                f"The refit has nowhere to start: the estimated cell fails ({starts.statuses[0]}), "
                "and so does the population's middle cell."
            )
        return _cell(x[alive[0]], starts, alive[0])

    def _descend(self, cell: _Cell) -> None:
        self.jacobian, self.best = self._differences(cell), cell
        while not self.settled and self.steps < self._request.steps:
            trials = self.target.trials(cell.x, cell.y, self.jacobian)
            (part,) = self._simulated(RefitBatch(self._sharp, np.exp(trials), traces=True))
            before, costs = self.target.cost(cell.x, cell.y), self.target.cost(trials, part.y)
            self.steps += 1
            self.settled = bool(before - costs.min() < 0.05 + 0.002 * before)
            if costs.min() < before:
                cell = _cell(trials[costs.argmin()], part, int(costs.argmin()))
                self.jacobian, self.best = self._differences(cell), cell

    def _differences(self, cell: _Cell) -> Array:
        """Central, or one-sided beside a cell that fails. Each core can take a vector of cells."""
        shifts = _DIFFERENCE * np.eye(len(cell.x))
        factors = np.exp(np.vstack([cell.x + shifts, cell.x - shifts]))
        shares = np.split(factors, range(LANES, len(factors), LANES))
        parts = self._simulated(*(RefitBatch(self._sharp, share) for share in shares))
        up, down = np.split(np.vstack([part.y for part in parts]) - cell.y, 2)
        return np.ma.masked_invalid([up, -down]).mean(axis=0).filled(0).T / _DIFFERENCE


def conclude(request: RefitRequest, parts: Sequence[Simulated | None]) -> Refit:
    """The result so far."""
    search, start = _Search(request, parts), request.start
    if (cell := search.best) is None:
        raise InputError("The cell has not been simulated yet.")
    simulated = from_scale(cell.y, request.simulator.outputs).tolist()
    agreement = tuple(
        replace(row, simulated=value if np.isfinite(value) else None)
        for row, value in zip(start.agreement, simulated, strict=True)
    )
    if search.jacobian is None:
        failure = f"The estimated cell fails in simulation ({cell.status})."
        warnings = start.warnings + ((failure,) if cell.status != OK else ())
        inference = replace(start, agreement=agreement, warnings=warnings)
    else:
        names = [estimate.parameter for estimate in start.estimates]
        sd = search.target.sd(search.jacobian)
        inference = replace(
            start,
            method="refit",
            estimates=estimates(names, request.prior_sd, cell.x, sd, start.level),
            agreement=tuple(replace(row, predicted=None) for row in agreement),
            warnings=_cautions(search, cell, start.outside),
        )
    return Refit(inference, search.steps, search.simulations, cell.traces)


def _cautions(search: _Search, cell: _Cell, is_outside: bool) -> tuple[str, ...]:
    cautions = []
    if is_outside:
        cautions.append(
            "The measurements lie outside the population. The refit does not extrapolate, but "
            "the population still serves as its prior."
        )
    if search.wanted:
        return tuple(cautions)
    if not search.settled:
        cautions.append(
            f"The refit was still improving when it stopped, after {search.steps} steps."
        )
    if (misfit := float(search.target.misfit(cell.y))) > _largest_misfit(len(cell.y)):
        cautions.append(
            f"No cell was found that matches the measurements within their errors (χ² is "
            f"{misfit:.3g} for {len(cell.y)} outputs), so the intervals are too narrow. Check "
            "the values and their errors, or start from the other inverse."
        )
    return tuple(cautions)


def _largest_misfit(outputs: int) -> float:
    from scipy.special import chdtri  # slow to import, and only a refit needs it

    return float(chdtri(outputs, 0.001))
