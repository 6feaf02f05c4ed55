"""Take a drawing apart into the segments that a search must keep and the stretches between."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend.errors import InputError
from backend.protocols.library import FRAMES, Frame
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Ramp, Segment, Step, in_sweep
from backend.protocols.timeline import SAME_TIME_MS, play
from backend.records import Array
from backend.search.requests import Constraints

_STEPS_FOR_A_CURVE = 256


class Stretch(Struct, frozen=True):
    """A part that the search may change, as it was drawn: (levels, durations) of steps."""

    steps: Array

    @property
    def duration_ms(self) -> float:
        return float(self.steps[1].sum())


def duration_of(segment: Segment) -> float:
    return in_sweep(segment.duration_ms, 0)


def parts_of(constraints: Constraints, around: Frame) -> list[Segment | Stretch]:
    """What lies inside the frame, with sweeps written out. There is always a stretch."""
    drawing, locked = constraints.drawing, set(constraints.locked)
    count = sum(len(family.segments) for family in drawing.families) if drawing else 0
    if unknown := locked - set(range(count)):
        raise InputError(
            f"Segment {min(unknown) + 1} cannot be locked: "
            + (f"the protocol has {count}." if drawing else "there is no protocol to start from.")
        )
    played = _written_out(drawing) if drawing else []
    if around.segment_count:
        played = _without_frame(played)
    parts: list[Segment | Stretch] = []
    for index, segment, previous_mV in played:
        if index in locked:
            is_loose = isinstance(segment, Ramp) and segment.start_mV is None and not parts
            if is_loose and previous_mV != (_last_level(around) or constraints.holding_mV):
                segment = replace(segment, start_mV=previous_mV)
            parts.append(segment)
            continue
        steps = _stairs(segment, previous_mV)
        if parts and isinstance(last := parts[-1], Stretch):
            parts[-1] = Stretch(np.hstack([last.steps, steps]))
        else:
            parts.append(Stretch(steps))
    if not any(isinstance(part, Stretch) for part in parts):
        parts.append(Stretch(np.array([[constraints.holding_mV], [0.0]])))
    return parts


def as_steps(stretch: Stretch, count: int) -> Array:
    """Exactly `count` steps: the most alike are joined, or the longest are halved."""
    levels, durations = stretch.steps[0].tolist(), np.maximum(stretch.steps[1], 1e-6).tolist()
    while len(levels) > count:
        mV, ms = np.array(levels), np.array(durations)
        i = int((np.diff(mV) ** 2 * np.sqrt(ms[1:] * ms[:-1] / (ms[1:] + ms[:-1]))).argmin())
        # The last level stays, since a locked ramp may start from it.
        kept = i + 1 if i + 2 == len(levels) or ms[i + 1] > ms[i] else i
        levels[i : i + 2], durations[i : i + 2] = [levels[kept]], [ms[i] + ms[i + 1]]
    while len(levels) < count:
        i = int(np.argmax(durations))
        levels[i : i + 1], durations[i : i + 1] = [levels[i]] * 2, [durations[i] / 2] * 2
    return np.array([levels, durations])


# A segment's index in the drawing (−1 for a rest between sweeps), itself, and the level before.
_Played = tuple[int, Segment, float]


def _written_out(drawing: Protocol) -> list[_Played]:
    starts = iter(play(drawing).sweep_starts_ms.tolist())
    played: list[_Played] = []
    now, level, first = 0.0, drawing.holding_mV, 0
    for family in drawing.families:
        for sweep in range(family.sweeps):
            rest = Step(round(next(starts) - now, 6), drawing.holding_mV)
            for index, segment in [(-1, rest), *enumerate(family.segments, first)]:
                once = _in_sweep(segment, sweep)
                if duration_of(once) > SAME_TIME_MS:
                    played.append((index, once, level))
                    now, level = now + duration_of(once), float(_stairs(once, level)[0, -1])
        first += len(family.segments)
    return played


def _in_sweep(segment: Segment, sweep: int) -> Segment:
    names = {"duration_ms", "level_mV", "start_mV"} & set(segment.__struct_fields__)
    values = {name: getattr(segment, name) for name in names}
    return replace(segment, **{n: in_sweep(v, sweep) for n, v in values.items() if v is not None})


def _without_frame(played: list[_Played]) -> list[_Played]:
    """A drawing that has a frame already must not get a second one."""
    segments = tuple(s if isinstance(s, Step | Ramp) else None for _, s, _ in played)
    first = max(len(f.opening) for f in FRAMES.values() if segments[: len(f.opening)] == f.opening)
    last = min(
        end
        for known in FRAMES.values()
        if segments[(end := len(segments) - len(known.closing)) :] == known.closing
    )
    return played[first:last]


def _last_level(around: Frame) -> float | None:
    return in_sweep(around.opening[-1].level_mV, 0) if around.opening else None


def _stairs(segment: Segment, previous_mV: float) -> Array:
    """Steps that follow a segment, and end on its last level."""
    duration = duration_of(segment)
    if isinstance(segment, Step):
        return np.array([[in_sweep(segment.level_mV, 0)], [duration]])
    timeline = play(Protocol("", previous_mV, (Family((segment,)),)))
    count = 4 if isinstance(segment, Ramp) else _STEPS_FOR_A_CURVE
    levels = timeline.voltage(np.linspace(0, duration, count + 1)[1:])
    return np.array([levels, np.full(count, duration / count)])
