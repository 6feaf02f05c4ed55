"""Tables of voltage against time: sampled waveforms, and lists of corners or of levels."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from backend import limits
from backend.errors import InputError
from backend.protocols.formats.assembly import Line, Part, tidy
from backend.protocols.formats.draft import Draft, sampling_notes, unstated_notes
from backend.protocols.formats.recovery import recover_parts
from backend.protocols.protocol import Protocol
from backend.protocols.segments import Polyline
from backend.protocols.timeline import Timeline, check_voltages, find_jumps
from backend.records import Array
from backend.tables.writer import row_blocks

# Up to this many corners make segments of their own; more make a curve.
_MOST_CORNERS = 500
_SAMPLES_AT_ONCE = 1 << 17
VOLTAGE_DIGITS = 6


def even_interval(times: Array) -> float | None:
    """The interval of evenly spaced times, which may have lost digits in the file."""
    if len(times) < 2 or not times[-1] > times[0]:
        return None
    interval = (times[-1] - times[0]) / (len(times) - 1)
    # Many rows tell rounding from unevenness; a few typed ones must be as even as they look.
    slack = interval * (0.2 if len(times) >= 200 else 1e-6)
    drift = np.arange(len(times), dtype=float)
    drift *= interval
    drift += times[0]
    drift -= times
    return float(f"{interval:.10g}") if np.abs(drift, out=drift).max() <= slack else None


def sampled_parts(times_ms: Array, voltages_mV: Array) -> list[Part]:
    """A sweep from its samples. Evenly spaced ones each last an interval, the last one too."""
    interval_ms = even_interval(times_ms)
    if interval_ms is not None:
        return recover_parts(voltages_mV, interval_ms)
    check_voltages(voltages_mV)
    # Hold the level up to each jump, since a line across it would be a ramp that nobody drew.
    jumps = find_jumps(voltages_mV)
    gaps = np.diff(times_ms)
    jumps = jumps[gaps[jumps - 1] <= 1.5 * np.median(gaps)]
    times_ms = np.insert(times_ms, jumps, times_ms[jumps])
    return joined_parts(times_ms, np.insert(voltages_mV, jumps, voltages_mV[jumps - 1]))


def joined_parts(times_ms: Array, voltages_mV: Array) -> list[Part]:
    """Straight lines from point to point. A time given twice is a jump."""
    check_voltages(voltages_mV)
    jumps = np.flatnonzero(np.diff(times_ms) == 0) + 1
    limits.require_at_most(len(jumps) + 1, limits.PROTOCOL_SEGMENTS, "The protocol", "segments")
    parts: list[Part] = []
    for first, last in pairwise([0, *jumps.tolist(), len(times_ms)]):
        times, voltages = times_ms[first:last] - times_ms[first], voltages_mV[first:last]
        if len(times) > 1 and voltages.min() == voltages.max():
            parts.append(Line(times[-1], voltages[0], voltages[0]))
        elif len(times_ms) <= _MOST_CORNERS:
            parts += map(Line, np.diff(times), voltages, voltages[1:])
        elif len(times) > 1:
            parts.append(Polyline(tuple(times.tolist()), tuple(voltages.tolist())))
    if not parts:
        raise InputError("The protocol is empty: its times span 0 ms.")
    return parts


def held_parts(times_ms: Array, voltages_mV: Array, notes: list[str]) -> list[Part]:
    """Each level held from its time until the next."""
    durations = np.diff(times_ms).tolist()
    if (interval_ms := even_interval(times_ms)) is not None:
        durations.append(interval_ms)
    else:
        notes.append(f"The last row, at {tidy(times_ms[-1]):g} ms, only marks the end.")
    return list(map(Line, durations, voltages_mV, voltages_mV))


def sample(
    timeline: Timeline, interval_ms: float, rows: slice = slice(None)
) -> tuple[Array, Array, Array]:
    """Each sample's sweep, time from that sweep's start, and voltage."""
    sweeps, times_ms = timeline.sample_times(interval_ms, rows)
    voltages_mV = timeline.voltage(timeline.sweep_starts_ms[sweeps] + times_ms)
    return sweeps, times_ms, np.round(voltages_mV, VOLTAGE_DIGITS, out=voltages_mV)


def write_csv(protocol: Protocol, timeline: Timeline, interval_ms: float) -> Draft:
    count = int(timeline.sample_counts(interval_ms).sum())

    def blocks() -> Iterator[bytes]:
        yield b"sweep,time_ms,voltage_mV\n"
        for first in range(0, count, _SAMPLES_AT_ONCE):
            rows = slice(first, first + _SAMPLES_AT_ONCE)
            yield from row_blocks(sample(timeline, interval_ms, rows))

    return Draft(blocks(), sampling_notes(timeline, interval_ms) + unstated_notes(timeline))
