"""A channel's equations, and the graphs that carry its states through one step of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from backend.cache import fingerprint
from backend.engine import graph
from backend.engine.derivatives import differentiate, jacobian
from backend.engine.graph import Node
from backend.engine.rodas import rodas_step
from backend.engine.sparse import SparseLU

VOLTAGE = graph.symbol("(voltage)")  # in mV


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
        rise = end_mV - start_mV

        def slopes(fraction: float, states: Sequence[Node]) -> list[Node]:
            voltage = end_mV if fraction == 1 else start_mV + fraction * rise
            at_stage = dict(zip(self.states, states, strict=True))
            return graph.substitute(self.slopes, at_stage | {VOLTAGE: voltage})

        at_start = graph.substitute(self.slopes, {VOLTAGE: start_mV})
        in_time = [slope * (rise / step_ms) for slope in differentiate(at_start, start_mV)]
        return rodas_step(
            slopes, self.states, step_ms, jacobian(at_start, self.states), in_time
        ).end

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
