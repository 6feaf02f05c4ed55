"""The traces that are drawn beside a score."""

import numpy as np
from msgspec.structs import replace

from backend.clamp.checks import require_finite, require_ordinary_size
from backend.clamp.grid import Grid, Resolution, sampling_grid, solver_times
from backend.clamp.responses import respond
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
    require_ordinary_size(channel, channel.reference_cell)
    resolution = Resolution(2.0, 0.3, channel.blank_ms / 10, channel.system.has_only_gates)
    times_ms = _drawing_times(timeline, resolution)
    # A chain's first step after a jump overshoots where it is fast, so it ends before the drawing.
    resolution = replace(resolution, first_ms=resolution.first_ms / 30)
    grid = sampling_grid(timeline, resolution, times_ms)
    found = respond(channel, grid, channel.reference_cell, states=True)
    with np.errstate(over="ignore"):
        current, states = (x[..., 0].astype(np.float32) for x in (found.current, found.states))
    require_finite(channel, current)
    require_finite(channel, states)
    shown = _extremes(np.stack([current, grid.observed_mV]))
    times_ms = grid.times_ms[shown]
    return Traces(
        times_ms=times_ms,
        voltage_mV=grid.observed_mV[shown].astype(np.float32),
        current=current[shown],
        current_unit=channel.current_unit,
        state_names=channel.state_names,
        states=states[:, shown],
        current_band=_band(channel, sampling_grid(timeline, resolution, times_ms))
        if band
        else None,
    )


def _drawing_times(timeline: Timeline, resolution: Resolution) -> Array:
    """Graded after each edge, with a time on each side of it."""
    parts = []
    for piece in timeline.pieces:
        elapsed = solver_times(piece, replace(resolution, exact_levels=False))
        parts += [[piece.start_ms], piece.start_ms + elapsed - 2 * SAME_TIME_MS]
    return np.sort(np.concatenate(parts))


def _band(channel: Channel, grid: Grid) -> Array:
    cells = even_cells(list(channel.prior().values()), _BAND_CELLS, np.random.default_rng(0))
    currents = np.nan_to_num(
        respond(channel, grid, cells, care="rough").current, posinf=0, neginf=0
    )
    return np.sort(currents, axis=1)[:, [1, -2]].T


def _extremes(rows: Array) -> Array:
    """Indices that keep each row's outline: all, or the lowest and highest of each run."""
    count = rows.shape[1]
    if count <= _MOST_POINTS:
        return np.arange(count)
    run = -(-count * 2 * len(rows) // _MOST_POINTS)
    runs = np.pad(rows, ((0, 0), (0, -count % run)), "edge").reshape(len(rows), -1, run)
    picks = np.concatenate([runs.argmin(axis=2), runs.argmax(axis=2)]) + np.arange(0, count, run)
    return np.unique(np.append(picks, [0, count - 1]))
