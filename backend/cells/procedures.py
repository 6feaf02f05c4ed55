"""Carry out each kind of experiment on many cells at once, with whichever solver."""

from collections.abc import Collection

import numpy as np
from msgspec import Struct

from backend.cells.beats import ACTIVATION_MV, CAPTURE_MV, QUANTITIES, Beats
from backend.cells.bench import Bench, Cells
from backend.cells.experiments import (
    Alternans,
    Experiment,
    Pacing,
    Pause,
    Restitution,
    Threshold,
)
from backend.cells.study import OK
from backend.records import Array

# How long a beat is followed when no other comes after it.
LONE_BEAT_MS = 1000.0


class Finding(Struct, frozen=True):
    """For each cell, `OK` or why it failed, and each quantity.

    Attributes:
        beats: The measured beat, where there is just one.
        end: The cells afterwards, where other experiments can go on from them.
    """

    reasons: Array
    values: dict[str, Array] = {}
    beats: Beats | None = None
    end: Cells | None = None


def carry_out(
    experiment: Experiment, bench: Bench, cells: Cells, wanted: Collection[str]
) -> Finding:
    match experiment:
        case Pacing():
            return _pacing(experiment, bench, cells, wanted)
        case Threshold():
            return _threshold(experiment, bench, cells)
        case Pause():
            return _pause(experiment, bench, cells, wanted)
        case Restitution():
            return _restitution(experiment, bench, cells)
        case Alternans():
            return _alternans(experiment, bench, cells)


def _pacing(experiment: Pacing, bench: Bench, cells: Cells, wanted: Collection[str]) -> Finding:
    changes = [name for name in ("APD", "dCa") if f"{name}_diff" in wanted]
    first, remaining = None, experiment.beats
    if changes and remaining > 1:
        first, cells = bench.measure(cells, experiment.bcl_ms)
        remaining -= 1
    cells = bench.pace(cells, experiment.bcl_ms, remaining - 1)
    last, cells = bench.measure(cells, experiment.bcl_ms)
    first = first or last

    values = _read(last, ["APD", *wanted])
    for name in changes:
        values[f"{name}_diff"] = QUANTITIES[name].read(last) - QUANTITIES[name].read(first)
    reasons = last.reasons(wanted)
    if "APD" in changes:
        reasons = _earlier_of(first.reasons(), reasons)
    return Finding(reasons, values, last, cells)


def _threshold(experiment: Threshold, bench: Bench, cells: Cells) -> Finding:
    low, high = np.zeros(len(cells)), np.full(len(cells), experiment.highest)
    lost = np.zeros(len(cells), dtype=bool)
    for _ in range(experiment.bisections):
        middle = (low + high) / 2
        fired, after = bench.provoke(
            cells, -middle, experiment.pulse_ms, experiment.within_ms, CAPTURE_MV
        )
        lost |= after.lost
        low, high = np.where(fired, low, middle), np.where(fired, middle, high)
    at_an_end = (low == 0) | (high == experiment.highest)
    reasons = _earlier_of(_failing(lost, "solver_failure"), _failing(at_an_end, "out_of_range"))
    return Finding(reasons, {"Ithresh": (low + high) / 2})


def _pause(experiment: Pause, bench: Bench, cells: Cells, wanted: Collection[str]) -> Finding:
    fired, rested = bench.provoke(cells, 0.0, 0.0, experiment.duration_ms, ACTIVATION_MV)
    beats, _ = bench.measure(rested, LONE_BEAT_MS)
    values = _read(beats, wanted)
    if "Ca_rest" in wanted:
        values["Ca_rest"] = beats.diastolic_calcium
    for ion, (state, to_mM) in bench.model.ions.items():
        values[f"{ion}_rest"] = rested.states[:, state] * to_mM
    reasons = _earlier_of(_failing(fired, "spontaneous"), beats.reasons(wanted))
    return Finding(reasons, values, beats)


def _restitution(experiment: Restitution, bench: Bench, cells: Cells) -> Finding:
    first, _ = bench.measure(cells, LONE_BEAT_MS)
    reasons = first.reasons()
    rows = np.flatnonzero(reasons == OK)
    intervals = np.sort(experiment.intervals_ms)
    couplings = first.falls_to(first.level_mV(0.9))[rows, None] + intervals

    primed = bench.pace(cells[np.repeat(rows, len(intervals))], couplings.ravel(), 1, exact=True)
    second, _ = bench.measure(primed, LONE_BEAT_MS)
    reasons[rows] = _earlier_of(*second.reasons().reshape(couplings.shape).T)
    slopes = np.full(len(cells), np.nan)
    slopes[rows] = (np.diff(second.apd.reshape(couplings.shape)) / np.diff(intervals)).max(axis=1)
    return Finding(reasons, {"Maxslope": slopes})


def _alternans(experiment: Alternans, bench: Bench, cells: Cells) -> Finding:
    lost = np.zeros(len(cells), dtype=bool)

    def alternates(rows: Array, bcl_ms: Array | float) -> Array:
        paced = bench.pace(cells[rows], bcl_ms, experiment.beats - 2, exact=True)
        first, paced = bench.measure(paced, bcl_ms)
        second, paced = bench.measure(paced, bcl_ms)
        lost[rows] |= paced.lost
        alike = np.abs(first.apd - second.apd) <= experiment.difference_ms
        return ~(alike & (first.reasons() == OK) & (second.reasons() == OK))

    # Alternans is not monotonic in the cycle length, so no step of the descent may be skipped.
    onset = np.full(len(cells), np.nan)
    for bcl_ms in experiment.cycle_lengths_ms:
        rows = np.flatnonzero(np.isnan(onset))
        if len(rows):
            onset[rows[alternates(rows, bcl_ms)]] = bcl_ms

    rows = np.flatnonzero(onset < experiment.longest_ms)
    low, width = onset[rows], experiment.step_ms
    for _ in range(experiment.bisections):
        width /= 2
        low = np.where(alternates(rows, low + width), low + width, low)
    found = np.full(len(cells), np.nan)
    found[rows] = low + width / 2
    outside = _failing(np.isnan(found), "out_of_range")
    return Finding(_earlier_of(_failing(lost, "solver_failure"), outside), {"BCLalt": found})


def _read(beats: Beats, wanted: Collection[str]) -> dict[str, Array]:
    return {name: QUANTITIES[name].read(beats) for name in wanted if name in QUANTITIES}


def _failing(failed: Array, reason: str) -> Array:
    return np.where(failed, reason, OK).astype(object)


def _earlier_of(first: Array, *others: Array) -> Array:
    for other in others:
        first = np.where(first == OK, other, first)
    return first
