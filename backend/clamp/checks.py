"""Refusals of a channel whose constants give a current that numbers cannot hold."""

import numpy as np

from backend.clamp.blocks import VOLTAGE
from backend.engine import graph
from backend.errors import InputError
from backend.limits import USUAL_VOLTAGES_MV
from backend.models.channels import Channel
from backend.records import Array

# Single precision ends at 1e±38, and a real current is within these in any unit.
_ORDINARY_SIZES = (1e-25, 1e25)


def require_ordinary_size(channel: Channel, cells: Array) -> None:
    """Judged on the typical one of `cells`, which is (varied, cells), with every channel open."""
    system, (least, most) = channel.system, _ORDINARY_SIZES
    inputs = channel.symbol_values | dict(zip(system.varied, cells, strict=True))
    voltages = np.reshape(USUAL_VOLTAGES_MV, (2, 1)).astype(float)
    currents = np.atleast_2d(graph.evaluate([system.open_current], inputs | {VOLTAGE: voltages})[0])
    sizes = np.sort(np.abs(currents).max(axis=0))
    if (size := sizes[len(sizes) // 2]) > most or 0 < size < least:
        raise InputError(
            f"With every channel open, {channel.name} passes {size:.2g} {channel.current_unit}, "
            f"which is outside {least:g} to {most:g}: check its conductance and other constants."
        )


def require_finite(channel: Channel, values: Array) -> None:
    if not np.isfinite(values).all():
        raise InputError(
            f"{channel.name} gives a current that is not a finite number under this protocol: "
            "a rate overflows, is negative or is 0, or the channel has no steady state."
        )
