"""Levenberg–Marquardt on the logarithms of the parameters, with one cell in each vector lane."""

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from backend.engine.builder import LANES
from backend.fitting.equations import NormalEquations
from backend.records import Array

_LONGEST_STEP = 2.0  # in prior SDs, for any one parameter
_DAMPINGS = np.geomspace(1e-4, 1e3, LANES)  # tried at once, as multiples of the last good one


class Space(Struct, frozen=True):
    """A point is each ln parameter's distance from its prior's centre, in the prior's SDs."""

    centre: Array
    spread: Array

    def cells(self, points: Array) -> Array:
        return self.centre * np.exp(points * self.spread)


class _Local(Struct, frozen=True):
    """The cost around a point in each lane, with half its curvature and downhill slope."""

    points: Array
    costs: Array
    curvature: Array
    downhill: Array

    def take_lanes(self, lanes: Array, other: "_Local") -> None:
        for mine, theirs in zip(astuple(self), astuple(other), strict=True):
            mine[lanes] = theirs[lanes]

    def lane(self, index: int) -> "_Local":
        return _Local(*(values[[index] * LANES] for values in astuple(self)))

    def steps(self, dampings: Array) -> tuple[Array, Array]:
        """Damped Gauss–Newton steps, and the fall in cost that each promises."""
        size = self.points.shape[1]
        # The trace's share keeps the matrix invertible where two parameters act as one.
        ridge = dampings + 1e-14 * np.trace(self.curvature, axis1=1, axis2=2)
        damped = self.curvature + ridge[:, None, None] * np.eye(size)
        steps = np.linalg.solve(damped, self.downhill[:, :, None])[:, :, 0]
        promised = (steps * self.downhill).sum(axis=1)
        longest = np.abs(steps).max(axis=1, keepdims=True)
        return steps * (_LONGEST_STEP / np.maximum(longest, _LONGEST_STEP)), promised


class Cost(Struct, frozen=True):
    """ln(sum of squares + floor) + Σ pull·point²: a posterior in which the noise is unknown."""

    equations: NormalEquations
    space: Space
    pull: Array
    floor: float

    def around(self, points: Array) -> _Local:
        spread = self.space.spread
        with np.errstate(all="ignore"):
            sums = self.equations.sums(self.space.cells(points))
            squares = sums.squares + self.floor
            costs = np.log(squares) + points**2 @ self.pull
            curvature = sums.curvature * np.outer(spread, spread) / squares[:, None, None]
            downhill = sums.slope * spread / squares[:, None] - self.pull * points
            broken = ~np.isfinite(costs + curvature.sum(axis=(1, 2)))
        if broken.any():
            costs[broken], curvature[broken], downhill[broken] = np.inf, 0, 0
        return _Local(points, costs, curvature + np.diag(self.pull), downhill)


def descend_each(cost: Cost, starts: Array, tolerance: float, limit: int) -> tuple[Array, Array]:
    """Take (lanes, varied) starts downhill side by side. Returns their ends and costs."""
    here, dampings = cost.around(starts.copy()), np.full(LANES, 0.1)
    for _ in range(limit):
        steps, promised = here.steps(dampings)
        is_settled = (promised < tolerance) & ((dampings < 1e-3) | (dampings > 1e3))
        # Stragglers are left once most starts have settled, none of them above a straggler.
        if is_settled.sum() >= LANES // 2 and is_settled[here.costs.argmin()]:
            break
        trial = cost.around(here.points + steps)
        better = trial.costs < here.costs
        here.take_lanes(better, trial)
        dampings = np.clip(dampings * np.where(better, 0.25, 5.0), 1e-9, 1e9)
    return here.points, here.costs


def descend_one(cost: Cost, start: Array, tolerance: float, limit: int) -> tuple[Array, bool]:
    """Take one point downhill, with a different damping in each lane. Says if it settled."""
    here, damping = cost.around(np.tile(start, (LANES, 1))), 1e-3
    for _ in range(limit):
        dampings = damping * _DAMPINGS
        steps, promised = here.steps(dampings)
        if promised[0] < tolerance:
            return here.points[0], True
        trial = cost.around(here.points + steps)
        best = int(trial.costs.argmin())
        gain = here.costs[0] - trial.costs[best]
        if gain > 0:
            here, damping = trial.lane(best), max(dampings[best], 1e-6)
        else:
            damping *= 1e4
        if 0 < gain < tolerance:
            return here.points[0], True
    return here.points[0], False
