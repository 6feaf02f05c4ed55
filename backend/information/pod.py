"""Proper orthogonal decomposition of currents, not centred, without holding them all."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from backend.records import Array

_SPARE_MODES = 13
_PILOT_CELLS = 960
_MOST_PILOT_VALUES = 30_000_000
_CACHED_VALUES = 200_000  # currents simulated at a time, so that they stay in the CPU's cache


class Decomposition(Struct, frozen=True):
    scores: Array  # (modes, cells); NaN for a cell whose current is not finite
    modes: Array  # (modes, nodes), orthonormal under the weights
    variance_explained: Array  # by each mode


def decompose(
    currents: Callable[[slice], Array],
    cells: int,
    weights: Array,
    modes: int,
    rng: np.random.Generator,
) -> Decomposition:
    """`currents` gives a range of cells as (nodes, cells); `weights` are the nodes'.

    The first cells give a subspace that holds the leading modes with room to spare. Every cell
    is projected onto it, and the modes are those of all the projections.
    """
    nodes = len(weights)
    roots = np.sqrt(weights).astype(np.float32)[:, None]
    pilot_cells = min(
        cells, _PILOT_CELLS, max(_MOST_PILOT_VALUES // nodes, 2 * (modes + _SPARE_MODES))
    )
    pilot = currents(slice(pilot_cells))
    # Scaled to about 1, since squares of a current in amperes underflow in single precision.
    usable = (
        np.nan_to_num(pilot, nan=0, posinf=0, neginf=0) if not np.isfinite(pilot.sum()) else pilot
    )
    roots /= max(usable.max(), -usable.min()) or 1
    basis = rng.standard_normal((nodes, modes + _SPARE_MODES), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(roots * (usable @ (usable.T @ (roots * basis)))).Q
    projector = (roots * basis).T.copy()

    projections = np.zeros((modes + _SPARE_MODES, cells))
    chunk = max(_CACHED_VALUES // nodes // 16 * 16, 16)
    for first in [0, *range(pilot_cells, cells, chunk)]:
        block = currents(slice(first, first + chunk)) if first else pilot
        projections[: len(projector), first : first + block.shape[1]] = projector @ block
    finite = projections[:, np.isfinite(projections).all(axis=0)]
    energies, axes = np.linalg.eigh(finite @ finite.T)
    leading = axes[:, ::-1][:, :modes]
    leading *= np.where((leading.T @ finite).sum(axis=1) < 0, -1, 1)

    # What the subspace misses is a small share of the whole, which the pilot measures.
    weighted = roots * usable
    kept = np.sum((projector @ usable).astype(float) ** 2)
    whole = (
        energies.sum() * np.einsum("ij,ij->i", weighted, weighted).sum(dtype=float) / (kept or 1)
    )
    shapes = (basis @ leading[: basis.shape[1]]).T / np.sqrt(np.where(weights > 0, weights, np.inf))
    explained = np.clip(energies[::-1][:modes] / (whole or 1), 0, 1)
    return Decomposition(leading.T @ projections, shapes, explained)
