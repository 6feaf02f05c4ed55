"""Each cell's posterior covariance, from the Fisher information of its whole recording."""

import math

import numpy as np
from msgspec import Struct

from backend.clamp.march import March, Observation, march_arguments
from backend.clamp.responses import SCORING_DIGITS
from backend.clamp.system import ChannelSystem
from backend.engine.builder import LANES, Builder, Memory
from backend.engine.kernels import kernel
from backend.engine.values import F64, I64, Value
from backend.information.recording import Recording
from backend.models.channels import Channel
from backend.records import Array

LEAK_TERMS = 2  # a leak is linear in two unknowns: g·V − g·E
_LEAK_SCALE_MV = 100.0  # keeps the second of them on the scale of the first
# Confounding multiplies a variance, and rounding errors with it. Past this, few digits are left.
_MOST_CANCELLING = 1e14


def leak_terms(voltage_mV: Value) -> list[Value]:
    """The current's derivatives by the leak's two unknowns."""
    voltages = voltage_mV.spread(LANES)
    return [voltages, voltages.like(_LEAK_SCALE_MV)]


class FisherMatrix:
    """The lower triangle of a matrix for each lane, which gains outer products."""

    def __init__(self, k: Builder, size: int) -> None:
        self.k, self.size = k, size
        self.entries, self._work = k.scratch(size * size * LANES), k.scratch(size * size * LANES)

    def clear(self) -> None:
        self.k.clear(self.entries, self.size**2 * LANES)

    def add(self, row: list[Value], weight: Value) -> None:
        for i, value in enumerate(row):
            weighted = value * weight
            for j in range(i + 1):
                self.entries.gain((i * self.size + j) * LANES, weighted * row[j])

    def invert(self, prior_precision: Memory, out: Memory) -> None:
        """Gauss–Jordan sweeps, which need no pivoting on a positive definite matrix."""
        k, size, work = self.k, self.size, self._work

        def at(i: Value, j: Value) -> Value:
            return (i * size + j) * LANES

        with k.loop(0, size) as i:
            with k.loop(0, i) as j:
                work[at(i, j)] = work[at(j, i)] = self.entries.load(at(i, j), LANES)
            work[at(i, i)] = self.entries.load(at(i, i), LANES) + prior_precision[i]
        with k.loop(0, size) as pivot:
            inverse = 1.0 / work.load(at(pivot, pivot), LANES)
            work[at(pivot, pivot)] = k.constant(1.0, F64, LANES)
            with k.loop(0, size) as j:
                work[at(pivot, j)] = work.load(at(pivot, j), LANES) * inverse
            with k.loop(0, size) as i, k.when(~i.equals(pivot)):
                factor = work.load(at(i, pivot), LANES)
                work[at(i, pivot)] = k.constant(0.0, F64, LANES)
                with k.loop(0, size) as j:
                    change = factor * work.load(at(pivot, j), LANES)
                    work[at(i, j)] = work.load(at(i, j), LANES) - change
        with k.loop(0, size * size * LANES, LANES) as index:
            out[index] = work.load(index, LANES)


@kernel
def covariance_kernel(k: Builder, system: ChannelSystem, leak: bool, correlated: bool) -> None:
    """Gives the variances after each of `last_slots`, and the covariances after the last."""
    k.digits = SCORING_DIGITS + 2
    march = March(k, system, LANES, sensitivities=True)
    of_values, of_changes = k.array("of_values"), k.array("of_changes")
    last_slots, time_count = k.array("last_slots", I64), k.scalar("time_count")
    prior_precision = k.array("prior_precision")
    variances, covariances = k.array("variances"), k.array("covariances")
    size = len(system.varied) + LEAK_TERMS * leak
    information, before = FisherMatrix(k, size), k.scratch(size * LANES)
    with k.loop(0, march.cell_count, LANES) as first_cell:
        information.clear()
        k.clear(before, size * LANES)
        reported, covariance = k.variable(0), covariances.at(first_cell * size**2)

        def report_up_to(slot: Value | int) -> None:
            with k.while_(lambda: last_slots[reported.value] <= slot):
                information.invert(prior_precision, covariance)
                diagonal = variances.at((first_cell * time_count + reported.value * LANES) * size)
                with k.loop(0, size * LANES, LANES) as index:
                    variance, own = (
                        matrix.load(index * (size + 1), LANES)
                        for matrix in (covariance, information.entries)
                    )
                    diagonal[index] = (variance * own < _MOST_CANCELLING).select(variance, math.nan)
                reported.set(reported.value + 1)

        def observe(seen: Observation) -> None:
            row = list(seen.sensitivities)
            if leak:
                row += leak_terms(seen.voltage)
            information.add(row, of_values[seen.slot])
            if correlated:
                changes = [value - before.load(n * LANES, LANES) for n, value in enumerate(row)]
                information.add(changes, of_changes[seen.slot])
                before.store_each(row)
            report_up_to(seen.slot)

        report_up_to(-1)
        march.run(first_cell, observe)


def prior_precisions(prior_sd: Array, leak: bool, recorded_weight: float) -> Array:
    """Of each varied constant's logarithm, then of the leak's terms.

    The leak has no prior to speak of: only enough for a protocol that cannot resolve it.
    `recorded_weight` is the number of samples over the noise's variance.
    """
    vague = [1e-9 * recorded_weight * _LEAK_SCALE_MV**2] * (LEAK_TERMS * leak)
    return np.append(prior_sd**-2.0, vague)


class Posterior(Struct, frozen=True):
    """Of the logarithms of the scored parameters. A variance lost to rounding is NaN."""

    variances: Array  # (cells, times, P): by each of the recording's cuts, then at its end
    covariances: Array  # (cells, P, P): at its end


def find_posterior(channel: Channel, recording: Recording, cells: Array) -> Posterior:
    precision = prior_precisions(channel.prior_sd, recording.leak, recording.of_values.sum())
    arguments = march_arguments(channel, recording.grid, cells, LANES, from_rest=True)
    size, vectors = len(precision), arguments["cell_count"] // LANES
    times = len(recording.last_slots)
    variances = np.empty((vectors, times, size, LANES))
    covariances = np.empty((vectors, size, size, LANES))
    covariance_kernel(channel.system, recording.leak, bool(recording.of_changes.any()))(
        **arguments,
        of_values=recording.of_values,
        of_changes=recording.of_changes,
        last_slots=np.append(recording.last_slots, len(recording.of_values)),  # never reached
        time_count=times,
        prior_precision=precision,
        variances=variances,
        covariances=covariances,
    )
    count, scored = cells.shape[1], len(channel.parameters)
    return Posterior(
        variances.transpose(0, 3, 1, 2).reshape(-1, times, size)[:count, :, :scored],
        covariances.transpose(0, 3, 1, 2).reshape(-1, size, size)[:count, :scored, :scored],
    )
