"""Check an estimate by real simulation, and improve it by least squares on the model itself."""

import numpy as np
from msgspec.structs import replace

from backend.cells.study import OK, Population, Study, Trace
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


class Step(Record, frozen=True):
    """The best cell so far. `predicted` is on the regression scales, NaN where it failed.

    Attributes:
        target: Counts the simulator's own resolution among the errors, so that even exact
            measurements do not make the search chase numerical noise.
    """

    target: Target
    x: Array
    predicted: Array
    status: str
    traces: tuple[Trace, ...]
    jacobian: Array | None = None
    number: int = 0
    simulations: int = 0
    settled: bool = False


class RefitBatch(Record, frozen=True):
    request: RefitRequest
    previous: Step | None = None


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
        prior_sd=data.x.std(axis=0, ddof=1),
        steps=steps,
        origin=origin,
    )


def take_step(batch: RefitBatch) -> Step:
    request, previous = batch.request, batch.previous
    if previous is None:
        step = _first_step(request)
    else:
        assert previous.jacobian is not None
        target = previous.target
        trials = target.trials(previous.x, previous.predicted, previous.jacobian)
        cells, predicted = _simulate(request, trials, traces=True)
        costs = target.cost(trials, predicted)
        best, before = int(costs.argmin()), target.cost(previous.x, previous.predicted)
        counts = {"number": previous.number + 1, "simulations": previous.simulations + len(trials)}
        if not costs[best] < before:
            return replace(previous, settled=True, **counts)
        settled = bool(before - costs[best] < 0.05 + 0.002 * before)
        step = replace(_step_at(target, cells, trials, predicted, best), settled=settled, **counts)
    return _with_jacobian(request, step) if request.steps else step


def finished(request: RefitRequest, step: Step) -> bool:
    return step.settled or step.number >= request.steps


def _simulate(request: RefitRequest, x: Array, *, traces: bool = False) -> tuple[Population, Array]:
    simulator = request.simulator.sharpened() if request.steps else request.simulator
    cells, values = simulator.run(np.exp(x), traces=traces)
    return cells, to_scale(values, request.simulator.outputs)


def _first_step(request: RefitRequest) -> Step:
    request.simulator.verify()
    target, typical = request.target, request.target.prior_mean
    if request.steps:
        target = target.blurred(np.hypot(request.errors, request.simulator.resolution()))
    start = np.log([estimate.value for estimate in request.start.estimates])
    x = typical + _RETREAT[:, None] * (start - typical)
    cells, predicted = _simulate(request, x, traces=True)
    alive = np.isfinite(predicted).all(axis=1)
    if request.steps and not alive.any():
        raise InputError(
            f"The refit has nowhere to start: the estimated cell fails ({cells.statuses[0]}), "
            "and so does the population's middle cell."
        )
    chosen = int(alive.argmax()) if request.steps else 0
    return replace(_step_at(target, cells, x, predicted, chosen), simulations=len(x))


def _step_at(target: Target, cells: Population, x: Array, predicted: Array, index: int) -> Step:
    traces = tuple(trace for trace in cells.traces if trace.cell == index)
    return Step(target, x[index], predicted[index], cells.statuses[index], traces)


def _with_jacobian(request: RefitRequest, step: Step) -> Step:
    """Central differences, or one-sided ones beside a cell that fails."""
    shifts = _DIFFERENCE * np.eye(len(step.x))
    _, predicted = _simulate(request, np.vstack([step.x + shifts, step.x - shifts]))
    up, down = np.split(predicted - step.predicted, 2)
    slopes = np.ma.masked_invalid([up, -down]).mean(axis=0).filled(0) / _DIFFERENCE
    return replace(step, jacobian=slopes.T.copy(), simulations=step.simulations + len(predicted))


def conclude(request: RefitRequest, step: Step) -> Refit:
    from scipy.special import chdtri

    start, target = request.start, step.target
    simulated = from_scale(step.predicted, request.simulator.outputs).tolist()
    agreement = tuple(
        replace(row, simulated=value if np.isfinite(value) else None)
        for row, value in zip(start.agreement, simulated, strict=True)
    )
    if step.jacobian is None:
        failure = f"The estimated cell fails in simulation ({step.status})."
        warnings = start.warnings + ((failure,) if step.status != OK else ())
        inference = replace(start, agreement=agreement, warnings=warnings)
        return Refit(inference, 0, step.simulations, step.traces)

    misfit, notes = float(target.misfit(step.predicted)), []
    if start.outside:
        notes.append(
            "The measurements lie outside the population. The refit does not extrapolate, but "
            "the population still serves as its prior."
        )
    if not step.settled and step.number >= request.steps:
        notes.append(f"The refit was still improving when it stopped, after {step.number} steps.")
    if finished(request, step) and misfit > chdtri(len(target.y), 0.001):
        notes.append(
            f"No cell was found that matches the measurements within their errors (χ² is "
            f"{misfit:.3g} for {len(target.y)} outputs), so the intervals are too narrow. Check "
            "the values and their errors, or start from the other inverse."
        )
    names = [estimate.parameter for estimate in start.estimates]
    covariance = np.linalg.inv(target.precision(step.jacobian))
    inference = replace(
        start,
        method="refit",
        estimates=estimates(names, request.prior_sd, step.x, covariance, start.level),
        agreement=tuple(replace(row, predicted=None) for row in agreement),
        warnings=tuple(notes),
    )
    return Refit(inference, step.number, step.simulations, step.traces)
