"""Replace a model's costly functions of voltage alone by a table of short polynomials.

Most of a cell's exponentials and divisions are in its gates' rates. A row of the table holds all
of them for one interval of voltage, so a lane reads its row as whole vectors, with no gather.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from backend.engine import graph
from backend.engine.builder import Builder
from backend.engine.derivatives import jacobian
from backend.engine.graph import Node
from backend.engine.values import I64, Value
from backend.records import Array

# Each interval is 1 mV between whole numbers, which is where models switch formulas.
REACH_MV = 200
_LOWEST_MV, _HIGHEST_MV = -REACH_MV, REACH_MV
_TERMS = 6
_TOLERANCE = 1e-8  # of a function's size within an interval

_GROUP = 8  # columns that are read together
_INSTRUCTIONS = {"exp": 20, "log": 25, "pow": 45, "reciprocal": 5}  # with what usually goes before
_INSTRUCTIONS_TO_READ = 10
_MOST_TRIES, _MOST_NODES = 256, 500  # they bound the time and memory that a huge model takes


class TabulatedRates:
    """Rates that read part of their work from a table. Beyond the table's range they are NaN.

    With `in_full` the table is empty, so they hold at any voltage.

    Attributes:
        rates: The given ones, with a symbol in place of each function that is in the table.
        columns: Those symbols. `read` gives their values.
    """

    def __init__(
        self, k: Builder, rates: Sequence[Node], voltage: Node, in_full: bool = False
    ) -> None:
        rates = rates if in_full else _regrouped(rates, voltage)
        fits = {} if in_full else _choose_columns(rates, voltage)
        self.voltage = voltage
        self.columns = [graph.symbol(f"(column {n})") for n in range(len(fits))]
        self._slopes = [graph.symbol(f"(slope {n})") for n in range(len(fits))]
        self.rates = graph.substitute(rates, dict(zip(fits, self.columns, strict=True)))
        self._shape = (_HIGHEST_MV - _LOWEST_MV + 2, math.ceil(len(fits) / _GROUP), _TERMS, _GROUP)
        table = np.full(self._shape, np.nan)
        for n, coefficients in enumerate(fits.values()):
            table[1:-1, n // _GROUP, :, n % _GROUP] = coefficients
        self._table = k.constants(table)

    def jacobian(self, states: Sequence[Node]) -> dict[tuple[int, int], Node]:
        chained = {self.voltage: dict(zip(self.columns, self._slopes, strict=True))}
        return jacobian(self.rates, states, chained)

    def read(self, voltage: Value, slopes: bool = False) -> dict[Node, Value]:
        """The columns at each lane's voltage; with `slopes`, what the Jacobian needs too."""
        rows, groups, *_ = self._shape
        place = voltage + (0.5 - _LOWEST_MV)
        place = place.like(0.0).at_least(place).at_most(rows - 1)  # a NaN reads the first row
        rounded = place + 2.0**52  # which leaves the nearest integer in the low bits
        starts = (rounded.bits_as(I64) & 0xFFFFFFFF) * (groups * _TERMS * _GROUP)
        offsets = place - (rounded - 2.0**52)
        lanes = [
            (self._table.at(starts.lane(n)), offsets.lane(n).spread(_GROUP))
            for n in range(voltage.lanes)
        ]
        found: dict[Node, Value] = {}
        for first in range(0, len(self.columns), _GROUP):
            places = range(first * _TERMS, (first + _GROUP) * _TERMS, _GROUP)
            terms = [([row.load(at, _GROUP) for at in places], x) for row, x in lanes]
            values, rises = zip(*(_value_and_slope(*lane) for lane in terms), strict=True)
            found.update(zip(self.columns[first:], _transposed(values), strict=False))
            if slopes:
                found.update(zip(self._slopes[first:], _transposed(rises), strict=False))
        return found


def _value_and_slope(coefficients: Sequence[Value], x: Value) -> tuple[Value, Value]:
    *lower, next_highest, slope = coefficients
    value = slope * x + next_highest
    for coefficient in reversed(lower):
        value, slope = value * x + coefficient, slope * x + value
    return value, slope


def _transposed(vectors: Sequence[Value]) -> list[Value]:
    """From a vector of columns for each lane to a vector of lanes for each column."""
    lanes, block = len(vectors), 1
    while block < lanes:
        low = [_GROUP + n - block if n & block else n for n in range(_GROUP)]
        high = [n + block for n in low]
        vectors = [
            vectors[n & ~block].shuffle(high if n & block else low, vectors[n | block])
            for n in range(lanes)
        ]
        block *= 2
    return [
        vector.shuffle(range(first, first + lanes))
        for first in range(0, _GROUP, lanes)
        for vector in vectors
    ]


def _of_voltage_alone(outputs: Sequence[Node], voltage: Node) -> set[Node]:
    return set(graph.invariants(outputs, graph.symbols_in(outputs) - {voltage}))


def _regrouped(outputs: Sequence[Node], voltage: Node) -> list[Node]:
    """The outputs, with those factors of each product that depend on voltage alone put together."""
    nodes, alone = graph.in_order(outputs), _of_voltage_alone(outputs, voltage)
    uses = Counter([*outputs, *(arg for node in nodes for arg in node.args)])
    new = {node: node for node in nodes}
    split = {node: (node, graph.ONE) for node in alone}  # that factor, and the rest
    for node in nodes:
        if node in alone or not node.args:
            continue
        if node.op != "mul":
            new[node] = graph.apply(node.op, *(new[arg] for arg in node.args))
            continue
        (a, rest_of_a), (b, rest_of_b) = (split.get(x, (graph.ONE, new[x])) for x in node.args)
        factors = a * b, rest_of_a * rest_of_b
        new[node] = factors[0] * factors[1]
        if uses[node] == 1:  # taking a shared product apart would repeat its work
            split[node] = factors
    return [new[node] for node in outputs]


def _choose_columns(outputs: Sequence[Node], voltage: Node) -> dict[Node, Array]:
    """The largest expressions of voltage alone that fit and are worth reading, with their fits."""
    nodes, alone = graph.in_order(outputs), _of_voltage_alone(outputs, voltage)
    costs: dict[Node, float] = {}
    for node in nodes:
        costs[node] = _INSTRUCTIONS.get(node.op, 0.0) + sum(costs[arg] for arg in set(node.args))
    fits, needed, tries = {}, set(outputs), 0
    for node in reversed(nodes):
        if node not in needed:
            continue
        if node in alone and costs[node] > _INSTRUCTIONS_TO_READ and tries < _MOST_TRIES:
            tries += 1
            if (fit := _fit(node, voltage)) is not None:
                fits[node] = fit
                continue
        needed.update(node.args)
    chosen = sorted(fits, key=costs.__getitem__, reverse=True)
    in_full_groups = len(chosen) // _GROUP * _GROUP
    if sum(costs[node] for node in chosen[in_full_groups:]) < _GROUP * _INSTRUCTIONS_TO_READ:
        del chosen[in_full_groups:]
    return {node: fits[node] for node in chosen}


def _fit(function: Node, voltage: Node) -> Array | None:
    """Each interval's coefficients, lowest power first. None at a pole, a jump or a steep slope."""
    if len(graph.in_order([function])) > _MOST_NODES:
        return None
    # From an interval's middle. The check stays off its ends, where a jump does no harm.
    fitted_at = np.polynomial.chebyshev.chebpts1(_TERMS) / 2
    checked_at = np.polynomial.chebyshev.chebpts2(2 * _TERMS + 1) * 0.4995
    grid = np.arange(_LOWEST_MV + 0.5, _HIGHEST_MV)[:, None] + np.r_[fitted_at, checked_at]
    (samples,) = graph.evaluate([function], {voltage: grid})
    if samples.dtype == bool:
        return None
    fitted, checked = np.hsplit(samples, [_TERMS])
    with np.errstate(all="ignore"):
        coefficients = fitted @ np.linalg.inv(np.vander(fitted_at, increasing=True)).T
        errors = np.abs(coefficients @ np.vander(checked_at, _TERMS, increasing=True).T - checked)
        shares = errors / (np.abs(checked).max(axis=1, keepdims=True) + np.finfo(float).tiny)
    return coefficients if shares.max() <= _TOLERANCE else None
