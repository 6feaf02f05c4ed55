"""A quadratic stand-in for the simulator, with an honest measure of its own error."""

import math

import numpy as np

from backend.records import Array, Record
from backend.regression.dataset import Dataset
from backend.regression.linear import RIDGE, cells_needed

_MOST_CELLS = 3_000  # beyond this the quadratic form, not the sample, limits the fit
_MOST_PRODUCTS = 200  # for each output
_PENALTIES = np.logspace(-4, 4, 17)


class Emulator(Record, frozen=True):
    """y ≈ constant + z·slope + z·curvature·z, where z = (ln factor − centre) / spread.

    Attributes:
        slope: (parameters, outputs).
        curvature: (outputs, parameters, parameters), symmetric.
        residuals: (cells, outputs), each from the fit that left that cell out.
    """

    centre: Array
    spread: Array
    constant: Array
    slope: Array
    curvature: Array
    residuals: Array

    def predict(self, x: Array) -> Array:
        """Scaled outputs (cells, outputs) at ln factors (cells, parameters)."""
        z = (x - self.centre) / self.spread
        bends = [np.einsum("cp,cp->c", z @ matrix, z) for matrix in self.curvature]
        return self.constant + z @ self.slope + np.column_stack(bends)

    def jacobian(self, x: Array) -> Array:
        """(cells, outputs, parameters)."""
        z = (x - self.centre) / self.spread
        return (self.slope.T + 2 * np.tensordot(z, self.curvature, (1, 2))) / self.spread

    def error_covariance(self, noise_sd: Array) -> Array:
        """Of a measured cell about its prediction: the emulator's error, and the noise.

        The inverse of an estimated covariance overstates precision, and weighting by it is less
        efficient than by the true one. Each costs the same factor, which is given back here.
        """
        cells = len(self.residuals)
        own, noise = self.residuals.T @ self.residuals / cells, np.diag(noise_sd**2)
        estimated = np.trace(np.linalg.pinv(own + noise, hermitian=True) @ own)
        return own * (cells / max(cells - estimated, 1)) ** 2 + noise

    def only(self, outputs: list[int]) -> "Emulator":
        return Emulator(
            self.centre,
            self.spread,
            self.constant[outputs],
            self.slope[:, outputs],
            self.curvature[outputs],
            self.residuals[:, outputs],
        )


def emulator_for(data: Dataset) -> Emulator:
    count = len(data.parameters)
    data.require_cells(cells_needed(count), f"a model of {count} parameters")
    return data.remembered("emulator", lambda: fit_emulator(data.x, data.y))


def fit_emulator(x: Array, y: Array) -> Emulator:
    """Ridge regression on products of parameters; the linear terms are not penalised.

    A product is expected to matter as much as its two parameters do alone, which lets a few
    hundred cells fit more terms than they otherwise could. Each output takes the penalty with
    the least leave-one-out error.
    """
    centre, spread, count = x.mean(axis=0), x.std(axis=0), x.shape[1]
    stride = math.ceil(len(x) / _MOST_CELLS)
    x, y = x[::stride], y[::stride]
    z = (x - centre) / spread
    design = np.column_stack([np.ones(len(z)), z])
    solver = np.linalg.solve(design.T @ design + RIDGE * len(z) * np.eye(count + 1), design.T)
    leverage = np.einsum("cp,pc->c", design, solver)
    linear = solver @ y
    unexplained = y - design @ linear

    curvature = np.zeros((y.shape[1], count, count))
    residuals = np.empty_like(y)
    first, second = np.triu_indices(count)
    for output in range(y.shape[1]):
        effect = np.abs(linear[1:, output])
        effect = effect / (np.linalg.norm(effect) or 1) + 0.02
        expected = effect[first] * effect[second]
        terms = np.argsort(-expected, kind="stable")[:_MOST_PRODUCTS]
        products = z[:, first[terms]] * z[:, second[terms]] * expected[terms]
        overlap = solver @ products
        weights, residuals[:, output] = _ridge(
            products - design @ overlap, unexplained[:, output], leverage
        )
        linear[:, output] -= overlap @ weights
        curvature[output, first[terms], second[terms]] = weights * expected[terms] / 2
    # An output that the form fits exactly must still have a variance to divide by.
    residuals += 1e-6 * y.std(axis=0) * np.random.default_rng(0).standard_normal(y.shape)
    curvature += curvature.transpose(0, 2, 1).copy()
    return Emulator(centre, spread, linear[0], linear[1:], curvature, residuals)


def _ridge(features: Array, target: Array, leverage: Array) -> tuple[Array, Array]:
    """Weights and leave-one-out residuals. `leverage` is that of the terms already fitted."""
    strengths, directions = np.linalg.eigh(features.T @ features)
    rotated = features @ directions
    damping = 1 / (strengths.clip(min=0)[:, None] + _PENALTIES)
    weights = damping * (target @ rotated)[:, None]
    freedom = (1 - leverage[:, None] - rotated**2 @ damping).clip(min=1e-6)
    residuals = (target[:, None] - rotated @ weights) / freedom
    best = np.argmin((residuals**2).sum(axis=0))
    return directions @ weights[:, best], residuals[:, best]
