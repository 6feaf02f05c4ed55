"""Recordings as text: tables of any layout, and Axon text files (.atf)."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from backend import limits
from backend.errors import InputError
from backend.fitting.recordings.recording import Recording, Sweep, choose_signal, make_sweep
from backend.protocols.formats import atf
from backend.protocols.formats.tabular import (
    LATER_TIME,
    VOLTAGE,
    bounded,
    gaps_in_sweeps,
    one_if_alike,
    sweep_starts,
)
from backend.records import Array
from backend.tables import Answers, Column, Table, read_table
from backend.tables.headings import (
    MS_PER_UNIT,
    MV_PER_UNIT,
    NA_PER_UNIT,
    TIME,
    comparable,
    is_row_label,
)
from backend.tables.questions import answer

_LIKE_A_CURRENT = re.compile(r"(.*\.)?i(?!ndex$|d$)\w*")
_LARGEST_CURRENT = 1e30


def read_atf_recording(
    name: str, file_name: str, data: bytes, answers: Answers
) -> tuple[Recording, bool]:
    """Also says whether the file has a voltage, which may be its command."""
    traces = atf.read_traces(file_name, data, answers)
    currents = [pair for pair in traces.signals.items() if pair[1][0].unit not in MV_PER_UNIT]
    columns = choose_signal(file_name, currents, answers)
    sweeps = [
        _sweep(file_name, f"sweep {number}", traces.times_ms, _samples(column, len(columns) > 1))
        for number, column in enumerate(columns)
    ]
    recording = Recording(name, tuple(sweeps), _shared_unit(file_name, columns))
    return recording, len(currents) < len(traces.signals)


def read_table_recording(
    name: str, file_name: str, data: bytes, answers: Answers
) -> tuple[Recording, bool]:
    """Sweeps and cells may follow one another down the rows, or stand side by side."""
    table = read_table(file_name, data, answers)
    sweep, cell = table.find("sweep", "sweep number", "episode"), table.find("cell", "well")
    time, columns, has_voltage = _choose_columns(table, (sweep, cell))
    times = bounded(time)
    cells = np.array(cell.texts(), object) if cell else np.zeros(len(table), bool)
    by_sweep = sweep_starts(times, sweep.numbers() if sweep else np.zeros(len(table), bool))
    restarts = np.flatnonzero((times[1:] == times[0]) & (times[:-1] > times[0])) + 1
    starts = np.unique([*by_sweep, *restarts, *np.flatnonzero(cells[1:] != cells[:-1]) + 1])
    count = len(starts) * len(columns)
    limits.require_at_most(count, limits.PROTOCOL_SEGMENTS, file_name, "sweeps")
    gaps = gaps_in_sweeps(times, starts, at_starts=1)
    if gaps.min() <= 0:
        raise time.fault(int((gaps <= 0).argmax()), LATER_TIME)

    unit = time.unit or answer(answers, "time_unit", MS_PER_UNIT)
    if unit and unit not in MS_PER_UNIT:
        raise InputError(f"{file_name} gives times in '{unit}'. Use {', '.join(MS_PER_UNIT)}.")
    times = times * MS_PER_UNIT[unit or "ms"]
    sweeps = []
    for place, column in enumerate(columns, 2):
        samples = _samples(column, count > 1)
        for number, (first, last) in enumerate(pairwise([*starts.tolist(), len(table)])):
            label = [column.name or f"column {place}"] * (len(columns) > 1)
            label += [str(cells[first]) if cell else f"sweep {number}"] * (len(starts) > 1)
            part = slice(first, last)
            sweeps.append(_sweep(file_name, ", ".join(label), times[part], samples[part]))
    return Recording(name, tuple(sweeps), _shared_unit(file_name, columns), bool(unit)), has_voltage


def _choose_columns(
    table: Table, reserved: Sequence[Column | None]
) -> tuple[Column, list[Column], bool]:
    """The times, the currents, and whether there is a voltage too."""
    columns = [column for column in table.columns if column not in reserved]
    if table.has_headings:  # a column without one then only numbers the rows
        columns = [column for column in columns if column.heading]
    times = [c for c in columns if TIME.fullmatch(comparable(c.name))]
    times = times or [c for c in columns if c.unit in MS_PER_UNIT or c.name in MS_PER_UNIT]
    times = times or ([] if table.has_headings else columns[:1])
    if len(one_if_alike(times)) != 1 or len(columns) <= len(times):
        raise InputError(
            f"{table.file_name} needs one column of times and one or more of currents. "
            f"{table.describe()}"
        )
    voltages = [
        c
        for c in columns
        if c.unit in MV_PER_UNIT or (not c.unit and VOLTAGE.fullmatch(comparable(c.name)))
    ]
    others = [column for column in columns if column not in (*times, *voltages)]
    currents = (
        [c for c in others if comparable(c.name) == "current"]
        or [c for c in others if c.unit in NA_PER_UNIT or "current" in comparable(c.name)]
        or [c for c in others if c.is_numeric and not _is_row_number(c)]
        or others
    )
    # Among other signals, such as a model's states. The wells of a plate all have a digit.
    named = [c for c in currents if _LIKE_A_CURRENT.fullmatch(comparable(c.name))]
    if len(named) == 1 and not re.search(r"\d", named[0].name):
        currents = named
    chosen = choose_signal(table.file_name, [("", currents)] if currents else [], {})
    return times[0], chosen, bool(voltages)


def _is_row_number(column: Column) -> bool:
    return bool(column.name) and (is_row_label(column.name) or column.name.lower() == "n")


def _samples(column: Column, is_one_of_many: bool) -> Array:
    """Among many, a trace with gaps is left for its own fit to refuse, so the rest go ahead."""
    samples = column.numbers(allow_empty=is_one_of_many or column.is_empty)
    too_large = np.abs(samples) > _LARGEST_CURRENT
    if too_large.any():
        raise column.fault(int(too_large.argmax()), "a far smaller number")
    return samples


def _sweep(file_name: str, label: str, times: Array, samples: Array) -> Sweep:
    if len(times) < 2:
        raise InputError(f"{file_name} has a sweep of only one sample.")
    return make_sweep(label, times, samples)


def _shared_unit(file_name: str, columns: Sequence[Column]) -> str | None:
    units = {
        column.unit or (column.name if column.name in NA_PER_UNIT else None) for column in columns
    }
    if len(units) > 1:
        raise InputError(f"The current columns of {file_name} are not all in one unit.")
    return units.pop()
