"""Parameters, with intervals, from noisy measurements of one cell."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal, TypeAlias, get_args

import numpy as np

from backend.errors import InputError, unknown_name
from backend.records import Array, Record
from backend.regression import nonlinear
from backend.regression.dataset import Dataset, from_scale
from backend.regression.emulator import emulator_for
from backend.regression.linear import cells_needed
from backend.regression.measurements import Measurement, Observation, observe
from backend.regression.posterior import solvable, whitener

Method: TypeAlias = Literal["linear", "nonlinear"]
Verdict: TypeAlias = Literal["constrained", "partly constrained", "not constrained"]

# Shares of a parameter's variance that the measurements explain. The first is the paper's R².
_CONSTRAINED, _PARTLY_CONSTRAINED = 0.7, 0.25
_LARGEST_LN = 50.0


class Estimate(Record, frozen=True):
    """One scale factor. `explained` is the share of its population variance that is removed."""

    parameter: str
    value: float
    low: float
    high: float
    sd_ln: float
    explained: float
    verdict: Verdict


class Agreement(Record, frozen=True):
    """A measurement beside the estimated cell's value, in the output's unit.

    Attributes:
        error: One standard deviation of the measurement.
        predicted: By the quadratic emulator.
        simulated: By the model itself. None if it was not run, or that experiment failed.
    """

    output: str
    unit: str
    measured: float
    error: float
    predicted: float | None
    simulated: float | None = None


class Inference(Record, frozen=True):
    """What the measurements say.

    Attributes:
        method: linear, nonlinear or refit.
        level: The probability that each interval holds its true factor.
        outside: Whether the cell lies outside the population, so that the inverse extrapolates.
        distance: The Mahalanobis distance of the measurements from the population.
        largest_distance: That of the farthest cell of the population, under the same errors.
    """

    method: str
    level: float
    estimates: tuple[Estimate, ...]
    agreement: tuple[Agreement, ...]
    outside: bool
    distance: float
    largest_distance: float
    warnings: tuple[str, ...]

    @property
    def factors(self) -> dict[str, float]:
        return {estimate.parameter: estimate.value for estimate in self.estimates}


def infer(
    data: Dataset,
    measurements: Sequence[Measurement],
    *,
    method: Method = "nonlinear",
    level: float = 0.9,
) -> Inference:
    if method not in get_args(Method):
        raise unknown_name("inverse", method, get_args(Method))
    if not 0 < level < 1:
        raise InputError(f"The level of an interval lies between 0 and 1, not at {level:g}.")
    seen = observe(data, measurements)
    columns = seen.columns
    width = len(data.parameters) + len(columns)
    data.require_cells(
        cells_needed(width),
        f"estimating {len(data.parameters)} parameters from {len(columns)} outputs",
    )
    emulator = emulator_for(data).only(columns)
    y = data.y[:, columns]
    mean, sd = _linear(data.x, y, seen)
    if method == "nonlinear":
        mean, sd = nonlinear.posterior(data, seen, mean)

    distance, largest = _distances(y, seen)
    warnings = _outside_warnings(y, seen, distance, largest)
    predicted = from_scale(emulator.predict(mean[None])[0].clip(max=700), seen.outputs)
    return Inference(
        method=method,
        level=level,
        estimates=estimates(data.parameters, data.prior_sd, mean, sd, level),
        agreement=tuple(
            Agreement(
                output.name,
                output.unit,
                measured.value,
                float(error * measured.value if output.logged else error),
                float(value),
            )
            for output, measured, error, value in zip(
                seen.outputs, measurements, seen.sd, predicted, strict=True
            )
        ),
        outside=bool(warnings),
        distance=distance,
        largest_distance=largest,
        warnings=warnings,
    )


def estimates(
    parameters: Sequence[str], prior_sd: Array, mean: Array, sd: Array, level: float
) -> tuple[Estimate, ...]:
    """Read a Gaussian posterior of ln factors."""
    reach = -NormalDist().inv_cdf((1 - level) / 2) * sd
    factors = np.exp(np.clip([mean, mean - reach, mean + reach], -_LARGEST_LN, _LARGEST_LN))
    shares = (1 - (sd / prior_sd) ** 2).clip(min=0)
    return tuple(
        Estimate(name, value, low, high, spread, share, _verdict(share))
        for name, (value, low, high), spread, share in zip(
            parameters, factors.T.tolist(), sd.tolist(), shares.tolist(), strict=True
        )
    )


def _verdict(explained: float) -> Verdict:
    if explained >= _CONSTRAINED:
        return "constrained"
    return "partly constrained" if explained >= _PARTLY_CONSTRAINED else "not constrained"


def _linear(x: Array, y: Array, seen: Observation) -> tuple[Array, Array]:
    """Reverse regression, with the measurements' variances added to the outputs' covariance.

    With no error this is the paper's estimate. Each SD is widened for the coefficients'
    own uncertainty, as in a prediction interval.
    """
    cells, count = x.shape
    joint = np.cov(x, y, rowvar=False)
    cross, own = joint[:count, count:], joint[count:, count:]
    precision = np.linalg.inv(solvable(own + np.diag(seen.sd**2)))
    pull = precision @ (seen.y - y.mean(axis=0))
    covariance = joint[:count, :count] - cross @ precision @ cross.T
    fitted = np.trace(precision @ own)
    leverage = (1 + pull @ own @ pull) / cells
    widening = (1 + leverage) * (cells - 1) / (cells - 1 - fitted)
    return x.mean(axis=0) + cross @ pull, np.sqrt(widening * covariance.diagonal().clip(min=0))


def _distances(y: Array, seen: Observation) -> tuple[float, float]:
    centred = y - y.mean(axis=0)
    whiten = whitener(centred.T @ centred / (len(y) - 1) + np.diag(seen.sd**2))
    # The population is measured with the same errors, or any noisy cell would look far away.
    noisy = centred + seen.sd * np.random.default_rng(0).standard_normal(y.shape)
    largest = math.sqrt(np.sum((noisy @ whiten.T) ** 2, axis=1).max())
    return float(np.linalg.norm(whiten @ (seen.y - y.mean(axis=0)))), largest


def _outside_warnings(
    y: Array, seen: Observation, distance: float, largest: float
) -> tuple[str, ...]:
    ends = np.array([y.min(axis=0), y.max(axis=0)])
    # A fresh cell of the same population often sets a new extreme in one output or another.
    slack = 3 * seen.sd + 0.1 * (ends[1] - ends[0])
    beyond = (seen.y < ends[0] - slack) | (seen.y > ends[1] + slack)
    low, high = from_scale(ends, seen.outputs)
    warnings = []
    if beyond.any():
        spans = ", ".join(
            f"{seen.outputs[index].name} ({low[index]:.4g} to {high[index]:.4g})"
            for index in np.flatnonzero(beyond)
        )
        warnings.append(f"These measurements lie outside the population's range: {spans}.")
    if distance > largest:
        warnings.append(
            "Taken together, the measurements lie outside the population: their Mahalanobis "
            f"distance is {distance:.3g}, and its farthest cell's is {largest:.3g}."
        )
    if warnings:
        warnings.append(
            "The inverse must extrapolate, so neither its estimates nor its intervals can be "
            "trusted. Check the units, then refit by simulation or widen the population."
        )
    return tuple(warnings)
