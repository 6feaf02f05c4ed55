"""The kernel that gives a design's loss under the `precision` method, and its exact gradient."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import add

from backend.clamp.responses import SCORING_DIGITS
from backend.clamp.system import ChannelSystem
from backend.engine import elementary
from backend.engine.builder import LANES, Builder, Memory
from backend.engine.derivatives import adjoints
from backend.engine.graph import Node
from backend.engine.kernels import kernel
from backend.engine.values import F64, I64, Value
from backend.information.fisher import LEAK_TERMS, FisherMatrix, leak_terms
from backend.search import nodes
from backend.search.descent import across
from backend.search.goals import loss_graph
from backend.search.tape import Path, Tape, finite_or_zero


@kernel
def gradient_kernel(
    k: Builder, system: ChannelSystem, scored: int, leak: bool, correlated: bool, has_curves: bool
) -> None:
    """From `point`, which holds a layout's coordinates, to `loss` and `gradient`."""
    k.digits = SCORING_DIGITS + 2
    design = _Design(k)
    tape = Tape(k, system, design.path, has_curves)
    fisher = _Fisher(k, tape, design, leak, correlated)
    criterion = _Criterion(k, scored, fisher.size)
    cells, fixed, vectors = k.array("cells"), k.array("fixed"), k.scalar("vectors")
    records, covariances = k.array("records"), k.array("covariances")
    with_gradient = k.scalar("with_gradient")  # 0 or 1; without it, one record serves all cells

    @contextmanager
    def each_vector() -> Iterator[tuple[dict[Node, Value], Memory, Memory]]:
        with k.loop(0, vectors) as vector:
            scope = {node: fixed[n].spread(LANES) for n, node in enumerate(system.fixed)}
            for n, node in enumerate(system.varied):
                scope[node] = cells.load((vectors * n + vector) * LANES, LANES)
            record = tape.entry(records, vector * with_gradient * (design.node_count + 1))
            yield scope, record, covariances.at(vector * (fisher.size**2 * LANES))

    design.place_nodes()
    with each_vector() as (scope, record, covariance):
        tape.forward(scope, record)
        fisher.invert(record, covariance)
        criterion.add(covariance)
    k.array("loss")[0] = criterion.loss((vectors * LANES).to(F64))
    with k.when(with_gradient > 0):
        with each_vector() as (scope, record, covariance):
            on_fisher = criterion.pull_on_fisher(covariance)
            tape.backward(
                scope,
                record,
                lambda *at: fisher.pull_on_row(on_fisher, record, *at),
                design.by_level,
                design.by_duration,
            )
        design.write_gradient()


class _Design:
    """From coordinates to levels, durations and nodes (as `Layout.steps` has it), and back."""

    def __init__(self, k: Builder) -> None:
        self.k = k
        self._count, self._runs = k.scalar("free_count"), k.array("free_runs", I64)
        self._point, self._gradient = k.array("point"), k.array("gradient")
        self._centres, self._reaches = k.array("centres_mV"), k.array("reaches_mV")
        self._shortest, self._spare = k.scalar("shortest_ms", F64), k.scalar("spare_ms", F64)
        self._firsts, self._lasts = k.array("free_firsts", I64), k.array("free_lasts", I64)
        self.node_count, self._padded = k.scalar("node_count"), k.scalar("padded_count")
        table, placed = k.array("table"), k.array("placed")
        self._columns = {name: table.at(self._padded * n) for n, name in enumerate(nodes.COLUMNS)}
        self._placed = [placed.at(self._padded * n) for n in range(6)]
        steps, self.of_values, self.of_changes, *rates = self._placed
        step_rates, self.value_rates, self.change_rates = rates
        from_mV, to_mV = self._columns["from_mV"], self._columns["to_mV"]
        self.path = Path(k.array("run_levels_mV"), steps, step_rates, from_mV, to_mV)
        self.by_level, self.by_duration = k.array("by_level"), k.array("by_duration")
        self._squares = k.variable(k.constant(0.0, F64))

    def place_nodes(self) -> None:
        k = self.k
        with k.loop(0, self._count) as n:
            root = self._point[self._count + n]
            self._squares.set(self._squares.value + root * root)
        with k.loop(0, self._count) as n:
            root, run = self._point[self._count + n], self._runs[n]
            level = self._centres[n] + self._reaches[n] * self._point[n].intrinsic("sin")
            duration = self._shortest + self._spare * root * root / self._squares.value
            self.path.levels[run] = level
            self.by_level[run * LANES] = self.by_duration[run * LANES] = k.constant(0.0, F64, LANES)
            with k.loop(self._firsts[n], self._lasts[n]) as node:
                self._columns["duration"][node], self._columns["to_mV"][node] = duration, level
        given = {nodes.BLANK: "blank_ms", nodes.FIRST: "first_ms", nodes.PER_MS: "per_ms"}
        scope = {symbol: k.scalar(name, F64).spread(LANES) for symbol, name in given.items()}
        with k.loop(0, self._padded, LANES) as node:
            own = {nodes.SYMBOLS[n]: held.load(node, LANES) for n, held in self._columns.items()}
            found = k.evaluate(nodes.node_graphs(), scope | own)
            for out, value in zip(self._placed, found, strict=True):
                out[node] = value

    def write_gradient(self) -> None:
        k, gradient = self.k, self._gradient
        mean = k.variable(k.constant(0.0, F64))  # time that one step gains, the others lose
        with k.loop(0, self._count) as n:
            root, place = self._point[self._count + n], self._runs[n] * LANES
            slope = self._reaches[n] * self._point[n].intrinsic("cos")
            gradient[n] = slope * across(self.by_level.load(place, LANES))
            gradient[self._count + n] = own = across(self.by_duration.load(place, LANES))
            mean.set(mean.value + own * root * root / self._squares.value)
        with k.loop(self._count, self._count * 2) as n:
            slope = 2.0 * self._spare * self._point[n] / self._squares.value
            gradient[n] = slope * (gradient[n] - mean.value)


class _Fisher:
    """The Fisher information of the rows on a tape, as the score has it, and its adjoint."""

    def __init__(self, k: Builder, tape: Tape, design: _Design, leak: bool, correlated: bool):
        self.k, self._tape, self._design = k, tape, design
        self._leak, self._correlated = leak, correlated
        self._varied = len(tape.system.varied)
        self.size = self._varied + LEAK_TERMS * leak
        self._information, self._prior = FisherMatrix(k, self.size), k.array("prior_precision")
        self._earlier, self._later = k.array("earlier", I64), k.array("later", I64)

    def _row(self, record: Memory, node: Value) -> list[Value]:
        entry = self._tape.entry(record, node + 1)
        row = [entry.load(n * LANES, LANES) for n in range(self._varied)]
        if self._leak:
            row += leak_terms(self._design.path.to_mV[node])
        return row

    def _change(self, record: Memory, row: list[Value], other: Value) -> list[Value]:
        return [a - b for a, b in zip(row, self._row(record, other), strict=True)]

    def invert(self, record: Memory, covariance: Memory) -> None:
        self._information.clear()
        with self.k.loop(0, self._design.node_count) as node:
            row = self._row(record, node)
            self._information.add(row, self._design.of_values[node])
            if self._correlated:
                change = self._change(record, row, self._earlier[node])
                self._information.add(change, self._design.of_changes[node])
        self._information.invert(self._prior, covariance)

    def pull_on_row(
        self, on_fisher: Memory, record: Memory, node: Value, out: Memory
    ) -> tuple[Value, Value]:
        design, row, columns = self._design, self._row(record, node), range(self.size)

        def pulled(vector: list[Value]) -> list[Value]:
            return [
                _dot([on_fisher.load((i * self.size + j) * LANES, LANES) for j in columns], vector)
                for i in columns
            ]

        own, weight = pulled(row), 2.0 * design.of_values[node]
        pulls, by_duration = [p * weight for p in own], _dot(own, row) * design.value_rates[node]
        if self._correlated:
            later = self._later[node]
            for other, link in ((self._earlier[node], node), (later, later)):
                change = self._change(record, row, other)
                own, weight = pulled(change), 2.0 * design.of_changes[link]
                pulls = [pull + p * weight for pull, p in zip(pulls, own, strict=True)]
                if link is node:
                    by_duration += _dot(own, change) * design.change_rates[node]
        for n in range(self._varied):
            out[n * LANES] = pulls[n]
        return pulls[self._varied] if self._leak else self.k.constant(-0.0, F64, LANES), by_duration


class _Criterion:
    """From each cell's covariance to the loss, and from the loss back to each cell's matrix."""

    def __init__(self, k: Builder, scored: int, size: int) -> None:
        self.k, self._scored, self._size = k, scored, size
        self._graph, self._terms = loss_graph(scored), k.array("terms")
        self._shares = self._terms.at(len(self._graph.terms) - 2 * scored)
        self._variances = self._shares.at(scored)
        self._per_pair = k.scalar("per_pair", F64)  # turns two shares into a pair's; 0 skips CMI
        self._sums, self._pulls = k.scratch((scored + 1) * LANES), k.scratch((scored + 1) * LANES)
        self._matrices = [k.scratch(size * size * LANES) for _ in range(3)]
        k.clear(self._sums, (scored + 1) * LANES)

    def _at(self, i: Value, j: Value) -> Value:
        return (i * self._size + j) * LANES

    @contextmanager
    def _each_pair(self, covariance: Memory) -> Iterator[tuple[Value, Value, Value, Value]]:
        """Two parameters, the pair's share of the mean CMI, and their squared correlation."""
        k = self.k
        with k.when(self._per_pair > 0.0), k.loop(0, self._scored) as i, k.loop(0, i) as j:
            ii, jj, ij = (covariance.load(self._at(*at), LANES) for at in ((i, i), (j, j), (i, j)))
            share = self._per_pair * self._shares[i] * self._shares[j]
            yield i, j, share, (ij * ij / (ii * jj)).at_most(1 - 1e-15)

    def add(self, covariance: Memory) -> None:
        """A cell at the prior's edge that cannot be simulated tells nothing."""
        k, cmi = self.k, self._scored * LANES
        with k.loop(0, self._scored) as i:
            ratio = self._variances[i] / covariance.load(self._at(i, i), LANES)
            self._sums.gain(i * LANES, finite_or_zero(0.5 * elementary.log(ratio)))
        with self._each_pair(covariance) as (_, _, share, squared):
            self._sums.gain(cmi, finite_or_zero(-0.5 * share * elementary.log(1.0 - squared)))

    def loss(self, cell_count: Value) -> Value:
        loss = self._graph
        means = [*loss.mi, loss.cmi]
        scope = {term: self._terms[n].spread(LANES) for n, term in enumerate(loss.terms)}
        found, offsets = self.k.array("means"), self.k.array("offsets")
        for n, mean in enumerate(means):
            found[n] = own = across(self._sums.load(n * LANES, LANES)) / cell_count
            scope[mean] = (own + offsets[n]).spread(LANES)
        value, *pulls = self.k.evaluate([loss.value, *adjoints([loss.value], [1], means)], scope)
        for n, pull in enumerate(pulls):
            self._pulls[n * LANES] = pull / cell_count
        return value.lane(0)

    def pull_on_fisher(self, covariance: Memory) -> Memory:
        """−C·G·C, where G is the gradient by the covariance C."""
        k, at = self.k, self._at
        negative, half, out = self._matrices
        k.clear(negative, self._size**2 * LANES)
        with k.loop(0, self._scored) as i:
            pull, variance = self._pulls.load(i * LANES, LANES), covariance.load(at(i, i), LANES)
            negative[at(i, i)] = (variance > 0.0).select(0.5 * pull / variance, 0.0)
        with self._each_pair(covariance) as (i, j, share, squared):
            pull = 0.5 * share * self._pulls.load(self._scored * LANES, LANES) / (1.0 - squared)
            ii, jj, ij = (covariance.load(at(*pair), LANES) for pair in ((i, i), (j, j), (i, j)))
            negative[at(i, j)] = negative[at(j, i)] = -pull * ij / (ii * jj)
            negative.gain(at(i, i), pull * squared / ii)
            negative.gain(at(j, j), pull * squared / jj)
        for product, left, right in ((half, negative, covariance), (out, covariance, half)):
            with k.loop(0, self._size) as i, k.loop(0, self._size) as j:
                row, column = left.at(i * (self._size * LANES)), right.at(j * LANES)
                product[at(i, j)] = _dot(
                    [row.load(n * LANES, LANES) for n in range(self._size)],
                    [column.load(n * self._size * LANES, LANES) for n in range(self._size)],
                )
        return out


def _dot(first: list[Value], second: list[Value]) -> Value:
    return reduce(add, (a * b for a, b in zip(first, second, strict=True)))
