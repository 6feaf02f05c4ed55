"""Currents, states and sensitivities of many cells at a grid's observed nodes."""

from typing import Literal

import numpy as np
from msgspec import Struct

from backend.clamp.blocks import VOLTAGE
from backend.clamp.grid import Grid
from backend.clamp.march import March, Observation, march_arguments
from backend.clamp.system import ChannelSystem
from backend.engine import graph
from backend.engine.builder import LANES, Builder
from backend.engine.elementary import SINGLE_REACH
from backend.engine.kernels import aligned_empty, kernel
from backend.engine.values import F32, F64
from backend.models.channels import Channel
from backend.records import Array

SCORING_DIGITS = 7  # of exp: far below any score's sampling error, and quicker than all 15
# "rough" has a quick exp, and stores single precision; "single" computes in it too.
Care = Literal["full", "rough", "single"]
# A step is one long chain of dependent operations, so two registers side by side run faster.
_LANES = {"full": LANES, "rough": 2 * LANES, "single": 4 * LANES}
_SINGLE_RANGE = 1e-15, 1e15  # leaves room for products, and for the prior's tails


class Responses(Struct, frozen=True):
    current: Array  # (nodes, cells)
    states: Array  # (states, nodes, cells), or empty
    sensitivities: Array  # (varied, nodes, cells): by the logarithm of each; or empty


@kernel
def responses_kernel(
    k: Builder, system: ChannelSystem, lanes: int, states: bool, sensitivities: bool, care: Care
) -> None:
    if care != "full":
        k.digits = SCORING_DIGITS
    if care == "single":
        k.reach = SINGLE_REACH
    march = March(k, system, lanes, sensitivities, F32 if care == "single" else F64)
    out, nodes = k.array("out", F64 if care == "full" else F32), k.scalar("nodes")
    with k.loop(0, march.cell_count, lanes) as first_cell:

        def store(seen: Observation) -> None:
            values = [seen.current, *(seen.states if states else []), *seen.sensitivities]
            for n, value in enumerate(values):
                out[(nodes * n + seen.slot) * march.cell_count + first_cell] = value

        march.run(first_cell, store)


def respond(
    channel: Channel,
    grid: Grid,
    cells: Array,
    *,
    states: bool = False,
    sensitivities: bool = False,
    from_rest: bool = True,
    care: Care = "full",
) -> Responses:
    """Simulate `cells`, which is (varied, cells).

    Cells start in steady state at the holding voltage, or else from the model's initial values.
    """
    system, count = channel.system, cells.shape[1]
    lanes = 1 if count == 1 else _LANES[care]
    arguments = march_arguments(channel, grid, cells, lanes, from_rest)
    first_rate = 1 + states * len(system.states)
    rows = first_rate + sensitivities * len(system.varied)
    shape = rows, len(grid.times_ms), arguments["cell_count"]
    out = aligned_empty(shape, np.float64 if care == "full" else np.float32)
    responses_kernel(system, lanes, states, sensitivities, care)(
        **arguments, out=out, nodes=shape[1]
    )
    out = out[:, :, :count]
    return Responses(out[0], out[1:first_rate], out[first_rate:])


def least_care(channel: Channel, grid: Grid, typical_cells: Array) -> Care:
    """The quickest arithmetic that is good enough for a score.

    Single precision cannot follow a stiff chain that leaves a state out, step around a 0/0 (which
    shows as a choice in the graph), or hold very large and small values.
    """
    system = channel.system
    nodes = graph.in_order(system.equations)
    has_open_chain = any(block.total is None and not block.is_gate for block in system.blocks)
    if has_open_chain or any(node.op == "select" for node in nodes):
        return "rough"
    voltages = np.concatenate([grid.voltages_mV, grid.run_start_mV, [grid.holding_mV]])
    inputs = channel.symbol_values | dict(zip(system.varied, typical_cells, strict=True))
    inputs |= dict.fromkeys(system.states, 0.5)
    inputs[VOLTAGE] = np.linspace(voltages.min(), voltages.max(), 5)[:, None]
    sizes = np.abs(np.concatenate(graph.evaluate(nodes, inputs), axis=None))
    return "single" if ((sizes.clip(*_SINGLE_RANGE) == sizes) | (sizes == 0)).all() else "rough"
