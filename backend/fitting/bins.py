"""Samples pooled into bins, so that a few thousand nodes stand for a whole recording.

Bins are short after an edge and on a slope, where the current moves, and long on a plateau.
"""

from functools import cached_property

import numpy as np
from msgspec import Struct

from backend.clamp.grid import Grid, Resolution, graded_times, sampling_grid, solver_times
from backend.clamp.responses import respond
from backend.clamp.simulation import accurate_grid, require_finite
from backend.information.recording import edge_resolution_ms
from backend.models.channels import Channel
from backend.protocols.timeline import SAME_TIME_MS, Timeline
from backend.records import Array


class Bins(Struct, frozen=True):
    firsts: Array  # each bin's first sample
    counts: Array
    grid: Grid  # observed at each bin's mean time

    def means(self, values: Array) -> Array:
        return np.add.reduceat(values, self.firsts) / self.counts


def bin_samples(timeline: Timeline, times_ms: Array, resolution: Resolution) -> Bins:
    """Pool rising `times_ms`. No bin reaches across the end of a piece."""
    edges = [
        piece.start_ms
        + (
            graded_times(piece.duration_ms, resolution.first_ms, resolution.growth)
            if piece.is_level
            else solver_times(piece, resolution)
        )
        for piece in timeline.pieces
    ]
    after = np.searchsorted(times_ms, np.concatenate(edges) - SAME_TIME_MS)
    firsts = np.append(0, after[(np.diff(after, prepend=0) > 0) & (after < len(times_ms))])
    counts = np.diff(firsts, append=len(times_ms)).astype(float)
    centres = np.add.reduceat(times_ms, firsts) / counts
    # The centres are steps too, so the solver needs to add few of its own.
    return Bins(firsts, counts, sampling_grid(timeline, resolution.finer(0.4), centres))


class Sampling:
    """The grids and bins for one set of sample times. They take longer to lay than a fit takes,
    and never change, so the cells of a plate share them.

    Args:
        times_ms: Rising, on the timeline's clock, which runs on through sweeps.
        blank_ms: Dropped after each jump; by default the channel's own.
    """

    def __init__(
        self, channel: Channel, timeline: Timeline, times_ms: Array, blank_ms: float | None = None
    ) -> None:
        self._channel, self._timeline, self._times_ms = channel, timeline, times_ms
        self.blank_ms = channel.blank_ms if blank_ms is None else blank_ms
        self.kept = outside_blanking(timeline, times_ms, self.blank_ms)
        self._grid = accurate_grid(channel, timeline, times_ms)

    @cached_property
    def fine(self) -> Bins:
        return self._bins(step_mV=2.0, growth=0.1)

    @cached_property
    def coarse(self) -> Bins:
        return self._bins(step_mV=12.0, growth=0.4)

    def _bins(self, step_mV: float, growth: float) -> Bins:
        first_ms = edge_resolution_ms(self._channel, self.blank_ms, 0.1)
        resolution = Resolution(step_mV, growth, first_ms, self._channel.system.has_only_gates)
        return bin_samples(self._timeline, self._times_ms[self.kept], resolution)

    def simulate(self, channel: Channel, cell: Array) -> Array:
        """The current at every sample, for values of `Channel.varied`."""
        current = respond(channel, self._grid, cell.reshape(-1, 1)).current[:, 0]
        require_finite(channel, current)
        return current


def outside_blanking(timeline: Timeline, times_ms: Array, blank_ms: float) -> Array:
    """Whether each of the rising times is at least `blank_ms` after the last jump."""
    jumps = timeline.jump_times_ms - SAME_TIME_MS
    kept = np.ones(len(times_ms), bool)
    for first, last in np.searchsorted(times_ms, [jumps, jumps + blank_ms]).T.tolist():
        kept[first:last] = False
    return kept
