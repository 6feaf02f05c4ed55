"""Tell which columns of a table are time and voltage, and whether it lists steps or samples."""

import re
from itertools import pairwise

import numpy as np

from backend import limits
from backend.errors import InputError
from backend.protocols.formats import series, step_table, units
from backend.protocols.formats.assembly import Sweep, assemble
from backend.protocols.protocol import Protocol
from backend.records import Array
from backend.tables import Answers, Column, Question, Table, read_table
from backend.tables.headings import MS_PER_UNIT, MV_PER_UNIT, TIME, comparable
from backend.tables.questions import answer

_DURATION = re.compile(r"(step|segment|pulse)?(duration|dur|length)s?")
VOLTAGE = re.compile(r"(.*\.)?v(m|c|cmd)?|.*(volt|potential|command).*|level|amplitude|cmd\d?")
LATER_TIME = "a time later than the one before"
_ORDERS = {"time-voltage": "Time, then voltage", "voltage-time": "Voltage, then time"}
_MEANINGS = {
    "durations": "How long each step lasts",
    "starts": "When each step starts",
    "corners": "Points to join with straight lines",
}
# With this many rising times, a table was sampled, not typed.
_SAMPLED_ROWS = 50
_LARGEST_NUMBER = 1e12


def read_tabular(name: str, file_name: str, data: bytes, answers: Answers) -> Protocol:
    table = read_table(file_name, data, answers)
    notes: list[str] = []
    sweep = table.find("sweep", "sweep number", "episode")
    time, voltages = _choose_columns(table, sweep, answers)
    limits.require_at_most(
        len(table) * len(voltages), limits.PROTOCOL_SAMPLES, file_name, "samples"
    )
    times = bounded(time)
    sweep_numbers = sweep.numbers() if sweep else np.zeros(len(table), bool)
    starts = sweep_starts(times, sweep_numbers)
    gaps = gaps_in_sweeps(times, starts)
    meaning = _meaning(table, time, starts, gaps, answers)
    scale_mV = units.mV_per_unit(file_name, voltages, answers, notes)
    if meaning == "durations":
        durations = _durations(table, time, voltages)
        used = [time, sweep, *voltages, *step_table.optional_columns(table).values()]
        _note_unused(table, used, notes)
        durations_ms = durations * units.ms_per_unit(file_name, time.unit, times, answers, notes)
        levels_mV = bounded(voltages[0]) * scale_mV
        return step_table.read_steps(
            name, table, sweep_numbers, durations_ms, levels_mV, scale_mV, notes
        )
    _note_unused(table, [time, sweep, *voltages], notes)
    count = len(starts) * len(voltages)
    limits.require_at_most(count, limits.PROTOCOL_SEGMENTS, file_name, "sweeps")
    if gaps.min() < 0:
        raise time.fault(int((gaps < 0).argmax()), LATER_TIME)
    scale_ms = units.ms_per_unit(file_name, time.unit, gaps, answers, notes)
    del gaps  # as large as a column
    rows = [slice(*ends) for ends in pairwise([*starts.tolist(), len(table)])]
    sweeps = [
        _sweep(meaning, times[part] * scale_ms, levels[part] * scale_mV, notes)
        for levels in map(bounded, voltages)
        for part in rows
    ]
    return assemble(name, None, sweeps, dict.fromkeys(notes))


def _durations(table: Table, time: Column, voltages: list[Column]) -> Array:
    if len(voltages) > 1:
        raise InputError(f"{table.file_name} needs one voltage column. {table.describe()}")
    limits.require_at_most(len(table), limits.PROTOCOL_SEGMENTS, table.file_name, "segments")
    durations = time.numbers()
    if durations.min() < 0:
        raise time.fault(int(durations.argmin()), "a duration of 0 or more")
    return durations


def one_if_alike(times: list[Column]) -> list[Column]:
    """PatchMaster, among others, repeats the times beside each trace."""
    is_alike = all(
        other.unit == times[0].unit and np.array_equal(other.numbers(), times[0].numbers())
        for other in times[1:]
    )
    return times[:1] if is_alike else times


def bounded(column: Column) -> Array:
    """A column's numbers, none so large that arithmetic on them overflows."""
    numbers = column.numbers()
    if max(numbers.max(), -numbers.min()) > _LARGEST_NUMBER:
        raise column.fault(int(np.abs(numbers).argmax()), "a far smaller number")
    return numbers


def _sweep(meaning: str, times_ms: Array, voltages_mV: Array, notes: list[str]) -> Sweep:
    if len(times_ms) < 2:
        raise InputError("A sweep has only one time, so it lasts 0 ms.")
    if meaning == "starts":
        return Sweep(series.held_parts(times_ms, voltages_mV, notes))
    read = series.joined_parts if meaning == "corners" else series.sampled_parts
    return Sweep(read(times_ms, voltages_mV))


def _choose_columns(
    table: Table, sweep: Column | None, answers: Answers
) -> tuple[Column, list[Column]]:
    """The time or duration, and the voltage: one column, or one for each sweep."""
    reserved = [sweep]
    if len(table) <= limits.PROTOCOL_SEGMENTS:
        reserved += step_table.optional_columns(table).values()
    columns = [column for column in table.columns if column not in reserved]

    def named(pattern: re.Pattern[str]) -> list[Column]:
        return [column for column in columns if pattern.fullmatch(comparable(column.name))]

    def measured(scales: dict[str, float]) -> list[Column]:
        return [c for c in columns if c.unit in scales or c.name in scales]

    times = named(_DURATION) or one_if_alike(named(TIME)) or measured(MS_PER_UNIT)
    voltages = named(VOLTAGE) or measured(MV_PER_UNIT)
    # Columns that differ only by a number are sweeps; others are different signals.
    if len({re.sub(r"[\d\W_]", "", column.name) for column in voltages}) > 1:
        choices = {column.heading: column.heading for column in voltages}
        chosen = answer(answers, "output_channel", choices)
        if chosen is None:
            question = f"Which column of {table.file_name} is the command voltage?"
            raise Question(question, "output_channel", choices)
        voltages = [column for column in voltages if column.heading == chosen]
    if len(times) == 1 and voltages and times[0] not in voltages:
        return times[0], voltages
    numeric = [column for column in columns if column.is_numeric]
    if times or voltages or len(numeric) != 2:
        raise InputError(
            f"{table.file_name} needs one column of times or durations and one of voltages. "
            f"{table.describe()}"
        )
    time, voltage = _order(table, numeric, answers)
    return time, [voltage]


def _order(table: Table, pair: list[Column], answers: Answers) -> list[Column]:
    orders = {"time-voltage": pair, "voltage-time": pair[::-1]}
    chosen = answer(answers, "column_order", _ORDERS)
    if chosen is not None:
        return orders[chosen]
    plausible = [
        [time, voltage]
        for time, voltage in orders.values()
        if time.numbers().min() >= 0 and np.abs(voltage.numbers()).max() <= limits.VOLTAGE_MV
    ]
    if not plausible:
        raise InputError(
            f"{table.file_name} is not a protocol: it needs times of 0 or more "
            f"beside voltages within ±{limits.VOLTAGE_MV} mV. {table.describe()}"
        )
    if len(plausible) > 1 or table.has_headings:
        question = f"Which column of {table.file_name} is time, and which is voltage?"
        raise Question(question, "column_order", _ORDERS)
    return plausible[0]


def sweep_starts(times: Array, sweep_numbers: Array) -> Array:
    """The rows at which the sweep's number changes, or the time goes back to zero."""
    restarts = (times[1:] == 0) & (times[:-1] > 0) & (times[0] == 0)
    return np.flatnonzero(np.append(True, restarts | (sweep_numbers[1:] != sweep_numbers[:-1])))


def gaps_in_sweeps(times: Array, starts: Array, at_starts: float = 0) -> Array:
    """How much later each time is than the one before it in its sweep."""
    gaps = np.empty(len(times))
    np.subtract(times[1:], times[:-1], out=gaps[1:])
    gaps[starts] = at_starts
    return gaps


def _meaning(table: Table, time: Column, starts: Array, gaps: Array, answers: Answers) -> str:
    """What the time column holds: "samples", or a key of `_MEANINGS`."""
    if _DURATION.fullmatch(comparable(time.name)):
        return "durations"
    if chosen := answer(answers, "time_column", _MEANINGS):
        return chosen
    is_typed = len(table) < _SAMPLED_ROWS * len(starts)
    may_be_durations = time.numbers().min() > 0
    rising, pairs = np.count_nonzero(gaps > 0), len(table) - len(starts)
    if may_be_durations and (not rising or (gaps.min() < 0 and rising < 0.9 * pairs)):
        return "durations"
    if may_be_durations and not is_typed and rising < 0.4 * pairs:
        return "durations"
    if len(table) <= limits.PROTOCOL_SEGMENTS and "type" in step_table.optional_columns(table):
        if may_be_durations:
            return "durations"
        raise InputError(f"{table.file_name} has types of segment, so it needs their durations.")
    if not is_typed or not rising or gaps.min() < 0:
        return "samples"
    if not may_be_durations and rising < pairs:
        return "corners"
    if not may_be_durations and table.find("sweep") and np.ptp(gaps[gaps > 0]) < 1e-6 * gaps.max():
        return "samples"
    choices = {
        key: label for key, label in _MEANINGS.items() if may_be_durations or key != "durations"
    }
    raise Question(f"What do the times in {table.file_name} stand for?", "time_column", choices)


def _note_unused(table: Table, used: list[Column | None], notes: list[str]) -> None:
    unused = [c.heading for c in table.columns if c not in used and c.is_numeric and c.heading]
    if unused:
        notes.append(f"These columns were not read: {', '.join(unused[:12])}.")
