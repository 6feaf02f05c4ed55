"""The samples of an Axon binary file (.abf).

pyABF and Myokit read only from a path, and allocate whatever a damaged header asks for.
"""

from typing import NamedTuple

import numpy as np

from backend import limits
from backend.errors import InputError
from backend.fitting.recordings.recording import Recording, Sweep, choose_signal
from backend.protocols.formats.abf_header import BLOCK_BYTES, AbfBytes, header_text, read_header
from backend.tables import Answers
from backend.tables.headings import MV_PER_UNIT, known_unit

_EVENTS_OF_ANY_LENGTH, _GAP_FREE = 1, 3
_MOST_INPUTS = 16


class _Input(NamedTuple):
    name: str
    unit: str
    gains: tuple[float, ...]  # their product is the volts at the digitiser for one unit
    offset: float


class _Layout(NamedTuple):
    mode: int
    sweeps: int
    interval_ms: float
    first_byte: int
    points: int  # of all inputs, interleaved
    is_float: bool
    full_scale_V: float
    full_scale_steps: int
    inputs: list[_Input]


def read_abf_recording(name: str, file_name: str, data: bytes, answers: Answers) -> Recording:
    file = AbfBytes(file_name, data)
    layout = _version_2(file) if data.startswith(b"ABF2") else _version_1(file)
    if layout.mode == _EVENTS_OF_ANY_LENGTH:
        raise InputError(f"{file_name} holds events of varying length, not sweeps of a protocol.")
    if layout.points <= 0:
        raise InputError(f"{file_name} holds no samples: it is a protocol, not a recording.")
    sweeps, width = 1 if layout.mode == _GAP_FREE else layout.sweeps, len(layout.inputs)
    if sweeps < 1 or layout.points % (sweeps * width) or layout.points < 2 * sweeps * width:
        raise file.damaged("its samples do not fill its sweeps")
    if not 0 < layout.interval_ms < np.inf or layout.first_byte < 0:
        raise file.damaged("its sampling interval or its data section is impossible")
    limits.require_at_most(sweeps, limits.PROTOCOL_SEGMENTS, file_name, "sweeps")
    limits.require_at_most(layout.points // width, limits.PROTOCOL_SAMPLES, file_name, "samples")
    kind = np.dtype("<f4" if layout.is_float else "<i2")
    file.require(layout.first_byte + layout.points * kind.itemsize)

    is_unique = len({entry.name for entry in layout.inputs}) == width
    currents = [
        (entry.name if is_unique else str(index), index)
        for index, entry in enumerate(layout.inputs)
        if known_unit(entry.unit) not in MV_PER_UNIT
    ]
    index = choose_signal(file_name, currents, answers)
    chosen = layout.inputs[index]
    raw = np.frombuffer(data, kind, layout.points, layout.first_byte)[index::width]
    with np.errstate(all="ignore"):
        step = layout.full_scale_V / np.prod([layout.full_scale_steps, *chosen.gains], dtype=float)
        current = (raw if layout.is_float else raw * step + chosen.offset).astype(np.float32)
    traces = (
        Sweep(f"sweep {number}", trace, 0.0, layout.interval_ms)
        for number, trace in enumerate(current.reshape(sweeps, -1))
    )
    return Recording(name, tuple(traces), known_unit(chosen.unit) or chosen.unit or None)


def _version_1(file: AbfBytes) -> _Layout:
    count, interval_us = file.at(120, "hf")
    numbers = file.at(410, f"{_MOST_INPUTS}h")[: max(count, 0)]
    if not 0 < count <= _MOST_INPUTS or not all(0 <= n < _MOST_INPUTS for n in numbers):
        raise file.damaged("its input channels are impossible")
    inputs = []
    for n in numbers:
        gains = [file.one(table + 4 * n, "f") for table in (730, 922, 1050)]
        if file.one(4, "f") >= 1.6:
            is_telegraphed, telegraph = file.one(4512 + 2 * n, "h"), file.one(4576 + 4 * n, "f")
        else:
            is_on, number, telegraph = file.at(262, "hh2xf")
            is_telegraphed = is_on and number == n
        inputs.append(
            _Input(
                header_text(file.one(442 + 10 * n, "10s")),
                header_text(file.one(602 + 8 * n, "8s")),
                (*gains, telegraph if is_telegraphed else 1.0),
                file.one(986 + 4 * n, "f") - file.one(1114 + 4 * n, "f"),
            )
        )
    mode, points, ignored, sweeps = file.at(8, "hihi")
    first_byte, is_float = file.one(40, "i") * BLOCK_BYTES, bool(file.one(100, "h"))
    first_byte += ignored * (4 if is_float else 2)
    volts, steps = file.at(244, "f4xi")
    interval_ms = interval_us * count / 1000
    return _Layout(mode, sweeps, interval_ms, first_byte, points, is_float, volts, steps, inputs)


def _version_2(file: AbfBytes) -> _Layout:
    header, texts = read_header(file.file_name, file.data), file.strings()
    inputs = []
    for start in file.entries(92):
        is_telegraphed, telegraph, programmed = file.at(start + 2, "h2xf18xf")
        scale, offset, gain, signal_offset = file.at(start + 40, "4f")
        name, unit = (texts.get(index, "") for index in file.at(start + 74, "2i"))
        gains = programmed, scale, gain, telegraph if is_telegraphed else 1.0
        inputs.append(_Input(name, unit, gains, offset - signal_offset))
    block, sample_bytes, points = file.at(236, "IIq")
    volts, steps = file.at(file.entries(76)[0] + 110, "f4xi")
    timing = header.mode, header.sweeps, header.interval_ms
    return _Layout(*timing, block * BLOCK_BYTES, points, sample_bytes == 4, volts, steps, inputs)
