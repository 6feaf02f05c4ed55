"""Proper orthogonal decomposition of currents, not centred, without holding them all."""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from backend.records import Array, Random

_SPARE_MODES = 13
_PILOT_CELLS = 960
_MOST_PILOT_VALUES = 30_000_000
_CACHED_VALUES = 400_000  # currents simulated at a time, so that they stay in the CPU's cache
_WHOLE_VECTORS = 32


class Decomposition(Struct, frozen=True):
    scores: Array  # (modes, cells); NaN for a cell whose current is not finite
    modes: Array  # (modes, nodes), orthonormal under the weights
    variance_explained: Array  # by each mode


class _Subspace(Struct, frozen=True):
    basis: Array  # (nodes, size): orthonormal, for currents times the roots of the weights
    projector: Array  # (size, nodes): from plain currents to coordinates of about 1
    held_share: float  # of the currents' sum of squares


def decompose(
    currents: Callable[[slice], Array],
    cells: int,
    weights: Array,
    modes: int,
    rng: Random,
) -> Decomposition:
    """`currents` gives a range of cells as (nodes, cells); `weights` are the nodes'.

    The first cells give a subspace that holds the leading modes with room to spare. Every cell
    is projected onto it, and the modes are those of all the projections.
    """
    nodes, size = len(weights), modes + _SPARE_MODES
    pilot_cells = min(cells, _PILOT_CELLS, max(_MOST_PILOT_VALUES // nodes, 2 * size))
    pilot = currents(slice(pilot_cells))
    subspace = _leading_subspace(pilot, weights, size, rng)
    found = len(subspace.projector)  # fewer than `size` where there are few nodes

    projections = np.zeros((size, cells))
    projections[:found, :pilot_cells] = subspace.projector @ pilot
    chunk = max(_CACHED_VALUES // nodes // _WHOLE_VECTORS, 1) * _WHOLE_VECTORS
    for first in range(pilot_cells, cells, chunk):
        part = slice(first, first + chunk)
        projections[:found, part] = subspace.projector @ currents(part)

    finite = projections[:, np.isfinite(projections).all(axis=0)]
    energies, axes = np.linalg.eigh(finite @ finite.T)
    leading = axes[:, ::-1][:, :modes]
    leading *= np.where((leading.T @ finite).sum(axis=1) < 0, -1, 1)
    shapes = (subspace.basis @ leading[:found]).T / np.sqrt(np.where(weights > 0, weights, np.inf))
    explained = subspace.held_share * energies[::-1][:modes] / (energies.sum() or 1)
    return Decomposition(leading.T @ projections, shapes, explained.clip(0, 1))


def _leading_subspace(currents: Array, weights: Array, size: int, rng: Random) -> _Subspace:
    """By two rounds of subspace iteration from a random start."""
    if not np.isfinite(currents.sum()):
        currents = np.nan_to_num(currents, nan=0, posinf=0, neginf=0)
    # Scaled to about 1, since squares of a current in amperes underflow in single precision.
    roots = np.sqrt(weights).astype(np.float32)[:, None]
    roots /= max(currents.max(), -currents.min()) or 1
    weighted = roots * currents
    basis = rng.standard_normal((len(weights), size), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(weighted @ (weighted.T @ basis)).Q
    held, whole = (np.vecdot(x, x).sum(dtype=float) for x in (basis.T @ weighted, weighted))
    return _Subspace(basis, (roots * basis).T.copy(), held / (whole or 1))
