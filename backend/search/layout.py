"""The shape of a design: fixed segments, and the stretches of free steps between them."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from backend import limits
from backend.errors import InputError
from backend.protocols.formats.approximation import TIME_STEP_MS, VOLTAGE_STEP_MV
from backend.protocols.library import frame
from backend.protocols.protocol import Family, Protocol
from backend.protocols.rigs import check_rig, rig
from backend.protocols.segments import Ramp, Segment, Step, in_sweep
from backend.protocols.timeline import JUMP_MV, SAME_TIME_MS, check_voltages, play
from backend.records import Array
from backend.search.drawing import Stretch, as_steps, duration_of, parts_of
from backend.search.requests import Constraints

DEFAULT_SEGMENTS = 64
MOST_SEGMENTS = 256  # the descent's work grows with the square of this
_ROOM = 1.5  # of the shortest step, for the average one: so that durations can still differ


class Layout(Struct, frozen=True, dict=True):
    """`slots` are the segments in playing order, with None for each free step.

    Free steps come as an array of two rows, levels and durations. Their `coordinates` are such
    that any values keep to the constraints: a level is centre + reach·sin(u), and a duration is
    the shortest step plus a share v²/Σv² of the spare time.

    Attributes:
        stretches: Where each run of free steps lies among the free steps.
        reaches_mV: 0 for a step that must keep its level, since a locked ramp starts from it.
        drawn: The drawing's own steps, as near as they fit.
    """

    slots: tuple[Segment | None, ...]
    holding_mV: float
    stretches: tuple[slice, ...]
    centres_mV: Array
    reaches_mV: Array
    shortest_ms: float
    free_ms: float
    drawn: Array

    @property
    def count(self) -> int:
        return len(self.centres_mV)

    @cached_property
    def spare_ms(self) -> float:
        return max(self.free_ms - self.count * self.shortest_ms, 0.0)

    def steps(self, coordinates: Array) -> Array:
        shares = coordinates[1] ** 2
        durations = self.shortest_ms + self.spare_ms * shares / shares.sum()
        return np.array([self.centres_mV + self.reaches_mV * np.sin(coordinates[0]), durations])

    def coordinates(self, steps: Array, margin: float = 0.002) -> Array:
        """By default just inside the bounds, since no gradient leads away from a bound itself."""
        heights = (steps[0] - self.centres_mV) / np.maximum(self.reaches_mV, 1e-9)
        extra = np.maximum(steps[1] - self.shortest_ms, margin * self.shortest_ms + 1e-9)
        angles = np.arcsin(heights.clip(margin - 1, 1 - margin))
        return np.array([angles, np.sqrt(extra / extra.mean())])

    def filled(self, steps: Array) -> Protocol:
        """With exactly these steps."""
        free = (Step(ms, mV) for mV, ms in steps.T.tolist())
        segments = tuple(next(free) if slot is None else slot for slot in self.slots)
        return Protocol("design", self.holding_mV, (Family(segments),))

    def playable(self, steps: Array) -> tuple[Protocol, tuple[int, ...]]:
        """On the rigs' grid, with the indices of its fixed segments.

        A change of level too small to count as a jump would escape the blanking, though a real
        cell's capacitance would still answer it. Such a step takes its neighbour's level.
        """
        levels = (np.round(steps[0] / VOLTAGE_STEP_MV) * VOLTAGE_STEP_MV).round(6) + 0.0
        ends = np.round(np.cumsum(steps[1] - self.shortest_ms) / TIME_STEP_MS) * TIME_STEP_MS
        durations = self.shortest_ms + np.diff(ends, prepend=0.0)
        durations[durations.argmax()] += self.free_ms - durations.sum()
        levels = np.where(self.reaches_mV > 0, levels, self.centres_mV)
        rounded, stretches = np.array([levels, durations]), iter(self.stretches)
        segments: list[Segment] = []
        fixed: list[int] = []
        for n, slot in enumerate(self.slots):
            if slot is not None:
                fixed.append(len(segments))
                segments.append(slot)
            elif n == 0 or self.slots[n - 1] is not None:
                own = rounded[:, next(stretches)]
                before = segments[-1] if segments else None
                after = next(iter(self.slots[n + own.shape[1] :]), None)
                for end, neighbour in ((0, before), (-1, after)):
                    is_beside = isinstance(neighbour, Step | Ramp if end == 0 else Step)
                    if is_beside and _is_no_jump(own[0, end], level := _level_of(neighbour)):
                        own[0, end] = level
                segments += _joined(own)
        return Protocol("design", self.holding_mV, (Family(tuple(segments)),)), tuple(fixed)


def _is_no_jump(first_mV: float, second_mV: float) -> bool:
    return abs(first_mV - second_mV) <= JUMP_MV + 1e-9


def _level_of(segment: Any) -> float:
    return in_sweep(segment.level_mV, 0)


def _joined(steps: Array) -> list[Step]:
    """Steps with no jump between take the later level, from which a locked ramp may start."""
    kept: list[tuple[float, float]] = []
    for level, duration in reversed(steps.T.tolist()):
        if kept and _is_no_jump(level, kept[-1][1]):
            kept[-1] = kept[-1][0] + duration, kept[-1][1]
        else:
            kept.append((duration, level))
    return [Step(round(duration, 6), level) for duration, level in reversed(kept)]


def lay_out(constraints: Constraints, usual_steps: int = MOST_SEGMENTS) -> Layout:
    """Raises InputError if no protocol can meet the constraints.

    It has at most `usual_steps` free steps, unless the constraints give a number of segments.
    """
    lowest, highest, shortest = checked_bounds(constraints)
    around = frame(constraints.frame)
    parts = [*around.opening, *parts_of(constraints, around), *around.closing]
    fixed = [part for part in parts if not isinstance(part, Stretch)]
    stretches = [part for part in parts if isinstance(part, Stretch)]
    free_ms = round(constraints.duration_ms - sum(map(duration_of, fixed)), 6)
    named = [f"the {constraints.frame} frame"] * bool(around.segment_count)
    what = " and ".join(named + ["the locked segments"] * (len(fixed) > around.segment_count))
    if free_ms < len(stretches) * shortest - SAME_TIME_MS:
        taken = f", of which {constraints.duration_ms - free_ms:g} ms go to {what}" * bool(what)
        steps = "a step" if len(stretches) == 1 else f"{len(stretches)} steps"
        raise InputError(
            f"The duration is {constraints.duration_ms:g} ms{taken}, so there is no room for "
            f"{steps} of at least {shortest:g} ms. It must be at least "
            f"{constraints.duration_ms - free_ms + len(stretches) * shortest:g} ms."
        )
    most, whose = _most_segments(constraints)
    if most - len(fixed) < len(stretches):
        raise InputError(
            f"{whose} {most} segments, and {len(fixed)} go to {what}, "
            "so too few are left to design."
        )

    wanted = most - len(fixed) if constraints.segments else min(most - len(fixed), usual_steps)
    count = max(min(wanted, int(free_ms / shortest / _ROOM)), len(stretches))
    drawn_ms = np.cumsum([stretch.duration_ms or 1.0 for stretch in stretches])
    ends = np.round(drawn_ms / drawn_ms[-1] * (count - len(stretches))).astype(int)
    counts = (np.diff(ends, prepend=0) + 1).tolist()
    sizes = iter(counts)
    slots: list[Segment | None] = []
    for part in parts:
        slots += [None] * next(sizes) if isinstance(part, Stretch) else [part]
    drawn = np.hstack([as_steps(*pair) for pair in zip(stretches, counts, strict=True)])
    is_held = np.array([
        isinstance(after, Ramp) and after.start_mV is None
        for slot, after in zip(slots, [*slots[1:], None], strict=True)
        if slot is None
    ])  # fmt: skip
    starts = np.cumsum([0, *counts]).tolist()
    layout = Layout(
        slots=tuple(slots),
        holding_mV=constraints.holding_mV,
        stretches=tuple(map(slice, starts, starts[1:])),
        centres_mV=np.where(is_held, drawn[0], (lowest + highest) / 2),
        reaches_mV=np.where(is_held, 0.0, (highest - lowest) / 2),
        shortest_ms=shortest,
        free_ms=free_ms,
        drawn=drawn,
    )
    _check_fixed_parts(layout, constraints, what)
    return layout


def checked_bounds(constraints: Constraints) -> tuple[float, float, float]:
    """The voltage range and the shortest step, drawn in to the grid."""
    duration, shortest = constraints.duration_ms, constraints.shortest_ms
    if not 0 < duration < math.inf:
        raise InputError(f"The duration must be above 0 ms, not {duration:g}.")
    limits.require_at_most(duration, limits.PROTOCOL_DURATION_MS, "The protocol", "ms")
    if abs(math.remainder(duration, TIME_STEP_MS)) > SAME_TIME_MS:
        raise InputError(f"The duration must be a multiple of {TIME_STEP_MS} ms, the rigs' grid.")
    if not 0 < shortest <= limits.PROTOCOL_DURATION_MS:
        raise InputError(f"The shortest step must be a time above 0 ms, not {shortest:g}.")
    low, high = constraints.lowest_mV, constraints.highest_mV
    check_voltages(np.array([low, high, constraints.holding_mV]))
    if high - low <= 2 * JUMP_MV:
        raise InputError(
            f"The voltage range, {low:g} to {high:g} mV, leaves no room for a jump: the highest "
            f"voltage must be more than {2 * JUMP_MV:g} mV above the lowest."
        )

    def up(value: float, grid: float) -> float:
        return round(math.ceil(round(value / grid, 6)) * grid, 6)

    return (
        up(low, VOLTAGE_STEP_MV),
        -up(-high, VOLTAGE_STEP_MV),
        max(up(shortest, TIME_STEP_MS), TIME_STEP_MS),
    )


def _most_segments(constraints: Constraints) -> tuple[int, str]:
    asked = constraints.segments
    if asked is not None and not 1 <= asked <= MOST_SEGMENTS:
        raise InputError(f"The number of segments must be from 1 to {MOST_SEGMENTS}, not {asked}.")
    if constraints.rig is None:
        return asked or DEFAULT_SEGMENTS, "The design may have"
    profile = rig(constraints.rig)
    if asked is None:
        return profile.segments, f"{profile.label} plays"
    if asked > profile.segments:
        raise InputError(f"{profile.label} plays {profile.segments} segments, not {asked}.")
    return asked, "The design may have"


def _check_fixed_parts(layout: Layout, constraints: Constraints, what: str) -> None:
    low, high = constraints.lowest_mV, constraints.highest_mV
    zigzag = np.array([np.pi * (np.arange(layout.count) + 0.5), np.ones(layout.count)])
    example, _ = layout.playable(layout.steps(zigzag))
    least, most = play(example).range_mV
    if least < low - 1e-6 or most > high + 1e-6:
        raise InputError(
            f"The voltage reaches {least if least < low - 1e-6 else most:.4g} mV in {what}, "
            f"outside the range of {low:g} to {high:g} mV. Widen the range."
        )
    if constraints.rig and (broken := [u for u in check_rig(example, constraints.rig) if u.broken]):
        causes = "; ".join(f"{use.label}: {use.text}" for use in broken)
        raise InputError(f"{rig(constraints.rig).label} could not play such a design ({causes}).")
