"""The nonlinear inverse: the emulator's posterior mode, with a spread that is checked on cells.

The curvature at the mode alone gives intervals that are too narrow. Sampling error in the
emulator's slopes passes for information, and a curved posterior is wider than its peak suggests.
"""

from statistics import NormalDist

import numpy as np

from backend.records import Array
from backend.regression.dataset import Dataset
from backend.regression.emulator import Emulator, emulator_for, fit_emulator
from backend.regression.measurements import Observation
from backend.regression.posterior import Target, target_for

_ITERATIONS, _CHECK_ITERATIONS = 50, 6
_FOLDS = 3
_CHECKED_LEVEL = 0.9
_CHECK_WORK = 100_000  # cells times parameters squared, as far as the population has them
_FEWEST_CHECKED = 300


def posterior(data: Dataset, seen: Observation, guess: Array) -> tuple[Array, Array]:
    """The mode and SD of each ln factor. The emulator's error adds to that of the measurements."""
    emulator = emulator_for(data).only(seen.columns)
    target = target_for(data, seen.y, emulator.error_covariance(seen.sd))
    ends, costs = _descend(target, emulator, np.array([target.prior_mean, guess]), _ITERATIONS)
    mode = ends[costs.argmin()]
    key = "widening", tuple(seen.columns), tuple(f"{sd:.6g}" for sd in seen.sd)
    widening = data.remembered(key, lambda: _widening(data, seen))
    return mode, np.minimum(widening * target.sd(emulator.jacobian(mode[None])[0]), data.prior_sd)


def _descend(target: Target, emulator: Emulator, x: Array, iterations: int) -> tuple[Array, Array]:
    """Each row of `x` downhill, and its cost there."""
    x, predicted, rows = x.copy(), emulator.predict(x), np.arange(len(x))
    costs = target.cost(x, predicted)
    for _ in range(iterations):
        trials = target.trials(x, predicted, emulator.jacobian(x))
        outputs = emulator.predict(np.concatenate(trials)).reshape(len(trials), *predicted.shape)
        tried = target.cost(trials, outputs)
        best = tried.argmin(axis=0), rows
        better = tried[best] < costs - 1e-4
        if not better.any():
            break
        for now, new in ((x, trials), (predicted, outputs), (costs, tried)):
            now[better] = new[best][better]
    return x, costs


def _widening(data: Dataset, seen: Observation) -> Array:
    """The factor by which each SD must grow for intervals to cover the population's own cells.

    Those are given the measurements' errors, and estimated by an emulator that never saw them.
    """
    x, y, rng = data.x, data.y[:, seen.columns], np.random.default_rng(0)
    wanted = max(_CHECK_WORK // len(data.parameters) ** 2, _FEWEST_CHECKED)
    misses: list[Array] = []  # in SDs
    for fold in range(_FOLDS):
        held_out = np.arange(data.cells) % _FOLDS == fold
        checked = np.flatnonzero(held_out)[: wanted - len(misses)]
        if not len(checked):
            break
        emulator = fit_emulator(x[~held_out], y[~held_out])
        noisy = rng.normal(y[checked], seen.sd)
        target = target_for(data, noisy, emulator.error_covariance(seen.sd))
        modes, _ = _descend(target, emulator, x[checked], _CHECK_ITERATIONS)
        misses.extend(np.abs(modes - x[checked]) / target.sd(emulator.jacobian(modes)))
    reach = NormalDist().inv_cdf((1 + _CHECKED_LEVEL) / 2)
    return np.maximum(np.quantile(misses, _CHECKED_LEVEL, axis=0) / reach, 1)
