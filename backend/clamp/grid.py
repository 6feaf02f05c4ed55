"""The times at which a protocol is simulated.

A level needs few nodes, graded after its edge, so a few thousand with quadrature weights stand
for a million samples. A curve gets steps that follow its slope and its bends.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend import limits
from backend.protocols.timeline import JUMP_MV, SAME_TIME_MS, Piece, Timeline
from backend.records import Array

_SHORTEST_STEP_MS = 1e-18  # in place of 0, at a sample that falls on a jump


class Resolution(Struct, frozen=True):
    step_mV: float  # the most that the voltage moves in one step
    growth: float  # how much longer, as a fraction, each step may be than the one before
    first_ms: float  # the time scale resolved just after an edge
    exact_levels: bool  # whether any step is exact at a fixed voltage, as it is for gates

    def finer(self, factor: float) -> "Resolution":
        return Resolution(
            self.step_mV / factor, self.growth / factor, self.first_ms / factor, self.exact_levels
        )


class Grid(Struct, frozen=True):
    """Steps in playing order, in one run for each piece. Results come at the observed ones."""

    holding_mV: float
    run_ends: Array  # the index after each run's last step
    run_is_level: Array
    run_start_mV: Array
    steps_ms: Array
    voltages_mV: Array  # at each step's end
    slots: Array  # each step's index among the observed, or −1
    times_ms: Array  # of the observed
    weights_ms: Array  # of the observed: the recorded time that each stands for

    @property
    def observed_mV(self) -> Array:
        return self.voltages_mV[self.slots >= 0]

    def until(self, cut_ms: float) -> "Grid":
        """The beginning of this grid, up to one of its cuts."""
        count = max(int(np.searchsorted(self.times_ms, cut_ms - SAME_TIME_MS / 2)), 1)
        steps = np.flatnonzero(self.slots >= 0)[count - 1] + 1
        run_ends = np.append(self.run_ends[self.run_ends < steps], steps)
        times, weights = self.times_ms[:count], self.weights_ms[:count]
        return replace(self, run_ends=run_ends, times_ms=times, weights_ms=weights)


# One piece's nodes: times from its start, and weights, which are negative where unobserved.
_Nodes = tuple[Array, Array]


def quadrature_grid(
    timeline: Timeline, resolution: Resolution, blank_ms: float = 0.0, cuts_ms: Sequence[float] = ()
) -> Grid:
    """Nodes for integrals over the recorded time, less `blank_ms` after each jump.

    No node's weight reaches across one of `cuts_ms`, so the integral up to each is right too.
    """
    cuts = np.asarray(cuts_ms, dtype=float)
    nodes, blanked_until = [], -math.inf
    for piece, jump, part in zip(
        timeline.pieces, timeline.jumps_mV.tolist(), timeline.split(cuts), strict=True
    ):
        if abs(jump) > JUMP_MV:
            blanked_until = piece.start_ms + blank_ms
        duration = piece.duration_ms
        start = max(blanked_until - piece.start_ms, 0.0) if piece.scored else duration
        inside = [
            cut for cut in (cuts[part] - piece.start_ms).tolist() if cut > start + SAME_TIME_MS
        ]
        edges = [start, *inside, duration] if start < duration - SAME_TIME_MS else []
        nodes.append((_level_nodes if piece.is_level else _curve_nodes)(piece, resolution, edges))
    elapsed, weights = map(np.concatenate, zip(*nodes, strict=True))
    counts = np.array([len(times) for times, _ in nodes])
    return _assemble(timeline, counts, elapsed, weights >= 0, weights[weights >= 0])


def sampling_grid(timeline: Timeline, resolution: Resolution, times_ms: Array) -> Grid:
    """A grid that is observed at exactly these rising times, each with a weight of 1."""
    parts = timeline.split(times_ms)
    counts = np.array([part.stop - part.start for part in parts])
    wanted = times_ms - np.repeat(timeline.starts_ms, counts)
    wanted.clip(0, np.repeat([piece.duration_ms for piece in timeline.pieces], counts), out=wanted)
    needed = [solver_times(piece, resolution) for piece in timeline.pieces]
    places = np.concatenate(
        [
            p.start + wanted[p].searchsorted(own, "right")
            for p, own in zip(parts, needed, strict=True)
        ]
    )
    return _assemble(
        timeline,
        counts + [len(own) for own in needed],
        elapsed_ms=np.insert(wanted, places, np.concatenate(needed)),
        observed=np.insert(np.ones(len(wanted), bool), places, False),
        weights_ms=np.broadcast_to(1.0, len(wanted)),
    )


def solver_times(piece: Piece, resolution: Resolution) -> Array:
    """The ends of the steps that accuracy alone asks for."""
    if not piece.is_level:
        return _curve_times(piece, resolution)
    if resolution.exact_levels:
        return np.array([piece.duration_ms])
    return graded_times(piece.duration_ms, resolution.first_ms, resolution.growth)


def graded_times(duration_ms: float, first_ms: float, growth: float) -> Array:
    span = math.log1p(duration_ms / first_ms)
    count = math.ceil(span / growth)
    times = first_ms * np.expm1(np.arange(1, count + 1) * (span / count))
    times[-1] = duration_ms
    return times


@cache
def _gauss(count: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def _unobserved(times: Array) -> _Nodes:
    return times, np.full(len(times), -1.0)


def _level_nodes(piece: Piece, resolution: Resolution, edges: list[float]) -> _Nodes:
    """Gauss's rule in the logarithm of time, in which every relaxation has the same width."""
    if not edges:
        return _unobserved(solver_times(piece, resolution))
    first = resolution.first_ms
    times, weights = [], []
    if edges[0] > 0 and not resolution.exact_levels:
        times.append(graded_times(edges[0], edges[0] / 8, 1.5 * resolution.growth))
        weights.append(np.full(len(times[0]), -1.0))
    for start, end in pairwise(edges):
        span = math.log((end + first) / (start + first))
        fractions, shares = _gauss(math.ceil(span / resolution.growth) + 1)
        shifted = (start + first) * np.exp(span * fractions)
        times.append(shifted - first)
        weights.append(shifted * (span * shares))
    return np.concatenate([*times, edges[-1:]]), np.concatenate([*weights, [-1.0]])


def _curve_nodes(piece: Piece, resolution: Resolution, edges: list[float]) -> _Nodes:
    """The trapezium rule on the solver's steps. A cut has a node for each of its sides."""
    times = _curve_times(piece, resolution)
    if not edges:
        return _unobserved(times)
    times = np.sort(np.concatenate([times[:-1], edges, np.subtract(edges[1:-1], SAME_TIME_MS)]))
    widths = np.diff(times, prepend=0.0) * (times > edges[0])
    weights = (widths + np.append(widths[1:], 0.0)) / 2
    return times, np.where(times >= edges[0], weights, -1.0)


def _curve_times(piece: Piece, resolution: Resolution) -> Array:
    outline = piece.outline_ms(48)
    lengths = np.diff(outline)
    slopes = np.diff(piece.voltage(outline)) / lengths
    # A chord of length h strays from the curve by h²·V''/8; allow a twentieth of a step.
    signed = np.diff(slopes, prepend=slopes[0], append=slopes[-1])
    turns = np.abs(signed)
    # A bend turns one way at both ends of a line; a lone corner or a zigzag of noise does not.
    bends = np.minimum(turns[:-1], turns[1:]) * (signed[:-1] * signed[1:] > 0) / lengths
    density = np.maximum(
        np.abs(slopes) / resolution.step_mV, np.sqrt(2.5 * bends / resolution.step_mV)
    )

    # After the start or a fast stretch the states still relax, so steps grow only gradually.
    growth = resolution.growth / 2
    own = 1 / np.maximum(density, 1e-12)
    left_behind = np.append(resolution.first_ms * growth, own[:-1] - growth * outline[1:-1])
    first = np.minimum(np.minimum.accumulate(left_behind) + growth * outline[:-1], own)
    growing = np.minimum(lengths, (own - first) / growth)
    while_growing = np.log1p(growth * growing / first) / growth
    counts = while_growing + (lengths - growing) / own
    ends = np.cumsum(counts)
    limits.require_at_most(round(ends[-1]), limits.PROTOCOL_SAMPLES, "The protocol", "steps")

    targets = np.linspace(0, ends[-1], math.ceil(ends[-1]), endpoint=False)[1:]
    line = np.searchsorted(ends, targets)
    into = targets - (ends - counts)[line]
    graded = np.minimum(into, while_growing[line])
    times = outline[line] + first[line] / growth * np.expm1(growth * graded)
    times += (into - graded) * own[line]
    # Land on each corner that a step would otherwise cut.
    local_step = np.minimum(first[1:], own[:-1])
    corners = outline[1:-1][turns[1:-1] * local_step > resolution.step_mV / 2]
    return np.unique(np.concatenate([times, corners, outline[-1:]]))


def _assemble(
    timeline: Timeline, counts: Array, elapsed_ms: Array, observed: Array, weights_ms: Array
) -> Grid:
    """`counts` has each piece's nodes, which `elapsed_ms` times from its start. Works in place."""
    pieces, run_ends = timeline.pieces, np.cumsum(counts, dtype=np.int64)
    run_starts = run_ends - counts
    is_level = np.array([piece.is_level for piece in pieces], np.int64)
    start_mV = np.array([piece.ends_mV[0] for piece in pieces])
    voltages = np.repeat(start_mV, counts)
    for curve in np.flatnonzero(is_level == 0).tolist():
        run = slice(run_starts[curve], run_ends[curve])
        voltages[run] = pieces[curve].voltage(elapsed_ms[run])
    steps = np.empty_like(elapsed_ms)
    np.subtract(elapsed_ms[1:], elapsed_ms[:-1], out=steps[1:])
    steps[run_starts] = elapsed_ms[run_starts]
    elapsed_ms += np.repeat(timeline.starts_ms, counts)
    slots = np.full(len(steps), -1, np.int64)
    slots[observed] = np.arange(len(weights_ms))
    return Grid(
        holding_mV=timeline.holding_mV,
        run_ends=run_ends,
        run_is_level=is_level,
        run_start_mV=start_mV,
        steps_ms=np.maximum(steps, _SHORTEST_STEP_MS, out=steps),
        voltages_mV=voltages,
        slots=slots,
        times_ms=elapsed_ms[observed],
        weights_ms=weights_ms,
    )
