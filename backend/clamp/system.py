"""A channel's equations, and the graphs that carry its states through one step of time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backend.cache import fingerprint
from backend.engine import graph
from backend.engine.derivatives import differentiate, jacobian
from backend.engine.graph import Node
from backend.engine.sparse import SparseLU

VOLTAGE = graph.symbol("(voltage)")  # in mV

# A chain is linear, so an L-stable step is a few sparse solves. On a slope it takes the two
# stages of Alexander (1977), SIAM J Numer Anal 14: 1006.
_SLOPE_GAMMA = 1 - math.sqrt(0.5)
# On a level, four solves with one matrix give a restricted Padé approximation of order 4. At the
# inverse of this Laguerre root, infinitely fast modes vanish in one step.
_LEVEL_GAMMA = float(1 / np.polynomial.Laguerre.basis(4).roots()[2])
# Σ weight·γ·(1 − γz)^−j agrees with (e^z − 1)/z in its first four terms.
_LEVEL_WEIGHTS = np.linalg.solve(
    [[math.comb(j + n, n) * _LEVEL_GAMMA ** (n + 1) for j in range(4)] for n in range(4)],
    [1 / math.factorial(n + 1) for n in range(4)],
).tolist()


@dataclass(frozen=True)
class Block:
    """States that exchange channels only with each other: one gate, or one Markov chain.

    The slopes are linear in the states. `total` is the sum that they conserve, unless the
    model leaves one state out as "one minus the rest".
    """

    states: tuple[Node, ...]
    slopes: tuple[Node, ...]
    total: float | None

    @property
    def is_gate(self) -> bool:
        return len(self.states) == 1

    def steady_state(self, voltage: Node) -> list[Node]:
        residuals, size = list(self.slopes), len(self.states)
        if self.total is not None:
            residuals[-1] = graph.total(self.states) - self.total
        factors = SparseLU(jacobian(residuals, self.states), size, last=size - 1)
        solution = factors.solve([-residual for residual in residuals])
        empty = dict.fromkeys(self.states, graph.ZERO)
        return graph.substitute(solution, empty | {VOLTAGE: voltage})

    def advance(self, step_ms: Node, start_mV: Node, end_mV: Node) -> list[Node]:
        """The states after a step in which the voltage moves in a straight line."""
        if self.is_gate:
            return [self._advance_gate(step_ms, start_mV, end_mV)]
        if start_mV is end_mV:
            return self._hold_chain(_LEVEL_GAMMA * step_ms, start_mV)
        part_ms, early_mV = _SLOPE_GAMMA * step_ms, start_mV + _SLOPE_GAMMA * (end_mV - start_mV)
        early = self._implicit_euler(self.states, part_ms, early_mV)
        reach = (1 - _SLOPE_GAMMA) / _SLOPE_GAMMA
        ahead = [x + reach * (y - x) for x, y in zip(self.states, early, strict=True)]
        return self._implicit_euler(ahead, part_ms, end_mV)

    def _hold_chain(self, part_ms: Node, voltage: Node) -> list[Node]:
        slopes, factors = self._linearised(part_ms, voltage)
        term, states = [part_ms * slope for slope in slopes], list(self.states)
        for weight in _LEVEL_WEIGHTS:
            term = factors.solve(term)
            states = [state + weight * change for state, change in zip(states, term, strict=True)]
        return states

    def _implicit_euler(self, start: Sequence[Node], step_ms: Node, voltage: Node) -> list[Node]:
        slopes, factors = self._linearised(step_ms, voltage)
        sources = graph.substitute(slopes, dict.fromkeys(self.states, graph.ZERO))
        return factors.solve([x + step_ms * s for x, s in zip(start, sources, strict=True)])

    def _linearised(self, step_ms: Node, voltage: Node) -> tuple[list[Node], SparseLU]:
        """The slopes at a voltage, and the factors of I − step·J."""
        slopes = graph.substitute(self.slopes, {VOLTAGE: voltage})
        matrix = {at: -(step_ms * rate) for at, rate in jacobian(slopes, self.states).items()}
        for n in range(len(slopes)):
            matrix[n, n] = 1 + matrix.get((n, n), graph.ZERO)
        return slopes, SparseLU(matrix, len(slopes))

    def _advance_gate(self, step_ms: Node, start_mV: Node, end_mV: Node) -> Node:
        """Exact at a fixed voltage, and otherwise of second order however fast the gate is.

        It solves x' = rate·(target − x) with the target linear in ∫rate dt.
        """
        gate = self.states[0]
        rate = -differentiate(self.slopes, gate)[0]
        rates = [graph.substitute([rate], {VOLTAGE: v})[0] for v in (start_mV, end_mV)]
        first, last = (self.steady_state(voltage)[0] for voltage in (start_mV, end_mV))
        elapsed = step_ms * (rates[0] if start_mV is end_mV else 0.5 * (rates[0] + rates[1]))
        decay = graph.exp(-elapsed)
        safe = graph.select(elapsed > 1e-6, elapsed, 1)
        lag = graph.select(elapsed > 1e-6, (1 - decay) / safe, 1 - 0.5 * elapsed)
        return last + (gate - first) * decay - (last - first) * lag


@dataclass(frozen=True)
class ChannelSystem:
    """Graphs in VOLTAGE, the states, and the symbols of the constants.

    `varied` constants differ from cell to cell and have sensitivities; `fixed` ones are shared.
    Neither kind's values are part of the system, so changing them needs no compilation.
    """

    blocks: tuple[Block, ...]
    current: Node
    varied: tuple[Node, ...]
    fixed: tuple[Node, ...]

    @cached_property
    def digest(self) -> str:
        return fingerprint(self.blocks, self.current, self.varied, self.fixed)

    @property
    def states(self) -> list[Node]:
        return [state for block in self.blocks for state in block.states]

    @property
    def has_only_gates(self) -> bool:
        return all(block.is_gate for block in self.blocks)

    def steady_state(self, voltage: Node) -> list[Node]:
        return [state for block in self.blocks for state in block.steady_state(voltage)]

    def advance(self, step_ms: Node, start_mV: Node, end_mV: Node) -> list[Node]:
        """The voltages are symbols. Give the same one twice for a step at a fixed voltage."""
        return [state for b in self.blocks for state in b.advance(step_ms, start_mV, end_mV)]

    def current_of(self, states: Sequence[Node], voltage: Node) -> Node:
        given = dict(zip(self.states, states, strict=True))
        return graph.substitute([self.current], given | {VOLTAGE: voltage})[0]
