"""The nearest steps and ramps to a protocol, for formats that hold nothing else, and the error."""

import heapq
import math
from collections.abc import Sequence
from enum import Enum
from itertools import groupby, pairwise

import numpy as np
from msgspec import Struct

from backend.protocols.formats.assembly import Line, tidy
from backend.protocols.formats.draft import Approximation, Inexact
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import SAME_TIME_MS, Piece, Timeline
from backend.records import Array

SAME_VOLTAGE_MV = 1e-6
# The grid of a format whose numbers have one decimal.
TIME_STEP_MS = VOLTAGE_STEP_MV = 0.1
_POINTS_PER_CYCLE = 48
_POINTS_PER_LINE = 13
# Segments are not spent on getting closer than this.
_CLOSE_ENOUGH_MV = 0.1
_STAIR_MV = 0.5


class Cause(Enum):
    """Why a format cannot hold a protocol."""

    SLOPES = "it holds only steps, and the protocol has ramps or curves"
    SINES = "it holds only steps and ramps, and the protocol has sines"
    BENDS = "it has too few segments to follow every bend"
    ENTRY = "a ramp or a curve starts with a jump, which takes a step before it"
    TIMES = f"times must be multiples of {TIME_STEP_MS} ms"
    VOLTAGES = f"voltages must be multiples of {VOLTAGE_STEP_MV} mV"


class Deviation(Struct):
    """How far the lines are from the protocol. With no causes, they are the protocol."""

    causes: set[Cause] = set()
    largest_mV: float = 0.0
    shift_ms: float = 0.0
    _squares: float = 0.0
    _duration_ms: float = 0.0

    def add(self, times_ms: Array, errors_mV: Array) -> None:
        """Count errors that run straight from each time to the next."""
        left, right = errors_mV[:-1], errors_mV[1:]
        self._squares += float(np.diff(times_ms) @ (left * left + left * right + right * right)) / 3
        self._duration_ms += float(times_ms[-1] - times_ms[0])
        self.largest_mV = max(self.largest_mV, float(np.abs(errors_mV).max()))

    def refusal(self, file_kind: str, nearest: Protocol) -> Inexact | None:
        if not self.causes:
            return None
        rms_mV = math.sqrt(self._squares / self._duration_ms)
        offer = Approximation(nearest, tidy(self.largest_mV), tidy(rms_mV), tidy(self.shift_ms))
        causes = "; ".join(cause.value for cause in Cause if cause in self.causes)
        return Inexact(f"{file_kind} cannot hold this protocol exactly: {causes}.", offer)


def recorded_sweeps(timeline: Timeline) -> list[list[Piece]]:
    scored = (piece for piece in timeline.pieces if piece.scored)
    return [list(pieces) for _, pieces in groupby(scored, lambda piece: piece.sweep)]


def joined_sweeps(timeline: Timeline) -> list[Piece]:
    """Every piece, rests too, with a level that runs on from one sweep to the next as one."""
    pieces = [timeline.pieces[0]]
    for piece in timeline.pieces[1:]:
        last = pieces[-1]
        if piece.is_level and last.is_level and piece.knots_mV[0] == last.knots_mV[0]:
            knots_ms = np.array([0, last.duration_ms + piece.duration_ms])
            pieces[-1] = Piece(last.start_ms, knots_ms, last.knots_mV, (), last.sweep)
        else:
            pieces.append(piece)
    return pieces


def line_count(pieces: Sequence[Piece]) -> int:
    """The steps and ramps that these pieces are, with a sum of sines as one."""
    return sum(len(_corners(piece)) - 1 for piece in pieces)


def ramp_entries(pieces: Sequence[Piece], holding_mV: float) -> list[bool]:
    """For each piece, whether it is a slope that starts with a jump."""
    levels = [holding_mV, *(piece.ends_mV[1] for piece in pieces)]
    return [
        not piece.is_level and abs(piece.ends_mV[0] - level) > SAME_VOLTAGE_MV
        for piece, level in zip(pieces, levels, strict=False)
    ]


def ramps(pieces: Sequence[Piece], most: int, deviation: Deviation) -> list[Line]:
    """At most `most` steps and ramps, which must be enough for one a piece."""
    lines: list[Line] = []
    for piece, (times, voltages) in zip(pieces, _knots(pieces, most, deviation), strict=True):
        _compare(piece, times, voltages, deviation)
        lines += map(Line, np.diff(times), voltages, voltages[1:])
    return lines


def ramps_on_grid(
    pieces: Sequence[Piece], most: int, holding_mV: float, deviation: Deviation
) -> list[Line]:
    """Like `ramps`, for a rig whose ramps start from the previous level.

    A slope that starts with a jump needs the shortest of steps before it, which `most` must allow.
    """
    entries = ramp_entries(pieces, holding_mV)
    if any(entries):
        deviation.causes.add(Cause.ENTRY)
    lines: list[Line] = []
    tick, now_ms = 0, 0.0
    all_knots = _knots(pieces, most - sum(entries), deviation)
    for piece, (times, voltages), is_entered in zip(pieces, all_knots, entries, strict=True):
        if is_entered:  # the step takes the place of the slope's first tick
            times = np.insert(times, 1, min(TIME_STEP_MS, times[1] / 2))
            voltages = np.insert(voltages, 0, voltages[0])
        ticks = [tick]
        for time_ms in times[1:]:
            ticks.append(max(round((now_ms + time_ms) / TIME_STEP_MS), ticks[-1] + 1))
        edges_ms = np.array(ticks) * TIME_STEP_MS
        levels = np.round(voltages / VOLTAGE_STEP_MV) * VOLTAGE_STEP_MV
        shifts_ms = np.abs(edges_ms - now_ms - times)
        is_curve = piece.waves or len(times) - is_entered < len(_corners(piece))
        if is_curve:  # only its end is an edge; moving its knots shows in the voltage
            shifts_ms = shifts_ms[-1:]
        if shifts_ms.max() > SAME_TIME_MS:
            deviation.causes.add(Cause.TIMES)
            deviation.shift_ms = max(deviation.shift_ms, float(shifts_ms.max()))
        if not is_curve and np.abs(levels - voltages).max() > SAME_VOLTAGE_MV:
            deviation.causes.add(Cause.VOLTAGES)
        stretched = np.interp(edges_ms, edges_ms[[0, -1]], [0, piece.duration_ms])
        _compare(piece, stretched, levels, deviation)
        lines += map(Line, np.diff(edges_ms), levels, levels[1:])
        tick, now_ms = ticks[-1], now_ms + piece.duration_ms
    return lines


def stairs(pieces: Sequence[Piece], most: int, deviation: Deviation) -> list[Line]:
    """Steps alone, with about `most` of them shared among the slopes."""
    outlines = [_outline(piece) for piece in pieces]
    travel_mV = sum(np.abs(np.diff(voltages)).sum() for _, voltages in outlines)
    rise_mV = max(_STAIR_MV, travel_mV / most)
    lines: list[Line] = []
    for piece, (times, voltages) in zip(pieces, outlines, strict=True):
        if not piece.is_level:
            deviation.causes.add(Cause.SLOPES)
        travelled = np.append(0, np.cumsum(np.abs(np.diff(voltages))))
        marks = np.linspace(0, travelled[-1], math.ceil(travelled[-1] / rise_mV) + 1)[1:-1]
        inner = np.round(np.interp(marks, travelled, times), 3)
        inner = inner[(inner > 0) & (inner < times[-1] - 1e-3)]
        edges = np.unique(np.concatenate([[0], inner, times[-1:]]))
        for start, end in pairwise(edges):
            within = times[np.searchsorted(times, start, "right") : np.searchsorted(times, end)]
            span = np.concatenate([[start], within, [end]])
            wanted = piece.voltage(span)
            level = wanted[0] if piece.is_level else round((wanted.min() + wanted.max()) / 2, 3)
            deviation.add(span, wanted - level)
            lines.append(Line(end - start, level, level))
    return lines


def _outline(piece: Piece) -> tuple[Array, Array]:
    if not piece.waves:
        return piece.knots_ms, piece.knots_mV
    times = piece.outline_ms(_POINTS_PER_CYCLE)
    return times, piece.voltage(times)


def _corners(piece: Piece) -> Array:
    """The knots at which a piece's straight lines start, bend or end."""
    if len(piece.knots_ms) == 2:
        return np.arange(2)
    slopes = np.diff(piece.knots_mV) / np.diff(piece.knots_ms)
    return np.flatnonzero(np.concatenate([[True], np.abs(np.diff(slopes)) > 1e-10, [True]]))


def _knots(pieces: Sequence[Piece], most: int, deviation: Deviation) -> list[tuple[Array, Array]]:
    """For each piece, the times and voltages to join. Each next knot goes where it helps most."""
    outlines = [_outline(piece) for piece in pieces]
    if any(piece.waves for piece in pieces):
        deviation.causes.add(Cause.SINES)
    count = line_count(pieces)
    if count > most:
        deviation.causes.add(Cause.BENDS)
    chosen = [
        [0, len(times) - 1] if piece.waves or count > most else _corners(piece).tolist()
        for piece, (times, _) in zip(pieces, outlines, strict=True)
    ]
    candidates: list[tuple[float, int, int, int, int]] = []

    def consider(index: int, first: int, last: int) -> None:
        times, voltages = (values[first : last + 1] for values in outlines[index])
        along = (times - times[0]) / (times[-1] - times[0])
        errors = np.abs(voltages[0] + along * (voltages[-1] - voltages[0]) - voltages)
        if errors.max() > _CLOSE_ENOUGH_MV:
            # Of equal peaks take a middle one, or a long train is peeled one cycle at a time.
            worst = first + int((errors * (2 + along * (1 - along))).argmax())
            heapq.heappush(candidates, (-errors.max(), index, first, worst, last))

    for index, knots in enumerate(chosen):
        if len(knots) == 2 and knots[1] > 1:
            consider(index, *knots)
    for _ in range(most - sum(len(knots) - 1 for knots in chosen)):
        if not candidates:
            break
        _, index, first, worst, last = heapq.heappop(candidates)
        chosen[index].append(worst)
        consider(index, first, worst)
        consider(index, worst, last)
    return [
        (times[sorted(knots)], voltages[sorted(knots)])
        for (times, voltages), knots in zip(outlines, chosen, strict=True)
    ]


def _compare(piece: Piece, times_ms: Array, voltages_mV: Array, deviation: Deviation) -> None:
    # A curve bulges between the knots, so look between them as well as along its own outline.
    between = np.linspace(times_ms[:-1], times_ms[1:], _POINTS_PER_LINE if piece.waves else 2)
    everywhere = np.sort(np.append(_outline(piece)[0], between))
    deviation.add(
        everywhere, np.interp(everywhere, times_ms, voltages_mV) - piece.voltage(everywhere)
    )
