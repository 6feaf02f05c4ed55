"""The samples of an Axon binary file (.abf). `abf_header` says why no library reads them."""

from typing import NamedTuple

import numpy as np

from backend import limits
from backend.errors import InputError
from backend.fitting.recordings.recording import Recording, Sweep, choose_signal
from backend.protocols.formats.abf_header import (
    BLOCK_BYTES,
    EVENTS_OF_ANY_LENGTH,
    GAP_FREE,
    AbfBytes,
    Timing,
    header_text,
    read_timing,
)
from backend.records import Array
from backend.tables import Answers
from backend.tables.headings import MV_PER_UNIT, known_unit

_MOST_INPUTS = 16


class _Input(NamedTuple):
    name: str
    unit: str
    gains: tuple[float, ...]  # their product is the volts at the digitiser for one unit
    offset: float
    conditioner: tuple[float, float]  # its gain and offset, which are stale if none is in use


class _Layout(NamedTuple):
    first_byte: int
    points: int  # of all inputs, interleaved
    is_float: bool
    full_scale: tuple[float, int]  # of the digitiser, in volts and in steps
    has_conditioner: bool
    sweep_list: tuple[int, int]  # its block, and its number of entries
    inputs: list[_Input]


def read_abf_recording(name: str, file_name: str, data: bytes, answers: Answers) -> Recording:
    file = AbfBytes(file_name, data)
    timing = read_timing(file)
    layout = _version_2(file) if file.is_version_2 else _version_1(file, timing.channels)
    if layout.points <= 0:
        raise InputError(f"{file_name} holds no samples: it is a protocol, not a recording.")
    samples = layout.points // timing.channels
    limits.require_at_most(samples, limits.PROTOCOL_SAMPLES, file_name, "samples")
    lengths = _sweep_lengths(file, timing, layout)

    is_unique = len({entry.name for entry in layout.inputs}) == timing.channels
    currents = [
        (entry.name if is_unique else str(index), index)
        for index, entry in enumerate(layout.inputs)
        if known_unit(entry.unit) not in MV_PER_UNIT
    ]
    index = choose_signal(file_name, currents, answers)
    traces = np.split(_signal(file, layout, index), np.cumsum(lengths)[:-1])
    sweeps = (Sweep(f"sweep {n}", trace, 0.0, timing.interval_ms) for n, trace in enumerate(traces))
    unit = layout.inputs[index].unit
    return Recording(name, tuple(sweeps), known_unit(unit) or unit or None)


def _sweep_lengths(file: AbfBytes, timing: Timing, layout: _Layout) -> Array:
    """In samples of one input. They are equal, unless the file lists others that add up."""
    sweeps = 1 if timing.mode == GAP_FREE else max(timing.recorded_sweeps, 1)
    limits.require_at_most(sweeps, limits.PROTOCOL_SEGMENTS, file.file_name, "sweeps")
    block, count = layout.sweep_list
    listed = file.at(block * BLOCK_BYTES, "4xi" * count) if count == sweeps > 1 else ()
    is_listed = sum(listed) == layout.points or (timing.mode == EVENTS_OF_ANY_LENGTH and sweeps > 1)
    lengths = np.array(listed if is_listed else [layout.points // sweeps] * sweeps, int)
    lengths //= timing.channels
    if lengths.sum() * timing.channels != layout.points or lengths.min() < 2:
        raise file.damaged("its samples do not fill its sweeps")
    return lengths


def _signal(file: AbfBytes, layout: _Layout, index: int) -> Array:
    """One input's samples, in its unit."""
    if layout.first_byte < 0:
        raise file.damaged("its data section is impossible")
    kind = np.dtype("<f4" if layout.is_float else "<i2")
    file.require(layout.first_byte + layout.points * kind.itemsize)
    raw = np.frombuffer(file.data, kind, layout.points, layout.first_byte)
    raw, chosen = raw[index :: len(layout.inputs)], layout.inputs[index]
    if layout.is_float:
        return raw.astype(np.float32)
    volts, steps = layout.full_scale
    gain, shift = chosen.conditioner if layout.has_conditioner else (1.0, 0.0)
    with np.errstate(all="ignore"):
        step = volts / np.prod([steps, gain, *chosen.gains], dtype=float)
        signal = (raw * step + (chosen.offset - shift)).astype(np.float32)
    if step == 0 or not np.isfinite(signal).all():
        raise file.damaged("the gain or the offset of its input is impossible")
    return signal


def _version_1(file: AbfBytes, channels: int) -> _Layout:
    numbers = file.at(410, f"{_MOST_INPUTS}h")[:channels]
    if channels > _MOST_INPUTS or not all(0 <= n < _MOST_INPUTS for n in numbers):
        raise file.damaged("its input channels are impossible")
    (points, ignored), is_float = file.at(10, "ih"), bool(file.one(100, "h"))
    return _Layout(
        first_byte=file.one(40, "i") * BLOCK_BYTES + ignored * (4 if is_float else 2),
        points=points,
        is_float=is_float,
        full_scale=file.at(244, "f4xi"),
        has_conditioner=bool(file.one(1410, "h")),
        sweep_list=file.at(92, "Ii"),
        inputs=[_input_1(file, number) for number in numbers],
    )


def _input_1(file: AbfBytes, number: int) -> _Input:
    def own(offset: int) -> float:
        return file.one(offset + 4 * number, "f")

    if file.one(4, "f") >= 1.6:
        is_telegraphed, telegraph = file.one(4512 + 2 * number, "h"), own(4576)
    else:
        is_on, telegraphed_number, telegraph = file.at(262, "hh2xf")
        is_telegraphed = is_on and telegraphed_number == number
    return _Input(
        name=header_text(file.one(442 + 10 * number, "10s")),
        unit=header_text(file.one(602 + 8 * number, "8s")),
        gains=(own(730), own(922), telegraph if is_telegraphed else 1.0),
        offset=own(986),
        conditioner=(own(1050), own(1114)),
    )


def _version_2(file: AbfBytes) -> _Layout:
    texts, inputs = file.strings(), []
    for start in file.entries(92):
        is_telegraphed, telegraph, programmed = file.at(start + 2, "h2xf18xf")
        scale, offset = file.at(start + 40, "2f")
        name, unit = (texts.get(index, "") for index in file.at(start + 74, "2i"))
        gains = programmed, scale, telegraph if is_telegraphed else 1.0
        inputs.append(_Input(name, unit, gains, offset, file.at(start + 48, "2f")))
    block, sample_bytes, points = file.at(236, "IIq")
    return _Layout(
        first_byte=block * BLOCK_BYTES,
        points=points,
        is_float=sample_bytes == 4,
        full_scale=file.at(file.settings() + 110, "f4xi"),
        has_conditioner=bool(file.one(file.settings() + 138, "h")),
        sweep_list=file.at(316, "I4xq"),
        inputs=inputs,
    )
