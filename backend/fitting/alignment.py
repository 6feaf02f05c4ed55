"""Set a recording against its protocol: which sweeps are one cell's, and when each sample fell."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from backend import limits
from backend.errors import InputError
from backend.fitting.recordings import Recording, Sweep
from backend.protocols.library import LIBRARY, library_protocol
from backend.protocols.timeline import SAME_TIME_MS, Timeline, play
from backend.records import Array

_SLACK_SAMPLES = 2.5  # files differ on whether a sweep has a sample at each end
_SLACK_FRACTION = 1e-4


def split_into_cells(
    recording: Recording, timeline: Timeline, protocol_name: str
) -> list[Recording]:
    """One recording, in ms, for each time that the whole protocol was played.

    Raises InputError if the recording's length is not the protocol's.
    """
    for scale in (1.0,) if recording.is_in_ms else (1.0, 1000.0):
        sweeps = [_scaled(sweep, scale) for sweep in recording.sweeps]
        if size := _sweeps_in_a_cell(sweeps, timeline):
            break
    else:
        raise _mismatch(recording, timeline, protocol_name)
    cells = []
    for first in range(0, len(sweeps), size):
        own = tuple(sweeps[first : first + size])
        name = recording.name if size == len(sweeps) else f"{recording.name}: {own[0].label}"
        samples = sum(len(sweep.current) for sweep in own)
        limits.require_at_most(samples, limits.PROTOCOL_SAMPLES, name, "samples")
        cells.append(replace(recording, name=name, sweeps=own, is_in_ms=True))
    return cells


def align(cell: Recording, timeline: Timeline) -> tuple[Array, Array]:
    """The times of one cell's samples on the timeline's clock, and its current at each."""
    starts, durations = timeline.sweep_starts_ms, timeline.sweep_durations_ms
    if len(cell.sweeps) < len(starts):  # one trace runs through all the sweeps
        (sweep,) = cell.sweeps
        times = sweep.times
        if _lasts(sweep, timeline.duration_ms):  # and skips their rests
            joins = np.cumsum(durations) - durations
            times = times + (starts - joins)[np.searchsorted(joins, times + SAME_TIME_MS) - 1]
        inside = times < _span_ms(timeline) - SAME_TIME_MS
        return times[inside], sweep.current[inside].astype(float)
    all_times, currents = [], []
    for sweep, start, duration in zip(cell.sweeps, starts, durations, strict=True):
        times = sweep.times
        inside = times < duration - SAME_TIME_MS
        all_times.append(start + times[inside])
        currents.append(sweep.current[inside])
    return np.concatenate(all_times), np.concatenate(currents, dtype=float)


def _scaled(sweep: Sweep, scale: float) -> Sweep:
    times = None if sweep.uneven_times is None else sweep.uneven_times * scale
    return Sweep(sweep.label, sweep.current, sweep.start * scale, sweep.interval * scale, times)


def _span_ms(timeline: Timeline) -> float:
    return float(timeline.sweep_starts_ms[-1] + timeline.sweep_durations_ms[-1])


def _lasts(sweep: Sweep, duration_ms: float) -> bool:
    slack = max(_SLACK_SAMPLES * sweep.interval, _SLACK_FRACTION * duration_ms)
    return abs(sweep.duration - duration_ms) <= slack


def _fills(sweep: Sweep, duration_ms: float) -> bool:
    """Sweeps side by side in a table share the longest one's times, and end in empty cells."""
    filled = len(sweep.current) - int(np.isnan(sweep.current[::-1]).argmin())
    if _lasts(sweep, duration_ms) or filled == len(sweep.current):
        return _lasts(sweep, duration_ms)
    return _lasts(replace(sweep, current=sweep.current[:filled], uneven_times=None), duration_ms)


def _sweeps_in_a_cell(sweeps: Sequence[Sweep], timeline: Timeline) -> int:
    """0 if the sweeps do not match the protocol."""
    durations = timeline.sweep_durations_ms.tolist()
    repeats, left_over = divmod(len(sweeps), len(durations))
    if not left_over and all(map(_fills, sweeps, durations * repeats)):
        return len(durations)
    for total_ms in (timeline.duration_ms, _span_ms(timeline)):
        if all(_lasts(sweep, total_ms) for sweep in sweeps):
            return 1
    return 0


def _describe(durations: Sequence[float], unit: str) -> str:
    low, high = min(durations), max(durations)
    length = f"{high:,.8g}" if math.isclose(low, high) else f"{low:,.8g} to {high:,.8g}"
    return f"{len(durations)} sweep{'s' * (len(durations) > 1)} of {length} {unit}"


def _mismatch(recording: Recording, timeline: Timeline, protocol_name: str) -> InputError:
    own = [sweep.duration for sweep in recording.sweeps]
    sentences = [
        f"The length of {recording.name} does not match its protocol's: it has "
        f"{_describe(own, 'ms' if recording.is_in_ms else 'ms or s')}, and {protocol_name} has "
        f"{_describe(timeline.sweep_durations_ms.tolist(), 'ms')}."
    ]
    for scale, size in ((1e3, "short"), (1e-3, "long")):
        if _sweeps_in_a_cell([_scaled(sweep, scale) for sweep in recording.sweeps], timeline):
            sentences.append(f"It is 1,000 times too {size}, so its unit of time is likely wrong.")
    matches = [n for n in LIBRARY if _sweeps_in_a_cell(recording.sweeps, play(library_protocol(n)))]
    if matches:
        sentences.append(f"In the library, {' or '.join(matches)} has that length.")
    return InputError(" ".join(sentences))
