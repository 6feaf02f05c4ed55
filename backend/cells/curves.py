"""Peaks and crossings of an integrator's dense output, for many cells at once."""

from collections.abc import Callable

import numpy as np

from backend.records import Array

# From a cubic's values at s = 0, 1, 2, 3 to its coefficients, lowest power first.
_TO_POWERS = np.linalg.inv(np.vander(np.arange(4.0), increasing=True))


class Curves:
    """A piecewise cubic for each cell, given by its values at the thirds of each step.

    `times` and `values` have shape (cells, 3·steps + 1); a short row repeats its last sample.
    The samples tell where to look, and the cubics give the answer. One that does not exist is NaN.
    """

    def __init__(self, times: Array, values: Array) -> None:
        self.times = times
        self.values = values
        self._rows = np.arange(len(times))

    def at(self, time: Array | float) -> Array:
        """The value in each cell; for times of shape (count, 1), of shape (count, cells)."""
        steps = [np.searchsorted(edges, time) - 1 for edges in self.times[:, ::3]]
        start, width, cubic = self._piece(np.hstack(steps) if steps else self._rows)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(
                self.times[:, -1] >= time, _value(cubic, (time - start) / width), np.nan
            )

    def first(self, holds: Array, after: Array | None = None) -> Array:
        """The first sample past `after` at which `holds` is true; −1 if there is none."""
        if after is not None:
            holds = holds & (np.arange(holds.shape[1]) > after[:, None])
        sample = holds.argmax(axis=1)
        found = holds[self._rows, sample]
        return np.where(found if after is None else found & (after >= 0), sample, -1)

    def highest(self, after: Array | None = None) -> Array:
        """The sample nearest to the highest point past `after`."""
        if after is None:
            return self.values.argmax(axis=1)
        later = np.arange(self.values.shape[1]) > after[:, None]
        return np.where(later, self.values, -np.inf).argmax(axis=1)

    def turn(self, sample: Array, sign: int = 1) -> tuple[Array, Array]:
        """The time and value of the maximum beside `sample`; with sign −1, of the minimum."""
        time, value = self.times[self._rows, sample], self.values[self._rows, sample]
        start, width, cubic = self._piece(np.stack([(sample - 1) // 3, sample // 3]))
        _, slope, bend, twist = sign * cubic
        with np.errstate(invalid="ignore", divide="ignore"):
            # The root of the derivative at which it falls, in the form that is safe as twist → 0.
            s = slope / (np.sqrt(bend * bend - 3 * slope * twist) - bend)
            inside = (s > 0) & (s < 3)
            tops, top_times = _value(cubic, s), start + width * s
        for side in range(2):
            better = inside[side] & (sign * tops[side] > sign * value)
            time = np.where(better, top_times[side], time)
            value = np.where(better, tops[side], value)
        return time, value

    def crossing(self, level: Array | float, sample: Array) -> Array:
        """When the curve passes `level` between `sample` and the one before; NaN for sample −1."""
        step = np.maximum(sample - 1, 0) // 3
        start, width, cubic = self._piece(step)
        earliest = sample - 1 - 3 * step
        before, after = self.values[self._rows, sample - 1], self.values[self._rows, sample]
        with np.errstate(invalid="ignore", divide="ignore"):
            s = earliest + (level - before) / (after - before)
            for _ in range(2):
                move = (level - _value(cubic, s)) / _slope(cubic, s)
                s = np.fmin(np.fmax(s + move, earliest), earliest + 1)
        return np.where(sample > 0, start + width * s, np.nan)

    def steepest(self, offset: Callable[[Array], Array]) -> Array:
        """The highest value of slope + offset(t), where the offset is constant within a step."""
        begins, ends = self.times[:, :-1:3], self.times[:, 3::3]
        with np.errstate(invalid="ignore", divide="ignore"):
            chords = (self.values[:, 3::3] - self.values[:, :-1:3]) / (ends - begins)
            step = np.where(ends > begins, chords + offset(begins), -np.inf).argmax(axis=1)
            start, width, cubic = self._piece(step + np.arange(-1, 2)[:, None])
            inflection = np.clip(-cubic[2] / (3 * cubic[3]), 0, 3)
            slopes = [_slope(cubic, s) / width + offset(start) for s in (0, inflection, 3)]
        return np.where(np.isfinite(slopes), slopes, -np.inf).max(axis=(0, 1))

    def _piece(self, step: Array) -> tuple[Array, Array, Array]:
        """A step's start, a third of its length, and its cubic in s = (t − start) / third."""
        first = 3 * np.minimum(np.maximum(step, 0), self.times.shape[1] // 3 - 1)
        start = self.times[self._rows, first]
        origin = self.values[self._rows, first]
        rises = [self.values[self._rows, first + k] - origin for k in (1, 2, 3)]
        # Written out, since a matrix product's rounding may depend on the number of cells.
        powers = [a * rises[0] + b * rises[1] + c * rises[2] for _, a, b, c in _TO_POWERS[1:]]
        return start, (self.times[self._rows, first + 3] - start) / 3, np.stack([origin, *powers])


def _value(cubic: Array, s: Array | float) -> Array:
    return cubic[0] + s * (cubic[1] + s * (cubic[2] + s * cubic[3]))


def _slope(cubic: Array, s: Array | float) -> Array:
    return cubic[1] + s * (2 * cubic[2] + s * 3 * cubic[3])
