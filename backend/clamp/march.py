"""The loop that every clamp kernel shares: carry a vector of cells along a grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from backend.clamp.grid import Grid
from backend.clamp.system import ChannelSystem
from backend.engine import graph
from backend.engine.builder import Builder
from backend.engine.derivatives import tangents
from backend.engine.graph import Node
from backend.engine.values import F64, I64, Value
from backend.models.channels import Channel
from backend.records import Array

_STEP, _START, _END = map(graph.symbol, ("(step)", "(start voltage)", "(end voltage)"))
_Scope = dict[Node, Value]


@dataclass(frozen=True)
class Observation:
    slot: Value
    voltage: Value
    current: Value
    states: list[Value]


class March:
    """Writes the loop for the `lanes` cells from a given one. `march_arguments` feeds it.

    With `sensitivities`, `self.row` holds at each observation the current's derivative by the
    logarithm of each varied constant: (varied, lanes). They are taken one at a time, in a loop,
    so the code does not grow with their number.
    """

    def __init__(self, k: Builder, system: ChannelSystem, lanes: int, sensitivities: bool) -> None:
        self.k, self.system, self.lanes = k, system, lanes
        self.cell_count = k.scalar("cell_count")
        self._cells, self._fixed = k.array("cells"), k.array("fixed")
        self._initial, self._from_rest = k.array("initial"), k.scalar("from_rest")
        self._holding, self._run_count = k.scalar("holding_mV", F64), k.scalar("run_count")
        self._run_ends, self._run_is_level = k.array("run_ends", I64), k.array("run_is_level", I64)
        self._run_start, self._slots = k.array("run_start_mV"), k.array("slots", I64)
        self._steps, self._voltages = k.array("steps_ms"), k.array("voltages_mV")

        self._states = [k.variable(k.constant(0.0, F64, lanes)) for _ in system.states]
        self._directions = len(system.varied) if sensitivities else 0
        self._state_rates = k.scratch(self._directions * len(system.states) * lanes)
        self._seeds = k.scratch(self._directions**2 * lanes)
        self.row = k.scratch(self._directions * lanes)
        moving = (*system.states, *system.varied) if sensitivities else ()
        self._rate_of = {node: graph.symbol(f"(rate of {node.name})") for node in moving}

    def run(self, first_cell: Value, observe: Callable[[Observation], None]) -> None:
        k, system = self.k, self.system
        scope: _Scope = {node: self._wide(self._fixed[n]) for n, node in enumerate(system.fixed)}
        for n, node in enumerate(system.varied):
            scope[node] = self._cells.load(self.cell_count * n + first_cell, self.lanes)
        self._seed(scope)

        from_rest = graph.symbol("(from rest)")
        start = scope | {_START: self._wide(self._holding), from_rest: self._from_rest > 0}
        first_states = []
        for n, at_rest in enumerate(system.steady_state(_START)):
            given = graph.symbol(f"(initial {n})")
            start[given] = self._wide(self._initial[n])
            first_states.append(graph.select(from_rest, at_rest, given))
        self._apply(self._with_rates([graph.ZERO, *first_states]), start)

        level, curve = self._step_graph(_START), self._step_graph(_END)
        k.evaluate(self._steady([*level, *curve], _START), scope, self.lanes)
        begin = k.variable(0)
        with k.loop(0, self._run_count) as run:
            steps = begin.value, self._run_ends[run]
            in_run = scope | {_START: self._wide(self._run_start[run])}
            is_level = self._run_is_level[run] > 0
            with k.when(is_level):
                self._play(level, dict(in_run), steps, observe, moves=False)
            with k.when(~is_level):
                self._play(curve, dict(in_run), steps, observe, moves=True)
            begin.set(steps[1])

    def _wide(self, scalar: Value) -> Value:
        return scalar.spread(self.lanes)

    def _seed(self, scope: _Scope) -> None:
        """In direction d only constant d moves, at the rate of its own value."""
        with self.k.loop(0, self._directions**2 * self.lanes, self.lanes) as index:
            self._seeds[index] = self.k.constant(0.0, F64, self.lanes)
        for d in range(self._directions):
            self._seeds[d * (self._directions + 1) * self.lanes] = scope[self.system.varied[d]]

    def _step_graph(self, end: Node) -> list[Node]:
        states = self.system.advance(_STEP, _START, end)
        return self._with_rates([self.system.current_of(states, end), *states])

    def _with_rates(self, outputs: list[Node]) -> list[Node]:
        return outputs + (tangents(outputs, [self._rate_of])[0] if self._directions else [])

    def _steady(self, outputs: Sequence[Node], *also_varying: Node) -> list[Node]:
        varying = [_STEP, _END, *self.system.states, *self._rate_of.values(), *also_varying]
        return graph.invariants(outputs, varying)

    def _play(
        self,
        outputs: list[Node],
        scope: _Scope,
        steps: tuple[Value, Value],
        observe: Callable[[Observation], None],
        moves: bool,
    ) -> None:
        k, lanes = self.k, self.lanes
        steady = self._steady(outputs)
        k.evaluate(steady, scope, lanes)
        # On a curve, the rates at one step's end are those at the next one's start.
        used = {arg for node in graph.in_order(outputs, dict.fromkeys(steady)) for arg in node.args}
        per_cell = set(self._steady(outputs, _START))
        carried = [node for node in steady if moves and node in used and node not in per_cell]
        following = graph.substitute(carried, {_START: _END})
        variables = [k.variable(scope[node]) for node in carried]
        with k.loop(*steps) as step:
            voltage = self._voltages[step]
            inner = scope | {_STEP: self._wide(self._steps[step]), _END: self._wide(voltage)}
            inner |= {node: kept.value for node, kept in zip(carried, variables, strict=True)}
            inner |= {
                n: kept.value for n, kept in zip(self.system.states, self._states, strict=True)
            }
            current, *states = self._apply(outputs, inner)
            for kept, value in zip(variables, k.evaluate(following, inner, lanes), strict=True):
                kept.set(value)
            slot = self._slots[step]
            with k.when(slot >= 0):
                observe(Observation(slot, voltage, current, states))

    def _apply(self, outputs: list[Node], scope: _Scope) -> list[Value]:
        """Evaluate the current and the new states, then their rates in each direction."""
        k, lanes, size = self.k, self.lanes, len(self._states)
        values = k.evaluate(outputs[: size + 1], scope, lanes)
        for variable, value in zip(self._states, values[1:], strict=True):
            variable.set(value)
        if not self._directions:
            return values
        rates, symbols = outputs[size + 1 :], list(self._rate_of.values())
        k.evaluate(graph.invariants(rates, symbols), scope, lanes)
        with k.loop(0, self._directions) as direction:
            own = self._state_rates.at(direction * (size * lanes))
            seeds = self._seeds.at(direction * (self._directions * lanes))
            loaded = [own.load(n * lanes, lanes) for n in range(size)]
            loaded += [seeds.load(n * lanes, lanes) for n in range(self._directions)]
            of_current, *of_states = k.evaluate(
                rates, scope | dict(zip(symbols, loaded, strict=True)), lanes
            )
            self.row[direction * lanes] = of_current
            for n, value in enumerate(of_states):
                own[n * lanes] = value
        return values


def march_arguments(
    channel: Channel, grid: Grid, cells: Array, lanes: int, from_rest: bool
) -> dict[str, Any]:
    """`cells` is (varied, cells); it is padded to whole vectors with copies of the last."""
    padding = np.repeat(cells[:, -1:], -cells.shape[1] % lanes, axis=1)
    variables = channel.structure.model.variables
    return vars(grid) | {
        "cells": np.ascontiguousarray(np.hstack([cells, padding]), dtype=float),
        "cell_count": cells.shape[1] + padding.shape[1],
        "fixed": np.array([channel.symbol_values[node] for node in channel.system.fixed], float),
        "initial": np.array([variables[state.name].value for state in channel.system.states]),
        "from_rest": int(from_rest),
        "run_count": len(grid.run_ends),
    }
