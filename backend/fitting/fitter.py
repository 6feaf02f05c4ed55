"""Least squares on the logarithms of a channel's parameters.

Starts from the prior descend on coarse bins, eight at a time. The best is polished on fine bins,
whose means are then corrected by a simulation of every sample, so binning leaves no bias.
"""

import math
from collections.abc import Sequence

import numpy as np

from backend.clamp.checks import require_finite
from backend.engine.builder import LANES
from backend.errors import InputError
from backend.fitting.bins import Sampling
from backend.fitting.descent import Cost, Space, descend_each, descend_one
from backend.fitting.equations import NormalEquations
from backend.fitting.intervals import uncertainty
from backend.models.channels import Channel
from backend.models.priors import median
from backend.records import Array, Random, Record

_LEAST_STARTS, _MOST_STARTS = 16, 96
_CHAIN_STARTS = 48  # a Markov chain has more local minima: its states can trade roles
_AGREEING = 4  # starts that must reach the best cost before the search ends early
_SAME_COST = 0.01
_NEAR_COST = 1.0  # coarse bins may rank minima this close in the wrong order
_LEAST_SPREAD = 0.1  # of starts, in ln: a prior from an earlier fit may be far narrower
_TETHER_SD = 4.0  # in ln: holds only what the recording leaves free
_NUMERICAL_NOISE = 1e-5  # of the peak current: no residual is taken to be smaller
_WIDEST_INTERVAL = math.log(10)
_SAMPLES_PER_PARAMETER = 10


class Estimate(Record, frozen=True):
    """Fitted values of `Channel.varied`.

    Attributes:
        half_widths: Of 95% intervals, in ln.
        covariance: Of the logarithms.
        inflation: How many times wider each SD is for the correlation of the residuals.
        rmse: Outside the blanked samples, in the model's unit.
        agreeing: How many of the `starts` reached this minimum.
    """

    names: tuple[str, ...]
    values: Array
    half_widths: Array
    covariance: Array
    inflation: Array
    rmse: float
    starts: int
    agreeing: int
    converged: bool

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip(self.names, self.values.tolist(), strict=True))

    @property
    def undetermined(self) -> tuple[str, ...]:
        """Those unsure by a factor of 10, or of 2 even if the residuals were independent."""
        too_wide = self.half_widths > np.minimum(_WIDEST_INTERVAL, math.log(2) * self.inflation)
        return tuple(name for name, wide in zip(self.names, too_wide, strict=True) if wide)

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None]:
        """95% intervals; None where the recording does not determine the parameter."""
        widths = np.minimum(self.half_widths, _WIDEST_INTERVAL)
        ends = np.sort(self.values * np.exp([-widths, widths]), axis=0)
        return {
            name: None if name in self.undetermined else (low, high)
            for name, (low, high) in zip(self.names, ends.T.tolist(), strict=True)
        }


class Fitter:
    """Fits any number of recordings that share a protocol and sample times, one at a time.

    `with_prior` weighs the channel's prior in, as the `precision` method assumes.
    """

    def __init__(self, channel: Channel, sampling: Sampling, with_prior: bool = False) -> None:
        self.channel, self.kept, self._sampling = channel, sampling.kept, sampling
        if (samples := int(self.kept.sum())) < _SAMPLES_PER_PARAMETER * len(channel.varied):
            raise InputError(
                f"Only {samples} samples are left once {sampling.blank_ms:g} ms are dropped "
                f"after each jump: too few to fit {len(channel.varied)} parameters."
            )
        centre = np.array([median(prior) for prior in channel.prior().values()])
        self._space = Space(centre, np.maximum(channel.prior_sd, _LEAST_SPREAD))
        self._tether = (channel.prior_sd if with_prior else np.full_like(centre, _TETHER_SD)) ** -2
        self._fine = NormalEquations(channel, sampling.fine)
        self._coarse = NormalEquations(channel, sampling.coarse)

    def simulate(self, cell: Array) -> Array:
        return self._sampling.simulate(self.channel, cell)

    def fit(self, current: Array, seed: int = 0, shared_errors: Sequence[Array] = ()) -> Estimate:
        """`current` has a value for each time.

        `shared_errors` widen the intervals. Each is one SD of an error in the whole current,
        such as that of a subtracted leak.
        """
        data, space, fine = current[self.kept], self._space, self._fine
        least_variance = (_NUMERICAL_NOISE * float(np.abs(data).max())) ** 2
        floor = least_variance * len(data)
        bins = fine.bins
        fine.data[:] = bins.means(data)
        pull = self._tether * space.spread**2 / len(bins.counts)
        cost, tolerance = Cost(fine, space, pull, floor), 1e-3 / len(bins.counts)
        ends, costs = self._search(data, floor, np.random.default_rng(seed))
        point, agreeing = _best_of(ends, costs, cost)
        point, _ = descend_one(cost, point, 100 * tolerance, limit=60)
        # Shift the bins' means until their residuals are those of all the samples.
        cell = space.cells(point)
        fine.data[:] += bins.means(data - self.simulate(cell)[self.kept]) - fine.rows(cell)[1]
        point, converged = descend_one(cost, point, tolerance, limit=60)

        cell = space.cells(point)
        residuals = data - self.simulate(cell)[self.kept]
        shared = [bins.means(error[self.kept]) for error in shared_errors]
        found = uncertainty(
            bins, fine.rows(cell)[0], residuals, shared, self._tether, least_variance
        )
        return Estimate(
            self.channel.varied,
            cell,
            found.half_widths,
            found.covariance,
            found.inflation,
            math.sqrt(residuals @ residuals / len(residuals)),
            len(costs),
            agreeing,
            converged,
        )

    def _search(self, data: Array, floor: float, rng: Random) -> tuple[Array, Array]:
        """Where each start ended on the coarse bins, and its cost there."""
        coarse, size = self._coarse, len(self.channel.varied)
        coarse.data[:] = coarse.bins.means(data)
        # The prior keeps starts from straying to where the current no longer answers.
        pull = np.full(size, 0.25 / len(coarse.data))
        cost = Cost(coarse, self._space, pull, 1e4 * floor)
        ends, costs = np.empty((0, size)), np.empty(0)
        least = _LEAST_STARTS if self.channel.system.has_only_gates else _CHAIN_STARTS
        while len(costs) < _MOST_STARTS:
            starts = rng.standard_normal((LANES, size))
            if not len(costs):
                starts[0] = 0
            found = descend_each(cost, self._scaled(starts), 0.03 * _SAME_COST, limit=60)
            ends, costs = np.vstack([ends, found[0]]), np.append(costs, found[1])
            agreeing = int((costs < costs.min() + _SAME_COST).sum())
            if len(costs) >= least and agreeing >= _AGREEING:
                break
        require_finite(self.channel, costs.min())
        return ends, costs

    def _scaled(self, starts: Array) -> Array:
        """Give each start the conductance at which its current is as large as the recording's."""
        if self.channel.conductance:
            coarse, space = self._coarse, self._space
            g = self.channel.varied.index(self.channel.conductance)
            own = coarse.sums(space.cells(starts)).curvature[:, g, g]  # ∂I/∂ln G is the current
            with np.errstate(all="ignore"):
                shifts = 0.5 * np.log(coarse.data**2 @ coarse.bins.counts / own)
            starts[:, g] += np.nan_to_num(shifts, posinf=0, neginf=0) / space.spread[g]
        return starts


def _best_of(ends: Array, costs: Array, fine: Cost) -> tuple[Array, int]:
    """The best end, by the fine bins where it has rivals, and how many starts reached it."""
    rivals: list[int] = []
    for index in np.argsort(costs).tolist():
        is_new = all(np.abs(ends[index] - ends[other]).max() > 0.5 for other in rivals)
        if is_new and costs[index] < costs.min() + _NEAR_COST:
            rivals.append(index)
    winners, point = np.array(rivals[:1]), ends[rivals[0]]
    if len(rivals) > 1:
        lanes = np.resize(rivals, LANES)
        points, fine_costs = descend_each(fine, ends[lanes], 0.03 * _SAME_COST, limit=30)
        winners = lanes[fine_costs <= fine_costs.min() + _SAME_COST]
        point = points[fine_costs.argmin()]
    return point, int((np.abs(costs - costs[winners, None]) < _SAME_COST).any(axis=0).sum())
