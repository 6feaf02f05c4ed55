"""Nanion SyncroPatch protocol files (.eph)."""

import re

import numpy as np
from msgspec import Struct

from backend import files, limits
from backend.errors import InputError
from backend.protocols.formats import units
from backend.protocols.formats.approximation import (
    SAME_VOLTAGE_MV,
    Cause,
    Deviation,
    joined_sweeps,
    line_count,
    ramp_entries,
    ramps_on_grid,
    recorded_sweeps,
)
from backend.protocols.formats.assembly import Sweep, assemble, tidy
from backend.protocols.formats.draft import Draft, Inexact, one_line
from backend.protocols.formats.step_table import is_ramp
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Ramp, Segment, Step, Swept, in_sweep
from backend.protocols.timeline import SAME_TIME_MS, Piece, Timeline
from backend.tables import Answers, Column, Table, cells, read_table

SIGNATURE = "Nanion SyncroPatch Ephys Protocol"
SEGMENTS = 64

_TABLE_TITLE, _END_TITLE = "Ephys Settings", "Online Analysis Settings"
_TEMPLATE = f"""\
{SIGNATURE}  {{name}}
Vers. 1.3

Measurement Mode

Modus  VC
LFVC  T
Gentle Switch  T

General Settings

V Membrane [mV]  {{holding_mV:g}}
# of Sweeps  {{sweeps}}
Sweep Interval [ms]  {{interval_ms:.1f}}
Sample Period [us]  {{period_us}}
# of Samples  {{samples}}
# of Leak Pulses  0
Leak Amplitude [mv]  -20
Leak Duration [mv]  20
Leak Delay [ms]  -200
Leak Data  F


{_TABLE_TITLE}\x20

Type\tVmemb T/F\tVoltage [mV]\tDuration [ms]\tVincrease [mV]\tRecordData T/F\tGroup\tRep
{{rows}}


{_END_TITLE} Vers. 1.2

Name\tType\tX Axis\tXCursor 1 [ms]\tXCursor 2 [ms]\tY Analysis\tOperand 1\tOperator\tOperand 2\t\
Property


"""


def read_eph(name: str, file_name: str, data: bytes, answers: Answers) -> Protocol:
    head, _, rest = files.to_text(data).partition(_TABLE_TITLE)
    rows, end, _ = rest.partition(_END_TITLE)
    if not end:
        raise InputError(f"{file_name} is truncated: it ends before '{_END_TITLE}'.")

    def setting(label: str) -> str:
        found = re.search(rf"^{re.escape(label)}[ \t]+(.*)", head, re.MULTILINE)
        return found[1].strip() if found else ""

    def number(label: str) -> float:
        text = setting(label)
        value = cells.number(text, "comma" if "," in text else "point")
        if value is None or not abs(value) < 1e12:
            raise InputError(f"{file_name} has no number for its setting '{label}'.")
        return value

    if setting("Modus") == "CC":
        raise units.current_clamp(file_name, "its mode is CC")
    holding_mV, sweeps = number("V Membrane [mV]"), number("# of Sweeps")
    if sweeps < 1 or sweeps % 1:
        raise InputError(f"{file_name} asks for {sweeps:g} sweeps.")
    table = read_table(file_name, rows, answers, first_line=head.count("\n") + 1)
    segments = _segments(table, holding_mV)
    notes = []
    if setting("# of Leak Pulses") not in ("", "0"):
        notes.append("The rig's own leak pulses, outside the sweeps, are left out.")
    if not all(_flags(table.require("RecordData T/F"))):
        notes.append("Segments that the rig plays without recording count as recorded here.")
    period_ms = number("Sample Period [us]") / 1000
    recorded_ms = number("# of Samples") * period_ms
    if abs(recorded_ms - table.require("Duration").numbers().sum()) > period_ms + SAME_TIME_MS:
        notes.append(f"Its samples span {recorded_ms:g} ms, which is not the sum of its segments.")
    family = Family(segments, int(sweeps), number("Sweep Interval [ms]") or None)
    return Protocol(setting(SIGNATURE) or name, holding_mV, (family,), " ".join(notes))


def _flags(column: Column) -> list[bool]:
    texts = [text.upper() for text in column.texts()]
    for row, text in enumerate(texts):
        if text not in ("T", "F"):
            raise column.fault(row, "T or F")
    return [text == "T" for text in texts]


def _segments(table: Table, holding_mV: float) -> tuple[Segment, ...]:
    limits.require_at_most(len(table), limits.PROTOCOL_SEGMENTS, table.file_name, "segments")
    for heading in ("Group", "Rep"):
        column = table.require(heading)
        if (grouped := column.numbers() != -1).any():
            raise column.fault(int(grouped.argmax()), "-1 (repeated groups cannot be read)")
    numbers = (table.require(h).numbers().tolist() for h in ("Voltage", "Duration", "Vincrease"))
    segments: list[Segment] = []
    for sloped, holds, voltage, duration, increase in zip(
        is_ramp(table.require("Type")), _flags(table.require("Vmemb T/F")), *numbers, strict=True
    ):
        level: Swept = (
            holding_mV if holds else Increment(voltage, increase) if increase else voltage
        )
        start = None if segments else holding_mV
        segments.append(Ramp(duration, level, start) if sloped else Step(duration, level))
    return tuple(segments)


class Nearest(Struct, frozen=True):
    """How a protocol fits the rig. `protocol` is None if even an approximation is too long."""

    protocol: Protocol | None
    deviation: Deviation
    segments: int  # that an exact copy needs, with a sum of sines as one
    is_joined: bool  # whether its sweeps had to become one


def nearest_eph(protocol: Protocol, timeline: Timeline) -> Nearest:
    """Keep the sweeps if the rig can vary them as the protocol does; otherwise join them."""
    sweeps = recorded_sweeps(timeline)
    intervals = {family.interval_ms for family in protocol.families}
    if len(sweeps) == len(timeline.sweep_starts_ms) and len(intervals) == 1:
        kept = _fit(protocol, sweeps, intervals.pop(), is_joined=False)
        if len(sweeps) == 1 or (kept.protocol and _is_playable(kept.protocol)):
            return kept
    return _fit(protocol, [joined_sweeps(timeline)], None, is_joined=True)


def _fit(
    protocol: Protocol, sweeps: list[list[Piece]], interval_ms: float | None, is_joined: bool
) -> Nearest:
    deviation, holding_mV = Deviation(), protocol.holding_mV
    entries = [sum(ramp_entries(pieces, holding_mV)) for pieces in sweeps]
    needed = max(line_count(pieces) + n for pieces, n in zip(sweeps, entries, strict=True))
    if any(len(pieces) + n > SEGMENTS for pieces, n in zip(sweeps, entries, strict=True)):
        return Nearest(None, deviation, needed, is_joined)
    lines = [ramps_on_grid(pieces, SEGMENTS, holding_mV, deviation) for pieces in sweeps]
    held_mV = round(holding_mV, 1)
    if abs(held_mV - holding_mV) > SAME_VOLTAGE_MV:
        deviation.causes.add(Cause.VOLTAGES)
        deviation.largest_mV = max(deviation.largest_mV, abs(held_mV - holding_mV))
    due_ms = round(interval_ms, 1) if interval_ms else None
    if due_ms and interval_ms and len(sweeps) > 1 and abs(due_ms - interval_ms) > SAME_TIME_MS:
        deviation.causes.add(Cause.TIMES)
        deviation.shift_ms = max(deviation.shift_ms, abs(due_ms - interval_ms))
    nearest = assemble(protocol.name, held_mV, [Sweep(sweep, due_ms) for sweep in lines])
    return Nearest(nearest, deviation, needed, is_joined)


def _is_playable(protocol: Protocol) -> bool:
    """From sweep to sweep, the rig can only add a fixed amount to a level."""
    if len(protocol.families) > 1:
        return False
    for index, segment in enumerate(protocol.families[0].segments):
        if not isinstance(segment, Step | Ramp) or not isinstance(segment.duration_ms, float):
            return False
        if isinstance(segment.level_mV, tuple):
            return False
        # What is a ramp in one sweep and a step in another would start from the wrong level.
        if isinstance(segment, Ramp) and segment.start_mV != (
            None if index else protocol.holding_mV
        ):
            return False
    return True


def write_eph(protocol: Protocol, timeline: Timeline, interval_ms: float) -> Draft:
    nearest = nearest_eph(protocol, timeline)
    joined = "The rig cannot vary sweeps in this way, so they and their rests are joined into one."
    if nearest.protocol is None:
        raise Inexact(
            f"An .eph file holds {SEGMENTS} segments, and this protocol needs {nearest.segments:,}."
            + f" {joined}" * nearest.is_joined,
            None,
        )
    (family,) = nearest.protocol.families
    duration_ms = tidy(sum(in_sweep(segment.duration_ms, 0) for segment in family.segments))
    period_us = _period_us(interval_ms, duration_ms)
    text = _TEMPLATE.format(
        name=one_line(protocol.name),
        holding_mV=nearest.protocol.holding_mV,
        sweeps=family.sweeps,
        interval_ms=max(family.interval_ms or 0, duration_ms),
        period_us=period_us,
        samples=round(duration_ms * 1000) // period_us,
        rows="\n".join(_row(s) for s in family.segments if isinstance(s, Step | Ramp)),
    )
    notes = [joined] * nearest.is_joined
    notes.append(f"The rig records every {interval_ms:g} ms, with its own leak pulses off.")
    refusal = nearest.deviation.refusal("An .eph file", nearest.protocol)
    return Draft([text.replace("\n", "\r\n").encode()], notes, refusal)


def _period_us(interval_ms: float, duration_ms: float) -> int:
    period_us = round(interval_ms * 1000)
    is_whole = period_us >= 1 and np.isclose(period_us, interval_ms * 1000)
    if not is_whole or round(duration_ms * 1000) % period_us:
        raise InputError(
            "The sample period must be whole microseconds that divide the sweep's "
            f"{duration_ms:g} ms, and {interval_ms:g} ms is not."
        )
    return period_us


def _row(segment: Step | Ramp) -> str:
    level = segment.level_mV
    increase = level.step if isinstance(level, Increment) else 0.0
    numbers = (in_sweep(level, 0), in_sweep(segment.duration_ms, 0), increase)
    kind = "Ramp" if isinstance(segment, Ramp) else "Set "
    return "\t".join(
        [kind, "F", *(f"{number:6.1f}" for number in numbers), "T", "    -1", "    -1"]
    )
