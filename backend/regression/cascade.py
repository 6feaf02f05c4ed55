"""Keep the cells whose outputs lie in given ranges, one range after another.

This is the Bayesian approach of Sarkar and Sobie (2010, Figure 6): the survivors are a sample
of the parameters given those ranges.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backend.errors import InputError
from backend.records import Array, Record
from backend.regression.dataset import Dataset, OutputColumn, output_position
from backend.regression.linear import most_typical_cell

FEW_CELLS = 20  # below this, a narrow histogram may only be a small sample


class Range(Record, frozen=True):
    """Both ends are included, and are in the output's unit."""

    output: str
    low: float
    high: float

    def within(self, other: "Range") -> bool:
        return self.output == other.output and other.low <= self.low and self.high <= other.high


class ExtraCells(Record, frozen=True):
    """Further cells that meet `ranges`, with the columns of the dataset that they extend.

    Attributes:
        drawn: How many cells of the population's distribution they were found among.
        simulated: How many of those were simulated; 0 if the emulator supplied the values.
    """

    ranges: tuple[Range, ...]
    factors: Array
    values: Array
    drawn: int
    simulated: int


@dataclass(frozen=True)
class Stage:
    """The cells that meet every range so far. With none left, what describes them is None.

    Attributes:
        added: The range of this stage; None for the whole population.
        cells: Survivors, of which `extra` were sampled within the ranges.
        information: ln(cells drawn / survivors), in nats: the Kullback–Leibler divergence of the
            parameters' joint distribution from the population's.
        shares: (parameters, bins): the share of the survivors in each bin.
        median: Each parameter's median factor.
        sd_ln: None with fewer than two cells.
        gain: Each parameter's own divergence in nats, less the bias of a finite sample.
            None with few cells.
    """

    added: Range | None
    cells: int
    extra: int
    information: float | None
    shares: Array
    median: Array | None
    sd_ln: Array | None
    gain: Array | None

    @property
    def few(self) -> bool:
        return self.cells < FEW_CELLS


class Cascade:
    """Bins a population once, so that each new set of ranges costs one pass over its survivors.

    Attributes:
        edges: (parameters, bins + 1) in ln factor. The outer bins also hold the far tails.
    """

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._bins = int(np.clip(round(2.5 * data.cells ** (1 / 3)), 8, 36))
        low, high = np.quantile(data.x, [0.0005, 0.9995], axis=0)
        self.edges = np.linspace(low, np.maximum(high, low + 1e-9), self._bins + 1, axis=1)
        self._x = np.ascontiguousarray(data.x, dtype=np.float32)
        self._codes = self._binned(data.x)
        counts = self._counts(self._codes)
        self._prior = np.maximum(counts, 0.5) / data.cells
        self._population = self._stage(None, self._x, counts, 0, data.cells)

    def stages(self, ranges: Sequence[Range], extra: ExtraCells | None = None) -> list[Stage]:
        """The whole population, then a stage for each range.

        Extra cells count only from the stage at which all the ranges that they were sampled in
        hold, since before that they would bias the histograms.
        """
        ranges = self.checked(ranges)
        stages, alive = [self._population], np.arange(self.data.cells)
        for step, added in enumerate(ranges, start=1):
            column = self.data.values[:, self.data.output_index(added.output)][alive]
            alive = alive[(column >= added.low) & (column <= added.high)]
            x, counts = self._x.take(alive, 0), self._counts(self._codes.take(alive, 0))
            drawn = float(self.data.cells)
            if extra and applies(extra, ranges[:step]):
                more = np.log(extra.factors[meets(self.data.outputs, extra.values, ranges[:step])])
                x, counts = np.vstack([x, more]), counts + self._counts(self._binned(more))
                # Simulated draws fail as often as the population's did; emulated ones never do.
                drawn += extra.drawn * (self.data.cells / self.data.total if extra.simulated else 1)
            stages.append(self._stage(added, x, counts, len(x) - len(alive), drawn))
        return stages

    def survivors(
        self, ranges: Sequence[Range], extra: ExtraCells | None = None
    ) -> tuple[Array, Array]:
        """The factors and the outputs of the cells that meet every range."""
        ranges = self.checked(ranges)
        factors, values = self.data.factors, self.data.values
        if extra and applies(extra, ranges):
            factors, values = np.vstack([factors, extra.factors]), np.vstack([values, extra.values])
        kept = meets(self.data.outputs, values, ranges)
        return factors[kept], values[kept]

    def checked(self, ranges: Sequence[Range]) -> tuple[Range, ...]:
        """The ranges under the dataset's own spelling of their outputs."""
        for given in ranges:
            if not given.low <= given.high:
                raise InputError(
                    f"The range of {given.output} runs from {given.low:g} down to {given.high:g}. "
                    "Put its lower end first."
                )
        names = self.data.output_names
        return tuple(
            Range(names[self.data.output_index(given.output)], given.low, given.high)
            for given in ranges
        )

    def _binned(self, x: Array) -> Array:
        """Each value's bin, numbered on from the bins of the parameters before it."""
        start, width = self.edges[:, 0], self.edges[:, 1] - self.edges[:, 0]
        bins = ((x - start) / width).clip(0, self._bins - 1).astype(np.int32)
        return np.ascontiguousarray(bins + self._bins * np.arange(len(start), dtype=np.int32))

    def _counts(self, codes: Array) -> Array:
        size = len(self.edges) * self._bins
        return np.bincount(codes.ravel(), minlength=size).reshape(-1, self._bins)

    def _stage(
        self, added: Range | None, x: Array, counts: Array, extra: int, drawn: float
    ) -> Stage:
        cells = len(x)
        if not cells:
            return Stage(added, 0, 0, None, counts.astype(float), None, None, None)
        shares = counts / cells
        centred = x - x.mean(axis=0, dtype=float).astype(x.dtype)
        squares = np.einsum("cp,cp->p", centred, centred, dtype=float)
        return Stage(
            added,
            cells,
            extra,
            math.log(drawn / cells),
            shares,
            np.exp(self._median(x, shares)),
            np.sqrt(squares / (cells - 1)) if cells > 1 else None,
            self._gain(shares, cells, extra) if cells >= FEW_CELLS else None,
        )

    def _median(self, x: Array, shares: Array) -> Array:
        if len(x) <= 5_000:
            return np.median(x, axis=0).astype(float)
        # Sorting so many would be felt in a drag, and their histogram is smooth.
        below = np.column_stack([np.zeros(len(shares)), shares.cumsum(axis=1)])
        return np.array([np.interp(0.5, *pair) for pair in zip(below, self.edges, strict=True)])

    def _gain(self, shares: Array, cells: int, extra: int) -> Array:
        ratios = np.where(shares > 0, shares / self._prior, 1)
        # Miller and Madow's correction, with an unseen bin for each that holds a single cell.
        # Survivors that are part of the population share its sampling error, which cancels;
        # extra cells do not, and theirs adds.
        sampling = 1 / cells + (2 * extra / cells - 1) / self.data.cells
        bins = (shares > 0).sum(axis=1) + (shares == 1 / cells).sum(axis=1)
        bias = (bins - 1) * sampling / 2
        return (np.sum(shares * np.log(ratios), axis=1) - bias).clip(min=0)


def applies(extra: ExtraCells, ranges: Sequence[Range]) -> bool:
    """Whether `ranges` are at least as tight as those that the extra cells were sampled in."""
    return all(any(now.within(then) for now in ranges) for then in extra.ranges)


def meets(outputs: Sequence[OutputColumn], values: Array, ranges: Sequence[Range]) -> Array:
    """Mark the rows of `values`, whose columns are `outputs`, that lie in every range."""
    kept = np.ones(len(values), dtype=bool)
    for given in ranges:
        column = values[:, output_position(given.output, outputs)]
        kept &= (column >= given.low) & (column <= given.high)
    return kept


def range_around(data: Dataset, output: str, cell: int, points: float = 5.0) -> Range:
    """The values within some percentile points of one cell's, in the whole population."""
    index = data.output_index(output)
    column = data.values[:, index]
    percentile = 100 * np.mean(column < column[cell])
    ends = np.clip([percentile - points, percentile + points], 0, 100)
    low, high = np.percentile(column, ends).tolist()
    return Range(data.output_names[index], min(low, column[cell]), max(high, column[cell]))


def middle_range(data: Dataset, output: str, earlier: Sequence[Range] = ()) -> Range:
    """The middle half of the cells that the earlier ranges leave, or of all if they leave few."""
    index, left = data.output_index(output), meets(data.outputs, data.values, earlier)
    column = data.values[left, index] if left.sum() >= FEW_CELLS else data.values[:, index]
    return Range(data.output_names[index], *np.quantile(column, [0.25, 0.75]).tolist())


def paper_ranges(
    data: Dataset, outputs: Sequence[str] = ("APD", "Vrest", "Vpeak"), points: float = 5.0
) -> tuple[Range, ...]:
    """Ranges around the cell that the forward regression predicts best, as in the paper."""
    cell = most_typical_cell(data)
    return tuple(range_around(data, output, cell, points) for output in outputs)


def shortage(stages: Sequence[Stage]) -> str | None:
    """A sentence for when too few cells are left to trust the histograms."""
    last = stages[-1]
    if not last.few:
        return None
    if last.cells:
        return (
            f"Only {last.cells} {'cell is' if last.cells == 1 else 'cells are'} left. So few "
            "make any histogram look narrow, whether or not the ranges fix the parameter."
        )
    step = next(step for step, stage in enumerate(stages) if not stage.cells)
    empty = stages[step].added
    assert empty is not None
    earlier = " and also meets the ranges before it" if step > 1 else ""
    return f"No cell has {empty.output} between {empty.low:g} and {empty.high:g}{earlier}."
