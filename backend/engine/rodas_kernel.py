"""A Rodas4 step inside a kernel, with the stages as a loop.

Six copies of a cell model's equations would overflow the instruction cache, and compile slowly.
"""

from collections.abc import Mapping, Sequence

from backend.engine import graph, rodas
from backend.engine.builder import LANES, Builder
from backend.engine.derivatives import jacobian
from backend.engine.graph import Node
from backend.engine.values import Value

_STAGES = len(rodas.STAGE_TIMES)
_POINT, _CARRIED = _STAGES, _STAGES + 1  # where a stage's inputs wait, after the stages' results


def looped_step(
    k: Builder,
    rates: Sequence[Node],
    start: Mapping[Node, Value],
    others: Mapping[Node, Value],
    step: Value,
) -> rodas.RodasStep:
    """Advance the states of `start` by `rates`, in which `others` hold still and time is absent."""
    states, size = list(start), len(start)
    entries = jacobian(rates, states)
    scope = {**others, **start}
    slopes = k.evaluate(rates, scope)
    matrix = dict(zip(entries, k.evaluate(list(entries.values()), scope), strict=True))
    steady = {node: scope[node] for node in graph.invariants(rates, states)}
    per_step = 1.0 / step
    factors = rodas.factorise(matrix, size, per_step)
    memory = k.scratch((_CARRIED + 1) * size * LANES)

    def place(slot: Value | int, state: int) -> Value | int:
        return (slot * size + state) * LANES

    def load(slot: int) -> list[Value]:
        return [memory.load(place(slot, state), LANES) for state in range(size)]

    def store(slot: Value | int, values: Sequence[Value]) -> None:
        for state, value in enumerate(values):
            memory[place(slot, state)] = value

    def prepare(stage: int) -> None:
        for state, origin in enumerate(start.values()):
            earlier = [memory.load(place(slot, state), LANES) for slot in range(stage)]
            memory[place(_POINT, state)] = rodas.combine(
                origin, rodas.STATE_WEIGHTS[stage], earlier
            )
            memory[place(_CARRIED, state)] = rodas.combine(
                None, rodas.SLOPE_WEIGHTS[stage], earlier
            )

    store(0, factors.solve(slopes))
    with k.loop(1, _STAGES) as stage:
        for number in range(1, _STAGES):
            with k.when(stage.equals(number)):
                prepare(number)
        slopes = k.evaluate(rates, steady | dict(zip(states, load(_POINT), strict=True)))
        right = [f + per_step * carried for f, carried in zip(slopes, load(_CARRIED), strict=True)]
        store(stage, factors.solve(right))
    stages = [load(slot) for slot in range(_STAGES)]
    return rodas.RodasStep([y + e for y, e in zip(load(_POINT), stages[-1], strict=True)], stages)
