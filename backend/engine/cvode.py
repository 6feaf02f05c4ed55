"""CVODE, through scikit-sundae, on the same equations: slower, but an independent method."""

import math
import os
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from sksundae.cvode import CVODE

from backend.engine import graph
from backend.engine.builder import Builder
from backend.engine.derivatives import jacobian
from backend.engine.elementary import SAFE_REACH
from backend.engine.graph import Node
from backend.engine.kernels import kernel
from backend.engine.pulses import Outcome, PulsedSystem, Tolerance, Train, stack_samples
from backend.records import Array

# SUNDIALS itself writes its warnings to standard output, from C, unless told otherwise.
os.environ.setdefault("SUNLOGGER_WARNING_FILENAME", os.devnull)
_solving = threading.Lock()


class _OtherThreadsOnly:
    """Standard output, less the failures that scikit-sundae prints: they would spoil JSON."""

    def __init__(self) -> None:
        self._output, self._muted = sys.stdout, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._muted else self._output.write(text)

    def flush(self) -> None:
        self._output.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._output, name)


class CvodeIntegrator:
    def __init__(self, system: PulsedSystem) -> None:
        self._system = system
        self._jacobian = jacobian(system.rates, system.states)

    def run(self, states: Array, inputs: Array, train: Train, tolerance: Tolerance) -> Outcome:
        tasks = [
            _Task(self._system, self._jacobian, state, given, train[row])
            for row, (state, given) in enumerate(zip(states, inputs, strict=True))
        ]
        for task in tasks:
            # It holds the interpreter lock for most of its time, so taking turns costs nothing.
            with _solving, redirect_stdout(_OtherThreadsOnly()):
                task.run(tolerance)
        channels = 1 + len(self._system.watched)
        return Outcome(
            np.reshape([task.state for task in tasks], states.shape),
            np.array([task.stopped for task in tasks], dtype=bool),
            stack_samples([task.samples() for task in tasks], channels) if train.record else None,
        )


class _Task:
    def __init__(
        self,
        system: PulsedSystem,
        entries: dict[tuple[int, int], Node],
        state: Array,
        inputs: Array,
        train: Train,
    ) -> None:
        self.state, self.stopped = state.copy(), False
        self._system, self._train = system, train
        self._symbols = (*system.states, *system.inputs, system.pulse)
        self._point = np.r_[state, inputs, 0.0]  # the symbols' values
        self._rates = self._compiled(system.rates)
        self._voltage = system.states.index(system.voltage)
        self._entries = self._compiled(tuple(entries.values()))
        self._places = tuple(np.array(list(entries), dtype=int).reshape(-1, 2).T)
        self._stretches: list[Array] = []

    @property
    def _lost(self) -> bool:
        return not np.isfinite(self.state).all()

    def run(self, tolerance: Tolerance) -> None:
        train, period_ms = self._train, float(self._train.period_ms)
        most_steps = int(train.most_steps(period_ms))
        solver = CVODE(
            self._write_rates,
            jacfn=self._write_jacobian,
            rtol=tolerance.relative,
            atol=tolerance.relative * tolerance.floors,
            max_num_steps=most_steps,
        )
        # CVODE starts afresh at each edge, or it would step over the pulse.
        edge_ms = min(train.pulse_ms, period_ms)
        stretches = [(0.0, edge_ms, train.amplitude), (edge_ms, period_ms, 0.0)]
        for begins, ends, pulse in stretches * train.periods:
            if ends > begins and not (self.stopped or self._lost):
                self._point[-1] = pulse
                self._cross(solver, begins, ends, most_steps)
        if self._lost:
            self.state[:] = np.nan

    def samples(self) -> Array:
        if self._lost:
            return np.full((1 + len(self._system.watched), 4), np.nan)
        first, *others = self._stretches
        return np.hstack([first, *(stretch[:, 1:] for stretch in others)])

    def _cross(self, solver: CVODE, begins: float, ends: float, most_steps: int) -> None:
        """Each stretch has its own clock, so that no stop lies within rounding of another."""
        train, length = self._train, ends - begins
        watching = train.record or train.stop_above < math.inf
        solver.init_step(0.0, self.state)
        times, path = [0.0], [self.state]
        while times[-1] < length and not self.stopped:
            taken = solver.step(length, method="onestep" if watching else "normal", tstop=length)
            if not taken.success or len(times) > most_steps:
                self.state = np.full(len(self.state), np.nan)
                return
            self.state = taken.y.copy()
            times.append(taken.t)
            path.append(self.state)
            self.stopped = self.state[self._voltage] > train.stop_above
        if train.record and not self._lost:
            self._record(begins, ends, np.array(times), np.array(path))

    def _record(self, begins: float, ends: float, times: Array, path: Array) -> None:
        """The watched values at the thirds of each step, from a spline through the steps."""
        moved = np.diff(times, append=np.inf) > 0  # a step can be lost in the clock's rounding
        times, path = times[moved], path[moved]
        known = dict(zip(self._symbols, [*path.T, *self._point[path.shape[1] :]], strict=True))
        watched = np.broadcast_arrays(times, *graph.evaluate(self._system.watched, known))[1:]
        if not np.isfinite(watched).all():
            self.state = np.full(len(self.state), np.nan)
            return
        thirds = np.interp(np.arange(3 * len(times) - 2) / 3, np.arange(len(times)), times)
        clock = np.append(begins + thirds[:-1], ends)
        self._stretches.append(np.vstack([clock, CubicSpline(times, watched, axis=1)(thirds)]))

    def _write_rates(self, _time: float, state: Array, out: Array) -> None:
        out[:] = self._rates(state)

    def _write_jacobian(self, _time: float, state: Array, _rates: Array, out: Array) -> None:
        out[:] = 0
        out[self._places] = self._entries(state)

    def _compiled(self, nodes: tuple[Node, ...]) -> Callable[[Array], Array]:
        point, results = self._point, np.empty(len(nodes))
        call = _evaluate(self._symbols, nodes).bound(point=point, results=results)

        def at(state: Array) -> Array:
            point[: len(state)] = state
            call()
            return results

        return at


@kernel
def _evaluate(k: Builder, symbols: tuple[Node, ...], nodes: tuple[Node, ...]) -> None:
    k.reach = SAFE_REACH
    point, results = k.array("point"), k.array("results")
    scope = {symbol: point[index] for index, symbol in enumerate(symbols)}
    for index, value in enumerate(k.evaluate(nodes, scope, lanes=0)):
        results[index] = value
