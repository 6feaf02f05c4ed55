"""Samples pooled into bins, so that a few thousand nodes stand for a whole recording.

Bins are short after an edge and on a slope, where the current moves, and long on a plateau.
"""

import numpy as np
from msgspec import Struct

from backend.clamp.grid import Grid, Resolution, graded_times, sampling_grid, solver_times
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


def outside_blanking(timeline: Timeline, times_ms: Array, blank_ms: float) -> Array:
    """Whether each of the rising times is at least `blank_ms` after the last jump."""
    jumps = timeline.jump_times_ms - SAME_TIME_MS
    kept = np.ones(len(times_ms), bool)
    for first, last in np.searchsorted(times_ms, [jumps, jumps + blank_ms]).T.tolist():
        kept[first:last] = False
    return kept
