"""Recover the steps and ramps that a waveform was sampled from, so that they can be edited."""

from itertools import pairwise

import numpy as np

from backend.protocols.formats.assembly import Line, Part, tidy
from backend.protocols.segments import Samples
from backend.protocols.timeline import check_voltages, find_jumps
from backend.records import Array

# No sample moves by more than the first. It allows for digits lost in a file; the second, tried
# next, finds the corners of ramps so slow that the first misses them.
_TOLERANCES_MV = (1e-3, 2e-6)
# With more corners than this and no jump, a stretch is a curve.
_MOST_CORNERS = 256
_MOST_PARTS = 5000


def recover_parts(voltages_mV: Array, interval_ms: float) -> list[Part]:
    """Steps and ramps for each stretch between jumps that they describe; samples for the rest."""
    check_voltages(voltages_mV)
    parts: list[Part] = []
    curve_start = 0

    def end_curve(end: int) -> None:
        if end > curve_start:
            parts.append(Samples(interval_ms, voltages_mV[curve_start:end].copy()))

    for first, last in pairwise([0, *find_jumps(voltages_mV).tolist(), len(voltages_mV)]):
        stretch = voltages_mV[first:last]
        # A lone sample next to a curve is part of a steep upstroke.
        if len(stretch) == 1 and curve_start < first:
            continue
        for tolerance_mV in _TOLERANCES_MV:
            if lines := _lines(stretch, interval_ms, tolerance_mV):
                end_curve(first)
                parts += lines
                curve_start = last
                break
        if len(parts) > _MOST_PARTS:
            return [Samples(interval_ms, voltages_mV.copy())]
    end_curve(len(voltages_mV))
    return parts


def _lines(voltages: Array, interval_ms: float, tolerance_mV: float) -> list[Line] | None:
    count = len(voltages)
    if voltages.min() == voltages.max():
        return [Line(count * interval_ms, voltages[0], voltages[0])]
    is_corner = np.abs(np.diff(voltages, 2)) > 2.1 * tolerance_mV
    if np.count_nonzero(is_corner) > _MOST_CORNERS:
        return None
    corners = (np.flatnonzero(is_corner) + 1).tolist()
    lines: list[Line] = []
    first = 0
    for last, following in pairwise([*corners, count - 1, count]):
        if last <= first and last < count - 1:
            continue
        # A lone corner lies on both lines, and opens the second. Two in a row flank a small jump.
        is_shared = following > last + 1
        ends = _ends(voltages[first : last + 1], is_shared, tolerance_mV)
        if ends is None:
            return None
        end = last if is_shared else last + 1
        lines.append(Line((end - first) * interval_ms, *ends))
        first = end
    return lines


def _ends(run: Array, ends_at_last: bool, tolerance_mV: float) -> tuple[float, float] | None:
    """The levels at which a straight run starts and ends, in as few digits as its samples allow."""
    if run.min() == run.max():
        return float(run[0]), float(run[0])
    if len(run) < 3:
        return None
    fraction = np.arange(len(run)) / (len(run) - ends_at_last)
    exact_end = run[0] + (run[-1] - run[0]) / fraction[-1]
    for digits in (1, 3, 9):
        start, end = round(float(run[0]), digits), round(float(exact_end), digits)
        if np.abs(start + (end - start) * fraction - run).max() <= tolerance_mV:
            return tidy(start), tidy(end)
    return None
