"""The kernel behind the estimators: one search around each point serves many estimates.

Every estimate involves the same condition z, and a neighbour in a joint space is at least as
near in z. So the kernel gathers points in widening shells of z until each estimate, one to a
vector lane, has its k-th neighbour inside, and then counts over the same list. Distances use
the maximum norm.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import cycle, islice

import numpy as np

from backend.engine.builder import Builder, Memory, Variable
from backend.engine.kernels import kernel
from backend.engine.values import F32, I32, I64, Value

FAN = 16  # points in a leaf, leaves in a branch, and estimates in a vector
COLUMNS = 8  # rows of variables are padded to a multiple of this
_FIRST_SHELL, _WIDENING = 0.75, 1.22  # of the usual reach, and of the shell before
# For each byte, the positions of its set bits, first: it packs a vector's chosen lanes.
SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, 1, kind="stable").astype("i4")


def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _farther(a: Value, b: Value) -> Value:
    """Distances order as their bits do, and a processor has more units for integers."""
    return a.bits_as(I32).at_least(b.bits_as(I32)).bits_as(F32)


class _Search:
    """Points in leaves, with boxes around leaves and branches: each (2, dimensions, count)."""

    def __init__(self, k: Builder, dimensions: int) -> None:
        self.k, self.dimensions = k, dimensions
        self._z, self._places = k.array("z", F32), k.scalar("places")
        self._leaf_boxes, self._branch_boxes = k.array("leaves", F32), k.array("branches", F32)
        self._branch_count, self._set_bits = k.scalar("branch_count"), k.array("set_bits", I32)
        self.distances, self.found = k.array("distances", F32), k.array("found", I32)
        self._near_leaves = k.array("near_leaves", I32)
        self._chosen = k.array("chosen", I64)
        self.count = k.variable(0)

    def gather(self, query: Value, inner: Value, outer: Value) -> None:
        """Append the other points with inner ≤ distance < outer."""
        k = self.k
        centre = [self._z[self._places * d + query].spread(FAN) for d in range(self.dimensions)]
        leaf_count = k.variable(0)
        with k.loop(0, self._branch_count, FAN) as first:
            near = self._box_distance(self._branch_boxes, self._branch_count, first, centre) < outer
            with k.each_lane(near) as lane:
                leaf = (first + lane) * FAN
                reached = self._box_distance(self._leaf_boxes, self._places // FAN, leaf, centre)
                chosen = (reached < outer).mask_bits()
                leaf_count.set(self._pack(self._near_leaves, leaf_count.value, chosen, leaf))
        with k.loop(0, leaf_count.value) as index:
            first = self._near_leaves[index].to(I64) * FAN
            gaps = [
                abs(self._z.load(self._places * d + first, FAN) - x) for d, x in enumerate(centre)
            ]
            distance = reduce(_farther, gaps)
            self.distances[first] = distance
            is_self = k.constant(list(range(FAN)), I32).equals((query - first).to(I32))
            in_shell = (distance >= inner) & (distance < outer) & ~is_self
            self._chosen[index] = in_shell.mask_bits()
        # In a loop of its own, since where a leaf's points go depends on all the leaves before.
        with k.loop(0, leaf_count.value) as index:
            first = self._near_leaves[index].to(I64) * FAN
            self.count.set(self._pack(self.found, self.count.value, self._chosen[index], first))

    def _box_distance(
        self, boxes: Memory, count: Value, first: Value, centre: list[Value]
    ) -> Value:
        gaps = []
        for d, x in enumerate(centre):
            gaps.append(boxes.load(count * d + first, FAN) - x)
            gaps.append(x - boxes.load(count * (self.dimensions + d) + first, FAN))
        return reduce(Value.at_least, gaps)

    def _pack(self, into: Memory, length: Value, bits: Value, first: Value) -> Value:
        """Append first + lane for each set bit, with no branch to mispredict."""
        for shift in range(0, FAN, 8):
            byte = (bits >> shift) & 255
            into[length] = self._set_bits.load(byte * 8, 8) + (first + shift).to(I32)
            length = length + byte.intrinsic("ctpop")
        return length


class _Listing:
    """The points found so far, in order: their distances in z, and in z with each column."""

    def __init__(self, search: _Search, width: int) -> None:
        k = self.k = search.k
        self._search, self._width, self._rows = search, width, k.array("rows", F32)
        self.in_z, self._with_columns = k.array("in_z", F32), k.array("with_columns", F32)
        self.count = search.count

    def row(self, point: Value) -> Value:
        return self._rows.load(point * self._width, self._width)

    def with_columns(self, index: Value) -> Value:
        return self._with_columns.load(index * self._width, self._width)

    def extend(self, query: Value, inner: Value, outer: Value) -> None:
        k, search, listed, own = self.k, self._search, self.count.value, self.row(query)
        search.gather(query, inner, outer)
        with k.loop(listed, self.count.value) as index:
            point = search.found[index].to(I64)
            self.in_z[index] = in_z = search.distances[point]
            gaps = abs(self.row(point) - own)
            self._with_columns[index * self._width] = _farther(gaps, in_z.spread(self._width))
        # Points are read in twos, so an odd one needs a partner.
        self._with_columns[self.count.value * self._width] = k.constant(math.inf, F32, self._width)


def _insert(moving: Value, ascending: list[Variable]) -> None:
    """Into a sorted list, in every lane at once. The largest falls out."""
    for slot in ascending:
        held = slot.value
        slot.set(held.at_most(moving))
        moving = _farther(moving, held)


class _Estimates:
    """Up to a vector of estimates at one query, a lane each: a pair of columns and z."""

    def __init__(
        self, listing: _Listing, pairs: Sequence[tuple[int, int]], neighbours: int
    ) -> None:
        k = self.k = listing.k
        self._listing, self._lanes = listing, padded(len(pairs), FAN // 2)
        self._columns = dict.fromkeys(zip(*islice(cycle(pairs), self._lanes), strict=True))
        self._nearest = self._empty(neighbours)
        self._seen = k.variable(0)
        self.reach = k.variable(k.constant(math.inf, F32))

    @property
    def radius(self) -> Value:
        """Each lane's distance to its k-th neighbour."""
        return self._nearest[-1].value

    def _empty(self, length: int) -> list[Variable]:
        return [self.k.variable(self.k.constant(math.inf, F32, self._lanes)) for _ in range(length)]

    def _distances(self, index: Value) -> list[Value]:
        """In z with each distinct column of the pairs."""
        return list(map(self._listing.with_columns(index).shuffle, self._columns))

    def catch_up(self) -> None:
        """Take in the points that have been listed since last time, in twos.

        The farther of two is a neighbour only if the nearer is, so half as long a list holds them.
        """
        count, seconds = self._listing.count.value, self._empty(len(self._nearest) // 2)
        with self.k.loop(self._seen.value, count, 2) as index:
            one, other = (reduce(_farther, self._distances(index + n)) for n in range(2))
            _insert(one.at_most(other), self._nearest)
            _insert(_farther(one, other), seconds)
        for second in seconds:
            _insert(second.value, self._nearest)
        self._seen.set(count)
        widest = self.radius.bits_as(I32).intrinsic("vector.reduce.smax", scalar_result=True)
        self.reach.set(widest.bits_as(F32))

    def count(self, spaces: int) -> list[Memory]:
        """The points within each lane's radius in z and, if asked, in z with either column."""
        k, radius = self.k, self.radius
        counts = [k.variable(k.constant(0, I32, self._lanes)) for _ in range(spaces)]
        with k.loop(0, self._seen.value) as index:
            distances = [self._listing.in_z[index].spread(self._lanes), *self._distances(index)]
            for count, distance in zip(counts, distances, strict=False):
                count.set((distance < radius).select(count.value + 1, count.value))
        tallies = [k.scratch(self._lanes, I32) for _ in counts]
        for tally, count in zip(tallies, counts, strict=True):
            tally[0] = count.value
        return tallies


@kernel
def neighbour_kernel(
    k: Builder, dimensions: int, neighbours: int, width: int, pairs: Sequence[tuple[int, int]]
) -> None:
    """Add each query's digamma terms to its group's row of `sums`.

    A pair (a, b) of `rows`' columns gives ψ(n_z+1) − ψ(n_az+1) − ψ(n_bz+1), for the CMI. If every
    pair is (a, a), they give −ψ(n_z+1) − ψ(n_a+1), for the MI, with n_a found in `ordered`.
    """
    listing = _Listing(_Search(k, dimensions), width)
    ordered, size = k.array("ordered", F32), k.scalar("size")
    queries, query_count = k.array("queries", I64), k.scalar("query_count")
    groups, digamma, sums = k.array("groups", I64), k.array("digamma"), k.array("sums")
    shares = {first: pairs[first : first + FAN] for first in range(0, len(pairs), FAN)}
    usual_reach = k.variable(k.constant(0.2, F32))
    with k.loop(0, query_count) as turn:
        query = queries[turn]
        own = listing.row(query)
        vectors = [_Estimates(listing, share, neighbours) for share in shares.values()]
        reach = _find_neighbours(listing, query, vectors, usual_reach.value * _FIRST_SHELL + 1e-9)
        usual_reach.set(usual_reach.value * 0.8 + reach * 0.2)
        for (first, share), estimates in zip(shares.items(), vectors, strict=True):
            row = sums.at(groups[query] * len(pairs) + first)
            if all(a == b for a, b in pairs):
                (in_z,) = estimates.count(1)
                along = _count_along(k, ordered, size, own, estimates.radius, [a for a, _ in share])
                for n, n_a in enumerate(along):
                    row[n] = row[n] - digamma[in_z[n].to(I64)] - digamma[n_a]
            else:
                tallies = estimates.count(3)
                with k.loop(0, len(share)) as lane:
                    n_z, n_az, n_bz = (tally[lane].to(I64) for tally in tallies)
                    row[lane] = row[lane] + digamma[n_z] - digamma[n_az] - digamma[n_bz]


def _find_neighbours(
    listing: _Listing, query: Value, vectors: list[_Estimates], first_reach: Value
) -> Value:
    """Widen the search until every estimate has its neighbours. Returns the widest radius."""
    k = listing.k
    inner, outer = k.variable(k.constant(0, F32)), k.variable(first_reach)
    listing.count.set(0)
    with k.while_(lambda: outer.value > inner.value):
        listing.extend(query, inner.value, outer.value)
        for estimates in vectors:
            with k.when(estimates.reach.value > inner.value):
                estimates.catch_up()
        inner.set(outer.value)
        widest = reduce(Value.at_least, [estimates.reach.value for estimates in vectors])
        outer.set((outer.value * _WIDENING).at_most(widest))
    return outer.value


def _count_along(
    k: Builder, ordered: Memory, size: Value, own: Value, radius: Value, columns: Sequence[int]
) -> list[Value]:
    """The other points within each lane's radius in its own column, by bisections side by side."""
    tests: list[Callable[[Value], Value]] = []
    for lane, column in enumerate(columns):
        values, x, reach = ordered.at(size * column), own.lane(column), radius.lane(lane)
        tests.append(lambda i, v=values, x=x, r=reach: x - v[i] >= r)  # type: ignore[misc]
        tests.append(lambda i, v=values, x=x, r=reach: v[i] - x < r)  # type: ignore[misc]
    bases, length = [k.variable(0) for _ in tests], k.variable(size)
    with k.while_(lambda: length.value > 1):
        half = length.value >> 1
        for base, is_before in zip(bases, tests, strict=True):
            base.set(base.value + is_before(base.value + half - 1).to(I64) * half)
        length.set(length.value - half)
    ends = [b.value + is_before(b.value).to(I64) for b, is_before in zip(bases, tests, strict=True)]
    return [(high - low - 1).at_least(0) for low, high in zip(ends[::2], ends[1::2], strict=True)]
