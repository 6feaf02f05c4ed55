"""A recording as its file holds it. `alignment` sets it against a protocol."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from backend.errors import InputError
from backend.protocols.formats.series import even_interval
from backend.protocols.protocol import Protocol
from backend.records import Array, Record
from backend.tables import Answers, Question
from backend.tables.questions import answer

T = TypeVar("T")


class Sweep(Record, frozen=True):
    """One unbroken trace. Evenly spaced times are kept as their start and interval alone."""

    label: str
    current: Array  # NaN where a sample is missing
    start: float
    interval: float
    uneven_times: Array | None = None

    @property
    def times(self) -> Array:
        if self.uneven_times is not None:
            return self.uneven_times
        return self.start + self.interval * np.arange(len(self.current))

    @property
    def duration(self) -> float:
        """The last sample lasts an interval too."""
        if self.uneven_times is not None:
            return float(self.uneven_times[-1]) + self.interval
        return self.start + self.interval * len(self.current)


class Recording(Record, frozen=True):
    """The sweeps of one cell or of several: which, the protocol's own sweeps will tell.

    Attributes:
        unit: Of the current, if the file states it.
        is_in_ms: False where the file states no unit of time.
        protocol: The command waveform, if the file holds one.
        no_protocol: Otherwise a sentence on why not.
    """

    name: str
    sweeps: tuple[Sweep, ...]
    unit: str | None
    is_in_ms: bool = True
    protocol: Protocol | None = None
    no_protocol: str = "It holds no command voltage."


def make_sweep(label: str, times: Array, current: Array) -> Sweep:
    """From two or more rising times. They count from the first, unless that is one interval."""
    even = even_interval(times)
    interval = even or float(np.median(np.diff(times)))
    start = float(times[0]) if 0 <= times[0] <= 1.01 * interval else 0.0
    uneven = None if even else times - (times[0] - start)
    # Single precision holds more digits than any amplifier gives, in half the space.
    return Sweep(label, current.astype(np.float32), start, interval, uneven)


def choose_signal(file_name: str, currents: Sequence[tuple[str, T]], answers: Answers) -> T:
    """The one named signal that is a current, or the one that the user picks."""
    if not currents:
        raise InputError(
            f"{file_name} holds voltages and no current: it is a protocol or a current-clamp "
            "recording, not a voltage-clamp recording."
        )
    choices = {name: name for name, _ in currents}
    if len(choices) == 1:
        return currents[0][1]
    chosen = answer(answers, "input_channel", choices)
    if chosen is None:
        raise Question(f"Which signal of {file_name} is to be fitted?", "input_channel", choices)
    return dict(currents)[chosen]
