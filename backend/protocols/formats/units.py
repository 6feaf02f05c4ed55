"""The units of a column that may not state them. A plausible reading is never passed over."""

import numpy as np

from backend import limits
from backend.errors import InputError
from backend.records import Array
from backend.tables import Answers, Column, Question
from backend.tables.headings import MS_PER_UNIT, MV_PER_UNIT, NA_PER_UNIT, known_unit
from backend.tables.questions import answer

_TIME_UNITS = {"ms": "Milliseconds", "s": "Seconds"}
_VOLTAGE_UNITS = {"mV": "Millivolts", "V": "Volts"}
# No digitiser samples faster than 500 kHz, and no protocol is over within a millisecond.
_SHORTEST_INTERVAL_MS = 0.0019
_SHORTEST_PROTOCOL_MS = 1
_LONGEST_STEP_S = 300


def ms_per_unit(
    file_name: str, unit: str | None, spans: Array, answers: Answers, notes: list[str]
) -> float:
    """The scale of a time column, given the `spans` of its samples or steps as written."""
    unit = unit or answer(answers, "time_unit", _TIME_UNITS)
    if unit is None:
        total, longest = spans.sum(), spans.max()
        may_be_s = total * 1000 <= limits.PROTOCOL_DURATION_MS and longest <= _LONGEST_STEP_S
        may_be_ms = total >= _SHORTEST_PROTOCOL_MS and longest >= _SHORTEST_INTERVAL_MS
        if may_be_s and may_be_ms:
            raise Question(
                f"{file_name} has no unit of time. Does it last {total:,.6g} ms or {total:,.6g} s?",
                "time_unit",
                _TIME_UNITS,
            )
        unit = "s" if may_be_s else "ms"
        notes.append(f"Times have no unit, and are plausible only in {unit}.")
    if unit not in MS_PER_UNIT:
        raise InputError(f"{file_name} gives times in '{unit}'. Use {', '.join(MS_PER_UNIT)}.")
    return MS_PER_UNIT[unit]


def mV_per_unit(file_name: str, columns: list[Column], answers: Answers, notes: list[str]) -> float:
    """The scale that these voltage columns share."""
    units = {column.unit for column in columns}
    if len(units) > 1:
        raise InputError(f"The voltage columns of {file_name} are not all in one unit.")
    unit = units.pop() or answer(answers, "voltage_unit", _VOLTAGE_UNITS)
    if unit is None:
        extreme = max(np.abs(column.numbers()).max() for column in columns)
        unit = "V" if 0 < extreme <= limits.VOLTAGE_MV / 1000 else "mV"
        notes.append(f"Voltages have no unit, and are plausible only in {unit}.")
    return command_scale(file_name, unit)


def command_scale(file_name: str, unit: str) -> float:
    """Millivolts in one unit of a command signal."""
    unit = known_unit(unit) or unit
    if unit in NA_PER_UNIT:
        raise current_clamp(file_name, f"its command is in {unit}")
    if unit not in MV_PER_UNIT:
        raise InputError(f"{file_name} is not a voltage protocol: its command is in {unit!r}.")
    return MV_PER_UNIT[unit]


def current_clamp(file_name: str, evidence: str) -> InputError:
    return InputError(f"{file_name} is current clamp, not a voltage protocol: {evidence}.")
