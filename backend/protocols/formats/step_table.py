"""Step tables: a row for each step or ramp."""

from itertools import groupby
from typing import Any

import numpy as np

from backend import limits
from backend.errors import InputError
from backend.protocols.formats.approximation import (
    SAME_VOLTAGE_MV,
    Deviation,
    line_count,
    ramps,
    recorded_sweeps,
)
from backend.protocols.formats.assembly import Line, Sweep, assemble, tidy
from backend.protocols.formats.draft import Draft, Inexact
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import Timeline
from backend.records import Array
from backend.tables import Column, Table
from backend.tables.headings import MS_PER_UNIT, MV_PER_UNIT
from backend.tables.writer import Cells, table_blocks

_IS_RAMP = {"set": False, "step": False, "hold": False, "ramp": True}
# Columns that are written only if the protocol needs them.
_START, _HOLDING, _INTERVAL = "Start (mV)", "Holding (mV)", "Interval (ms)"
_SEGMENTS_FOR_CURVES = 2000


def is_ramp(types: Column) -> list[bool]:
    words = [text.lower() for text in types.texts()]
    for row, word in enumerate(words):
        if word not in _IS_RAMP:
            raise types.fault(row, "Set, Step or Ramp")
    return [_IS_RAMP[word] for word in words]


def optional_columns(table: Table) -> dict[str, Column]:
    """The columns that only a step table has, by their role."""
    worded = (c for c in table.columns if not c.is_numeric and not c.is_empty)
    found = {
        "type": table.find("type", "segment type", "shape")
        or next((c for c in worded if _IS_RAMP.keys() >= set(map(str.lower, c.texts()))), None),
        "start": table.find(_START, "start_mV", "start voltage", "voltage start"),
        "holding": table.find("holding", "holding potential", "holding voltage"),
        "interval": table.find("interval"),
    }
    return {role: column for role, column in found.items() if column}


def read_steps(
    name: str,
    table: Table,
    sweep_numbers: Array,
    durations_ms: Array,
    levels_mV: Array,
    scale_mV: float,
    notes: list[str],
) -> Protocol:
    optional = optional_columns(table)

    def values(role: str, scales: dict[Any, float]) -> Array:
        if role not in optional:
            return np.full(len(table), np.nan)
        column = optional[role]
        if column.unit not in scales:
            raise InputError(
                f"Column {column.heading!r} needs a unit, such as {next(iter(scales))}."
            )
        return column.numbers(allow_empty=True) * scales[column.unit]

    to_mV = MV_PER_UNIT | {None: scale_mV}
    sloped = is_ramp(optional["type"]) if "type" in optional else [False] * len(table)
    starts_mV, intervals_ms = values("start", to_mV), values("interval", MS_PER_UNIT)
    holding_mV = values("holding", to_mV)[0]
    if np.isnan(holding_mV):
        holding_mV = levels_mV[0] if np.isnan(starts_mV[0]) else starts_mV[0]
    sweeps, previous_mV = [], holding_mV
    for _, members in groupby(range(len(table)), sweep_numbers.__getitem__):
        rows, lines = list(members), []
        for row in rows:
            start_mV = previous_mV if sloped[row] else levels_mV[row]
            previous_mV = levels_mV[row]
            start_mV = start_mV if np.isnan(starts_mV[row]) else starts_mV[row]
            lines.append(Line(durations_ms[row], start_mV, levels_mV[row]))
        interval_ms = intervals_ms[rows[0]]
        sweeps.append(Sweep(lines, None if np.isnan(interval_ms) else tidy(interval_ms)))
    return assemble(name, holding_mV, sweeps, notes)


def write_steps(protocol: Protocol, timeline: Timeline, _interval_ms: float) -> Draft:
    played = recorded_sweeps(timeline)
    counts = [line_count(pieces) for pieces in played]
    if sum(counts) > limits.PROTOCOL_SEGMENTS:
        counts = [len(pieces) for pieces in played]
    if sum(counts) > limits.PROTOCOL_SEGMENTS:
        raise Inexact(f"A step table holds {limits.PROTOCOL_SEGMENTS:,} rows at most.", None)
    spare = min(_SEGMENTS_FOR_CURVES, limits.PROTOCOL_SEGMENTS - sum(counts)) // len(played)
    intervals = [family.interval_ms for family in protocol.families for _ in range(family.sweeps)]
    deviation = Deviation()
    sweeps = [ramps(pieces, n + spare, deviation) for pieces, n in zip(played, counts, strict=True)]
    intervals = [intervals[pieces[0].sweep] for pieces in played]
    columns = _columns(sweeps, intervals, protocol.holding_mV)
    nearest = assemble(protocol.name, protocol.holding_mV, list(map(Sweep, sweeps, intervals)))
    return Draft(table_blocks(columns, b"\t"), [], deviation.refusal("A step table", nearest))


def _columns(
    sweeps: list[list[Line]], intervals_ms: list[float | None], holding_mV: float
) -> dict[str, Cells]:
    lines = np.round([line for sweep in sweeps for line in sweep], 9)
    durations, starts, ends = lines.T
    numbers = np.repeat(np.arange(len(sweeps)), list(map(len, sweeps)))
    sloped = starts != ends
    columns: dict[str, Cells] = {"Sweep": numbers} if len(sweeps) > 1 else {}
    columns |= {
        "Type": ["Ramp" if is_sloped else "Set" for is_sloped in sloped],
        "Voltage (mV)": ends,
        "Duration (ms)": durations,
    }
    entered = sloped & (np.abs(starts - np.append(np.inf, ends[:-1])) > SAME_VOLTAGE_MV)
    if entered.any():
        columns[_START] = np.where(entered, starts, np.nan)
    if abs(starts[0] - holding_mV) > SAME_VOLTAGE_MV:
        columns[_HOLDING] = np.full(len(lines), holding_mV)
    if any(intervals_ms):
        columns[_INTERVAL] = np.array(intervals_ms, dtype=float)[numbers]
    return columns
