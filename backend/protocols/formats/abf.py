"""The command waveform of an Axon recording (.abf) or protocol (.pro), from its epochs."""

import math
from collections.abc import Iterator

from backend import limits
from backend.errors import InputError
from backend.protocols.formats import units
from backend.protocols.formats.abf_header import (
    EPISODIC,
    AbfHeader,
    Epoch,
    Output,
    UserList,
    read_header,
)
from backend.protocols.formats.assembly import Line, Part, Sweep, assemble, tidy
from backend.protocols.protocol import Protocol
from backend.protocols.segments import Sines, Wave
from backend.tables import Answers
from backend.tables.questions import answer

_EXTERNAL_SOURCE = 2
_OFF, _STEP, _RAMP, _PULSES, _TRIANGLES, _COSINE, _BIPHASIC = 0, 1, 2, 3, 4, 5, 7
# A user list's parameter is one of these, or counts on through the fields of each epoch.
_AFTER_TRAIN_DURATION, _AFTER_TRAIN_LEVEL, _START_TO_START = _SWEEP_PARAMETERS = 5, 6, 7
_FIRST_EPOCH_PARAMETER = 11
_LISTED_FIELDS = ("digital", "level", "duration", "period", "width")


def read_abf(name: str, file_name: str, data: bytes, answers: Answers) -> Protocol:
    header = read_header(file_name, data)
    notes: list[str] = []
    output = _choose_output(file_name, header, answers, notes)
    scale = units.command_scale(file_name, output.unit)
    if header.sweeps < 1 or header.samples < 1:
        raise InputError(f"{file_name} has no sweeps, or no samples in a sweep.")
    limits.require_at_most(header.sweeps, limits.PROTOCOL_SEGMENTS, file_name, "sweeps")
    listed = {
        entry.parameter: _values(file_name, entry, header.sweeps)
        for entry in output.user_lists
        if _is_used(entry.parameter, header.epoch_slots)
    }
    sweeps, count = [], 0
    resting = holding = output.holding * scale
    for sweep in range(header.sweeps):
        epochs = [
            _in_sweep(epoch, sweep, listed, header.epoch_slots, scale)
            for epoch in output.epochs
            if epoch.kind != _OFF
        ]
        if output.conditioning:
            resting = _after_train(output, sweep, listed) * scale
        parts = _sweep_parts(file_name, header, epochs, resting, holding, output.keeps_last_level)
        if output.keeps_last_level and epochs:
            resting = epochs[-1].level
        interval_ms = header.start_to_start_ms
        if _START_TO_START in listed:
            interval_ms = listed[_START_TO_START][sweep] * 1000
        sweeps.append(Sweep(parts, tidy(interval_ms) or None))
        count += max(len(parts), len(epochs))
        limits.require_at_most(count, limits.PROTOCOL_SEGMENTS, file_name, "segments or more")
    return assemble(name, holding, sweeps, [*notes, *_left_out(header, output)])


def _left_out(header: AbfHeader, output: Output) -> Iterator[str]:
    if output.conditioning or output.subtracts_leak:
        yield "Conditioning and leak pulses, outside the sweeps, are left out."
    sweep_ms = header.samples * header.timing.interval_ms
    if output.keeps_last_level and header.start_to_start_ms > sweep_ms:
        yield "Between sweeps the rig keeps the last level; here the cell rests at holding."


def _choose_output(file_name: str, header: AbfHeader, answers: Answers, notes: list[str]) -> Output:
    playing = {str(number): output for number, output in enumerate(header.outputs) if output.source}
    if header.timing.mode != EPISODIC or not playing:
        if header.outputs:
            units.command_scale(file_name, header.outputs[0].unit)
        raise InputError(f"{file_name} plays no waveform: it is gap-free, or its outputs are off.")
    if header.alternates:
        raise InputError(f"{file_name} alternates between two waveforms, which cannot be read.")
    number = answer(answers, "output_channel", playing) or next(iter(playing))
    if len(playing) > 1:
        notes.append(f"This is output {number}; the file plays on outputs {', '.join(playing)}.")
    if playing[number].source == _EXTERNAL_SOURCE:
        units.command_scale(file_name, playing[number].unit)
        raise InputError(
            f"{file_name} plays a separate stimulus file, and does not hold the waveform. "
            "Import that file instead."
        )
    return playing[number]


def _is_used(parameter: int, epoch_slots: int) -> bool:
    return parameter in _SWEEP_PARAMETERS or parameter >= _FIRST_EPOCH_PARAMETER + epoch_slots


def _values(file_name: str, entry: UserList, sweeps: int) -> list[float]:
    """A value for each sweep. A list that runs out starts again, or stays at its last value."""
    try:
        values = [float(word) for word in entry.values.split(",") if word.strip()]
    except ValueError:
        values = []
    if not values or not all(map(math.isfinite, values)):
        raise InputError(f"The user list of {file_name} is not a list of numbers.")
    last = len(values) - 1
    return [values[i % len(values) if entry.repeats else min(i, last)] for i in range(sweeps)]


def _after_train(output: Output, sweep: int, listed: dict[int, list[float]]) -> float:
    """The level at which a conditioning train leaves off, and the sweep opens."""
    parameters = _AFTER_TRAIN_DURATION, _AFTER_TRAIN_LEVEL
    duration, level = (
        listed[parameter][sweep] if parameter in listed else own
        for parameter, own in zip(parameters, output.conditioning or (0, 0), strict=True)
    )
    return level if duration > 0 else output.holding


def _in_sweep(
    epoch: Epoch, sweep: int, listed: dict[int, list[float]], slots: int, scale: float
) -> Epoch:
    fields = {
        "level": epoch.level + sweep * epoch.level_increase,
        "duration": epoch.duration + sweep * epoch.duration_increase,
        "period": epoch.period,
        "width": epoch.width,
    }
    for position, field in enumerate(_LISTED_FIELDS):
        if values := listed.get(_FIRST_EPOCH_PARAMETER + position * slots + epoch.number):
            fields[field] = values[sweep]
    duration, period, width = (max(int(fields[key]), 0) for key in ("duration", "period", "width"))
    level = fields["level"] * scale
    return epoch._replace(level=level, duration=duration, period=period, width=width)


def _sweep_parts(
    file_name: str,
    header: AbfHeader,
    epochs: list[Epoch],
    resting: float,
    holding: float,
    keeps_last_level: bool,
) -> list[Part]:
    """The lead-in, the epochs as far as they fit in the sweep, and the level after them."""
    interval_ms, lead_in = header.timing.interval_ms, max(header.samples // 64, 1)
    parts: list[Part] = [Line(lead_in * interval_ms, resting, resting)]
    left, previous = header.samples - lead_in, resting
    for epoch in epochs:
        if not epoch.duration:
            continue  # its level is no starting point for the next
        length = min(epoch.duration, left)
        if epoch.kind == _COSINE and epoch.period:
            swing = (epoch.level - previous) / 2
            wave = Wave(swing, 1000 / (epoch.period * interval_ms), -math.pi / 2)
            parts.append(Sines(tidy(length * interval_ms), previous + swing, (wave,)))
        else:
            cycle = _cycle(file_name, epoch, previous)
            parts += (Line(n * interval_ms, a, b) for n, a, b in _repeat(file_name, cycle, length))
        left, previous = left - length, epoch.level
    last = previous if keeps_last_level else holding
    return [*parts, Line(left * interval_ms, last, last)] if left else parts


def _cycle(file_name: str, epoch: Epoch, base: float) -> list[tuple[int, float, float]]:
    """The samples, first level and last level of each line in one period of an epoch."""
    level, width = epoch.level, min(epoch.width, epoch.period)
    rest, mirrored = epoch.period - width, 2 * base - epoch.level
    cycles = {
        _STEP: [(epoch.duration, level, level)],
        _RAMP: [(epoch.duration, base, level)],
        _PULSES: [(width, level, level), (rest, base, base)],
        _TRIANGLES: [(width, base, level), (rest, level, base)],
        _COSINE: [],
        _BIPHASIC: [
            (width // 2, level, level),
            (width - width // 2, mirrored, mirrored),
            (rest, base, base),
        ],
    }
    if epoch.kind not in cycles:
        raise InputError(
            f"Epoch {epoch.number + 1} of {file_name} is of unknown type {epoch.kind}."
        )
    return [line for line in cycles[epoch.kind] if line[0]] or [(epoch.duration, base, base)]


def _repeat(
    file_name: str, cycle: list[tuple[int, float, float]], length: int
) -> Iterator[tuple[int, float, float]]:
    if length:
        count = length // sum(line[0] for line in cycle) * len(cycle)
        limits.require_at_most(
            count, limits.PROTOCOL_SEGMENTS, f"A train in {file_name}", "segments"
        )
    while length:
        for samples, start, end in cycle:
            if played := min(samples, length):
                yield played, start, start + (end - start) * played / samples
                length -= played
