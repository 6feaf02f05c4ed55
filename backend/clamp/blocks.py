"""The graphs that carry a gate or a Markov chain, and its sensitivities, through a step of time."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from backend.engine import graph
from backend.engine.derivatives import differentiate, jacobian, tangents
from backend.engine.graph import Node
from backend.engine.sparse import SparseLU

VOLTAGE = graph.symbol("(voltage)")  # in mV


class _Scheme(Struct, frozen=True):
    """An L-stable step for a chain, as implicit Euler stages that each last `gamma` of it.

    A stage reads the voltage at its share of the step. It starts from the step's first states,
    moved by its reach towards the result of the stage before.
    """

    gamma: float
    shares: tuple[float, ...]
    reaches: tuple[float, ...]


# Order 2: Alexander (1977), SIAM J Numer Anal 14: 1006.
_ON_SLOPE = _Scheme(1 - math.sqrt(0.5), (1 - math.sqrt(0.5), 1), (0, 1 + math.sqrt(2)))
# Order 4 with one matrix: a restricted Padé approximation of the exponential. 1/gamma is the root
# of the fourth Laguerre polynomial at which infinitely fast modes vanish in one step.
_ON_LEVEL = _Scheme(
    0.22042841025921234,
    (1, 1, 1, 1),
    (0, -0.3544683217874105, -5.516765906524149, -1.3808196102724566),
)
MOST_STAGES = len(_ON_LEVEL.shares)


class Rates(NamedTuple):
    """Symbols for a block's sensitivities to one constant, with one in each list for each state."""

    first: list[Node]  # at the step's start
    latest: list[Node]  # after the stage before
    sources: list[Node]  # what the constant itself adds in this stage


class Stage(Struct, frozen=True):
    """New states, and their sensitivities as `rates`, which are linear in the block's `Rates`.

    The sources are the derivatives of `forcing`, with the symbols in `held` standing still.
    A rate gains `scale` times its source, and `couplings` times the other rates: the new ones
    in a chain, and the old one in a gate.
    """

    states: list[Node]
    rates: list[Node]
    forcing: Sequence[Node]
    held: Mapping[Node, Node]
    scale: Node = graph.ONE
    couplings: Mapping[tuple[int, int], Node] = {}

    def sources(self, constants: Sequence[Node]) -> list[list[Node]]:
        """By the logarithm of each constant, for each state."""
        found = tangents(self.forcing, [{constant: constant} for constant in constants])
        flat = iter(graph.substitute([node for row in found for node in row], self.held))
        return [[next(flat) for _ in row] for row in found]


class Block(Struct, frozen=True):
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

    @property
    def rates(self) -> Rates:
        names = [state.name for state in self.states]
        return Rates(*([graph.symbol(f"({r} of {name})") for name in names] for r in Rates._fields))

    def rest(self, voltage: Node) -> Stage:
        """The steady state."""
        residuals = list(self.slopes)
        if self.total is not None:
            residuals[-1] = graph.total(self.states) - self.total
        matrix, offsets = self._linear_form(residuals, voltage)
        factors = SparseLU(matrix, len(offsets), last=len(offsets) - 1)
        states, rates = (
            factors.solve([-x for x in side]) for side in (offsets, self.rates.sources)
        )
        return Stage(states, rates, residuals, self._at(states, voltage))

    def step(self, step_ms: Node, start_mV: Node, end_mV: Node) -> list[Stage]:
        """A step in which the voltage moves in a straight line. The last stage ends it."""
        if self.is_gate:
            return [self._gate_stage(step_ms, start_mV, end_mV)]
        scheme = _ON_LEVEL if start_mV is end_mV else _ON_SLOPE
        stages, latest = [], list(self.states)
        for share, reach in zip(scheme.shares, scheme.reaches, strict=True):
            voltage = end_mV if share == 1 else start_mV + share * (end_mV - start_mV)
            stages.append(self._chain_stage(latest, reach, scheme.gamma * step_ms, voltage))
            latest = stages[-1].states
        return stages

    def _chain_stage(self, latest: list[Node], reach: float, part_ms: Node, voltage: Node) -> Stage:
        """Sensitivities obey the states' own equation with other sources, so they share its LU."""
        matrix, inflows = self._linear_form(self.slopes, voltage)
        couplings = {at: part_ms * rate for at, rate in matrix.items()}
        matrix = {at: -coupling for at, coupling in couplings.items()}
        for n in range(len(inflows)):
            matrix[n, n] = 1 + matrix.get((n, n), graph.ZERO)
        column_sum = None if self.total is None else graph.ONE
        factors = SparseLU(matrix, len(inflows), column_sum=column_sum)
        states, rates = (
            factors.solve(
                [x + reach * (y - x) + part_ms * s for x, y, s in zip(*side, strict=True)]
            )
            for side in ((self.states, latest, inflows), self.rates)
        )
        return Stage(states, rates, self.slopes, self._at(states, voltage), part_ms, couplings)

    def _gate_stage(self, step_ms: Node, start_mV: Node, end_mV: Node) -> Stage:
        """Exact at a fixed voltage, and otherwise of second order however fast the gate is."""
        voltages = list(dict.fromkeys([start_mV, end_mV]))
        speeds = [-self._linear_form(self.slopes, v)[0].get((0, 0), graph.ZERO) for v in voltages]
        inputs = [
            step_ms * (1 / len(speeds)) * graph.total(speeds),
            *(self.rest(voltage).states[0] for voltage in voltages),
        ]
        # The chain rule goes through these few inputs, whose partials serve every constant.
        names = [graph.symbol(f"(input {n})") for n in range(len(inputs))]
        gate = _relax(self.states[0], *names)
        partials = [differentiate([gate], by)[0] for by in (self.states[0], *names)]
        gate, decay, *partials = graph.substitute(
            [gate, *partials], dict(zip(names, inputs, strict=True))
        )
        forcing = graph.total(name * value for name, value in zip(names, inputs, strict=True))
        rate = decay * self.rates.first[0] + self.rates.sources[0]
        held = dict(zip(names, partials, strict=True))
        return Stage([gate], [rate], [forcing], held, couplings={(0, 0): decay})

    def _linear_form(
        self, expressions: Sequence[Node], voltage: Node
    ) -> tuple[dict[tuple[int, int], Node], list[Node]]:
        """A and b, where the expressions at this voltage are A·states + b."""
        empty = self._at([graph.ZERO] * len(self.states), voltage)
        matrix = jacobian(expressions, self.states)
        entries = graph.substitute(list(matrix.values()), empty)
        return dict(zip(matrix, entries, strict=True)), graph.substitute(expressions, empty)

    def _at(self, states: Sequence[Node], voltage: Node) -> dict[Node, Node]:
        return dict(zip(self.states, states, strict=True)) | {VOLTAGE: voltage}


def _relax(gate: Node, elapsed: Node, first: Node, last: Node | None = None) -> Node:
    """Solve x' = target − x for `elapsed` time constants, with the target moving linearly."""
    last = first if last is None else last
    decay = graph.exp(-elapsed)
    is_long = elapsed > 5e-3  # or else 1 − decay would lose too many digits
    series = 1 + elapsed * (elapsed * (1 / 6) - 0.5)
    lag = graph.select(is_long, (1 - decay) / graph.select(is_long, elapsed, 1), series)
    return last + (gate - first) * decay - (last - first) * lag
