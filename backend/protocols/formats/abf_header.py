"""Settings in the headers of Axon's ABF 1, ABF 2 and .pro files: timing, and the command waveform.

Neither pyABF nor Myokit can stand in. Both read only from a path, and allocate whatever a damaged
header asks for. pyABF 2.3.8 takes an ABF 1 file's first epoch for its holding level, ignores user
lists and refuses ABF 1 floats; Myokit plays only steps. Where they differ, this follows Axon's
own file library.
"""

import math
import struct
from typing import Any, NamedTuple

from msgspec import Struct

from backend.errors import InputError

BLOCK_BYTES = 512
EVENTS_OF_ANY_LENGTH, GAP_FREE, EPISODIC = 1, 3, 5  # modes of acquisition
_MOST_ENTRIES = 1000
_STRINGS_HEADER_BYTES = 44


class Timing(NamedTuple):
    mode: int
    recorded_sweeps: int
    channels: int
    interval_ms: float  # between two samples of one channel


class Conditioning(NamedTuple):
    """The end of a train of pulses that comes before each sweep."""

    duration_ms: float
    level: float


class Epoch(NamedTuple):
    """Durations count samples."""

    number: int  # from 0, for epoch A
    kind: int
    level: float
    level_increase: float
    duration: int
    duration_increase: int
    period: int
    width: int


class UserList(NamedTuple):
    parameter: int
    repeats: bool
    values: str


class Output(Struct, frozen=True):
    unit: str
    holding: float
    source: int  # 0 if off, 1 for epochs, 2 for an external file
    keeps_last_level: bool
    conditioning: Conditioning | None
    subtracts_leak: bool
    epochs: list[Epoch]
    user_lists: list[UserList]


class AbfHeader(Struct, frozen=True):
    timing: Timing
    sweeps: int
    samples: int  # in one sweep of one channel
    start_to_start_ms: float  # 0 for as soon as possible
    epoch_slots: int  # sets the meaning of a user list's parameter
    alternates: bool
    outputs: list[Output]


class AbfBytes(Struct, frozen=True):
    file_name: str
    data: bytes

    @property
    def is_version_2(self) -> bool:
        return self.data.startswith(b"ABF2")

    def require(self, length: int) -> None:
        if length > len(self.data):
            raise InputError(
                f"{self.file_name} is truncated: its header describes {length:,} bytes or more, "
                f"and it has {len(self.data):,}."
            )

    def damaged(self, what: str) -> InputError:
        return InputError(f"{self.file_name} has a damaged header: {what}.")

    def at(self, offset: int, layout: str) -> tuple[Any, ...]:
        self.require(offset + struct.calcsize("<" + layout))
        values = struct.unpack_from("<" + layout, self.data, offset)
        # Single precision holds the few digits that were typed, and noise after them.
        return tuple(float(f"{v:.7g}") if isinstance(v, float) else v for v in values)

    def one(self, offset: int, layout: str) -> Any:
        return self.at(offset, layout)[0]

    def entries(self, index_offset: int) -> list[int]:
        """Where each entry of an ABF 2 section starts."""
        block, size, count = self.at(index_offset, "IIq")
        if not 0 <= count <= _MOST_ENTRIES:
            raise self.damaged(f"a section claims {count:,} entries")
        return [block * BLOCK_BYTES + entry * size for entry in range(count)]

    def settings(self) -> int:
        """Where the protocol section of an ABF 2 file starts."""
        for start in self.entries(76):
            return start
        raise self.damaged("it has no protocol section")

    def strings(self) -> dict[int, str]:
        """The names and units of an ABF 2 file, by the numbers that its sections give."""
        block, size = self.at(220, "II")
        strings = self.one(block * BLOCK_BYTES, f"{size}s")[_STRINGS_HEADER_BYTES:]
        return dict(enumerate(map(header_text, strings.split(b"\0", _MOST_ENTRIES)), 1))


def is_abf(data: bytes) -> bool:
    return data.startswith((b"ABF ", b"ABF2")) and b"\0" in data[:BLOCK_BYTES]


def read_timing(file: AbfBytes) -> Timing:
    if file.is_version_2:
        mode, interval_us = file.at(file.settings(), "hf")
        timing = Timing(mode, file.one(12, "I"), len(file.entries(92)), interval_us / 1000)
    else:
        mode, sweeps = file.at(8, "h6xi")
        channels, interval_us, second_interval_us = file.at(120, "hff")
        if mode == EPISODIC and second_interval_us not in (0, interval_us):
            raise InputError(f"{file.file_name} changes its sampling rate within a sweep.")
        timing = Timing(mode, sweeps, channels, interval_us * channels / 1000)
    if timing.channels < 1:
        raise file.damaged("it has no input channels")
    if not 0 < timing.interval_ms < math.inf:
        raise file.damaged("its sampling interval is not a time")
    return timing


def read_header(file_name: str, data: bytes) -> AbfHeader:
    file = AbfBytes(file_name, data)
    header = _version_2(file) if file.is_version_2 else _version_1(file)
    if not 0 <= header.start_to_start_ms < math.inf:
        raise file.damaged("its sweep interval is not a time")
    return header


def header_text(raw: bytes) -> str:
    return raw.partition(b"\0")[0].decode("latin-1").strip()


def _version_1(file: AbfBytes) -> AbfHeader:
    version = file.one(4, "f")
    if not version >= 1.6:
        raise InputError(
            f"{file.file_name} is ABF {version:.3g}, and waveforms are read from ABF 1.6 onward. "
            "Save it again in Clampfit."
        )
    sample_bytes = 4 if file.one(100, "h") else 2
    if points := file.one(10, "i"):
        file.require(file.one(40, "i") * BLOCK_BYTES + points * sample_bytes)
    timing = read_timing(file)
    return AbfHeader(
        timing=timing,
        sweeps=timing.recorded_sweeps or file.one(146, "i"),
        samples=file.one(138, "i") // timing.channels,
        start_to_start_ms=file.one(178, "f") * 1000,
        epoch_slots=10,
        alternates=version >= 1.8 and bool(file.one(5876, "h")),
        outputs=[_output_1(file, output) for output in range(2)],
    )


def _output_1(file: AbfBytes, output: int) -> Output:
    def own(offset: int, layout: str) -> tuple[Any, ...]:
        return file.at(offset + output * struct.calcsize("<" + layout), layout)

    offsets = {2308: "10h", 2348: "10f", 2428: "10f", 2508: "10i", 2588: "10i"}
    fields = [own(*field) for field in (offsets | {2136: "10i", 2216: "10i"}).items()]
    user_list = UserList(
        own(3368, "h")[0], bool(own(4400, "h")[0]), header_text(own(3376, "256s")[0])
    )
    return Output(
        unit=header_text(own(1346, "8s")[0]),
        holding=own(1394, "f")[0],
        source=own(2300, "h")[0] if own(2296, "h")[0] else 0,
        keeps_last_level=bool(own(2304, "h")[0]),
        conditioning=Conditioning(*own(3304, "f"), *own(3312, "f")) if own(3260, "h")[0] else None,
        subtracts_leak=bool(own(4456, "h")[0]),
        epochs=list(map(Epoch, range(10), *fields)),
        # Here every list has a slot, used or not, so the flag is all there is to go by.
        user_lists=[user_list] if own(3360, "h")[0] else [],
    )


def _version_2(file: AbfBytes) -> AbfHeader:
    block, sample_bytes, points = file.at(236, "IIq")
    file.require(block * BLOCK_BYTES + sample_bytes * points)
    timing, settings, texts = read_timing(file), file.settings(), file.strings()
    epochs = [file.at(start, "hhhffiiii") for start in file.entries(156)]
    # A list is stored only if it applies, whatever its own flag says.
    lists = [file.at(start, "h2xhhi") for start in file.entries(172)]
    outputs = []
    for start in file.entries(108):
        number, holding, unit, is_on, source, keeps, trains = file.at(start, "h10xf12xi8xhhh14xh")
        outputs.append(
            Output(
                unit=texts.get(unit, ""),
                holding=holding,
                source=source if is_on else 0,
                keeps_last_level=bool(keeps),
                conditioning=Conditioning(*file.at(start + 82, "ff")) if trains else None,
                subtracts_leak=bool(file.one(start + 92, "h")),
                epochs=[Epoch(row[0], *row[2:]) for row in sorted(epochs) if row[1] == number],
                user_lists=[
                    UserList(parameter, bool(repeats), texts.get(values, ""))
                    for owner, parameter, repeats, values in lists
                    if owner == number
                ],
            )
        )
    has_fifty = file.one(6, "B") >= 9 or any(parameter > 60 for _, parameter, *_ in lists)
    return AbfHeader(
        timing=timing,
        sweeps=timing.recorded_sweeps or file.one(settings + 30, "i"),
        samples=file.one(settings + 22, "i") // timing.channels,
        start_to_start_ms=file.one(settings + 62, "f") * 1000,
        epoch_slots=50 if has_fifty else 10,
        alternates=bool(file.one(settings + 182, "h")),
        outputs=outputs,
    )
