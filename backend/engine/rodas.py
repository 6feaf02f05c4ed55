"""One step of Rodas4, an L-stable Rosenbrock method of order 4, inside a kernel.

Hairer and Wanner (1996), Solving Ordinary Differential Equations II, sections IV.7 and VI.4. The
stages are a loop: six copies of a cell's equations would overflow the instruction cache.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from backend.engine import graph
from backend.engine.builder import Builder
from backend.engine.graph import Node
from backend.engine.sparse import SparseLU
from backend.engine.tabulation import TabulatedRates
from backend.engine.values import Value

_GAMMA = 0.25
_FIFTH = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895)
_STATE_WEIGHTS: tuple[tuple[float, ...], ...] = (
    (),
    (1.544,),
    (0.9466785280815826, 0.2557011698983284),
    (3.314825187068521, 2.896124015972201, 0.9986419139977817),
    _FIFTH,
    (*_FIFTH, 1.0),
)
_SLOPE_WEIGHTS: tuple[tuple[float, ...], ...] = (
    (),
    (-5.6688,),
    (-2.430093356833875, -0.2063599157091915),
    (-0.1073529058151375, -9.594562251023355, -20.47028614809616),
    (7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616),
    (8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136,
     -6.058818238834054),
)  # fmt: skip
_DENSE_WEIGHTS = (
    (10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568723,
     1.025137723295662),
    (-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386,
     -6.594389125716872),
)  # fmt: skip
_SLOW = {"exp", "log", "pow", "reciprocal"}
_STAGES = len(_STATE_WEIGHTS)
_POINT, _CARRIED = _STAGES, _STAGES + 1  # where a stage's inputs wait, after the stages' results


class RodasStep(Struct, frozen=True):
    end: list[Value]
    stages: list[list[Value]]

    @property
    def error(self) -> list[Value]:
        """The difference from the embedded solution of order 3."""
        return self.stages[-1]

    def between(self, state: int, start: Value, fraction: float) -> Value:
        """The dense output, a cubic."""
        if fraction in (0, 1):
            return self.end[state] if fraction else start
        own = [stage[state] for stage in self.stages]
        p, q = (_combine(None, weights, own) for weights in _DENSE_WEIGHTS)
        return start + fraction * (self.end[state] - start + (1 - fraction) * (p + fraction * q))


def rodas_step(
    k: Builder,
    system: TabulatedRates,
    start: Mapping[Node, Value],
    others: Mapping[Node, Value],
    step: Value,
) -> RodasStep:
    """Advance the states of `start`, while `others` hold still. Time is not in the rates."""
    states, size, lanes = list(start), len(start), step.lanes
    slow_first = _slow_nodes(system.rates)

    def slopes(scope: dict[Node, Value]) -> list[Value]:
        k.evaluate(slow_first, scope, lanes)
        return k.evaluate(system.rates, scope, lanes)

    scope = {**others, **start, **system.read(start[system.voltage], slopes=True)}
    first_slopes = slopes(scope)
    steady = {node: scope[node] for node in graph.invariants(system.rates, states + system.columns)}
    per_step = 1.0 / step
    factors = _factorise(k, system.jacobian(states), scope, per_step, size)
    memory = k.scratch((_CARRIED + 1) * size * lanes)

    def place(slot: Value | int, state: int) -> Value | int:
        return (slot * size + state) * lanes

    def load(slot: int) -> list[Value]:
        return [memory.load(place(slot, state), lanes) for state in range(size)]

    def store(slot: Value | int, values: Sequence[Value]) -> None:
        for state, value in enumerate(values):
            memory[place(slot, state)] = value

    def prepare(stage: int) -> None:
        for state, origin in enumerate(start.values()):
            earlier = [memory.load(place(slot, state), lanes) for slot in range(stage)]
            memory[place(_POINT, state)] = _combine(origin, _STATE_WEIGHTS[stage], earlier)
            memory[place(_CARRIED, state)] = _combine(None, _SLOPE_WEIGHTS[stage], earlier)

    store(0, factors.solve(first_slopes))
    with k.loop(1, _STAGES) as stage:
        for number in range(1, _STAGES):
            with k.when(stage.equals(number)):
                prepare(number)
        point = dict(zip(states, load(_POINT), strict=True))
        right = zip(
            slopes(steady | point | system.read(point[system.voltage])), load(_CARRIED), strict=True
        )
        store(stage, factors.solve([slope + per_step * carried for slope, carried in right]))
    stages = [load(slot) for slot in range(_STAGES)]
    return RodasStep([y + e for y, e in zip(load(_POINT), stages[-1], strict=True)], stages)


def _slow_nodes(outputs: Sequence[Node]) -> list[Node]:
    """Those of long latency, by how many others they wait for. In this order they overlap."""
    depths: dict[Node, int] = {}
    for node in graph.in_order(outputs):
        depths[node] = max((depths[arg] for arg in node.args), default=0) + (node.op in _SLOW)
    return sorted((node for node in depths if node.op in _SLOW), key=depths.__getitem__)


def _factorise(
    k: Builder,
    jacobian: Mapping[tuple[int, int], Node],
    scope: dict[Node, Value],
    per_step: Value,
    size: int,
) -> SparseLU:
    """The factors of I/(γh) − J."""
    entries = k.evaluate([-entry for entry in jacobian.values()], scope, per_step.lanes)
    matrix, diagonal = dict(zip(jacobian, entries, strict=True)), per_step * (1 / _GAMMA)
    for i in range(size):
        matrix[i, i] = diagonal + matrix[i, i] if (i, i) in matrix else diagonal
    return SparseLU(matrix, size)


def _combine(base: Value | None, weights: Sequence[float], terms: Sequence[Value]) -> Value:
    """The weighted sum of the first terms, added to `base` unless that is None."""
    for weight, term in zip(weights, terms, strict=False):
        base = term * weight if base is None else base + term * weight
    assert base is not None
    return base
