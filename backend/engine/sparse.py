"""Sparse LU factors, unrolled at compile time. Entries are graph nodes or kernel values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def markowitz_order(entries: Iterable[tuple[int, int]], size: int, last: int = -1) -> list[int]:
    """Diagonal pivots, each chosen to cause the least fill; `last` is kept until the end."""
    rows = {index: {index} for index in range(size)}
    columns = {index: {index} for index in range(size)}
    for row, column in entries:
        rows[row].add(column)
        columns[column].add(row)
    order = []
    while rows:
        pivot = min(rows, key=lambda i: (i == last, (len(rows[i]) - 1) * (len(columns[i]) - 1)))
        order.append(pivot)
        right, below = rows.pop(pivot) - {pivot}, columns.pop(pivot) - {pivot}
        for row in below:
            rows[row] = (rows[row] | right) - {pivot}
        for column in right:
            columns[column] = (columns[column] | below) - {pivot}
    return order


class SparseLU:
    """Factors with no pivoting at run time, which suits I/(γh) − J and rate matrices.

    If every column adds up to `column_sum`, each pivot is found from the rest of its column, as in
    the GTH algorithm for Markov chains. Nothing then cancels, however stiff the chain is.
    """

    def __init__(
        self,
        matrix: Mapping[tuple[int, int], Any],
        size: int,
        last: int = -1,
        column_sum: Any = None,
    ) -> None:
        self.order = markowitz_order(matrix, size, last)
        self.upper: list[dict[int, Any]] = [{} for _ in range(size)]  # by row, off the diagonal
        self.lower: list[dict[int, Any]] = [{} for _ in range(size)]
        self.inverse_pivots: dict[int, Any] = {}
        for (row, column), entry in sorted(matrix.items()):
            self.upper[row][column] = entry
        sums = [column_sum] * size  # of the rows that are left
        for done, pivot in enumerate(self.order, 1):
            below = [row for row in self.order[done:] if pivot in self.upper[row]]
            diagonal = self.upper[pivot].pop(pivot)
            if column_sum is not None:
                diagonal = sums[pivot] - sum(self.upper[row][pivot] for row in below)
            self.inverse_pivots[pivot] = inverse = 1 / diagonal
            for row in below:
                self._eliminate(pivot, row)
            if column_sum is not None:
                for column, entry in self.upper[pivot].items():
                    sums[column] = sums[column] - sums[pivot] * inverse * entry

    def _eliminate(self, pivot: int, row: int) -> None:
        entries = self.upper[row]
        factor = self.lower[row][pivot] = entries.pop(pivot) * self.inverse_pivots[pivot]
        for column, entry in self.upper[pivot].items():
            change = factor * entry
            entries[column] = entries[column] - change if column in entries else -change

    def solve(self, right_side: Sequence[Any]) -> list[Any]:
        x = list(right_side)
        for row in self.order:
            for column, entry in self.lower[row].items():
                x[row] = x[row] - entry * x[column]
        for row in reversed(self.order):
            for column, entry in self.upper[row].items():
                x[row] = x[row] - entry * x[column]
            x[row] = x[row] * self.inverse_pivots[row]
        return x
