"""Quadrature nodes that move smoothly with a step's duration, so that the score has a gradient.

They are fewer than a score's own, which judges every design in the end.
"""

import math
from functools import cache

import numpy as np
from msgspec import Struct

from backend.clamp.grid import Grid, Resolution, quadrature_grid
from backend.engine import graph
from backend.engine.builder import LANES
from backend.engine.derivatives import differentiate
from backend.engine.graph import Node
from backend.information.recording import edge_resolution_ms, noise_for
from backend.information.scores import Noise
from backend.models.channels import Channel
from backend.protocols.timeline import SAME_TIME_MS, play
from backend.records import Array
from backend.search.drawing import duration_of
from backend.search.layout import Layout

# A row of `Nodes.table` for each. A fixed node has its step and weight as they are. A free one
# lies at `lead` of the blanked time plus `place` of the rest, the latter in logarithmic time.
COLUMNS = (
    *("step", "weight", "from_mV", "to_mV", "lead", "place", "last_lead", "last_place", "share"),
    *("at_gap", "across_gap", "along_link", "duration"),
)
SYMBOLS = {name: graph.symbol(f"(node {name})") for name in COLUMNS}
BLANK, FIRST, PER_MS = map(graph.symbol, ("(blank)", "(first)", "(information per ms)"))
_LEAD_IN = (0.15, 0.45, 1.0)  # of the blanked time: a Markov chain cannot cross it in one step
_STAND_IN_MV = 400.0


class Nodes(Struct, frozen=True):
    """Nodes in playing order, in one run for each piece of the protocol.

    Attributes:
        free_runs: The run of each free step.
        earlier, later: The recorded node before and after each, or else itself.
        table: (COLUMNS, nodes), padded to whole vectors.
    """

    run_ends: Array
    run_is_level: Array
    run_levels_mV: Array
    free_runs: Array
    earlier: Array
    later: Array
    table: Array
    blank_ms: float
    first_ms: float
    per_ms: float


def node_graphs() -> list[Node]:
    """A node's step, and the weights of its sensitivities and of their change since the last
    (as in `Recording`). Then the derivatives of all three by the duration of its run."""
    node = SYMBOLS
    duration = node["duration"]
    nearly_all = (1 - 1e-9) * duration  # a step inside the blanking still needs distinct nodes
    blanked = graph.select(nearly_all < BLANK, nearly_all, BLANK)
    span = graph.log((duration + FIRST) / (blanked + FIRST))
    shifted, last = ((blanked + FIRST) * graph.exp(span * node[n]) for n in ("place", "last_place"))
    step = node["step"] + blanked * (node["lead"] - node["last_lead"]) + shifted - last
    of_values = PER_MS * (node["weight"] + shifted * span * node["share"]) + node["at_gap"]
    outputs = [step, of_values, node["across_gap"] + node["along_link"] / step]
    return outputs + differentiate(outputs, duration)


def plan_nodes(channel: Channel, layout: Layout, noise: Noise, fineness: float = 1.0) -> Nodes:
    sd, blank_ms = noise_for(channel, noise)
    gates = channel.system.has_only_gates
    first_ms = edge_resolution_ms(channel, blank_ms, 1 / noise.rate_kHz)
    resolution = Resolution(8.0, 1.1 if gates else 0.8, first_ms, gates)
    resolution = resolution.finer(fineness * (2 if noise.correlation_ms else 1))

    grid, free_runs = _grid_with_stand_ins(layout, resolution, blank_ms)
    runs = _fixed_nodes(grid)
    # Enough nodes for a step three times as long as the average one.
    long_ms = min(3 * (layout.free_ms / layout.count), layout.free_ms)
    span = math.log((long_ms + first_ms) / (min(blank_ms, long_ms / 2) + first_ms))
    for run in free_runs:
        runs[run] = _free_nodes(round(span / resolution.growth) + 2, gates or not blank_ms)
    run_ends = np.cumsum([run.shape[1] for run in runs])
    table = np.hstack(runs)
    column = dict(zip(COLUMNS, table, strict=True))

    recorded = np.flatnonzero(column["weight"] + column["share"] > 0)
    earlier, later = np.arange(run_ends[-1]), np.arange(run_ends[-1])
    earlier[recorded[1:]], later[recorded[:-1]] = recorded[:-1], recorded[1:]
    per_ms = noise.rate_kHz / sd**2
    if noise.correlation_ms:
        opens_run = np.diff(np.searchsorted(run_ends, recorded, "right"), prepend=-1) > 0
        first, others = recorded[opens_run], recorded[~opens_run]
        # In correlation times: between two samples, and across the blanking that opens a run.
        apart, gap = (
            min(ms / noise.correlation_ms, 700) for ms in (1 / noise.rate_kHz, blank_ms + first_ms)
        )
        per_ms *= math.tanh(apart / 2)
        column["along_link"][others] = 0.5 / math.sinh(apart) / noise.rate_kHz / sd**2
        column["across_gap"][first] = 0.5 / math.sinh(gap) / sd**2
        for ends in (first, earlier[first]):
            column["at_gap"][ends] += 0.5 * math.tanh(gap / 2) / sd**2
    column["duration"][:] = 1.0
    return Nodes(
        run_ends=run_ends.astype(np.int64),
        run_is_level=grid.run_is_level,
        run_levels_mV=grid.run_start_mV,
        free_runs=free_runs.astype(np.int64),
        earlier=earlier.astype(np.int64),
        later=later.astype(np.int64),
        table=np.pad(table, ((0, 0), (0, -table.shape[1] % LANES)), "edge"),
        blank_ms=blank_ms,
        first_ms=first_ms,
        per_ms=per_ms,
    )


def _grid_with_stand_ins(
    layout: Layout, resolution: Resolution, blank_ms: float
) -> tuple[Grid, Array]:
    """A grid that is right for the fixed segments, and the run of each free step in it.

    Free steps get levels far from all others, so that each counts as a jump and no design can
    gain by dodging the blanking.
    """
    stand_ins = _STAND_IN_MV + 10 * (np.arange(layout.count) % 2)
    levels = np.where(layout.reaches_mV > 0, stand_ins, layout.centres_mV)
    lengths = np.full(layout.count, layout.free_ms / layout.count)
    protocol = layout.filled(np.array([levels, lengths]))
    timeline = play(protocol)
    starts = np.cumsum([0, *map(duration_of, protocol.families[0].segments)])[:-1]
    free_starts = starts[[slot is None for slot in layout.slots]]
    free_runs = np.searchsorted(timeline.starts_ms, free_starts - SAME_TIME_MS)
    return quadrature_grid(timeline, resolution, blank_ms), free_runs


def _fixed_nodes(grid: Grid) -> list[Array]:
    """A table for each of the grid's runs."""
    run_starts = np.append(0, grid.run_ends[:-1])
    from_mV = np.roll(grid.voltages_mV, 1)
    from_mV[run_starts] = grid.run_start_mV
    weights = np.where(grid.slots >= 0, np.append(grid.weights_ms, 0.0)[grid.slots], 0.0)
    steps = np.maximum(grid.steps_ms, SAME_TIME_MS)
    table = _table(step=steps, weight=weights, from_mV=from_mV, to_mV=grid.voltages_mV)
    return np.split(table, run_starts[1:], axis=1)


def _table(**given: Array) -> Array:
    zeros = np.zeros_like(next(iter(given.values())))
    return np.array([given.get(name, zeros) for name in COLUMNS])


@cache
def _free_nodes(count: int, crosses_blank_at_once: bool) -> Array:
    """Radau's rule, whose last node is the step's end."""
    legendre = np.polynomial.Legendre.basis
    roots = np.sort((legendre(count) - legendre(count - 1)).roots().real)
    shares = (1 + roots) / (count * legendre(count - 1)(roots)) ** 2 / 2
    lead_in = np.array(() if crosses_blank_at_once else _LEAD_IN)
    leads = np.append(lead_in, np.ones(count))
    places = np.append(0 * lead_in, (roots + 1) / 2)
    return _table(
        lead=leads,
        place=places,
        last_lead=np.append(0, leads[:-1]),
        last_place=np.append(0, places[:-1]),
        share=np.append(0 * lead_in, shares),
    )
