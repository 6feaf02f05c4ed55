"""BFGS with a backtracking line search.

An iteration costs less here than a call of SciPy's would, and holds no interpreter lock.
"""

import math
from collections.abc import Callable
from functools import reduce
from operator import add

import numpy as np

from backend.engine.builder import LANES, Builder, Memory
from backend.engine.kernels import aligned_empty, kernel
from backend.engine.values import F64, Value
from backend.records import Array

_LOSS, _SLOPE, _LENGTH = range(3)  # the places in a descent's `state`
_LONGEST_MOVE = 0.7  # of any one coordinate
_FIRST_INVERSE_CURVATURE = 3.0
_LOOK_EVERY = 10  # evaluations


def across(vector: Value) -> Value:
    """The sum of the lanes."""
    return reduce(add, map(vector.lane, range(LANES)))


@kernel
def bfgs_kernel(k: Builder) -> None:
    """Take the `loss` and `gradient` at `point`, and move it to the next place to try."""
    size, point, gradient = k.scalar("size"), k.array("point"), k.array("gradient")
    loss, state, inverse = k.array("loss")[0], k.array("state"), k.array("inverse")
    vectors = k.array("vectors")
    best, best_gradient, direction, moved, turned, bent = (vectors.at(size * n) for n in range(6))

    def each(out: Memory, value: Callable[..., Value], *inputs: Memory) -> None:
        with k.loop(0, size, LANES) as i:
            out[i] = value(*(vector.load(i, LANES) for vector in inputs))

    def dot(first: Memory, second: Memory) -> Value:
        total = k.variable(k.constant(0.0, F64, LANES))
        with k.loop(0, size, LANES) as i:
            total.set(total.value + first.load(i, LANES) * second.load(i, LANES))
        return across(total.value)

    def multiply(out: Memory, vector: Memory, sign: float) -> None:
        each(out, lambda: k.constant(0.0, F64, LANES))
        with k.loop(0, size) as i:
            factor = sign * vector[i]
            each(out, lambda total, row: total + row * factor, out, inverse.at(i * size))

    length, slope = state[_LENGTH], state[_SLOPE]
    is_better = (loss < state[_LOSS] + 1e-4 * length * slope) & (dot(gradient, gradient) < math.inf)
    with k.when(is_better):
        each(moved, lambda new, old: new - old, point, best)
        each(turned, lambda new, old: new - old, gradient, best_gradient)
        curvature = dot(moved, turned)
        with k.when((state[_LOSS] < math.inf) & (curvature > 1e-14)):
            multiply(bent, turned, 1.0)
            half = 0.5 * (1.0 + dot(turned, bent) / curvature)
            each(bent, lambda s, h: (s * half - h) / curvature, moved, bent)
            with k.loop(0, size) as i:
                row, a, b = inverse.at(i * size), bent[i], moved[i]
                each(row, lambda h, s, u: h + s * a + u * b, row, moved, bent)
        each(best, lambda x: x, point)
        each(best_gradient, lambda g: g, gradient)
        multiply(direction, gradient, -1.0)
        largest = k.variable(k.constant(_LONGEST_MOVE, F64))
        with k.loop(0, size) as i:
            largest.set(largest.value.at_least(abs(direction[i])))
        state[_LOSS], state[_SLOPE] = loss, dot(direction, gradient)
        state[_LENGTH] = _LONGEST_MOVE / largest.value
    with k.when(~is_better):
        # The lowest point of the parabola through what is known.
        lowest = -0.5 * slope * length / (loss - state[_LOSS] - slope * length)
        state[_LENGTH] = length * (lowest > 0.1).select(lowest.at_most(0.5), 0.1)
    next_length = state[_LENGTH]
    each(point, lambda x, d: x + d * next_length, best, direction)


class Descent:
    """Minimises a function that reads `point` and writes `loss` and `gradient`."""

    def __init__(self, count: int) -> None:
        self._count, size = count, count + -count % LANES
        self.point, self.gradient = aligned_empty((2, size))
        self.point[:] = self.gradient[:] = 0.0
        self.loss, self._state = np.zeros(1), np.zeros(3)
        self._inverse, self._vectors = aligned_empty((size, size)), aligned_empty((6, size))
        self._kernel = bfgs_kernel()
        self._advance = self._kernel.bound(
            size=size,
            point=self.point,
            gradient=self.gradient,
            loss=self.loss,
            state=self._state,
            inverse=self._inverse,
            vectors=self._vectors,
        )

    def run(
        self,
        evaluate: Callable[[], None],
        start: Array,
        evaluations: int,
        is_hopeless: Callable[[list[float]], bool],
    ) -> tuple[float, Array]:
        """The lowest loss and its point. `is_hopeless` sees the loss at regular intervals."""
        self._inverse[:] = self._vectors[:] = 0.0
        np.fill_diagonal(self._inverse, _FIRST_INVERSE_CURVATURE)
        self._state[:] = math.inf, 0.0, 0.0
        self.point[: self._count] = self._vectors[0, : self._count] = start.ravel()
        losses: list[float] = []
        for used in range(0, evaluations, _LOOK_EVERY):
            for _ in range(min(_LOOK_EVERY, evaluations - used)):
                evaluate()
                self._advance()
            losses.append(float(self._state[_LOSS]))
            if losses[-1] == math.inf or self._state[_LENGTH] < 1e-8 or is_hopeless(losses):
                break
        return losses[-1], self._vectors[0, : self._count].reshape(start.shape).copy()
