"""Build a protocol from sweeps that a file lists one by one, finding the families among them."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import (
    Increment,
    Polyline,
    Ramp,
    Samples,
    Segment,
    Sines,
    Step,
    Swept,
    in_sweep,
)


class Line(NamedTuple):
    """A step or a ramp in one sweep."""

    duration_ms: float
    start_mV: float
    end_mV: float


Part: TypeAlias = Line | Sines | Polyline | Samples


class Sweep(NamedTuple):
    parts: Sequence[Part]
    interval_ms: float | None = None  # from its start to the next sweep's


def tidy(value: float) -> float:
    """Without the rounding that sums and unit conversions leave in the last digits."""
    return round(float(value), 9) + 0.0


def assemble(
    name: str, holding_mV: float | None, sweeps: Sequence[Sweep], notes: Iterable[str] = ()
) -> Protocol:
    """Without a holding voltage, the protocol holds at its first level."""
    if holding_mV is None:
        holding_mV = _first_level(sweeps[0].parts[0])
    families = []
    for _, alike in groupby(sweeps, _shape):
        members = list(alike)
        segments = _segments([sweep.parts for sweep in members])
        families.append(Family(segments, len(members), members[0].interval_ms))
    return Protocol(name, tidy(holding_mV), tuple(families), " ".join(notes))


def _first_level(part: Part) -> float:
    if isinstance(part, Line):
        return part.start_mV
    return in_sweep(part.level_mV, 0) if isinstance(part, Sines) else float(part.voltages_mV[0])


def swept(values: Iterable[float]) -> Swept:
    """The simplest description of one value in each sweep."""
    listed = tuple(map(tidy, values))
    if len(set(listed)) == 1:
        return listed[0]
    step = tidy(listed[1] - listed[0])
    is_even = all(abs(listed[0] + i * step - value) < 1e-8 for i, value in enumerate(listed))
    return Increment(listed[0], step) if is_even else listed


def _shape(sweep: Sweep) -> tuple[object, ...]:
    return sweep.interval_ms, [_part_shape(part) for part in sweep.parts]


def _part_shape(part: Part) -> object:
    if isinstance(part, Samples):
        return part.interval_ms, part.voltages_mV.tobytes()
    return None if isinstance(part, Line) else part


def _segments(sweeps: list[Sequence[Part]]) -> tuple[Segment, ...]:
    segments: list[Segment] = []
    previous: Swept | None = None
    for parts in zip(*sweeps, strict=True):
        if not isinstance(parts[0], Line):
            segments.append(parts[0])
            previous = None
            continue
        durations, starts, ends = zip(*parts, strict=True)
        start, end = swept(starts), swept(ends)
        if start == end:
            segments.append(Step(swept(durations), end))
        else:
            segments.append(Ramp(swept(durations), end, None if start == previous else start))
        previous = end if min(durations) > 0 else None
    return tuple(segments)
