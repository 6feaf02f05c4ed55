"""Join protocols, and cut them short."""

import numpy as np
from msgspec.structs import replace

from backend.errors import InputError
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Polyline, Ramp, Samples, Segment, Swept, in_sweep
from backend.protocols.timeline import SAME_TIME_MS, Timeline, play

_SWEPT_FIELDS = ("duration_ms", "level_mV", "start_mV")


def appended(first: Protocol, second: Protocol) -> Protocol:
    """`first`, then `second`, with the name and holding voltage of `first`.

    Two single sweeps join into one. Otherwise `second` follows as further families.
    """
    *earlier, last = first.families
    opening, *later = second.families
    opening = _with_fixed_start(opening, play(second))
    if last.sweeps == opening.sweeps == 1 and not (last.interval_ms or opening.interval_ms):
        joined = [Family(last.segments + opening.segments)]
    else:
        joined = [last, opening]
    whole = Protocol(first.name, first.holding_mV, (*earlier, *joined, *later))
    play(whole)
    return whole


def truncated(protocol: Protocol, duration_ms: float) -> Protocol:
    """The first `duration_ms` of recorded time, which leaves out the rests between sweeps.

    A sweep that is cut becomes a family of its own. Samples are cut at the nearest one.
    """
    timeline = play(protocol)
    if not SAME_TIME_MS < duration_ms <= timeline.duration_ms:
        raise InputError(
            f"The protocol lasts {timeline.duration_ms:g} ms, "
            f"so it cannot be cut at {duration_ms:g} ms."
        )
    ends_ms = np.cumsum(timeline.sweep_durations_ms)
    whole = int(np.searchsorted(ends_ms, duration_ms + SAME_TIME_MS))
    remainder_ms = duration_ms - (float(ends_ms[whole - 1]) if whole else 0.0)
    families: list[Family] = []
    wanted = whole
    for family in protocol.families:
        if wanted:
            families.append(first_sweeps(family, min(wanted, family.sweeps)))
        if wanted < family.sweeps:
            if remainder_ms > SAME_TIME_MS:
                cut_ms = float(timeline.sweep_starts_ms[whole]) + remainder_ms
                level_mV = _voltage_before(timeline, cut_ms)
                families.append(_cut_sweep(family, wanted, remainder_ms, level_mV))
            break
        wanted -= family.sweeps
    return Protocol(protocol.name, protocol.holding_mV, tuple(families))


def first_sweeps(family: Family, sweeps: int) -> Family:
    def shortened(segment: Segment) -> Segment:
        lists = {name: value for name, value in _swept(segment).items() if isinstance(value, tuple)}
        return replace(segment, **{name: value[:sweeps] for name, value in lists.items()})

    return Family(tuple(map(shortened, family.segments)), sweeps, family.interval_ms)


def _swept(segment: Segment) -> dict[str, Swept]:
    names = [name for name in _SWEPT_FIELDS if name in segment.__struct_fields__]
    return {name: value for name in names if (value := getattr(segment, name)) is not None}


def _with_fixed_start(family: Family, timeline: Timeline) -> Family:
    """An opening ramp runs from the level before it, which appending would change."""
    ramp = family.segments[0]
    if not isinstance(ramp, Ramp) or ramp.start_mV is not None:
        return family
    starts = tuple(timeline.voltage(timeline.sweep_starts_ms[: family.sweeps]).round(6).tolist())
    fixed = replace(ramp, start_mV=starts[0] if len(set(starts)) == 1 else starts)
    return replace(family, segments=(fixed, *family.segments[1:]))


def _voltage_before(timeline: Timeline, time_ms: float) -> float:
    piece = timeline.pieces[np.searchsorted(timeline.starts_ms, time_ms - SAME_TIME_MS) - 1]
    return round(float(piece.voltage(np.array([time_ms - piece.start_ms]))[0]), 9)


def _cut_sweep(family: Family, sweep: int, left_ms: float, last_mV: float) -> Family:
    kept: list[Segment] = []
    for segment in family.segments:
        values = {name: in_sweep(value, sweep) for name, value in _swept(segment).items()}
        kept.append(replace(segment, **values))
        duration_ms = in_sweep(kept[-1].duration_ms, 0)
        if duration_ms > left_ms - SAME_TIME_MS:
            kept[-1] = _cut_segment(kept[-1], round(left_ms, 6), last_mV)
            break
        left_ms -= duration_ms
    return Family(tuple(kept))


def _cut_segment(segment: Segment, duration_ms: float, last_mV: float) -> Segment:
    if isinstance(segment, Samples):
        count = max(round(duration_ms / segment.interval_ms), 1)
        return replace(segment, voltages_mV=segment.voltages_mV[:count])
    if isinstance(segment, Polyline):
        count = sum(time < duration_ms - SAME_TIME_MS for time in segment.times_ms)
        return Polyline(
            (*segment.times_ms[:count], duration_ms), (*segment.voltages_mV[:count], last_mV)
        )
    if isinstance(segment, Ramp):
        return replace(segment, duration_ms=duration_ms, level_mV=last_mV)
    return replace(segment, duration_ms=duration_ms)
