"""Carry each state's derivative by the logarithm of each varied constant: its rate, for short."""

from collections.abc import Sequence

from msgspec import Struct

from backend.clamp.blocks import VOLTAGE, Block, Stage
from backend.clamp.system import ChannelSystem
from backend.engine import graph
from backend.engine.builder import Builder, Memory
from backend.engine.derivatives import tangents
from backend.engine.graph import Node
from backend.engine.values import Value

STEP, START, END = map(graph.symbol, ("(step)", "(start voltage)", "(end voltage)"))
Scope = dict[Node, Value]


class StagePlan(Struct, frozen=True):
    """A block's stage for all its constants, each of whose rates begin at one of `places`.

    Sources are sparse, so each has its own code. What follows is the same for every constant and
    runs in a loop, which keeps a large chain's code small.
    """

    block: Block
    stage: Stage
    places: range
    sources: dict[int, Node]  # those that are not always 0, by their place
    number: int  # among the block's stages
    is_last: bool

    def solve(self, k: Builder, scope: Scope, held: Sequence[Memory], out: Memory) -> None:
        """`held` has an array for each of the block's `Rates`."""
        lanes, rates, symbols = scope[START].lanes, self.stage.rates, self.block.rates
        for place, source in self.sources.items():
            held[-1][place * lanes] = k.evaluate([source], scope, lanes)[0]
        k.hoist(rates, scope, lanes)
        with k.loop(*self.bounds(lanes)) as start:
            inner = dict(scope)
            for role, memory in zip(symbols, held, strict=True):
                inner |= loaded(role, memory.at(start), lanes)
            out.at(start).store_each(k.evaluate(rates, inner, lanes))

    def bounds(self, lanes: int) -> tuple[int, int, int]:
        return self.places.start * lanes, self.places.stop * lanes, self.places.step * lanes


class Move(Struct, frozen=True):
    """The graphs of one kind of step. `row` holds the current's rates, and reads the states'."""

    states: list[Node]
    plans: list[StagePlan]
    current: Node
    row: list[Node]

    @property
    def nodes(self) -> list[Node]:
        staged = (n for plan in self.plans for n in (*plan.sources.values(), *plan.stage.rates))
        return [*self.states, *staged, self.current, *self.row]


class Sensitivities:
    """Gives a place in an array, and a symbol, to each rate that is not always 0."""

    def __init__(self, system: ChannelSystem, constants: Sequence[Node]) -> None:
        self._system = system
        self._used_by = [[graph.symbols_in([s]) for s in block.slopes] for block in system.blocks]
        self._constants = [
            [c for c in constants if any(c in used for used in used_by)]
            for used_by in self._used_by
        ]
        self._directions = {constant: {constant: constant} for constant in constants}
        self._places: list[range] = []
        self.symbols: list[Node] = []
        for block, own in zip(system.blocks, self._constants, strict=True):
            first = len(self.symbols)
            for constant in own:
                rates = [graph.symbol(f"({s.name} by {constant.name})") for s in block.states]
                self._directions[constant] |= zip(block.states, rates, strict=True)
                self.symbols += rates
            self._places.append(range(first, len(self.symbols), len(block.states)))

    def rest(self) -> Move:
        return self._move([[block.rest(START)] for block in self._system.blocks], START)

    def step(self, end: Node) -> Move:
        """To START for a level, or to END for a curve."""
        return self._move([block.step(STEP, START, end) for block in self._system.blocks], end)

    def _move(self, by_block: list[list[Stage]], end: Node) -> Move:
        system = self._system
        states = [state for stages in by_block for state in stages[-1].states]
        plans = [
            StagePlan(block, stage, places, self._sources(n, stage), number, stage is stages[-1])
            for n, (block, places, stages) in enumerate(
                zip(system.blocks, self._places, by_block, strict=True)
            )
            for number, stage in enumerate(stages if places else ())
        ]
        row = [rate for (rate,) in tangents([system.current], list(self._directions.values()))]
        reached = dict(zip(system.states, states, strict=True)) | {VOLTAGE: end}
        current, *row = graph.substitute([system.current, *row], reached)
        return Move(states, plans, current, row)

    def _sources(self, block: int, stage: Stage) -> dict[int, Node]:
        constants = self._constants[block]
        found = zip(self._places[block], constants, stage.sources(constants), strict=True)
        return {
            place + n: source
            for place, constant, sources in found
            for n, source in enumerate(sources)
            if constant in self._used_by[block][n]
        }

    def in_row(self, move: Move) -> dict[int, Node]:
        """The symbols that the move's row reads, by their place."""
        wanted = graph.symbols_in(move.row)
        return {place: symbol for place, symbol in enumerate(self.symbols) if symbol in wanted}

    def load(self, move: Move, rates: Memory, lanes: int) -> Scope:
        return {s: rates.load(place * lanes, lanes) for place, s in self.in_row(move).items()}


def loaded(symbols: Sequence[Node], memory: Memory, lanes: int) -> Scope:
    return {symbol: memory.load(n * lanes, lanes) for n, symbol in enumerate(symbols)}
