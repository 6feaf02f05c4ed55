"""Leak and reversal potential from the ramps of a frame, after Lei et al. 2019."""

import numpy as np
from msgspec import Struct

from backend.clamp.blocks import VOLTAGE
from backend.engine import graph
from backend.errors import InputError
from backend.models.channels import Channel
from backend.models.model import MILLIVOLT
from backend.protocols.timeline import Piece, Timeline
from backend.records import Array, Record

_SHUT_BELOW_MV = -69.0
_LEAST_SPAN_MV = 15.0
_BLOCKS = 20  # a ramp's samples are averaged in blocks, whose errors are nearly independent
_NEAR_REVERSAL_MV = 8.0


class Leak(Record, frozen=True):
    """A current of conductance·V + offset. With nA, the conductance is in µS."""

    conductance: float
    offset: float
    covariance: Array  # of those two

    @property
    def reversal_mV(self) -> float | None:
        return -self.offset / self.conductance if self.conductance else None

    def current(self, voltages_mV: Array) -> Array:
        return self.conductance * voltages_mV + self.offset

    def errors(self, voltages_mV: Array) -> list[Array]:
        """Independent errors of `current`, each of one SD."""
        variances, directions = np.linalg.eigh(self.covariance)
        scaled = directions * np.sqrt(np.abs(variances))
        return [slope * voltages_mV + offset for slope, offset in scaled.T]


class Ramps(Struct, frozen=True):
    """For each sweep that has such a ramp, the indices of its usable samples."""

    leak: list[Array]  # the first ramp, if the channel has been kept shut until its end
    reversal: list[Array]  # the last ramp, if that is another


def find_ramps(timeline: Timeline, times_ms: Array, kept: Array) -> Ramps:
    leak: dict[int, Array] = {}
    reversal: dict[int, Array] = {}
    opened: set[int] = set()
    for piece, part in zip(timeline.pieces, timeline.split(times_ms), strict=True):
        if piece.waves or piece.knots_mV.max() > _SHUT_BELOW_MV:
            opened.add(piece.sweep)
        if _is_ramp(piece) and kept[part].sum() >= _BLOCKS:
            samples = part.start + np.flatnonzero(kept[part])
            if piece.sweep in opened:
                reversal[piece.sweep] = samples
            else:
                leak.setdefault(piece.sweep, samples)
    return Ramps(list(leak.values()), list(reversal.values()))


def _is_ramp(piece: Piece) -> bool:
    is_straight = not piece.waves and len(piece.knots_mV) == 2
    return is_straight and abs(piece.knots_mV[1] - piece.knots_mV[0]) >= _LEAST_SPAN_MV


def measure_leak(name: str, ramps: Ramps, voltages_mV: Array, current: Array) -> Leak:
    """One straight line through the leak ramps of all sweeps."""
    if not ramps.leak:
        raise InputError(
            f"The protocol of {name} has no leak ramp: one below −70 mV, before any step that "
            "opens the channel, as the frames lei and lei-short have."
        )
    blocks = [block for samples in ramps.leak for block in np.array_split(samples, _BLOCKS)]
    voltages, currents = (
        [both[block].mean() for block in blocks] for both in (voltages_mV, current)
    )
    (conductance, offset), covariance = np.polyfit(voltages, currents, 1, cov=True)
    return Leak(float(conductance), float(offset), covariance)


def measure_reversal(name: str, ramps: Ramps, voltages_mV: Array, current: Array) -> float:
    """Where the leak-free current crosses 0 on the reversal ramps."""
    if not ramps.reversal:
        raise InputError(
            f"The protocol of {name} has no reversal ramp: one after a step that opens the "
            "channel, as the frames lei and lei-short have."
        )
    samples = np.concatenate(ramps.reversal)
    voltages, currents = voltages_mV[samples], current[samples]
    crossing = _crossing(voltages, currents)
    if crossing is None:
        raise InputError(
            f"The current of {name} does not reverse on its ramp from {voltages[0]:.0f} to "
            f"{voltages[-1]:.0f} mV. Subtract the leak, or give the reversal potential."
        )
    # The channels shut during the ramp, which a cubic follows well only nearby.
    near = np.abs(voltages - crossing) < _NEAR_REVERSAL_MV
    closer = _crossing(voltages[near], currents[near]) if near.sum() >= _BLOCKS else None
    return crossing if closer is None else closer


def _crossing(voltages: Array, currents: Array) -> float | None:
    """The steepest place where a fitted cubic rises through 0."""
    cubic = np.polynomial.Polynomial.fit(voltages, currents, 3)
    roots = cubic.roots()
    inside = [r.real for r in roots if not r.imag and voltages.min() < r.real < voltages.max()]
    steepest = max(inside, key=cubic.deriv(), default=None)
    return float(steepest) if steepest is not None and cubic.deriv()(steepest) > 0 else None


def reversal_constant(channel: Channel, reversal_mV: float) -> dict[str, float]:
    """The constant at whose value the current is 0, with its new value in its own unit."""
    system, probe_mV = channel.system, -37.3
    current = system.current_of([graph.constant(0.3)] * len(system.states), VOLTAGE)
    for name, full_name in channel.structure.full_names.items():
        in_mV = channel.structure.model.variables[full_name].factor_to(MILLIVOLT) or 1.0
        probes = {VOLTAGE: probe_mV + np.arange(2.0), graph.symbol(full_name): probe_mV / in_mV}
        sizes = np.abs(graph.evaluate([current], channel.symbol_values | probes)).ravel()
        if sizes[0] < 1e-9 * sizes[-1]:
            return {name: reversal_mV / in_mV}
    raise InputError(
        f"{channel.name} has no constant for its reversal potential. "
        "Change the constants that it is computed from instead (--set on the command line)."
    )
