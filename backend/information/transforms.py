"""Make each row of samples roughly standard normal, with no ties. That changes no true MI."""

from functools import lru_cache

import numpy as np

from backend.models.priors import normal_quantiles
from backend.records import Array, Random


def rank_normal(rows: Array, rng: Random) -> Array:
    """Replace values by the normal quantiles of their ranks. Ties fall in random order."""
    size = rows.shape[1]
    normal = np.empty(rows.shape)
    for row, values in zip(normal, rows, strict=True):
        order = np.argsort(values)
        if (np.diff(values[order]) == 0).any():
            order = np.lexsort((rng.random(size), values))
        row[order] = _rank_quantiles(size)
    return normal


@lru_cache(maxsize=1)
def _rank_quantiles(size: int) -> Array:
    lower = normal_quantiles((np.arange(size // 2) + 0.5) / size)
    return np.concatenate([lower, [0.0] * (size % 2), -lower[::-1]])


def power_normal(rows: Array, rng: Random) -> Array:
    """The paper's transform: the signed power with the least squared skew and excess kurtosis."""
    from scipy.optimize import minimize_scalar

    def powered(values: Array, exponent: float) -> Array:
        return standardised(np.sign(values) * np.abs(values) ** exponent)

    def misfit(exponent: float, values: Array) -> float:
        z = powered(values, exponent)
        return float(np.mean(z * z * z) ** 2 + (np.mean((z * z) ** 2) - 3) ** 2)

    # A power thins out the values near 0, so scores of both signs have their median put there.
    has_both_signs = rows.min(axis=1) * rows.max(axis=1) < 0
    rows = rows - (np.median(rows, axis=1) * has_both_signs)[:, None]
    best = [minimize_scalar(misfit, bounds=(0.02, 2), args=(row,)).x for row in rows]
    normal = np.array([powered(row, exponent) for row, exponent in zip(rows, best, strict=True)])
    return normal + 1e-4 * rng.standard_normal(rows.shape)


def standardised(rows: Array) -> Array:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    spread = centred.std(axis=-1, keepdims=True)
    return centred / np.where(spread > 0, spread, 1)
