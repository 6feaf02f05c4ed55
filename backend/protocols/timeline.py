"""Play a protocol out into pieces of continuous voltage, checking it against the limits."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec import Struct

from backend import limits
from backend.errors import InputError
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import (
    Polyline,
    Ramp,
    Samples,
    Segment,
    Sines,
    Wave,
    in_sweep,
)
from backend.records import Array

# Times closer than this are the same instant: sums of decimal durations carry rounding.
SAME_TIME_MS = 1e-6
# A change of level larger than this, made in no time, is a jump.
JUMP_MV = 1.0
# Between two samples, a change this large is a jump whatever the neighbours do.
_CERTAIN_JUMP_MV = 20.0
# A level run of at least this many samples is a step, which needs no integration.
_LEVEL_RUN = 32
_MOST_WAVES = 100
# Room for one waveform's jumps and level runs, but not for sweeps that multiply them.
_MOST_PIECES = 5 * limits.PROTOCOL_SEGMENTS


class Piece(Struct, frozen=True):
    """A stretch with no jump: straight lines through knots timed from its start, plus waves."""

    start_ms: float
    knots_ms: Array
    knots_mV: Array
    waves: tuple[Wave, ...]
    sweep: int
    scored: bool = True  # false in the rest between sweeps

    @property
    def duration_ms(self) -> float:
        return float(self.knots_ms[-1])

    @property
    def is_level(self) -> bool:
        return not self.waves and len(self.knots_mV) == 2 and self.knots_mV[0] == self.knots_mV[1]

    @property
    def ends_mV(self) -> tuple[float, float]:
        first, last = self.voltage(self.knots_ms[[0, -1]]) if self.waves else self.knots_mV[[0, -1]]
        return float(first), float(last)

    def voltage(self, elapsed_ms: Array) -> Array:
        voltage = np.interp(elapsed_ms, self.knots_ms, self.knots_mV)
        for wave in self.waves:
            angle = 2e-3 * np.pi * wave.frequency_Hz * elapsed_ms + wave.phase_rad
            voltage += wave.amplitude_mV * np.sin(angle)
        return voltage

    def outline_ms(self, points_per_cycle: int = 24) -> Array:
        """Times, from the piece's start, through which straight lines follow its voltage."""
        if not self.waves:
            return self.knots_ms
        count = math.ceil(_cycles(self.waves, self.duration_ms) * points_per_cycle)
        return np.linspace(0, self.duration_ms, max(count, 8) + 1)


class Timeline(Struct, frozen=True, dict=True):
    """Pieces in playing order. Each covers [start, end); times run on through sweeps and rests."""

    holding_mV: float
    pieces: tuple[Piece, ...]
    sweep_starts_ms: Array
    sweep_durations_ms: Array

    @property
    def duration_ms(self) -> float:
        """The recorded time: all sweeps, without the rests between them."""
        return round(float(self.sweep_durations_ms.sum()), 6)

    @cached_property
    def starts_ms(self) -> Array:
        return np.array([piece.start_ms for piece in self.pieces])

    @cached_property
    def jumps_mV(self) -> Array:
        """The change of voltage at the start of each piece."""
        first, last = np.array([piece.ends_mV for piece in self.pieces]).T
        return first - np.append(self.holding_mV, last[:-1])

    @property
    def jump_times_ms(self) -> Array:
        return self.starts_ms[np.abs(self.jumps_mV) > JUMP_MV]

    @cached_property
    def range_mV(self) -> tuple[float, float]:
        voltages = self.outline()[1]
        return float(voltages.min()), float(voltages.max())

    @property
    def warnings(self) -> list[str]:
        (low, high), (usual_low, usual_high) = self.range_mV, limits.USUAL_VOLTAGES_MV
        if low > usual_low - 0.05 and high < usual_high + 0.05:
            return []
        return [
            f"The voltage spans {low:.4g} to {high:.4g} mV, "
            f"beyond the usual {usual_low} to {usual_high} mV."
        ]

    def split(self, times_ms: Array) -> list[slice]:
        """For each piece, the part of the rising `times_ms` that falls in it."""
        return [slice(*ends) for ends in pairwise(self._edges(times_ms).tolist())]

    def _edges(self, times_ms: Array) -> Array:
        inner = np.searchsorted(times_ms, self.starts_ms[1:] - SAME_TIME_MS)
        return np.concatenate([[0], inner, [len(times_ms)]])

    def voltage(self, times_ms: Array) -> Array:
        """The voltage at rising times. At a jump it is the new level."""
        voltages = np.empty(len(times_ms))
        edges = self._edges(times_ms)
        for index in np.flatnonzero(np.diff(edges)).tolist():
            piece, part = self.pieces[index], slice(edges[index], edges[index + 1])
            if piece.is_level:
                voltages[part] = piece.knots_mV[0]
            else:
                voltages[part] = piece.voltage(times_ms[part] - piece.start_ms)
        return voltages

    def outline(self) -> tuple[Array, Array]:
        """Times and voltages of a line that draws the protocol, with upright jumps."""
        drawn = [(piece, piece.outline_ms()) for piece in self.pieces]
        return (
            np.concatenate([piece.start_ms + elapsed for piece, elapsed in drawn]),
            np.concatenate([piece.voltage(elapsed) for piece, elapsed in drawn]),
        )

    def sample_counts(self, interval_ms: float) -> Array:
        """How many samples each sweep has. Raises InputError past the limit."""
        if not 0 < interval_ms < math.inf:
            raise InputError(f"The sampling interval must be above 0 ms, not {interval_ms:g}.")
        counts = np.maximum(np.ceil((self.sweep_durations_ms - SAME_TIME_MS) / interval_ms), 1)
        subject = f"Sampled every {interval_ms:g} ms, the protocol"
        limits.require_at_most(counts.sum(), limits.PROTOCOL_SAMPLES, subject, "samples")
        return counts.astype(int)

    def sample_times(self, interval_ms: float, rows: slice = slice(None)) -> tuple[Array, Array]:
        """Each sample's sweep, and its time from that sweep's start; or those of `rows` alone."""
        firsts = np.append(0, np.cumsum(self.sample_counts(interval_ms)))
        first, end, _ = rows.indices(firsts[-1])
        counts = np.diff(firsts.clip(first, end))
        times_ms = np.arange(first, end, dtype=float)
        times_ms -= np.repeat(firsts[:-1], counts)
        times_ms *= interval_ms
        return np.repeat(np.arange(len(counts)), counts), np.round(times_ms, 9, out=times_ms)


def play(protocol: Protocol) -> Timeline:
    """Raises InputError if the protocol is empty, malformed or past a limit."""
    _check_size(protocol)
    check_voltages(np.array([protocol.holding_mV]))
    pieces: list[Piece] = []
    starts: list[float] = []
    durations: list[float] = []
    now = due = 0.0
    level = protocol.holding_mV
    for family in protocol.families:
        for index in range(family.sweeps):
            sweep = len(starts)
            if due > now + SAME_TIME_MS:
                level = protocol.holding_mV
                pieces.append(Piece(now, *_line(due - now, level, level), (), sweep - 1, False))
                now = due
            starts.append(now)
            for segment in family.segments:
                waves = segment.waves if isinstance(segment, Sines) else ()
                for knots_ms, knots_mV in _knots(segment, index, level):
                    pieces.append(Piece(now, knots_ms, knots_mV, waves, sweep))
                    now += pieces[-1].duration_ms
                    level = pieces[-1].ends_mV[1]
                limits.require_at_most(
                    len(pieces), _MOST_PIECES, "The protocol", "jumps and levels"
                )
            durations.append(now - starts[-1])
            due = starts[-1] + (family.interval_ms or 0.0)
    if not any(piece.scored for piece in pieces):
        raise InputError(f"The protocol '{protocol.name}' is empty: it lasts 0 ms.")
    limits.require_at_most(round(now, 3), limits.PROTOCOL_DURATION_MS, "The protocol", "ms")
    timeline = Timeline(protocol.holding_mV, tuple(pieces), np.array(starts), np.array(durations))
    check_voltages(np.array(timeline.range_mV))
    return timeline


def _line(duration_ms: float, start_mV: float, end_mV: float) -> tuple[Array, Array]:
    return np.array([0.0, duration_ms]), np.array([start_mV, end_mV], dtype=float)


def _cycles(waves: tuple[Wave, ...], duration_ms: float) -> float:
    return max((abs(wave.frequency_Hz) for wave in waves), default=0.0) * duration_ms / 1000


def _knots(segment: Segment, sweep: int, previous_mV: float) -> Iterator[tuple[Array, Array]]:
    if isinstance(segment, Samples):
        yield from _sampled_knots(segment)
    elif isinstance(segment, Polyline):
        yield np.array(segment.times_ms, dtype=float), np.array(segment.voltages_mV, dtype=float)
    elif (duration := in_sweep(segment.duration_ms, sweep)) > SAME_TIME_MS:
        start = end = in_sweep(segment.level_mV, sweep)
        if isinstance(segment, Ramp):
            start = previous_mV if segment.start_mV is None else in_sweep(segment.start_mV, sweep)
        yield _line(duration, start, end)


def find_jumps(voltages_mV: Array) -> Array:
    """The samples that a jump leads up to, as opposed to a slope."""
    changes = np.abs(np.diff(voltages_mV, prepend=voltages_mV[0], append=voltages_mV[-1]))
    large = np.flatnonzero(changes > JUMP_MV)
    neighbours = np.maximum(changes[large - 1], changes[large + 1])
    jumps = large[(changes[large] > _CERTAIN_JUMP_MV) | (changes[large] > 4 * neighbours)]
    limits.require_at_most(len(jumps), limits.PROTOCOL_SEGMENTS, "The waveform", "jumps")
    return jumps


def _sampled_knots(segment: Samples) -> Iterator[tuple[Array, Array]]:
    """Cut samples at their jumps, since interpolating across one would invent a ramp."""
    voltages = np.asarray(segment.voltages_mV, dtype=float)
    check_voltages(voltages)
    jumps = find_jumps(voltages)
    is_jump = np.zeros(len(voltages) + 1, bool)
    is_jump[jumps] = True

    moves = np.flatnonzero(np.concatenate([[True], voltages[1:] != voltages[:-1], [True]]))
    is_run = np.diff(moves) >= _LEVEL_RUN
    if is_run.sum() > limits.PROTOCOL_SEGMENTS:  # a slow slope in coarse digits, not steps
        is_run[:] = False
    run_ends = moves[1:][is_run]
    run_ends -= ~is_jump[run_ends] & (run_ends < len(voltages))  # a slope leaves its last sample
    cuts = np.unique(np.concatenate([[0, len(voltages)], jumps, moves[:-1][is_run], run_ends]))
    for first, last in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True):
        held = last == len(voltages) or is_jump[last]
        knots = np.append(voltages[first:last], voltages[last - 1 if held else last])
        if np.ptp(knots) == 0:
            yield _line((last - first) * segment.interval_ms, knots[0], knots[0])
        else:
            yield np.arange(len(knots)) * segment.interval_ms, knots


def check_voltages(voltages_mV: Array) -> None:
    if not np.isfinite(voltages_mV).all():
        raise InputError("The protocol has a voltage that is not a number.")
    extreme = max(voltages_mV.min(), voltages_mV.max(), key=abs)
    if abs(extreme) > limits.VOLTAGE_MV:
        raise InputError(
            f"The protocol reaches {extreme:.6g} mV; the limit is ±{limits.VOLTAGE_MV} mV."
        )


def _check_size(protocol: Protocol) -> None:
    families = protocol.families
    if not families or not all(family.segments and family.sweeps > 0 for family in families):
        raise InputError(f"The protocol '{protocol.name}' is empty: it has no segments to play.")
    segments = sum(family.sweeps * len(family.segments) for family in families)
    limits.require_at_most(segments, limits.PROTOCOL_SEGMENTS, "The protocol", "segments")
    points = 0.0
    for family in families:
        if not 0 <= (family.interval_ms or 0) < math.inf:
            raise InputError("The interval between sweeps must be 0 ms or more.")
        for number, segment in enumerate(family.segments, 1):
            points += _checked_points(segment, family, f"Segment {number}")
    limits.require_at_most(points, limits.PROTOCOL_SAMPLES, "The protocol", "samples")


def _checked_points(segment: Segment, family: Family, subject: str) -> float:
    """How many points the segment needs over all sweeps, if it is well formed."""
    if isinstance(segment, Samples):
        if np.ndim(segment.voltages_mV) != 1 or not 0 < segment.duration_ms < math.inf:
            raise InputError(f"{subject} needs a list of samples and an interval above 0 ms.")
        return family.sweeps * len(segment.voltages_mV)
    if isinstance(segment, Polyline):
        times = segment.times_ms
        if len(times) < 2 or len(times) != len(segment.voltages_mV):
            raise InputError(f"{subject} needs two or more landmarks, each a time and a voltage.")
        if times[0] != 0 or not (np.diff(times) > 0).all():
            raise InputError(f"{subject} needs landmark times that rise from 0 ms.")
        return family.sweeps * len(times)
    for value in (segment.duration_ms, segment.level_mV, getattr(segment, "start_mV", None)):
        if isinstance(value, tuple | list) and len(value) != family.sweeps:
            raise InputError(f"{subject} lists {len(value)} values for {family.sweeps} sweeps.")
    for wave in getattr(segment, "waves", ()):
        if not math.isfinite(wave.amplitude_mV + wave.frequency_Hz + wave.phase_rad):
            raise InputError(f"{subject} has a sine with a value that is not a number.")
    durations = [in_sweep(segment.duration_ms, sweep) for sweep in range(family.sweeps)]
    for duration in durations:
        if not -SAME_TIME_MS <= duration < math.inf:
            raise InputError(f"{subject} lasts {duration:g} ms; a duration must be 0 or more.")
    if not isinstance(segment, Sines):
        return 0
    limits.require_at_most(len(segment.waves), _MOST_WAVES, subject, "sines")
    return 24 * _cycles(segment.waves, sum(durations))
