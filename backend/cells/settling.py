"""Whether pacing has reached a steady state, and with what period."""

import numpy as np

from backend.records import Array

LONGEST_PERIOD = 4
SAME_APD_MS = 2.0
# A cell has settled when no state has further to go than this share of its size.
SETTLED = 1e-3
_SOLVER_NOISE = 1e-5


def period(apds: Array) -> int | None:
    """The fewest beats after which the last APDs repeat; NaN is a beat with no action potential.

    None means that they do not repeat, or that there are too few to tell.
    """
    for beats in range(1, min(LONGEST_PERIOD, len(apds) // 2) + 1):
        recent = apds[-2 * LONGEST_PERIOD :]
        if np.allclose(recent[beats:], recent[:-beats], 0, SAME_APD_MS, equal_nan=True):
            return beats
    return None


def checkpoints(beats: int) -> list[int]:
    """Three evenly spaced beats that end the run, at one phase of any period that we detect."""
    lag = beats // 48 * 12 or 12
    return [beats - 2 * lag, beats - lag, beats] if beats >= 2 * lag else []


def way_to_go(earlier: Array, later: Array, last: Array) -> Array:
    """How far each state has yet to move, from its values at the `checkpoints`, in the same unit.

    A small change per beat proves nothing, as slow concentrations take hundreds of beats. So the
    changes are summed as a geometric series; if they do not shrink, the way is infinite.
    """
    change = last - later
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = change / (later - earlier)
        remaining = np.where(np.abs(ratio) < 1, np.abs(change * ratio / (1 - ratio)), np.inf)
    return np.where(np.abs(change) < _SOLVER_NOISE, 0.0, remaining)
