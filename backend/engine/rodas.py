"""One step of Rodas4, an L-stable Rosenbrock method of order 4, on graph nodes or kernel values.

Hairer and Wanner (1996), Solving Ordinary Differential Equations II, sections IV.7 and VI.4.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from backend.engine.sparse import SparseLU

GAMMA = 0.25
STAGE_TIMES = (0.0, 0.386, 0.21, 0.63, 1.0, 1.0)
TIME_WEIGHTS = (0.25, -0.1043, 0.1035, -0.0362, 0.0, 0.0)
_FIFTH = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895)
STATE_WEIGHTS: tuple[tuple[float, ...], ...] = (
    (),
    (1.544,),
    (0.9466785280815826, 0.2557011698983284),
    (3.314825187068521, 2.896124015972201, 0.9986419139977817),
    _FIFTH,
    (*_FIFTH, 1.0),
)
SLOPE_WEIGHTS: tuple[tuple[float, ...], ...] = (
    (),
    (-5.6688,),
    (-2.430093356833875, -0.2063599157091915),
    (-0.1073529058151375, -9.594562251023355, -20.47028614809616),
    (7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616),
    (8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136,
     -6.058818238834054),
)  # fmt: skip
DENSE_WEIGHTS = (
    (10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568723,
     1.025137723295662),
    (-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386,
     -6.594389125716872),
)  # fmt: skip


@dataclass(frozen=True)
class RodasStep:
    end: list[Any]
    stages: list[list[Any]]

    @property
    def error(self) -> list[Any]:
        """The difference from the embedded solution of order 3."""
        return self.stages[-1]

    def dense(self, state: int) -> tuple[Any, Any]:
        """p and q of y(θ) = (1 − θ)·start + θ·(end + (1 − θ)·(p + θ·q)), for θ from 0 to 1."""
        p, q = (_combine(None, weights, self.stages, state) for weights in DENSE_WEIGHTS)
        return p, q

    def between(self, state: int, start: Any, fraction: float) -> Any:
        if fraction in (0, 1):
            return self.end[state] if fraction else start
        p, q = self.dense(state)
        return start + fraction * (self.end[state] - start + (1 - fraction) * (p + fraction * q))


def rodas_step(
    slopes: Callable[[float, list[Any]], Sequence[Any]],
    start: Sequence[Any],
    step: Any,
    jacobian: Mapping[tuple[int, int], Any],
    time_slopes: Sequence[Any] | None = None,
) -> RodasStep:
    """Advance y' = slopes(fraction of the step, y).

    `jacobian` and `time_slopes` are the slopes' derivatives by y and by time at the start.
    """
    size = len(start)
    per_step = 1.0 / step
    factors = factorise(jacobian, size, per_step)
    stages: list[list[Any]] = []
    for stage, fraction in enumerate(STAGE_TIMES):
        point = [_combine(start[i], STATE_WEIGHTS[stage], stages, i) for i in range(size)]
        weights = [per_step * weight for weight in SLOPE_WEIGHTS[stage]]
        right = [_combine(f, weights, stages, i) for i, f in enumerate(slopes(fraction, point))]
        if time_slopes is not None and TIME_WEIGHTS[stage]:
            weight = step * TIME_WEIGHTS[stage]
            right = [value + weight * f for value, f in zip(right, time_slopes, strict=True)]
        stages.append(factors.solve(right))
    return RodasStep([y + k for y, k in zip(point, stages[-1], strict=True)], stages)


def factorise(jacobian: Mapping[tuple[int, int], Any], size: int, per_step: Any) -> SparseLU:
    """The factors of I/(γh) − J."""
    diagonal = per_step * (1 / GAMMA)
    matrix = {index: -entry for index, entry in jacobian.items()}
    for i in range(size):
        matrix[i, i] = diagonal - jacobian[i, i] if (i, i) in jacobian else diagonal
    return SparseLU(matrix, size)


def combine(base: Any, weights: Sequence[Any], terms: Sequence[Any]) -> Any:
    """The weighted sum of the first terms, added to `base` unless that is None."""
    for weight, term in zip(weights, terms, strict=False):
        base = term * weight if base is None else base + term * weight
    return base


def _combine(base: Any, weights: Sequence[Any], stages: list[list[Any]], state: int) -> Any:
    return combine(base, weights, [stage[state] for stage in stages])
