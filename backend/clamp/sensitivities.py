"""Kernel code that carries each state's derivative by the logarithm of each varied constant."""

from collections.abc import Sequence
from itertools import chain

from msgspec import Struct

from backend.clamp.blocks import Block, Rates, Stage
from backend.engine import graph
from backend.engine.builder import Builder, Memory
from backend.engine.graph import Node
from backend.engine.values import F64, Value

Scope = dict[Node, Value]


class StagePlan(Struct, frozen=True):
    sources: dict[int, Node]  # those that are not always 0, by their place
    rates: list[Node]
    is_last: bool

    @property
    def nodes(self) -> list[Node]:
        return [*self.sources.values(), *self.rates]


class Sensitivities:
    """A block's `Rates` for each constant in its slopes, each held as (constants, states, lanes).

    Sources are sparse, so each has its own code. What follows is the same for every constant and
    runs in a loop, which keeps a large chain's code small.
    """

    def __init__(
        self, k: Builder, block: Block, varied: Sequence[Node], lanes: int, work: Memory
    ) -> None:
        self.k, self.block, self.lanes = k, block, lanes
        self._used_by = [graph.symbols_in([slope]) for slope in block.slopes]
        self.constants = [c for c in varied if any(c in used for used in self._used_by)]
        self._size = len(block.states)
        self._length = len(self.constants) * self._size * lanes
        self._held = [work.at(n * self._length) for n in range(len(Rates._fields))]
        self.spare_work = work.at(len(self._held) * self._length)

    def clear(self) -> None:
        with self.k.loop(0, len(self._held) * self._length, self.lanes) as index:
            self._held[0][index] = self.k.constant(0.0, F64, self.lanes)

    def plan(self, stages: list[Stage]) -> list[StagePlan]:
        return [StagePlan(self._sources(s), s.rates, s is stages[-1]) for s in stages]

    def _sources(self, stage: Stage) -> dict[int, Node]:
        return {
            row * self._size + n: source
            for row, sources in enumerate(stage.sources(self.constants))
            for n, source in enumerate(sources)
            if self.constants[row] in self._used_by[n]
        }

    def advance(self, plan: StagePlan, scope: Scope) -> None:
        k, lanes, symbols = self.k, self.lanes, self.block.rates
        first, latest, sources = self._held
        for place, source in plan.sources.items():
            sources[place * lanes] = k.evaluate([source], scope, lanes)[0]
        k.evaluate(graph.invariants(plan.rates, chain(*symbols)), scope, lanes)
        with k.loop(0, self._length, self._size * lanes) as start:
            loaded = {
                symbol: memory.at(start).load(n * lanes, lanes)
                for role, memory in zip(symbols, self._held, strict=True)
                for n, symbol in enumerate(role)
            }
            out = (first if plan.is_last else latest).at(start)
            for n, value in enumerate(k.evaluate(plan.rates, scope | loaded, lanes)):
                out[n * lanes] = value

    def symbols_by(self, constant: Node) -> dict[Node, Node]:
        """A symbol for each state's sensitivity to the constant, unless that is always 0."""
        states = self.block.states if constant in self.constants else ()
        return {state: graph.symbol(f"({state.name} by {constant.name})") for state in states}

    def load(self, wanted: set[Node]) -> Scope:
        """The values of those of `symbols_by` that are wanted."""
        symbols = (s for constant in self.constants for s in self.symbols_by(constant).values())
        return {
            symbol: self._held[0].load(place * self.lanes, self.lanes)
            for place, symbol in enumerate(symbols)
            if symbol in wanted
        }
