"""The kernel behind the estimators: one search around each point serves many estimates.

Every estimate involves the same condition z, and a neighbour in a joint space is at least as
near in z. So the kernel gathers points in widening shells of z until each estimate, one to a
vector lane, has its k-th neighbour inside, and then counts over the same list. Distances use
the maximum norm.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from backend.engine.builder import Builder, Memory
from backend.engine.kernels import kernel
from backend.engine.values import F32, I32, I64, Value

FAN = 16  # points in a leaf, and leaves in a branch
COLUMNS = 8  # rows of variables are padded to a multiple of this
_WIDENING = 1.22
# For each byte, the positions of its set bits, first: it packs a vector's chosen lanes.
SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, 1, kind="stable").astype("i4")


def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


class _Search:
    """Points in leaves, with boxes around leaves and branches: each (2, dimensions, count)."""

    def __init__(self, k: Builder, dimensions: int) -> None:
        self.k, self.dimensions = k, dimensions
        self._z, self._places = k.array("z", F32), k.scalar("places")
        self._leaf_boxes, self._branch_boxes = k.array("leaves", F32), k.array("branches", F32)
        self._branch_count, self._set_bits = k.scalar("branch_count"), k.array("set_bits", I32)
        self.distances, self.found = k.array("distances", F32), k.array("found", I32)
        self._near_leaves = k.array("near_leaves", I32)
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
                leaf_count.set(
                    self._pack(self._near_leaves, leaf_count.value, reached < outer, leaf)
                )
        with k.loop(0, leaf_count.value) as index:
            first = self._near_leaves[index].to(I64) * FAN
            gaps = [
                abs(self._z.load(self._places * d + first, FAN) - x) for d, x in enumerate(centre)
            ]
            distance = reduce(Value.at_least, gaps)
            self.distances[first] = distance
            is_self = k.constant(list(range(FAN)), I32).equals((query - first).to(I32))
            in_shell = (distance >= inner) & (distance < outer) & ~is_self
            self.count.set(self._pack(self.found, self.count.value, in_shell, first))

    def _box_distance(
        self, boxes: Memory, count: Value, first: Value, centre: list[Value]
    ) -> Value:
        gaps = []
        for d, x in enumerate(centre):
            gaps.append(boxes.load(count * d + first, FAN) - x)
            gaps.append(x - boxes.load(count * (self.dimensions + d) + first, FAN))
        return reduce(Value.at_least, gaps)

    def _pack(self, into: Memory, length: Value, chosen: Value, first: Value) -> Value:
        """Append first + lane for each chosen lane, with no branch to mispredict."""
        bits = chosen.mask_bits()
        for shift in range(0, FAN, 8):
            byte = (bits >> shift) & 255
            into[length] = self._set_bits.load(byte * 8, 8) + (first + shift).to(I32)
            length = length + byte.intrinsic("ctpop")
        return length


@kernel
def neighbour_kernel(
    k: Builder, dimensions: int, neighbours: int, width: int, pairs: Sequence[tuple[int, int]]
) -> None:
    """Add each query's digamma terms to its group's row of `sums`.

    A pair (a, b) of `rows`' columns gives ψ(n_z+1) − ψ(n_az+1) − ψ(n_bz+1), for the CMI. If every
    pair is (a, a), they give −ψ(n_z+1) − ψ(n_a+1), for the MI, with n_a found in `ordered`.
    """
    search = _Search(k, dimensions)
    rows, ordered, size = k.array("rows", F32), k.array("ordered", F32), k.scalar("size")
    queries, query_count = k.array("queries", I64), k.scalar("query_count")
    groups, digamma, sums = k.array("groups", I64), k.array("digamma"), k.array("sums")
    is_plain = all(a == b for a, b in pairs)
    lanes = padded(len(pairs), COLUMNS)
    firsts, seconds = zip(*[*pairs, *[pairs[0]] * (lanes - len(pairs))], strict=True)
    usual_reach = k.variable(k.constant(0.2, F32))
    with k.loop(0, query_count) as turn:
        query = queries[turn]
        own = rows.load(query * width, width)

        def distances(index: Value) -> tuple[Value, Value, Value]:
            point = search.found[index].to(I64)
            gaps = abs(rows.load(point * width, width) - own)
            return (
                search.distances[point].spread(lanes),
                gaps.shuffle(firsts),
                gaps.shuffle(seconds),
            )

        nearest = [k.variable(k.constant(math.inf, F32, lanes)) for _ in range(neighbours)]
        inner, outer = k.variable(k.constant(0, F32)), k.variable(usual_reach.value * 0.7 + 1e-9)
        search.count.set(0)
        with k.while_(lambda: outer.value > inner.value):
            known = search.count.value
            search.gather(query, inner.value, outer.value)
            with k.loop(known, search.count.value) as index:
                in_z, in_a, in_b = distances(index)
                moving = in_z.at_least(in_a if is_plain else in_a.at_least(in_b))
                for slot in nearest:  # insertion into a sorted list, in every lane at once
                    held = slot.value
                    slot.set(held.at_most(moving))
                    moving = moving.at_least(held)
            reach = nearest[-1].value.intrinsic("vector.reduce.fmax", scalar_result=True)
            inner.set(outer.value)
            outer.set((outer.value * _WIDENING).at_most(reach))
        usual_reach.set(usual_reach.value * 0.8 + outer.value * 0.2)

        radius = nearest[-1].value
        counts = [k.variable(k.constant(0, I32, lanes)) for _ in range(1 if is_plain else 3)]
        with k.loop(0, search.count.value) as index:
            in_z, in_a, in_b = distances(index)
            inside = in_z < radius
            for count, test in zip(
                counts, [inside, inside & (in_a < radius), inside & (in_b < radius)], strict=False
            ):
                count.set(test.select(count.value + 1, count.value))
        tallies = k.scratch(3 * lanes, I32)
        for n, count in enumerate(counts):
            tallies[n * lanes] = count.value
        row = sums.at(groups[query] * len(pairs))
        if is_plain:
            along = _count_along(k, ordered, size, own, radius, firsts[: len(pairs)])
            for n, count_a in enumerate(along):
                row[n] = row[n] - digamma[tallies[n].to(I64)] - digamma[count_a]
        else:
            with k.loop(0, len(pairs)) as lane:
                n_z, n_az, n_bz = (tallies[lane + n * lanes].to(I64) for n in range(3))
                row[lane] = row[lane] + digamma[n_z] - digamma[n_az] - digamma[n_bz]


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
