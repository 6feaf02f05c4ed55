"""The shapes that a protocol is made of."""

from typing import TypeAlias

from backend.records import Array, Record


class Increment(Record, frozen=True):
    """A value that starts at `first` and grows by `step` in each later sweep."""

    first: float
    step: float


# The same in every sweep, evenly spaced, or listed for each sweep.
Swept: TypeAlias = float | Increment | tuple[float, ...]


def in_sweep(value: Swept, sweep: int) -> float:
    if isinstance(value, Increment):
        return value.first + sweep * value.step
    return float(value[sweep] if isinstance(value, tuple | list) else value)


class Step(Record, frozen=True, tag="step"):
    """A fixed voltage. Each value is a number, an Increment, or a tuple with one for each sweep."""

    duration_ms: Swept
    level_mV: Swept


class Ramp(Record, frozen=True, tag="ramp"):
    """A straight line to `level_mV`, from the previous level unless `start_mV` is given."""

    duration_ms: Swept
    level_mV: Swept
    start_mV: Swept | None = None


class Wave(Record, frozen=True):
    """amplitude · sin(2π · frequency · t + phase), with t from the segment's start."""

    amplitude_mV: float
    frequency_Hz: float
    phase_rad: float = 0.0


class Sines(Record, frozen=True, tag="sines"):
    """A sum of waves around `level_mV`."""

    duration_ms: Swept
    level_mV: Swept
    waves: tuple[Wave, ...]


class Polyline(Record, frozen=True, tag="polyline"):
    """Straight lines through landmarks, such as an action potential's. Times rise from 0."""

    times_ms: tuple[float, ...]
    voltages_mV: tuple[float, ...]

    @property
    def duration_ms(self) -> float:
        return self.times_ms[-1]


class Samples(Record, frozen=True, tag="samples"):
    """A sampled waveform: interpolated where it is smooth, held up to each jump."""

    interval_ms: float
    voltages_mV: Array

    @property
    def duration_ms(self) -> float:
        return self.interval_ms * len(self.voltages_mV)


Segment: TypeAlias = Step | Ramp | Sines | Polyline | Samples
