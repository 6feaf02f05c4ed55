"""The shape of a design: fixed segments, and the stretches of free steps between them."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from backend.protocols.formats.approximation import TIME_STEP_MS, VOLTAGE_STEP_MV
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Ramp, Segment, Step, in_sweep
from backend.protocols.timeline import JUMP_MV
from backend.records import Array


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
                if segments and isinstance(before := segments[-1], Step | Ramp):
                    own[0, 0] = _snapped(own[0, 0], before)
                if isinstance(after := next(iter(self.slots[n + own.shape[1] :]), None), Step):
                    own[0, -1] = _snapped(own[0, -1], after)
                segments += _joined(own)
        return Protocol("design", self.holding_mV, (Family(tuple(segments)),)), tuple(fixed)


def _is_no_jump(first_mV: float, second_mV: float) -> bool:
    return abs(first_mV - second_mV) <= JUMP_MV + 1e-9


def _snapped(level_mV: float, neighbour: Step | Ramp) -> float:
    theirs = in_sweep(neighbour.level_mV, 0)
    return theirs if _is_no_jump(level_mV, theirs) else level_mV


def _joined(steps: Array) -> list[Step]:
    """Steps with no jump between take the later level, from which a locked ramp may start."""
    kept: list[tuple[float, float]] = []
    for level, duration in reversed(steps.T.tolist()):
        if kept and _is_no_jump(level, kept[-1][1]):
            kept[-1] = kept[-1][0] + duration, kept[-1][1]
        else:
            kept.append((duration, level))
    return [Step(round(duration, 6), level) for duration, level in reversed(kept)]
