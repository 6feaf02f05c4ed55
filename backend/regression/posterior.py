"""Damped Gauss–Newton search for the most probable ln factors, under any forward model."""

import numpy as np

from backend.records import Array, Record
from backend.regression.dataset import Dataset
from backend.regression.linear import RIDGE

_DAMPINGS = (0.0, 3.0, 30.0, 300.0, 3e3, 3e4)  # as multiples of the prior's precision
_LONGEST_STEP = 1.0  # in any one ln factor


class Target(Record, frozen=True):
    """Measurements with Gaussian errors, and the population as a Gaussian prior.

    Attributes:
        y: One cell's, or a row for each of several cells.
        whitener: Turns a misfit of `y` into independent errors of unit variance.
    """

    y: Array
    whitener: Array
    prior_mean: Array
    prior_precision: Array

    def blurred(self, sd: Array) -> "Target":
        """The same measurements, with independent errors of these sizes."""
        return Target(self.y, np.diag(1 / sd), self.prior_mean, self.prior_precision)

    def misfit(self, predicted: Array) -> Array:
        """χ² of each row of scaled outputs. A cell that failed is infinitely bad."""
        squares = np.sum(((predicted - self.y) @ self.whitener.T) ** 2, axis=-1)
        return np.where(np.isfinite(squares), squares, np.inf)

    def cost(self, x: Array, predicted: Array) -> Array:
        """−2 ln posterior, less a constant."""
        away = x - self.prior_mean
        return self.misfit(predicted) + np.sum(away @ self.prior_precision * away, axis=-1)

    def precision(self, jacobian: Array) -> Array:
        weighted = self.whitener @ jacobian
        measured = weighted.swapaxes(-1, -2) @ weighted
        # Far outside the population the slopes are so steep that rounding would drown the prior.
        return self.prior_precision + measured * (1 + 1e-14 * np.eye(len(self.prior_mean)))

    def sd(self, jacobian: Array) -> Array:
        """Of each ln factor, by the curvature."""
        return np.sqrt(np.linalg.inv(self.precision(jacobian)).diagonal(0, -2, -1).clip(min=0))

    def trials(self, x: Array, predicted: Array, jacobian: Array) -> Array:
        """Points to try next, on a new first axis: from the full step to a short one downhill."""
        weighted, misses = self.whitener @ jacobian, (self.y - predicted) @ self.whitener.T
        pull = np.einsum("...op,...o->...p", weighted, misses)
        pull -= (x - self.prior_mean) @ self.prior_precision
        precision = self.precision(jacobian)
        steps = np.array([
            np.linalg.solve(precision + damping * self.prior_precision, pull[..., None])[..., 0]
            for damping in _DAMPINGS
        ])  # fmt: skip
        steps /= np.maximum(1, np.abs(steps).max(axis=-1, keepdims=True) / _LONGEST_STEP)
        return x + np.array([steps[0], 0.5 * steps[0], 0.2 * steps[0], *steps[1:]])


def target_for(data: Dataset, y: Array, error_covariance: Array) -> Target:
    prior = np.atleast_2d(np.cov(data.x, rowvar=False))
    return Target(
        y, whitener(error_covariance), data.x.mean(axis=0), np.linalg.inv(solvable(prior))
    )


def solvable(covariance: Array) -> Array:
    return covariance + RIDGE * np.diag(covariance.diagonal())


def whitener(covariance: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(solvable(covariance)))
