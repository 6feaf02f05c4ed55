"""The loop that every clamp kernel shares: carry a vector of cells along a grid."""

from collections import ChainMap
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from backend.clamp.blocks import VOLTAGE, Rates, Stage
from backend.clamp.grid import Grid
from backend.clamp.sensitivities import Scope, Sensitivities, StagePlan
from backend.clamp.system import ChannelSystem
from backend.engine import graph
from backend.engine.builder import Builder
from backend.engine.derivatives import tangents
from backend.engine.graph import Node
from backend.engine.kernels import aligned_empty
from backend.engine.values import F64, I64, Value
from backend.models.channels import Channel
from backend.records import Array

_STEP, _START, _END = map(graph.symbol, ("(step)", "(start voltage)", "(end voltage)"))


class Observation(Struct, frozen=True):
    slot: Value
    voltage: Value
    current: Value
    states: list[Value]
    sensitivities: list[Value]  # of the current, by the logarithm of each varied constant; or none


class _Move(Struct, frozen=True):
    """The graphs of one kind of step."""

    states: list[Node]
    stages: list[tuple[Sensitivities, StagePlan]]
    seen: list[Node]  # the current, then its sensitivities

    @property
    def nodes(self) -> list[Node]:
        return [*self.states, *(n for _, plan in self.stages for n in plan.nodes), *self.seen]


class March:
    """Writes the loop for the `lanes` cells from a given one. `march_arguments` feeds it."""

    def __init__(self, k: Builder, system: ChannelSystem, lanes: int, sensitivities: bool) -> None:
        self.k, self.system, self.lanes = k, system, lanes
        self.cell_count = k.scalar("cell_count")
        self._cells, self._fixed = k.array("cells"), k.array("fixed")
        self._initial, self._from_rest = k.array("initial"), k.scalar("from_rest")
        self._holding, self._run_count = k.scalar("holding_mV", F64), k.scalar("run_count")
        self._run_ends, self._run_is_level = k.array("run_ends", I64), k.array("run_is_level", I64)
        self._run_start, self._slots = k.array("run_start_mV"), k.array("slots", I64)
        self._steps, self._voltages = k.array("steps_ms"), k.array("voltages_mV")
        self._states = {s: k.variable(k.constant(0.0, F64, lanes)) for s in system.states}
        self._sensitivities: list[Sensitivities] = []
        work = k.array("work")
        for block in system.blocks if sensitivities else ():
            self._sensitivities.append(Sensitivities(k, block, system.varied, lanes, work))
            work = self._sensitivities[-1].spare_work

    def run(self, first_cell: Value, observe: Callable[[Observation], None]) -> None:
        k, system = self.k, self.system
        scope: Scope = {node: self._wide(self._fixed[n]) for n, node in enumerate(system.fixed)}
        for n, node in enumerate(system.varied):
            scope[node] = self._cells.load(self.cell_count * n + first_cell, self.lanes)
        self._begin(scope)
        level, curve = (
            self._move([block.step(_STEP, _START, end) for block in system.blocks], end)
            for end in (_START, _END)
        )
        self._hoist([*level.nodes, *curve.nodes], scope)
        begin = k.variable(0)
        with k.loop(0, self._run_count) as run:
            steps = begin.value, self._run_ends[run]
            start = {_START: self._wide(self._run_start[run])}
            is_level = self._run_is_level[run] > 0
            with k.when(is_level):
                self._play(level, scope | start, steps, observe, [])
            with k.when(~is_level):
                self._play(curve, scope | start, steps, observe, _handed_on(curve.nodes, scope))
            begin.set(steps[1])

    def _wide(self, scalar: Value) -> Value:
        return scalar.spread(self.lanes)

    def _begin(self, scope: Scope) -> None:
        for n, state in enumerate(self._states.values()):
            state.set(self._initial[n])
        for held in self._sensitivities:
            held.clear()
        with self.k.when(self._from_rest > 0):
            at_rest = self._move([[block.rest(_START)] for block in self.system.blocks], _START)
            self._advance(at_rest, scope | {_START: self._wide(self._holding)})

    def _move(self, by_block: list[list[Stage]], end: Node) -> _Move:
        system = self.system
        states = [state for stages in by_block for state in stages[-1].states]
        plans = [
            (held, plan)
            for held, stages in zip(self._sensitivities, by_block, strict=False)
            for plan in held.plan(stages)
        ]
        directions = [
            ChainMap({constant: constant}, *(h.symbols_by(constant) for h in self._sensitivities))
            for constant in (system.varied if self._sensitivities else ())
        ]
        seen = [system.current, *(rate for (rate,) in tangents([system.current], directions))]
        reached = dict(zip(system.states, states, strict=True)) | {VOLTAGE: end}
        return _Move(states, plans, graph.substitute(seen, reached))

    def _hoist(self, nodes: list[Node], scope: Scope) -> None:
        self.k.evaluate(_known_from(nodes, scope), scope, self.lanes)

    def _play(
        self,
        move: _Move,
        scope: Scope,
        steps: tuple[Value, Value],
        observe: Callable[[Observation], None],
        handed_on: list[Node],
    ) -> None:
        k, lanes = self.k, self.lanes
        self._hoist(move.nodes, scope)
        kept = {node: k.variable(scope[node]) for node in handed_on}
        with k.loop(*steps) as step:
            voltage = self._voltages[step]
            inner = scope | {_STEP: self._wide(self._steps[step]), _END: self._wide(voltage)}
            inner |= {node: variable.value for node, variable in (kept | self._states).items()}
            states = self._advance(move, inner)
            following = k.evaluate(graph.substitute(handed_on, {_START: _END}), inner, lanes)
            for variable, value in zip(kept.values(), following, strict=True):
                variable.set(value)
            slot = self._slots[step]
            with k.when(slot >= 0):
                wanted = graph.symbols_in(move.seen)
                for held in self._sensitivities:
                    inner |= held.load(wanted)
                current, *rates = k.evaluate(move.seen, inner, lanes)
                observe(Observation(slot, voltage, current, states, rates))

    def _advance(self, move: _Move, scope: Scope) -> list[Value]:
        states = self.k.evaluate(move.states, scope, self.lanes)
        for variable, value in zip(self._states.values(), states, strict=True):
            variable.set(value)
        for held, plan in move.stages:
            held.advance(plan, scope)
        return states


def _known_from(nodes: list[Node], known: Iterable[Node]) -> list[Node]:
    """The parts of these graphs that need no other symbol."""
    return graph.invariants(nodes, graph.symbols_in(nodes).difference(known))


def _handed_on(nodes: list[Node], per_cell: Scope) -> list[Node]:
    """What a step on a curve needs at its first voltage: the step before found it at its last."""
    at_start = dict.fromkeys(_known_from(nodes, [*per_cell, _START]))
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
