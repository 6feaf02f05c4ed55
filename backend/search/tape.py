"""Play a protocol forwards with sensitivities, then backwards for the gradient in its design.

The forward pass carries each state's derivative by each parameter, and records it at every node.
The reverse pass differentiates that whole computation, so one pass gives the gradient in every
level and duration.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from backend.clamp.system import ChannelSystem
from backend.engine import graph
from backend.engine.builder import LANES, Builder, Memory
from backend.engine.derivatives import adjoints, differentiate, tangents
from backend.engine.graph import Node
from backend.engine.values import F64, I64, Value

_STEP, _START, _END = map(graph.symbol, ("(step)", "(start voltage)", "(end voltage)"))
_Scope = dict[Node, Value]


class Directions:
    """The parameters' directions, in `passes` of a loop that takes `each` together.

    A gate depends on a few parameters, so one pass with no zeros in it serves them all. In a
    Markov chain every state depends on every parameter, and a pass for each keeps the code small.
    """

    def __init__(self, system: ChannelSystem) -> None:
        self.system = system
        self.seeds: list[Node] = []
        if system.has_only_gates:
            uses = {block.states[0]: graph.symbols_in(block.slopes) for block in system.blocks}
            self.each = [
                {moved: moved} | {s: _rate(s, moved.name) for s in uses if moved in uses[s]}
                for moved in system.varied
            ]
        else:
            self.each = [{node: _rate(node) for node in (*system.varied, *system.states)}]
            self.seeds = [_rate(node) for node in system.varied]
        self.passes = len(system.varied) // len(self.each)
        self.carried = [moved[s] for moved in self.each for s in system.states if s in moved]

    @property
    def width(self) -> int:
        """Vectors on the tape for a node: the row of sensitivities, the states and their rates."""
        return len(self.system.varied) + len(self.system.states) + self.passes * len(self.carried)

    def step(self, states: list[Node], voltage: Node) -> "_Step":
        rates = tangents([self.system.current_of(states, voltage), *states], self.each)
        carried = [
            rate
            for moved, (_, *of_states) in zip(self.each, rates, strict=True)
            for state, rate in zip(self.system.states, of_states, strict=True)
            if state in moved
        ]
        return _Step(states, [of_current for of_current, *_ in rates], carried)


class _Step(Struct, frozen=True):
    states: list[Node]
    row: list[Node]
    carried: list[Node]

    @property
    def rates(self) -> list[Node]:
        return self.row + self.carried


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
        self.directions = Directions(system)
        self._run_count, self._run_ends = k.scalar("run_count"), k.array("run_ends", I64)
        self._run_is_level, self._holding = k.array("run_is_level", I64), k.scalar("holding", F64)
        # By whether the voltage moves.
        self._steps = {False: self.directions.step(system.advance(_STEP, _START, _START), _START)}
        if has_curves:
            self._steps[True] = self.directions.step(system.advance(_STEP, _START, _END), _END)
        self._first_state = len(system.varied)

    def entry(self, record: Memory, index: Value | int) -> Memory:
        return record.at(index * (self.directions.width * LANES))

    def forward(self, scope: _Scope, record: Memory) -> None:
        k = self.k
        at_rest = self.directions.step(self.system.steady_state(_START), _START)
        self._store(at_rest, scope | {_START: self._holding.spread(LANES)}, None, record)
        with k.loop(0, self._run_count) as run:
            first, last = self._nodes_of(run)
            for moves, step in self._steps.items():
                with (
                    self._in_run(run, moves, step.states + step.rates, scope) as in_run,
                    k.loop(first, last) as node,
                ):
                    before = self.entry(record, node)
                    inner = self._at_node(in_run, node, moves, before)
                    self._store(step, inner, before, self.entry(before, 1))

    def backward(
        self,
        scope: _Scope,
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
        pulls = k.scratch(self.directions.width * LANES)  # laid out as an entry is
        with k.loop(0, self.directions.width * LANES, LANES) as index:
            pulls[index] = zero
        with k.loop(self._run_count - 1, -1, -1) as run:
            first, last = self._nodes_of(run)
            for moves, step in self._steps.items():
                reverse = _Reverse(self.directions, step, moves)
                with self._in_run(run, moves, reverse.outputs, scope) as in_run:
                    level, duration = k.variable(zero), k.variable(zero)
                    with k.loop(last - 1, first - 1, -1) as node:
                        own_level, own_duration = pull_on_row(node, pulls)
                        before = self.entry(record, node)
                        inner = self._at_node(in_run, node, moves, before)
                        found = self._pull_back(reverse, inner, before, pulls)
                        if not moves:
                            level.set(level.value + own_level + found[0])
                            stretched = found[1] * self.path.step_rates[node]
                            duration.set(duration.value + own_duration + stretched)
                    for sums, own in ((by_level, level), (by_duration, duration)):
                        sums[run * LANES] = sums.load(run * LANES, LANES) + finite_or_zero(
                            own.value
                        )

    def _nodes_of(self, run: Value) -> tuple[Value, Value]:
        return (run > 0).select(self._run_ends[(run - 1).at_least(0)], 0), self._run_ends[run]

    @contextmanager
    def _in_run(
        self, run: Value, moves: bool, outputs: list[Node], scope: _Scope
    ) -> Iterator[_Scope]:
        """Branch on the kind of run, and compute what all its nodes share."""
        with self.k.when(self._run_is_level[run].equals(int(not moves))):
            known = scope if moves else scope | {_START: self.path.levels[run].spread(LANES)}
            yield self._with_all_known(outputs, dict(known))

    def _with_all_known(self, outputs: list[Node], scope: _Scope) -> _Scope:
        unknown = graph.symbols_in(outputs) - scope.keys()
        self.k.evaluate(graph.invariants(outputs, unknown), scope)
        return scope

    def _at_node(self, scope: _Scope, node: Value, moves: bool, before: Memory) -> _Scope:
        given = {_STEP: self.path.steps[node]}
        if moves:
            given |= {_START: self.path.from_mV[node], _END: self.path.to_mV[node]}
        inner = scope | {symbol: value.spread(LANES) for symbol, value in given.items()}
        return inner | _loaded(self.system.states, before.at(self._first_state * LANES))

    @contextmanager
    def _each_pass(self, scope: _Scope, before: Memory | None) -> Iterator[tuple[_Scope, Value]]:
        """A pass's scope, and its number."""
        if self.directions.passes == 1:
            number = self.k.constant(0, I64)
            yield self._in_pass(scope, before, number), number
            return
        with self.k.loop(0, self.directions.passes) as number:
            yield self._in_pass(scope, before, number), number

    def _in_pass(self, scope: _Scope, before: Memory | None, number: Value) -> _Scope:
        pairs = zip(self.directions.seeds, self.system.varied, strict=False)
        seeds = {seed: number.equals(n).select(scope[p], 0.0) for n, (seed, p) in enumerate(pairs)}
        carried = _loaded(self.directions.carried, self._carried(before, number)) if before else {}
        return scope | seeds | carried

    def _carried(self, entry: Memory, number: Value) -> Memory:
        first = self._first_state + len(self.system.states)
        return entry.at((number * len(self.directions.carried) + first) * LANES)

    def _store(self, step: _Step, scope: _Scope, before: Memory | None, after: Memory) -> None:
        k = self.k
        _put(after.at(self._first_state * LANES), k.evaluate(step.states, scope))
        with self._each_pass(self._with_all_known(step.rates, scope), before) as (inner, number):
            _put(after.at(number * LANES), k.evaluate(step.row, inner))
            _put(self._carried(after, number), k.evaluate(step.carried, inner))

    def _pull_back(
        self, reverse: "_Reverse", scope: _Scope, before: Memory, pulls: Memory
    ) -> list[Value]:
        """Move `pulls` to the node's start. Returns the gradient by its level and its step."""
        k = self.k
        self._with_all_known(reverse.on_carried + reverse.on_shared, scope)
        sums = [k.variable(k.constant(-0.0, F64, LANES)) for _ in reverse.on_shared]
        with self._each_pass(scope, before) as (inner, number):
            own = self._carried(pulls, number)
            inner |= _loaded(reverse.row, pulls.at(number * LANES)) | _loaded(reverse.carried, own)
            _put(own, k.evaluate(reverse.on_carried, inner))
            for total, share in zip(sums, reverse.on_shared, strict=True):
                total.set(total.value + k.evaluate([share], inner)[0])
        on_states = pulls.at(self._first_state * LANES)
        scope |= _loaded(reverse.states, on_states)
        scope |= {pull: total.value for pull, total in zip(reverse.shared, sums, strict=True)}
        _put(on_states, k.evaluate(reverse.on_states, scope))
        return k.evaluate(reverse.on_design, scope)


class _Reverse:
    """The adjoint of one step. Symbols stand for the pulls on its outputs; `on_…` are those on
    its inputs. Each pass pulls on the nodes that all passes share, which then pull just once."""

    def __init__(self, directions: Directions, step: _Step, moves: bool) -> None:
        states, carried = directions.system.states, directions.carried
        design = [] if moves else [_START, _STEP]
        shared = _frontier(step.rates, carried + directions.seeds, states + design)
        self.row, self.carried = _pulls("row", step.row), _pulls("carried", step.carried)
        self.states, self.shared = _pulls("state", states), _pulls("shared", shared)
        found = adjoints(step.rates, self.row + self.carried, carried + shared)
        self.on_carried, self.on_shared = found[: len(carried)], found[len(carried) :]

        outputs, weights = step.states + shared, self.states + self.shared
        # What depends on the level alone is differentiated forwards, once for the whole run.
        of_level = [] if moves else _frontier(outputs, [*states, _STEP], [_START])
        found = adjoints(outputs, weights, [*states, _STEP, *of_level])
        self.on_states, (on_step, *on_level) = found[: len(states)], found[len(states) :]
        slopes = zip(on_level, differentiate(of_level, _START), strict=True)
        self.on_design = [] if moves else [graph.total(a * b for a, b in slopes), on_step]
        self.outputs = self.on_carried + self.on_shared + self.on_states + self.on_design


def _frontier(outputs: list[Node], varying: list[Node], sources: list[Node]) -> list[Node]:
    """The last nodes that depend on `sources` but not on `varying`."""
    steady = graph.invariants(outputs, varying)
    used = {arg for node in graph.in_order(outputs, dict.fromkeys(steady)) for arg in node.args}
    used = (used | set(outputs)) - set(graph.invariants(steady, sources))
    return [node for node in steady if node in used]


def finite_or_zero(value: Value) -> Value:
    return (abs(value) < math.inf).select(value, 0.0)


def _rate(node: Node, by: str = "") -> Node:
    return graph.symbol(f"(rate of {node.name} {by})")


def _pulls(kind: str, nodes: Sequence[Node]) -> list[Node]:
    return [graph.symbol(f"(pull on {kind} {n})") for n in range(len(nodes))]


def _loaded(symbols: Sequence[Node], memory: Memory) -> _Scope:
    return {symbol: memory.load(n * LANES, LANES) for n, symbol in enumerate(symbols)}


def _put(memory: Memory, values: Sequence[Value]) -> None:
    for n, value in enumerate(values):
        memory[n * LANES] = value
