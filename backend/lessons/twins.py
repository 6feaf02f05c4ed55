"""Search for two cells with one action potential and different calcium transients."""

import numpy as np
from msgspec import Struct

from backend.cells.beats import Beats
from backend.cells.bench import Bench
from backend.cells.experiments import Pacing
from backend.cells.planning import plain_pacing
from backend.cells.study import Study
from backend.records import Array

_MATCHED_MS = np.concatenate([np.arange(2.0, 30, 2), np.arange(30.0, 340, 5)])
_DRAWN_MS = np.concatenate([np.arange(0, 30, 0.1), np.arange(30.0, 1000)])
_UPSTROKE_MS = 2.0  # before which a few microseconds are worth several mV
# How far the search may leave each aim: mV, ln of the transient, and ln of each random factor.
_VOLTAGE_SLACK, _CALCIUM_SLACK, _FACTOR_SLACK = 0.7, 0.02, 0.3
_STEPS = 6
_DIFFERENCE = 0.05  # in ln factor: well above the integrator's noise
_STEP_LENGTHS = np.array([0.0, 0.1, 0.25, 0.5, 0.75, 1.0])


class Twins(Struct, frozen=True):
    """Arrays have a row for each of the two cells."""

    study: Study
    factors: Array
    times_ms: Array
    voltage_mV: Array
    calcium_uM: Array
    transient_uM: Array

    @property
    def largest_gap_mV(self) -> float:
        """After the upstroke."""
        return float(np.ptp(self.voltage_mV, axis=0)[self.times_ms >= _UPSTROKE_MS].max())


def find_twins(ratio: float, seed: int) -> Twins:
    """Move two random cells as little as will give both the published cell's action potential,
    and calcium transients in the given ratio."""
    study = plain_pacing(Study())
    bench, count = Bench(study), len(study.parameters or ())
    (pacing,) = study.experiments or ()
    assert isinstance(pacing, Pacing)

    def last_beats(x: Array) -> Beats:
        paced = bench.pace(bench.fresh(np.exp(x)), pacing.bcl_ms, pacing.beats - 1)
        return bench.measure(paced, pacing.bcl_ms)[0]

    def features(x: Array) -> Array:
        beats = last_beats(x)
        calcium = np.log(beats.calcium_peak[1]) / _CALCIUM_SLACK
        voltage = beats.voltage.at(_MATCHED_MS[:, None]).T / _VOLTAGE_SLACK
        return np.column_stack([calcium, voltage, x / _FACTOR_SLACK])

    def descend(start: Array, ln_transient: float) -> Array:
        aim = features(np.zeros((1, count)))[0]
        aim[0] += ln_transient / _CALCIUM_SLACK
        aim[-count:] = start / _FACTOR_SLACK
        x = np.zeros(count)
        for _ in range(_STEPS):
            here, *beside = features(x + _DIFFERENCE * np.eye(count + 1, count, -1))
            step = np.linalg.lstsq((beside - here).T / _DIFFERENCE, aim - here)[0]
            trials = x + _STEP_LENGTHS[:, None] * step
            x = trials[np.nanargmin(((features(trials) - aim) ** 2).sum(axis=1))]
        return x

    starts = np.random.default_rng(seed).normal(0, _FACTOR_SLACK, (2, count))
    found = np.array(list(map(descend, starts, np.log(ratio) * np.array([-0.5, 0.5]))))
    beats = last_beats(found)
    voltage, calcium = (curve.at(_DRAWN_MS[:, None]).T for curve in (beats.voltage, beats.calcium))
    return Twins(study, np.exp(found), _DRAWN_MS, voltage, calcium, beats.calcium_peak[1])
