"""Draw cells from a prior. Values come as (parameters, cells)."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np

from backend.errors import InputError
from backend.models.choice import Distribution, LogNormal, Uniform
from backend.records import Array, Random

_LEAST_ACCEPTED = 0.01
_SMALLEST = 1e-100  # so that squares and their inverses stay finite


def check_distribution(name: str, prior: Distribution) -> None:
    """Parameters are scored and fitted as logarithms, so none may reach or cross 0."""
    if isinstance(prior, LogNormal):
        if not prior.median:
            raise InputError(f"The prior of {name} needs a median other than 0.")
        if not _SMALLEST <= prior.sd <= 10:
            raise InputError(
                f"The prior of {name} needs an SD from 1e-100 to 10, not {prior.sd:g}."
            )
        values = [prior.median]
    elif not isinstance(prior, Uniform):
        raise InputError(f"The prior of {name} must be a LogNormal or a Uniform, not {prior!r}.")
    else:
        if not (0 < prior.low < prior.high or prior.low < prior.high < 0):
            raise InputError(f"The prior of {name} needs low below high, on the same side of 0.")
        values = [prior.low, prior.high]
    for value in values:
        if not _SMALLEST <= abs(value) <= 1 / _SMALLEST:
            raise InputError(
                f"The prior of {name} reaches {value:g}, but its size must be from 1e-100 to 1e100."
            )


def median(prior: Distribution) -> float:
    return float(prior.median if isinstance(prior, LogNormal) else (prior.low + prior.high) / 2)


def log_sd(prior: Distribution) -> float:
    """The SD of the logarithm."""
    if isinstance(prior, LogNormal):
        return prior.sd
    span = abs(math.log(abs(prior.high)) - math.log(abs(prior.low)))
    if span < 1e-3:  # the exact form would lose its digits
        return span / math.sqrt(12)
    return math.sqrt(1 - math.exp(-span) * (span / math.expm1(-span)) ** 2)


def random_cells(
    priors: Sequence[Distribution],
    count: int,
    rng: Random,
    accept: Callable[[Array], Array] | None = None,
) -> Array:
    """Independent cells. Those that `accept` turns down are drawn again."""
    kept: list[Array] = []
    found = tried = 0
    while found < count:
        cells = np.array([_draw(prior, count, rng) for prior in priors])
        kept.append(cells[:, accept(cells)] if accept else cells)
        found, tried = found + kept[-1].shape[1], tried + count
        if tried >= 1000 and found < _LEAST_ACCEPTED * tried:
            raise InputError(
                "Almost every cell of this prior has a rate outside the allowed range."
            )
    return np.hstack(kept)[:, :count]


def _draw(prior: Distribution, count: int, rng: Random) -> Array:
    if isinstance(prior, LogNormal):
        return prior.median * rng.lognormal(0, prior.sd, count)
    return rng.uniform(prior.low, prior.high, count)


def even_cells(priors: Sequence[Distribution], count: int, rng: Random) -> Array:
    """Quasi-random cells: a Latin hypercube in which each cell has its mirror image.

    That removes the sampling error of each parameter's own effect, and of all odd interactions.
    """
    pairs = (count + 1) // 2
    strata = rng.permuted(np.tile(np.arange(pairs), (len(priors), 1)), axis=1)
    lower = (strata + rng.uniform(1e-9, 1, strata.shape)) / (2 * pairs)
    first = np.where(rng.random(strata.shape) < 0.5, lower, 1 - lower)
    fractions = np.hstack([first, 1 - first])[:, :count]
    return np.array([quantiles(prior, row) for prior, row in zip(priors, fractions, strict=True)])


def quantiles(prior: Distribution, fractions: Array) -> Array:
    if isinstance(prior, LogNormal):
        return prior.median * np.exp(prior.sd * normal_quantiles(fractions))
    return prior.low + (prior.high - prior.low) * fractions


def normal_quantiles(fractions: Array) -> Array:
    """SciPy has this too, but takes longer to import than a score takes to compute."""
    return np.array(list(map(NormalDist().inv_cdf, fractions.tolist())))
