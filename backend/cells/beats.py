"""What is measured in one beat, and why a beat can fail."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np
from msgspec import Struct

from backend.cells.curves import Curves
from backend.cells.study import OK
from backend.records import Array

ACTIVATION_MV = -40.0
CAPTURE_MV = 0.0
_LATEST_NOTCH_MS = 100.0
_TRACE_POINTS = 240


class Beats:
    """The same beat in many cells, timed from its stimulus. Each measure is computed on demand.

    Args:
        samples: (cells, channels, samples) of time, voltage and perhaps calcium, as for `Curves`.
            A cell that the solver lost is NaN.
        amplitude, pulse_ms: The stimulus, in A/F.
    """

    def __init__(self, samples: Array, amplitude: float, pulse_ms: float) -> None:
        self._samples = samples
        self._stimulus = lambda times: np.where(times < pulse_ms, amplitude, 0.0)
        self.voltage = Curves(samples[:, 0], samples[:, 1])

    @cached_property
    def calcium(self) -> Curves:
        return Curves(self._samples[:, 0], self._samples[:, 2])

    @property
    def rest_mV(self) -> Array:
        return self.voltage.values[:, 0]

    @cached_property
    def _peak(self) -> Array:
        return self.voltage.highest()

    @cached_property
    def peak_mV(self) -> Array:
        return self.voltage.turn(self._peak)[1]

    @property
    def upstroke(self) -> Array:
        """The largest inward ionic current, which is dV/dt without the stimulus's share."""
        return self.voltage.steepest(self._stimulus)

    @cached_property
    def _activation(self) -> Array:
        return self.voltage.first(self.voltage.values >= ACTIVATION_MV)

    def falls_to(self, level_mV: Array) -> Array:
        """When V first comes down to a level after its peak."""
        sample = self.voltage.first(self.voltage.values <= level_mV[:, None], after=self._peak)
        return self.voltage.crossing(level_mV, sample)

    def level_mV(self, fraction: float) -> Array:
        return self.peak_mV - fraction * (self.peak_mV - self.rest_mV)

    def duration_to(self, level_mV: Array) -> Array:
        return self.falls_to(level_mV) - self.voltage.crossing(ACTIVATION_MV, self._activation)

    @cached_property
    def apd(self) -> Array:
        return self.duration_to(self.level_mV(0.9))

    @property
    def diastolic_calcium(self) -> Array:
        return self.calcium.values[:, 0]

    @cached_property
    def _calcium_peak(self) -> Array:
        return self.calcium.highest()

    @cached_property
    def calcium_peak(self) -> tuple[Array, Array]:
        """Its time, and its height above the diastolic level."""
        time, value = self.calcium.turn(self._calcium_peak)
        return time, value - self.diastolic_calcium

    @cached_property
    def calcium_decay(self) -> Array:
        time, height = self.calcium_peak
        level = self.diastolic_calcium + height / np.e
        sample = self.calcium.first(self.calcium.values <= level[:, None], self._calcium_peak)
        return np.where(height > 0, self.calcium.crossing(level, sample) - time, np.nan)

    @cached_property
    def shape(self) -> Array:
        """Spike less notch, dome less notch, and the time from notch to dome."""
        voltage = self.voltage
        changes = np.diff(voltage.values, axis=1)
        spike = voltage.first(changes < 0, after=self._activation - 1)
        notch = voltage.first(changes > 0, after=spike)
        notch_ms, notch_mV = voltage.turn(notch, sign=-1)
        dome_ms, dome_mV = voltage.turn(voltage.highest(after=notch))
        shape = [voltage.turn(spike)[1] - notch_mV, dome_mV - notch_mV, dome_ms - notch_ms]
        return np.where((notch >= 0) & (notch_ms < _LATEST_NOTCH_MS), shape, np.nan)

    def reasons(self, quantities: Collection[str] = ()) -> Array:
        """For each cell `OK`, or the first reason why the APD or one of `quantities` is missing."""
        checks = [
            ("solver_failure", np.isnan(self.rest_mV)),
            ("no_repolarisation", self.rest_mV >= ACTIVATION_MV),
            ("no_capture", self.peak_mV <= CAPTURE_MV),
            ("no_repolarisation", np.isnan(self.apd)),
        ]
        for name, quantity in QUANTITIES.items():
            if quantity.missing and name in quantities:
                checks.append((quantity.missing, np.isnan(quantity.read(self))))
        reasons = np.full(len(self._samples), OK, dtype=object)
        for reason, failed in reversed(checks):
            reasons[failed] = reason
        return reasons

    def outline(self, row: int) -> Array:
        """A cell's (channels, points): few points, evenly spaced along the drawn curves."""
        samples = self._samples[row]
        spans = np.ptp(samples, axis=1, keepdims=True)
        moves = np.abs(np.diff(samples, axis=1)) / np.where(spans > 0, spans, 1)
        path = np.append(0, moves.sum(axis=0).cumsum())
        points = np.searchsorted(path, np.linspace(0, path[-1], _TRACE_POINTS))
        return samples[:, np.unique([*points, self._peak[row]])].astype(np.float32)


class Quantity(Struct, frozen=True):
    """`missing` is the reason given when a beat that has an APD lacks this."""

    unit: str
    description: str
    read: Callable[[Beats], Array]
    missing: str | None = None


def _apd_rule(percent: int) -> str:
    return f"Time from the upstroke at −40 mV until V is {percent}% of the way from peak to rest"


VOLTAGE = {
    "APD": Quantity("ms", _apd_rule(90), lambda beats: beats.apd),
    "APD50": Quantity("ms", _apd_rule(50), lambda beats: beats.duration_to(beats.level_mV(0.5))),
    "Vrest": Quantity("mV", "Voltage as the stimulus begins", lambda beats: beats.rest_mV),
    "Vpeak": Quantity("mV", "Highest voltage", lambda beats: beats.peak_mV),
    "dVdtmax": Quantity("mV/ms", "Fastest rise, less the stimulus", lambda beats: beats.upstroke),
    "V20": Quantity("mV", "Voltage at 20 ms", lambda beats: beats.voltage.at(20), "out_of_range"),
    "V100": Quantity(
        "mV", "Voltage at 100 ms", lambda beats: beats.voltage.at(100), "out_of_range"
    ),
}
CALCIUM = {
    "dCa": Quantity("µM", "Height of the calcium transient", lambda beats: beats.calcium_peak[1]),
    "Ca_dia": Quantity(
        "µM", "Calcium as the stimulus begins", lambda beats: beats.diastolic_calcium
    ),
    "Ca_ttp": Quantity("ms", "Time to peak calcium", lambda beats: beats.calcium_peak[0]),
    "Ca_decay": Quantity(
        "ms", "Time for calcium to decay to 1/e", lambda beats: beats.calcium_decay, "no_ca_decay"
    ),
}
SHAPE = {
    "Vmaxmin": Quantity("mV", "Spike less notch", lambda beats: beats.shape[0], "no_dome"),
    "Vminmax": Quantity("mV", "Dome less notch", lambda beats: beats.shape[1], "no_dome"),
    "tminmax": Quantity("ms", "Time from notch to dome", lambda beats: beats.shape[2], "no_dome"),
}
QUANTITIES = VOLTAGE | CALCIUM | SHAPE
