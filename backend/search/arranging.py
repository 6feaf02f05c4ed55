"""From a design's constraints to its layout, or to the reason why none can meet them."""

import math

import numpy as np

from backend import limits
from backend.errors import InputError
from backend.protocols.formats.approximation import TIME_STEP_MS, VOLTAGE_STEP_MV
from backend.protocols.library import frame
from backend.protocols.rigs import check_rig, rig
from backend.protocols.segments import Ramp, Segment
from backend.protocols.timeline import JUMP_MV, SAME_TIME_MS, check_voltages, play
from backend.search.drawing import Stretch, as_steps, duration_of, parts_of
from backend.search.layout import Layout
from backend.search.requests import Constraints

DEFAULT_SEGMENTS = 64
MOST_SEGMENTS = 256  # the descent's work grows with the square of this
_ROOM = 1.5  # of the shortest step, for the average one: so that durations can still differ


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
    counts = _share_out(min(wanted, int(free_ms / shortest / _ROOM)), stretches)
    sizes = iter(counts)
    slots: list[Segment | None] = []
    for part in parts:
        slots += [None] * next(sizes) if isinstance(part, Stretch) else [part]
    drawn = np.hstack([as_steps(*pair) for pair in zip(stretches, counts, strict=True)])
    # A locked ramp with no start of its own begins at the level of the step before it.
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


def _share_out(steps: int, stretches: list[Stretch]) -> list[int]:
    """One step for each stretch, and the rest by their drawn lengths."""
    drawn_ms = np.cumsum([stretch.duration_ms or 1.0 for stretch in stretches])
    ends = np.round(drawn_ms / drawn_ms[-1] * max(steps - len(stretches), 0)).astype(int)
    return (np.diff(ends, prepend=0) + 1).tolist()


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
    # The hardest such design to play: every free step jumps across the whole range.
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
