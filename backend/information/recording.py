"""How much each node of a grid counts in the Fisher information of a noisy recording."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from backend.clamp.grid import Grid, Resolution, quadrature_grid
from backend.errors import InputError
from backend.information.scores import Noise
from backend.models.channels import Channel
from backend.protocols.timeline import JUMP_MV, SAME_TIME_MS, Timeline
from backend.records import Array


class Recording(Struct, frozen=True):
    """Fisher information is Σ of_values·s·sᵀ + Σ of_changes·Δs·Δsᵀ over the observed nodes.

    s holds the current's sensitivities, and Δs their change since the node before.
    """

    grid: Grid
    of_values: Array
    of_changes: Array
    last_slots: Array  # the last observed node before each cut, then the last of all
    leak: bool


def noise_for(channel: Channel, noise: Noise) -> tuple[float, float]:
    """The SD and the blanking time, the channel's own where the user gives none."""
    sd = channel.noise_sd if noise.sd is None else noise.sd
    blank_ms = channel.blank_ms if noise.blank_ms is None else noise.blank_ms
    for name, value in (("noise SD", sd), ("sampling rate", noise.rate_kHz)):
        if not 1e-100 < value < 1e100:
            raise InputError(
                f"The {name} must be a number above 0, from 1e-100 to 1e100, not {value:g}."
            )
    for name, value in (("blanking time", blank_ms), ("correlation time", noise.correlation_ms)):
        if not 0 <= value < 1e9:
            raise InputError(f"The {name} must be 0 ms or more, and under 1e9, not {value:g}.")
    return sd, blank_ms


def edge_resolution_ms(channel: Channel, blank_ms: float, interval_ms: float) -> float:
    """The time scale that a grid resolves after a jump, for samples `interval_ms` apart."""
    return min(channel.blank_ms, max(blank_ms, interval_ms)) / 4


def plan_recording(
    channel: Channel, timeline: Timeline, noise: Noise, cuts_ms: Sequence[float] = ()
) -> Recording:
    sd, blank_ms = noise_for(channel, noise)
    is_fast = channel.blank_ms < 1
    first_ms = edge_resolution_ms(channel, blank_ms, 1 / noise.rate_kHz)
    resolution = Resolution(1.5 if is_fast else 2.0, 0.4, first_ms, channel.system.has_only_gates)
    if noise.correlation_ms:  # differences between nodes then stand for slopes
        resolution = resolution.finer(2)
    grid = quadrature_grid(timeline, resolution, blank_ms, cuts_ms)
    if not len(grid.times_ms):
        raise InputError(
            f"Nothing is left to score once {blank_ms:g} ms are dropped after each jump: "
            "lengthen the steps, or drop less."
        )
    if noise.correlation_ms:
        of_values, of_changes = _correlated_weights(grid, timeline, noise)
    else:
        of_values, of_changes = grid.weights_ms * noise.rate_kHz, np.zeros(len(grid.times_ms))
    last_slots = np.searchsorted(grid.times_ms, np.append(cuts_ms, np.inf) - SAME_TIME_MS / 2) - 1
    return Recording(grid, of_values / sd**2, of_changes / sd**2, last_slots, noise.leak)


def _correlated_weights(grid: Grid, timeline: Timeline, noise: Noise) -> tuple[Array, Array]:
    """For noise with correlation r from one sample to the next, each such link contributes
    r/(1 − r²)·Δs² + ½(1 − r)/(1 + r)·(s² at both ends). A gap is one link with a smaller r.
    """
    apart = np.maximum(np.diff(grid.times_ms, prepend=-math.inf), 1e-6)
    unrecorded = _unrecorded_before(grid, timeline)
    link_ms = np.where(unrecorded, apart, 1 / noise.rate_kHz)
    with np.errstate(over="ignore"):
        links = link_ms / noise.correlation_ms
        of_changes = 0.5 / np.sinh(links) / np.where(unrecorded, 1, apart * noise.rate_kHz)
    at_gaps = 0.5 * np.tanh(links / 2) * unrecorded
    samples = grid.weights_ms * noise.rate_kHz
    along = samples * math.tanh(0.5 / noise.rate_kHz / noise.correlation_ms)
    return along + at_gaps + np.append(at_gaps[1:], 0.5), of_changes


def _unrecorded_before(grid: Grid, timeline: Timeline) -> Array:
    """Whether a jump or a rest lies between each observed node and the one before."""
    breaks = (np.abs(timeline.jumps_mV) > JUMP_MV) | [not p.scored for p in timeline.pieces]
    stretch = np.repeat(np.cumsum(breaks), np.diff(grid.run_ends, prepend=0))[grid.slots >= 0]
    return np.diff(stretch, prepend=-1) > 0
