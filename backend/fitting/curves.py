"""A channel's steady states, activation and time constants against voltage."""

from dataclasses import dataclass

import numpy as np

from backend.clamp.blocks import VOLTAGE
from backend.clamp.grid import Resolution, graded_times, sampling_grid
from backend.clamp.responses import respond
from backend.engine import graph
from backend.engine.derivatives import jacobian
from backend.models.channels import Channel
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Step
from backend.protocols.timeline import play
from backend.records import Array

PEAK_ACTIVATION = "peak activation"
_VOLTAGES_MV = np.linspace(-120, 60, 61)
_STEP_MS = 10_000.0
_SLOWEST_SHOWN = 4  # of a chain's time constants


@dataclass(frozen=True)
class Curves:
    """A model's gating at each voltage.

    Attributes:
        fractions: Each state in steady state. A model with a Markov chain, in which no one state
            is the activation, also has its peak conductance in a step from −120 mV, scaled to 1.
        time_constants_ms: Of each gate, and the slowest of each chain.
    """

    voltage_mV: Array
    fractions: dict[str, Array]
    time_constants_ms: dict[str, Array]


def channel_curves(channel: Channel) -> Curves:
    system, inputs = channel.system, channel.symbol_values | {VOLTAGE: _VOLTAGES_MV}
    names = dict(zip(system.states, channel.state_names, strict=True))
    zeros = np.zeros(len(_VOLTAGES_MV))
    fractions = {} if system.has_only_gates else {PEAK_ACTIVATION: _peak_activation(channel)}
    steady = graph.evaluate(system.steady_state(VOLTAGE), inputs)
    fractions |= {name: zeros + values for name, values in zip(names.values(), steady, strict=True)}

    time_constants = {}
    for block in system.blocks:
        entries, size = jacobian(block.slopes, block.states), len(block.states)
        matrices = np.zeros((len(zeros), size, size))
        values = graph.evaluate(list(entries.values()), inputs)
        for (row, column), value in zip(entries, values, strict=True):
            matrices[:, row, column] = value
        rates = np.sort(np.abs(np.linalg.eigvals(np.nan_to_num(matrices)).real), axis=1)
        rates = rates[:, block.total is not None :]  # the sum of a chain's states never relaxes
        first = names[block.states[0]]
        for rank, rate in enumerate(rates.T[:_SLOWEST_SHOWN], 1):
            chain = f"τ{rank}" if len(system.blocks) == 1 else f"τ{rank} of {first}'s chain"
            time_constants[first if block.is_gate else chain] = 1 / np.maximum(rate, 1e-12)
    return Curves(_VOLTAGES_MV, fractions, time_constants)


def _peak_activation(channel: Channel) -> Array:
    system, resolution = channel.system, Resolution(2.0, 0.2, 0.01, exact_levels=False)
    times_ms = graded_times(_STEP_MS, resolution.first_ms, 0.1)[:-1]
    # At one fixed voltage the current is in proportion to the conductance.
    conductance = system.current_of(system.states, graph.constant(12.3))
    peaks = []
    for voltage in _VOLTAGES_MV.tolist():
        step = play(Protocol("step", _VOLTAGES_MV[0], (Family((Step(_STEP_MS, voltage),)),)))
        grid = sampling_grid(step, resolution, times_ms)
        found = respond(channel, grid, channel.reference_cell, states=True).states
        inputs = channel.symbol_values | dict(zip(system.states, found, strict=True))
        peaks.append(np.abs(graph.evaluate([conductance], inputs)[0]).max())
    return np.array(peaks) / (max(peaks) or 1.0)
