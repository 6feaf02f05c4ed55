"""The traces that are drawn beside a score."""

import numpy as np
from msgspec.structs import replace

from backend.clamp.grid import Resolution, graded_times, sampling_grid, solver_times
from backend.clamp.responses import respond
from backend.clamp.simulation import require_finite
from backend.information.scores import Traces
from backend.models.channels import Channel, load_channel
from backend.models.choice import ChannelChoice
from backend.models.priors import even_cells
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import SAME_TIME_MS, Timeline, play
from backend.records import Array

_BAND_CELLS = 39  # the second lowest and highest of 39 are the 5th and 95th percentiles
_MOST_POINTS = 12_000


def draw_traces(protocol: Protocol, choice: ChannelChoice, band: bool = False) -> Traces:
    """The reference cell from rest and, with `band`, the spread of the prior's currents."""
    return traces_along(load_channel(choice), play(protocol), band)


def traces_along(channel: Channel, timeline: Timeline, band: bool = False) -> Traces:
    resolution = Resolution(2.0, 0.3, channel.blank_ms / 10, channel.system.has_only_gates)
    parts = []
    for piece in timeline.pieces:
        elapsed = (
            graded_times(piece.duration_ms, resolution.first_ms, resolution.growth)
            if piece.is_level
            else solver_times(piece, resolution)
        )
        parts += [[piece.start_ms], piece.start_ms + elapsed - 2 * SAME_TIME_MS]
    # A chain's first step after a jump overshoots where it is fast, so it ends before the drawing.
    resolution = replace(resolution, first_ms=resolution.first_ms / 30)
    grid = sampling_grid(timeline, resolution, np.sort(np.concatenate(parts)))
    found = respond(channel, grid, channel.reference_cell, states=True)
    require_finite(channel, found.current)
    shown = _extremes(np.stack([found.current[:, 0], grid.observed_mV]))
    spread = None
    if band:
        cells = even_cells(list(channel.prior().values()), _BAND_CELLS, np.random.default_rng(0))
        grid_shown = sampling_grid(timeline, resolution, grid.times_ms[shown])
        currents = np.nan_to_num(
            respond(channel, grid_shown, cells, rough=True).current, posinf=0, neginf=0
        )
        spread = np.sort(currents, axis=1)[:, [1, -2]].T
    return Traces(
        times_ms=grid.times_ms[shown],
        voltage_mV=grid.observed_mV[shown].astype(np.float32),
        current=found.current[shown, 0].astype(np.float32),
        current_unit=channel.current_unit,
        state_names=channel.state_names,
        states=found.states[:, shown, 0].astype(np.float32),
        current_band=spread,
    )


def _extremes(rows: Array) -> Array:
    """Indices that keep each row's outline: all, or the lowest and highest of each run."""
    count = rows.shape[1]
    if count <= _MOST_POINTS:
        return np.arange(count)
    run = -(-count * 2 * len(rows) // _MOST_POINTS)
    runs = np.pad(rows, ((0, 0), (0, -count % run)), "edge").reshape(len(rows), -1, run)
    picks = np.concatenate([runs.argmin(axis=2), runs.argmax(axis=2)]) + np.arange(0, count, run)
    return np.unique(np.append(picks, [0, count - 1]))
