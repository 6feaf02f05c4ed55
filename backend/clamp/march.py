"""The loop that every clamp kernel shares: carry a vector of cells along a grid."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from backend.clamp.blocks import Rates
from backend.clamp.grid import Grid
from backend.clamp.sensitivities import END, START, STEP, Move, Scope, Sensitivities
from backend.clamp.system import ChannelSystem
from backend.engine import graph
from backend.engine.builder import Builder
from backend.engine.graph import Node
from backend.engine.kernels import aligned_empty
from backend.engine.values import F64, I64, Value
from backend.models.channels import Channel
from backend.records import Array


class Observation(Struct, frozen=True):
    slot: Value
    voltage: Value
    current: Value
    states: list[Value]
    sensitivities: list[Value]  # of the current, by the logarithm of each varied constant; or none


class March:
    """Writes the loop for the `lanes` cells from a given one. `march_arguments` feeds it."""

    def __init__(
        self, k: Builder, system: ChannelSystem, lanes: int, sensitivities: bool, real: str = F64
    ) -> None:
        self.k, self.system, self.lanes, self._real = k, system, lanes, real
        self.cell_count = k.scalar("cell_count")
        self._cells, self._fixed = k.array("cells"), k.array("fixed")
        self._initial, self._from_rest = k.array("initial"), k.scalar("from_rest")
        self._holding, self._run_count = k.scalar("holding_mV", F64), k.scalar("run_count")
        self._run_ends, self._run_is_level = k.array("run_ends", I64), k.array("run_is_level", I64)
        self._run_start, self._slots = k.array("run_start_mV"), k.array("slots", I64)
        self._steps, self._voltages = k.array("steps_ms"), k.array("voltages_mV")
        self._states = {s: k.variable(k.constant(0.0, real, lanes)) for s in system.states}
        self._sensitivities = Sensitivities(system, system.varied if sensitivities else ())
        work, self._length = k.array("work"), len(self._sensitivities.symbols) * lanes
        self._rates = [work.at(n * self._length) for n in range(len(Rates._fields))]

    def run(self, first_cell: Value, observe: Callable[[Observation], None]) -> None:
        k, system = self.k, self.system
        scope: Scope = {
            node: self._fixed[n].spread(self.lanes) for n, node in enumerate(system.fixed)
        }
        for n, node in enumerate(system.varied):
            scope[node] = self._cells.load(self.cell_count * n + first_cell, self.lanes)
        k.real = F64  # for the steady state, in which a stiff chain's rates cancel
        self._begin(scope)
        k.real = self._real
        scope = {node: value.to(k.real) for node, value in scope.items()}
        level, curve = map(self._sensitivities.step, (START, END))
        k.hoist([*level.nodes, *curve.nodes], scope, self.lanes)
        begin = k.variable(0)
        with k.loop(0, self._run_count) as run:
            steps = begin.value, self._run_ends[run]
            start = {START: self._wide(self._run_start[run])}
            is_level = self._run_is_level[run] > 0
            with k.when(is_level):
                self._play(level, scope | start, steps, observe, [])
            with k.when(~is_level):
                self._play(curve, scope | start, steps, observe, _handed_on(curve.nodes, scope))
            begin.set(steps[1])

    def _wide(self, scalar: Value) -> Value:
        return scalar.to(self.k.real).spread(self.lanes)

    def _begin(self, scope: Scope) -> None:
        for n, state in enumerate(self._states.values()):
            state.set(self._initial[n].to(self._real))
        self.k.clear(self._rates[0], len(self._rates) * self._length, self.lanes)
        with self.k.when(self._from_rest > 0):
            self._advance(self._sensitivities.rest(), scope | {START: self._wide(self._holding)})

    def _play(
        self,
        move: Move,
        scope: Scope,
        steps: tuple[Value, Value],
        observe: Callable[[Observation], None],
        handed_on: list[Node],
    ) -> None:
        k, lanes = self.k, self.lanes
        k.hoist(move.nodes, scope, lanes)
        kept = {node: k.variable(scope[node]) for node in handed_on}
        with k.loop(*steps) as step:
            voltage = self._voltages[step]
            inner = scope | {STEP: self._wide(self._steps[step]), END: self._wide(voltage)}
            inner |= {node: variable.value for node, variable in (kept | self._states).items()}
            states = self._advance(move, inner)
            following = k.evaluate(graph.substitute(handed_on, {START: END}), inner, lanes)
            for variable, value in zip(kept.values(), following, strict=True):
                variable.set(value)
            slot = self._slots[step]
            with k.when(slot >= 0):
                inner |= self._sensitivities.load(move, self._rates[0], lanes)
                current, *rates = k.evaluate([move.current, *move.row], inner, lanes)
                observe(Observation(slot, voltage, current, states, rates))

    def _advance(self, move: Move, scope: Scope) -> list[Value]:
        states = self.k.evaluate(move.states, scope, self.lanes)
        for variable, value in zip(self._states.values(), states, strict=True):
            variable.set(value.to(self._real))
        for plan in move.plans:
            plan.solve(self.k, scope, self._rates, self._rates[0 if plan.is_last else 1])
        return states


def _handed_on(nodes: list[Node], per_cell: Scope) -> list[Node]:
    """What a step on a curve needs at its first voltage: the step before found it at its last."""
    at_start = dict.fromkeys(graph.known_from(nodes, [*per_cell, START]))
    used = {arg for node in graph.in_order(nodes, at_start) for arg in node.args}.union(nodes)
    return [node for node in at_start if node in used and node not in per_cell]


def march_arguments(
    channel: Channel, grid: Grid, cells: Array, lanes: int, from_rest: bool
) -> dict[str, Any]:
    """`cells` is (varied, cells); it is padded to whole vectors with copies of the last."""
    padding = np.repeat(cells[:, -1:], -cells.shape[1] % lanes, axis=1)
    variables = channel.structure.model.variables
    return asdict(grid) | {
        "cells": np.ascontiguousarray(np.hstack([cells, padding]), dtype=float),
        "cell_count": cells.shape[1] + padding.shape[1],
        "fixed": np.array([channel.symbol_values[node] for node in channel.system.fixed], float),
        "initial": np.array([variables[state.name].value for state in channel.system.states]),
        "from_rest": int(from_rest),
        "run_count": len(grid.run_ends),
        # For sensitivities, which in a large model would outgrow a thread's stack.
        "work": aligned_empty((len(Rates._fields), len(cells), len(channel.system.states), lanes)),
    }
