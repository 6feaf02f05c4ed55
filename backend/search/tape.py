"""Play a protocol forwards with sensitivities, then backwards for the gradient in its design.

The forward pass carries each state's derivative by each parameter, and records it at every node.
The reverse pass differentiates that whole computation, so one pass gives the gradient in every
level and duration.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

from msgspec import Struct

from backend.clamp.blocks import MOST_STAGES
from backend.clamp.sensitivities import (
    END,
    START,
    STEP,
    Move,
    Scope,
    Sensitivities,
    StagePlan,
    loaded,
)
from backend.clamp.system import ChannelSystem
from backend.engine import graph
from backend.engine.builder import LANES, Builder, Memory, Variable
from backend.engine.derivatives import adjoints, differentiate
from backend.engine.graph import Node
from backend.engine.values import F64, I64, Value

WORK_ENTRIES = 3 + 2 * MOST_STAGES  # that a tape needs beside its record
_READ_AHEAD = 3  # entries


@lru_cache(maxsize=16)
def entry_width(system: ChannelSystem) -> int:
    """Vectors on the tape for a node: the current's rates, the states, and their rates."""
    rates = Sensitivities(system, system.varied).symbols
    return len(system.varied) + len(system.states) + len(rates)


class Path(Struct, frozen=True):
    """The design at hand: each run's level, and each node's step and voltages."""

    levels: Memory
    steps: Memory
    step_rates: Memory  # by the duration of the node's run
    from_mV: Memory
    to_mV: Memory


class Tape:
    """Writes both passes for one vector of cells, whose constants are in `scope`.

    Entry n + 1 of `record` holds what node n left, and starts with its row of sensitivities.
    """

    def __init__(self, k: Builder, system: ChannelSystem, path: Path, has_curves: bool) -> None:
        self.k, self.system, self.path = k, system, path
        self._sensitivities, self._width = Sensitivities(system, system.varied), entry_width(system)
        self._run_count, self._run_ends = k.scalar("run_count"), k.array("run_ends", I64)
        self._run_is_level, self._holding = k.array("run_is_level", I64), k.scalar("holding", F64)
        ends = (START, END) if has_curves else (START,)
        self._moves = {end is END: self._sensitivities.step(end) for end in ends}
        work = k.array("work")  # all 0 at first, since most sources are never written
        self._pulls, self._on_latest, self._sources, *staged = (
            self.entry(work, n) for n in range(WORK_ENTRIES)
        )
        self._results, self._on_sources = staged[:MOST_STAGES], staged[MOST_STAGES:]

    def entry(self, record: Memory, index: Value | int) -> Memory:
        return record.at(index * (self._width * LANES))

    def _states(self, entry: Memory) -> Memory:
        return entry.at(len(self.system.varied) * LANES)

    def _rates(self, entry: Memory) -> Memory:
        return self._states(entry).at(len(self.system.states) * LANES)

    def forward(self, scope: Scope, record: Memory) -> None:
        k, at_rest = self.k, scope | {START: self._holding.spread(LANES)}
        self._store(self._sensitivities.rest(), at_rest, record, record)
        with k.loop(0, self._run_count) as run:
            first, last = self._nodes_of(run)
            for is_curve, move in self._moves.items():
                with (
                    self._in_run(run, is_curve, move.nodes, scope) as in_run,
                    k.loop(first, last) as node,
                ):
                    before = self.entry(record, node)
                    inner = self._at_node(in_run, node, is_curve, before)
                    self._store(move, inner, before, self.entry(before, 1))

    def backward(
        self,
        scope: Scope,
        record: Memory,
        pull_on_row: Callable[[Value, Memory], tuple[Value, Value]],
        by_level: Memory,
        by_duration: Memory,
    ) -> None:
        """Add the gradient to a vector for each run.

        `pull_on_row(node, out)` writes the gradient by that node's sensitivities, and
        returns the node's own share of the gradient by its run's level and duration.
        """
        k, zero = self.k, self.k.constant(0.0, F64, LANES)
        k.clear(self._pulls, self._width * LANES)
        with k.loop(self._run_count - 1, -1, -1) as run:
            first, last = self._nodes_of(run)
            for is_curve, move in self._moves.items():
                reverse = _Reverse(self.system, self._sensitivities.in_row(move), move, is_curve)
                with self._in_run(run, is_curve, reverse.outputs + move.nodes, scope) as in_run:
                    level, duration = k.variable(zero), k.variable(zero)
                    with k.loop(last - 1, first - 1, -1) as node:
                        self._prefetch(self.entry(record, node - _READ_AHEAD))
                        own_level, own_duration = pull_on_row(node, self._pulls)
                        before = self.entry(record, node)
                        inner = self._at_node(in_run, node, is_curve, before)
                        found = self._pull_back(move, reverse, inner, before)
                        if not is_curve:
                            level.set(level.value + own_level + found[0])
                            stretched = found[1] * self.path.step_rates[node]
                            duration.set(duration.value + own_duration + stretched)
                    for sums, own in ((by_level, level), (by_duration, duration)):
                        sums.gain(run * LANES, finite_or_zero(own.value))

    def _prefetch(self, entry: Memory) -> None:
        """A processor does not foresee reads that go forwards in entries that go backwards."""
        with self.k.loop(0, self._width * LANES, LANES) as index:
            entry.prefetch(index)

    def _nodes_of(self, run: Value) -> tuple[Value, Value]:
        return (run > 0).select(self._run_ends[(run - 1).at_least(0)], 0), self._run_ends[run]

    @contextmanager
    def _in_run(
        self, run: Value, is_curve: bool, outputs: list[Node], scope: Scope
    ) -> Iterator[Scope]:
        """Branch on the kind of run, and compute what all its nodes share."""
        with self.k.when(self._run_is_level[run].equals(int(not is_curve))):
            known = scope | ({} if is_curve else {START: self.path.levels[run].spread(LANES)})
            self.k.hoist(outputs, known)
            yield known

    def _at_node(self, scope: Scope, node: Value, is_curve: bool, before: Memory) -> Scope:
        given = {STEP: self.path.steps[node]}
        if is_curve:
            given |= {START: self.path.from_mV[node], END: self.path.to_mV[node]}
        inner = scope | {symbol: value.spread(LANES) for symbol, value in given.items()}
        return inner | loaded(self.system.states, self._states(before), LANES)

    def _store(self, move: Move, scope: Scope, before: Memory, after: Memory) -> None:
        k, latest = self.k, self._results[0]
        self._states(after).store_each(k.evaluate(move.states, scope))
        for plan in move.plans:
            out = self._rates(after) if plan.is_last else latest
            plan.solve(k, scope, [self._rates(before), latest, self._sources], out)
        scope |= self._sensitivities.load(move, self._rates(after), LANES)
        after.store_each(k.evaluate(move.row, scope))

    def _pull_back(
        self, move: Move, reverse: "_Reverse", scope: Scope, before: Memory
    ) -> list[Value]:
        """Move the pulls to the node's start. Returns the gradient by its level and its step."""
        k, pulls, on_rates = self.k, self._pulls, self._rates(self._pulls)
        first, last = self._rates(before), self._rates(self.entry(before, 1))
        scope |= loaded(reverse.row, pulls, LANES) | self._sensitivities.load(move, last, LANES)
        for place, pull in reverse.on_rates.items():
            on_rates.gain(place * LANES, k.evaluate([pull], scope)[0])
        # Stages are solved again, since recording them would take four times the memory.
        for plan in move.plans:
            if not plan.is_last:
                held = [first, self._results[plan.number - 1], self._sources]
                plan.solve(k, scope, held, self._results[plan.number])
        totals = {pull: k.variable(k.constant(-0.0, F64, LANES)) for pull in reverse.couplings}
        for plan in reversed(move.plans):
            result = last if plan.is_last else self._results[plan.number]
            self._pull_through(plan, scope, first if plan.block.is_gate else result, totals)
        scope |= loaded(reverse.states, self._states(pulls), LANES)
        scope |= {_pull_on(coupling): total.value for coupling, total in totals.items()}
        for (number, place), pull in reverse.sources.items():
            scope[pull] = self._on_sources[number].load(place * LANES, LANES)
        self._states(pulls).store_each(k.evaluate(reverse.on_states, scope))
        return k.evaluate(reverse.on_design, scope)

    def _pull_through(
        self, plan: StagePlan, scope: Scope, coupled: Memory, totals: dict[Node, Variable]
    ) -> None:
        """From a stage's rates to what it read. The solve is linear, so its transpose serves."""
        k, stage, symbols = self.k, plan.stage, plan.block.rates
        on_first, given = self._rates(self._pulls), _pulls("rate", stage.rates)
        on_sources = adjoints(stage.rates, given, [stage.scale * s for s in symbols.sources])
        firsts, latests = (adjoints(stage.rates, given, role) for role in symbols[:2])
        k.hoist(on_sources, scope)
        with k.loop(*plan.bounds(LANES)) as start:
            on_result = on_first if plan.is_last else self._on_latest
            inner = scope | loaded(given, on_result.at(start), LANES)
            found = k.evaluate(on_sources, inner)
            self._on_sources[plan.number].at(start).store_each(found)
            if plan.number:
                self._on_latest.at(start).store_each(k.evaluate(latests, inner))
            for n, pull in enumerate(k.evaluate(firsts, inner)):
                if plan.is_last:
                    on_first.at(start)[n * LANES] = pull
                else:
                    on_first.at(start).gain(n * LANES, pull)
            for (row, column), coupling in stage.couplings.items():
                rate = coupled.at(start).load(column * LANES, LANES)
                totals[coupling].set(totals[coupling].value + found[row] * rate)


class _Reverse:
    """The adjoint of all in a step but the stages' solves.

    Symbols stand for the pulls on its outputs; `on_…` are those on its inputs.
    """

    def __init__(
        self, system: ChannelSystem, rates: dict[int, Node], move: Move, is_curve: bool
    ) -> None:
        states = system.states
        self.row, self.states = _pulls("row", move.row), _pulls("state", states)
        found = adjoints(move.row, self.row, list(rates.values()))
        self.on_rates = dict(zip(rates, found, strict=True))
        sources = {
            (plan.number, place): plan.stage.scale * source
            for plan in move.plans
            for place, source in plan.sources.items()
        }
        self.sources = dict(zip(sources, _pulls("source", list(sources.values())), strict=True))
        self.couplings = [*dict.fromkeys(c for p in move.plans for c in p.stage.couplings.values())]
        outputs = [*move.row, *move.states, *sources.values(), *self.couplings]
        weights = [*self.row, *self.states, *self.sources.values(), *map(_pull_on, self.couplings)]
        # What depends on the level alone is differentiated forwards, once for the whole run.
        of_level = [] if is_curve else _frontier(outputs, [*states, *rates.values(), STEP], [START])
        found = adjoints(outputs, weights, [*states, STEP, *of_level])
        self.on_states, (on_step, *on_level) = found[: len(states)], found[len(states) :]
        slopes = zip(on_level, differentiate(of_level, START), strict=True)
        self.on_design = [] if is_curve else [graph.total(a * b for a, b in slopes), on_step]
        self.outputs = [*self.on_rates.values(), *self.on_states, *self.on_design]


def _frontier(outputs: list[Node], varying: list[Node], sources: list[Node]) -> list[Node]:
    """The last nodes that depend on `sources` but not on `varying`."""
    steady = graph.invariants(outputs, varying)
    used = {arg for node in graph.in_order(outputs, dict.fromkeys(steady)) for arg in node.args}
    used = (used | set(outputs)) - set(graph.invariants(steady, sources))
    return [node for node in steady if node in used]


def finite_or_zero(value: Value) -> Value:
    return (abs(value) < math.inf).select(value, 0.0)


def _pulls(kind: str, nodes: Sequence[Node]) -> list[Node]:
    return [graph.symbol(f"(pull on {kind} {n})") for n in range(len(nodes))]


def _pull_on(node: Node) -> Node:
    return graph.symbol(f"(pull on {node.digest.hex()})")
