"""Simulated recordings, to try the fitter on without a cell."""

from functools import cache

import numpy as np

from backend.clamp.responses import respond
from backend.clamp.simulation import accurate_grid
from backend.fitting.recordings import Recording, Sweep
from backend.fitting.requests import Experiment, FitRequest
from backend.models.channels import Channel, load_channel
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import play
from backend.records import Array


def simulated_recording(
    name: str, channel: Channel, protocol: Protocol, cell: Array, interval_ms: float, seed: int
) -> Recording:
    """`cell` has values of `channel.varied`. The noise is independent, with the channel's SD."""
    timeline = play(protocol)
    numbers, times = timeline.sample_times(interval_ms)
    grid = accurate_grid(channel, timeline, timeline.sweep_starts_ms[numbers] + times)
    current = respond(channel, grid, cell.reshape(-1, 1)).current[:, 0]
    noisy = np.random.default_rng(seed).normal(current, channel.noise_sd).astype(np.float32)
    traces = np.split(noisy, np.flatnonzero(np.diff(numbers)) + 1)
    sweeps = (Sweep(f"sweep {n}", trace, 0.0, interval_ms) for n, trace in enumerate(traces))
    return Recording(name, tuple(sweeps), channel.current_unit)


@cache
def example_request() -> FitRequest:
    """The reference hERG cell: fit its sine waves, and predict its action potentials."""
    channel = load_channel()

    def experiment(name: str, seed: int) -> Experiment:
        protocol, cell = library_protocol(name), channel.reference_cell
        recording = simulated_recording(f"Simulated {name}", channel, protocol, cell, 0.2, seed)
        return Experiment((recording,), protocol)

    return FitRequest(experiment("pr7", seed=7), experiment("pr6", seed=6))
