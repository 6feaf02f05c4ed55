"""A channel's equations, and the graphs that carry its states through one step of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from backend.cache import fingerprint
from backend.engine import graph
from backend.engine.derivatives import differentiate, jacobian
from backend.engine.graph import Node
from backend.engine.sparse import SparseLU

VOLTAGE = graph.symbol("(voltage)")  # in mV

# The L-stable methods of Alexander (1977), SIAM J Numer Anal 14: 1006, as γ and, for each stage,
# its time and the weights of the earlier stages' increments. A chain is linear, so a stage is one
# solve, and at a fixed voltage all stages share their factors.
_SECOND_ORDER = (1 - 0.5**0.5, ((1 - 0.5**0.5, ()), (1.0, (1 + 2**0.5,))))
_THIRD_ORDER = (
    0.435866521508459,
    (
        (0.435866521508459, ()),
        (0.717933260754229, (0.647140180139521,)),
        (1.0, (3.72932966244457, -1.47834976738851)),
    ),
)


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
        stages: list[list[Node]] = []
        gamma, tableau = _THIRD_ORDER if start_mV is end_mV else _SECOND_ORDER
        for fraction, weights in tableau:
            known = [
                state
                + graph.total(
                    w * (stage[n] - state) for w, stage in zip(weights, stages, strict=True)
                )
                for n, state in enumerate(self.states)
            ]
            voltage = end_mV if fraction == 1 else start_mV + fraction * (end_mV - start_mV)
            stages.append(self._implicit_euler(known, gamma * step_ms, voltage))
        return stages[-1]

    def _implicit_euler(self, start: Sequence[Node], step_ms: Node, voltage: Node) -> list[Node]:
        slopes = graph.substitute(self.slopes, {VOLTAGE: voltage})
        sources = graph.substitute(slopes, dict.fromkeys(self.states, graph.ZERO))
        matrix = {index: -rate for index, rate in jacobian(slopes, self.states).items()}
        for n in range(len(start)):
            matrix[n, n] = matrix.get((n, n), graph.ZERO) + 1 / step_ms
        right = [x / step_ms + source for x, source in zip(start, sources, strict=True)]
        return SparseLU(matrix, len(start)).solve(right)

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
