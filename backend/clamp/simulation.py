"""Simulate the reference cell at given times, to a stated accuracy."""

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from backend.clamp.checks import require_finite
from backend.clamp.grid import Grid, Resolution, sampling_grid, solver_times
from backend.clamp.responses import respond
from backend.models.channels import Channel
from backend.protocols.timeline import Timeline
from backend.records import Array

TOLERANCE = 2e-4  # of the peak current
_MOST_REFINEMENTS = 6


class Simulation(Struct, frozen=True):
    sweep: Array
    time_ms: Array  # from each sweep's start
    voltage_mV: Array
    current: Array
    states: dict[str, Array]

    def columns(self) -> dict[str, Array]:
        columns = {name: value for name, value in asdict(self).items() if name != "states"}
        return columns | {
            f"state_{name}" if name in columns else name: values
            for name, values in self.states.items()
        }


def simulate(channel: Channel, timeline: Timeline, interval_ms: float = 0.1) -> Simulation:
    """From steady state at the holding voltage, with the current in the model's unit."""
    sweeps, times = timeline.sample_times(interval_ms)
    grid = accurate_grid(channel, timeline, timeline.sweep_starts_ms[sweeps] + times)
    found = respond(channel, grid, channel.reference_cell, states=True)
    require_finite(channel, found.current)
    states = dict(zip(channel.state_names, found.states[:, :, 0], strict=True))
    return Simulation(sweeps, times, grid.observed_mV, found.current[:, 0], states)


def accurate_grid(
    channel: Channel, timeline: Timeline, times_ms: Array, tolerance: float = TOLERANCE
) -> Grid:
    """A grid observed at `times_ms`, on which the reference cell's current meets the tolerance."""
    return sampling_grid(timeline, accurate_resolution(channel, timeline, tolerance), times_ms)


def accurate_resolution(channel: Channel, timeline: Timeline, tolerance: float) -> Resolution:
    """Halve the steps until that no longer moves the current, at the coarser steps' own ends."""
    resolution = Resolution(2.0, 0.4, 0.01, channel.system.has_only_gates)
    if resolution.exact_levels and all(piece.is_level for piece in timeline.pieces):
        return resolution
    for _ in range(_MOST_REFINEMENTS):
        ends = [p.start_ms + solver_times(p, resolution)[:-1] for p in timeline.pieces]
        times = np.sort(np.concatenate([timeline.starts_ms, *ends]))
        coarse, fine = (
            respond(
                channel, sampling_grid(timeline, tried, times), channel.reference_cell, states=True
            ).current
            for tried in (resolution, resolution.finer(2))
        )
        require_finite(channel, fine)
        resolution = resolution.finer(2)
        # At second order or better, the finer result's error is at most a third of the change.
        if np.abs(fine - coarse).max() <= 3 * tolerance * np.abs(fine).max():
            break
    return resolution
