"""Nearest-neighbour estimators of MI and CMI, in nats, for many variables against one output.

MI is the first estimator of Kraskov, Stögbauer and Grassberger (2004), Phys Rev E 69: 066138.
CMI is that of Frenzel and Pompe (2007), Phys Rev Lett 99: 204101. Both need values with no
ties, on comparable scales: see `transforms`.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from backend.engine.kernels import aligned_empty
from backend.information.neighbour_kernel import COLUMNS, FAN, SET_BITS, neighbour_kernel, padded
from backend.records import Array

GROUPS = 50
# A CMI looks at about n^0.4 neighbours of each point. Past this many points it is averaged
# over a falling share of them, which keeps time in proportion to n. All still count as neighbours.
_ALL_POINTS_UP_TO = 10_000
# Points near each other share neighbours, so their terms rise and fall together, which random
# groups of them cannot show. Measured between independent samples, that adds about this share to
# the variance; docs/channel-methods.md gives the range.
_SHARED_VARIANCE = 0.6


class Estimators:
    """Information between `output`, (dimensions, n), and variables given later as (count, n).

    Each estimate comes once for each of several groups of points. Their mean is the estimate,
    and their scatter gives its error.
    """

    def __init__(self, output: Array, neighbours: int) -> None:
        self.neighbours = neighbours
        self._dimensions, self._size = output.shape
        self._order = _spatial_order(output)
        self._group_count = min(GROUPS, self._size)
        # digamma[n] is ψ(n + 1).
        self._digamma = np.append(0, np.cumsum(1 / np.arange(1, self._size))) - np.euler_gamma
        places = padded(self._size, FAN**3)
        z = aligned_empty((self._dimensions, places), np.float32)
        z[:, : self._size], z[:, self._size :] = output[:, self._order], np.nan
        self._tree = {
            "z": z,
            "places": places,
            "leaves": _boxes(z, FAN),
            "branches": _boxes(z, FAN**2),
            "branch_count": places // FAN**2,
            "set_bits": SET_BITS,
        }
        z[:, self._size :] = np.inf  # the boxes ignore the padding, and a search never reaches it

    @property
    def ceiling(self) -> float:
        """The largest MI that the estimator can give: ψ(n) − ψ(k)."""
        return float(self._digamma[-1] - self._digamma[self.neighbours - 1])

    def mi(self, variables: Array) -> Array:
        """I(variable; output), as (groups, variables)."""
        terms = [
            self._mean_terms(block, [(a, a) for a in range(len(block))], self._size)
            for block in np.split(variables, range(FAN, len(variables), FAN))
        ]
        return np.hstack(terms) + self._digamma[self.neighbours - 1] + self._digamma[-1]

    def cmi(self, variables: Array) -> Array:
        """I(a; b | output), as (groups, variables, variables), with 0 on the diagonal."""
        count = len(variables)
        queries = min(self._size, math.isqrt(self._size * _ALL_POINTS_UP_TO))
        result = np.zeros((self._group_count, count, count))
        for columns, pairs in _passes(count):
            a, b = columns[np.transpose(pairs)]
            terms = self._mean_terms(variables[columns], pairs, queries)
            result[:, a, b] = result[:, b, a] = terms + self._digamma[self.neighbours - 1]
        return result

    def _mean_terms(self, variables: Array, pairs: Sequence[tuple[int, int]], count: int) -> Array:
        """Over the first `count` points, by group. The groups' mean and scatter are the whole's."""
        width, places = padded(len(variables), COLUMNS), padded(self._size, FAN**3)
        rows = aligned_empty((self._size, width), np.float32)
        rows[:, len(variables) :] = 0
        rows[:, : len(variables)] = variables.take(self._order, axis=1).T
        groups = self._order % self._group_count
        queries = np.flatnonzero(self._order < count)
        sums = np.zeros((self._group_count, len(pairs)))
        neighbour_kernel(self._dimensions, self.neighbours, width, pairs)(
            **self._tree,
            distances=aligned_empty((places,), np.float32),
            found=np.empty(places + FAN, np.int32),
            near_leaves=np.empty(places // FAN + FAN, np.int32),
            chosen=np.empty(places // FAN, np.int64),
            in_z=np.empty(places, np.float32),
            with_columns=aligned_empty((places + 1, width), np.float32),
            rows=rows,
            ordered=np.sort(variables.astype(np.float32, order="C"), axis=1),
            size=self._size,
            queries=queries,
            query_count=count,
            groups=groups,
            digamma=self._digamma,
            sums=sums,
        )
        means = sums / np.bincount(groups[queries])[:, None]
        widening = math.sqrt(1 + _SHARED_VARIANCE * count / self._size)
        return sums.sum(axis=0) / count + widening * (means - means.mean(axis=0))


def _passes(count: int) -> Iterator[tuple[Array, list[tuple[int, int]]]]:
    """Share out the pairs of `count` variables: a pass's columns, and its pairs among them."""
    blocks = np.split(np.arange(count), range(FAN, count, FAN))
    for block in blocks:
        if len(block) > 1:
            # Pairs with columns in common end their search together, so they share a vector.
            pairs = combinations(range(len(block)), 2)
            yield block, sorted(pairs, key=lambda pair: (pair[1] // 4, pair[0] // 4))
    halves = np.split(np.arange(count), range(FAN // 2, count, FAN // 2))
    for left, right in combinations(halves, 2):
        if left[0] // FAN != right[0] // FAN:
            columns = np.append(left, right)
            yield columns, list(product(range(len(left)), range(len(left), len(columns))))


def _spatial_order(points: Array) -> Array:
    """The order of a k-d tree's leaves: halve each run of points along its widest dimension."""
    size = points.shape[1]
    order, place = np.arange(size), np.arange(size)
    points = ((points - points.min()) / (1.01 * np.ptp(points) or 1)).astype(np.float32)
    for level in reversed(range(FAN.bit_length(), (size - 1).bit_length() + 1)):
        starts, run = place[:: 1 << level], place >> level
        widths = np.maximum.reduceat(points, starts, 1) - np.minimum.reduceat(points, starts, 1)
        shuffle = np.argsort(run + points.take(widths.argmax(axis=0)[run] * size + place))
        order, points = order[shuffle], points.take(shuffle, axis=1)
    return order


def _boxes(points: Array, run: int) -> Array:
    """The corners around each run of points. An empty run's box is infinitely far from all."""
    runs = points.reshape(len(points), -1, run)
    low, high = np.fmin.reduce(runs, axis=2), np.fmax.reduce(runs, axis=2)
    return np.stack([np.nan_to_num(low, nan=np.inf), np.nan_to_num(high, nan=-np.inf)])
