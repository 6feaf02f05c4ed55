"""Axon text files (.atf): the stimulus files that Clampex plays, and exported traces."""

import math
import re
from itertools import chain

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend import files, limits
from backend.errors import InputError
from backend.protocols.formats import series, units
from backend.protocols.formats.assembly import Sweep, assemble, tidy
from backend.protocols.formats.draft import Draft, one_line, sampling_notes
from backend.protocols.formats.tabular import LATER_TIME, bounded
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import Timeline
from backend.records import Array
from backend.tables import Answers, Column, Question, read_table
from backend.tables.headings import MV_PER_UNIT, NA_PER_UNIT
from backend.tables.questions import answer
from backend.tables.writer import row_blocks

_OPENING = re.compile(r"ATF[ \t,]+\d[^\n]*\n[ \t]*(\d{1,4})[ \t,]+(\d{1,6})[^\n]*\n")
_HOLDING = re.compile(r"holding (-?\d+(?:\.\d+)?) mV")
_SWEEP_STARTS = "SweepStartTimesMS"


class Traces(Struct, frozen=True):
    records: dict[str, str]  # the header, such as "Comment"
    times_ms: Array  # rising, the same in each sweep
    signals: dict[str, list[Column]]  # a column for each sweep; voltages and currents alike


def is_atf(data: bytes) -> bool:
    return re.match(rb"ATF[ \t,]+\d", data) is not None


def read_traces(file_name: str, data: bytes, answers: Answers) -> Traces:
    text = files.to_text(data)
    opening = _OPENING.match(text)
    if opening is None:
        raise InputError(f"{file_name} lacks an ATF file's counts of header lines and columns.")
    record_count, width = map(int, opening.groups())
    *lines, rows = text[opening.end() :].split("\n", record_count)
    if len(lines) < record_count:
        raise InputError(f"{file_name} is truncated: it ends within its header.")
    # The format has no end mark, so a number cut short is the only sign of truncation.
    before, last = (line.split("\t") for line in ["", *rows[-100_000:].split("\n")][-2:])
    if not rows.endswith("\n") and (len(last), len(last[-1])) < (len(before), len(before[-1])):
        raise InputError(f"{file_name} is truncated: its last line is cut short.")
    pairs = (line.strip().strip('"').partition("=") for line in lines)
    records = {key: value for key, _, value in pairs}
    table = read_table(file_name, rows, answers, first_line=record_count + 3)
    if len(table.columns) != width or width < 2:
        raise InputError(
            f"{file_name} declares {width} columns and has {len(table.columns)}; "
            "it needs times and at least one trace."
        )
    time, *traces = table.columns
    gaps = np.diff(bounded(time), prepend=-math.inf)
    if gaps.min() <= 0:
        raise time.fault(int((gaps <= 0).argmax()), LATER_TIME)
    unit = time.unit or answers.get("time_unit", "s")
    times_ms = time.numbers() * units.ms_per_unit(file_name, unit, gaps, answers, [])
    names = re.findall(r'[\t,]\s*"([^"]*)', records.get("Signals", ""))
    if len(names) != len(traces):
        names = [re.sub(r"[\d#]+$", "", column.name).strip() for column in traces]
    signals: dict[str, list[Column]] = {}
    for signal, column in zip(names, traces, strict=True):
        signals.setdefault(signal or str(column.unit or "trace"), []).append(column)
    return Traces(records, times_ms, signals)


def read_atf(name: str, file_name: str, data: bytes, answers: Answers) -> Protocol:
    traces = read_traces(file_name, data, answers)
    columns = _command(file_name, traces.signals, answers)
    count = len(columns) * len(traces.times_ms)
    limits.require_at_most(count, limits.PROTOCOL_SAMPLES, file_name, "samples")
    if len(traces.times_ms) < 2:
        raise InputError(f"{file_name} has only one sample, so it lasts 0 ms.")
    notes: list[str] = []
    scale = units.mV_per_unit(file_name, columns, answers, notes)
    intervals_ms = _intervals_ms(traces, len(columns))
    sweeps = [
        Sweep(series.sampled_parts(traces.times_ms, bounded(column) * scale), interval_ms)
        for column, interval_ms in zip(columns, intervals_ms, strict=True)
    ]
    holding = _HOLDING.search(traces.records.get("Comment", ""))
    return assemble(name, float(holding[1]) if holding else None, sweeps, notes)


def _command(file_name: str, signals: dict[str, list[Column]], answers: Answers) -> list[Column]:
    voltages = {}
    for name, columns in signals.items():
        unit = columns[0].unit
        if unit in NA_PER_UNIT and re.match(r"(?i)cmd|command|out", name):
            raise units.current_clamp(file_name, f"its command is in {unit}")
        if unit in MV_PER_UNIT or not (unit or re.search(r"(?i)current|(^|\.)i(?!n\b)", name)):
            voltages[name] = columns
    if not voltages:
        raise InputError(
            f"{file_name} is not a voltage protocol: it holds only currents, "
            "as a current-clamp stimulus or a recording does."
        )
    choices = {name: name for name in voltages}
    chosen = (
        answer(answers, "output_channel", choices) if len(voltages) > 1 else next(iter(choices))
    )
    if chosen is None:
        raise Question(f"Which signal of {file_name} is the command?", "output_channel", choices)
    return voltages[chosen]


def _intervals_ms(traces: Traces, count: int) -> list[float | None]:
    """Each sweep's start-to-start interval, or None where the next follows at once."""
    words = re.findall(r"\d{1,12}(?:\.\d+)?", traces.records.get(_SWEEP_STARTS, ""))
    if count == 1 or len(words) != count:
        return [None] * count
    gaps_ms = np.diff(list(map(float, words)))
    times_ms = traces.times_ms
    duration_ms = (times_ms[-1] - times_ms[0]) * len(times_ms) / (len(times_ms) - 1)
    return [tidy(gap) if gap > duration_ms + 1e-3 else None for gap in [*gaps_ms, gaps_ms[-1]]]


def write_atf(protocol: Protocol, timeline: Timeline, interval_ms: float) -> Draft:
    """A column for each sweep, or one for all if their lengths differ."""
    notes = []
    if np.ptp(timeline.sweep_durations_ms) > 1e-6:
        end_ms = timeline.sweep_starts_ms[-1] + timeline.sweep_durations_ms[-1]
        pieces = tuple(replace(piece, sweep=0, scored=True) for piece in timeline.pieces)
        timeline = Timeline(timeline.holding_mV, pieces, np.zeros(1), np.array([end_ms]))
        notes.append("The sweeps differ in length, so they and their rests are joined into one.")
    elif not all(piece.scored for piece in timeline.pieces):
        gaps = ", ".join(
            f"{gap:g}" for gap in np.unique(np.diff(timeline.sweep_starts_ms).round(6))
        )
        notes.append(f"Set the start-to-start interval to {gaps} ms in Clampex.")
    count = len(timeline.sweep_starts_ms)
    _, times_ms, voltages_mV = series.sample(timeline, interval_ms)
    traces = voltages_mV.reshape(count, -1)
    holding = np.format_float_positional(protocol.holding_mV, trim="-")
    records = [
        '"AcquisitionMode=Episodic Stimulation"',
        f'"Comment={one_line(protocol.name)}; holding {holding} mV"',
        f'"{_SWEEP_STARTS}={",".join(f"{start:.6f}" for start in timeline.sweep_starts_ms)}"',
        '"SignalsExported=Cmd 0"',
        '"Signals="' + '\t"Cmd 0"' * count,
    ]
    titles = '"Time (s)"' + "".join(f'\t"Trace #{n} (mV)"' for n in range(1, count + 1))
    header = "\r\n".join(["ATF\t1.0", f"{len(records)}\t{count + 1}", *records, titles, ""])
    times_s = np.round(times_ms[: traces.shape[1]] / 1000, 12)
    rows = (lines.replace(b"\n", b"\r\n") for lines in row_blocks([times_s, *traces], b"\t"))
    notes.append(f"In Clampex, set the same sampling interval and hold at {holding} mV.")
    return Draft(chain([header.encode()], rows), [*sampling_notes(timeline, interval_ms), *notes])
