"""A step at a fixed voltage, accurate enough for the search's long steps between nodes.

There a Markov chain has constant coefficients, so four solves with one matrix give order 4: a
restricted Padé approximation of the exponential. A search would exploit a lower order's error.
"""

import math

import numpy as np

from backend.clamp.system import VOLTAGE, Block, ChannelSystem
from backend.engine import graph
from backend.engine.derivatives import jacobian
from backend.engine.graph import Node
from backend.engine.sparse import SparseLU

_SOLVES = 4
# At the inverse of a Laguerre root, infinitely fast modes vanish in one step.
_GAMMA = float(1 / np.polynomial.Laguerre.basis(_SOLVES).roots()[2])
# γ·Σ weight·(1 − γz)^−j agrees with (e^z − 1)/z in its first terms.
_WEIGHTS = np.linalg.solve(
    [[math.comb(j + n, n) * _GAMMA ** (n + 1) for j in range(_SOLVES)] for n in range(_SOLVES)],
    [1 / math.factorial(n + 1) for n in range(_SOLVES)],
).tolist()


def hold(system: ChannelSystem, step_ms: Node, level_mV: Node) -> list[Node]:
    """The states after a step, as `system.advance` gives them."""
    return [
        state
        for block in system.blocks
        for state in (
            block.advance(step_ms, level_mV, level_mV)
            if block.is_gate
            else _hold_chain(block, step_ms, level_mV)
        )
    ]


def _hold_chain(block: Block, step_ms: Node, level_mV: Node) -> list[Node]:
    size, scale = len(block.states), _GAMMA * step_ms
    slopes = graph.substitute(block.slopes, {VOLTAGE: level_mV})
    matrix = {at: -scale * rate for at, rate in jacobian(slopes, block.states).items()}
    for i in range(size):
        matrix[i, i] = 1 + matrix.get((i, i), graph.ZERO)
    factors, term, change = SparseLU(matrix, size), slopes, [graph.ZERO] * size
    for weight in _WEIGHTS:
        term = factors.solve(term)
        change = [total + weight * part for total, part in zip(change, term, strict=True)]
    return [state + scale * part for state, part in zip(block.states, change, strict=True)]
