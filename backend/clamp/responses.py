"""Currents, states and sensitivities of many cells at a grid's observed nodes."""

import numpy as np
from msgspec import Struct

from backend.clamp.grid import Grid
from backend.clamp.march import March, Observation, march_arguments
from backend.clamp.system import ChannelSystem
from backend.engine.builder import LANES, Builder
from backend.engine.kernels import aligned_empty, kernel
from backend.engine.values import F32, F64
from backend.models.channels import Channel
from backend.records import Array

SCORING_DIGITS = 7  # of exp: far below any score's sampling error, and quicker than all 15


class Responses(Struct, frozen=True):
    current: Array  # (nodes, cells)
    states: Array  # (states, nodes, cells), or empty
    sensitivities: Array  # (varied, nodes, cells): by the logarithm of each; or empty


@kernel
def responses_kernel(
    k: Builder, system: ChannelSystem, lanes: int, states: bool, sensitivities: bool, rough: bool
) -> None:
    march = March(k, system, lanes, sensitivities)
    out, nodes = k.array("out", F32 if rough else F64), k.scalar("nodes")
    if rough:
        k.digits = SCORING_DIGITS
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
    rough: bool = False,
) -> Responses:
    """Simulate `cells`, which is (varied, cells). `rough` gives single precision, for scores.

    Cells start in steady state at the holding voltage, or else from the model's initial values.
    """
    system, count = channel.system, cells.shape[1]
    # A step is one long chain of dependent operations, so two vectors side by side run faster.
    lanes = 1 if count == 1 else 2 * LANES if rough else LANES
    arguments = march_arguments(channel, grid, cells, lanes, from_rest)
    first_rate = 1 + states * len(system.states)
    rows = first_rate + sensitivities * len(system.varied)
    shape = rows, len(grid.times_ms), arguments["cell_count"]
    out = aligned_empty(shape, np.float32 if rough else np.float64)
    responses_kernel(system, lanes, states, sensitivities, rough)(
        **arguments, out=out, nodes=shape[1]
    )
    out = out[:, :, :count]
    return Responses(out[0], out[1:first_rate], out[first_rate:])
