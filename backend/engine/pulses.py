"""A system of equations driven by square pulses, and what its integrators take and return."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend.engine.graph import Node
from backend.records import Array


class PulsedSystem(Struct, frozen=True, eq=False):
    """d(states)/dt = rates(states, inputs, pulse).

    `watched` are the expressions that are recorded. The first is the voltage: a state, in mV.
    """

    states: tuple[Node, ...]
    inputs: tuple[Node, ...]
    pulse: Node
    rates: tuple[Node, ...]
    watched: tuple[Node, ...]

    @property
    def voltage(self) -> Node:
        return self.watched[0]


class Train(Struct, frozen=True):
    """Periods that each begin with a pulse. An array holds a value for each task.

    Attributes:
        stop_above: A task ends at once when its voltage exceeds this.
        record: Whether to keep the watched values. It is for trains of one period.
    """

    amplitude: Array | float
    pulse_ms: float
    period_ms: Array | float
    periods: int = 1
    stop_above: float = math.inf
    record: bool = False

    def __getitem__(self, rows: Array | int) -> "Train":
        amplitude, period_ms = (
            value[rows] if isinstance(value, np.ndarray) else value
            for value in (self.amplitude, self.period_ms)
        )
        return replace(self, amplitude=amplitude, period_ms=period_ms)

    def most_steps(self, period_ms: Array | float) -> Array | float:
        """After this many steps in one period, an integrator gives up. Recordings stay small."""
        return 50_000 + (0 if self.record else 20) * period_ms


class Tolerance(Struct, frozen=True):
    """A step may err by `relative` · (|state| + floor), with a floor for each state."""

    relative: float
    floors: Array


class Outcome(Struct, frozen=True):
    """A row for each task. Where the integrator gave up, states and samples are NaN.

    Attributes:
        states: (tasks, states) at the end.
        stopped: Whether `stop_above` ended the task.
        samples: (tasks, 1 + watched, 3·steps + 1): the time and the watched values at the start,
            then at each third of each step. A task of fewer steps repeats its last sample.
    """

    states: Array
    stopped: Array
    samples: Array | None

    def mended(self, rows: Array, retried: "Outcome") -> "Outcome":
        """With the given rows taken from another try at them."""
        states, stopped = self.states.copy(), self.stopped.copy()
        states[rows], stopped[rows] = retried.states, retried.stopped
        if self.samples is None or retried.samples is None:
            return Outcome(states, stopped, None)
        samples = dict(enumerate(self.samples)) | dict(zip(rows, retried.samples, strict=True))
        return Outcome(states, stopped, stack_samples([*samples.values()], self.samples.shape[1]))


def stack_samples(rows: Sequence[Array], channels: int) -> Array:
    """The `samples` of an outcome, from each task's (channels, samples)."""
    samples = np.empty((len(rows), channels, max((row.shape[1] for row in rows), default=4)))
    for place, row in zip(samples, rows, strict=True):
        place[:, : row.shape[1]] = row
        place[:, row.shape[1] :] = row[:, -1:]
    return samples


class Integrator(Protocol):
    def run(self, states: Array, inputs: Array, train: Train, tolerance: Tolerance) -> Outcome:
        """Run one task for each row of `states` and `inputs`. No task affects another."""
