"""The normal equations of least squares, for a vector of cells in one pass along a protocol."""

import numpy as np
from msgspec import Struct

from backend.clamp.march import March, Observation, march_arguments
from backend.clamp.system import ChannelSystem
from backend.engine.builder import LANES, Builder
from backend.engine.kernels import aligned_empty, kernel
from backend.fitting.bins import Bins
from backend.information.fisher import FisherMatrix
from backend.models.channels import Channel
from backend.records import Array

_DIGITS = 11  # of exp: enough to tell two costs apart near their minimum


@kernel
def normal_equations_kernel(k: Builder, system: ChannelSystem) -> None:
    """Sums w·z·zᵀ, where z is the sensitivities and then the residual. May keep lane 0's z."""
    k.digits = _DIGITS
    march = March(k, system, LANES, sensitivities=True)
    data, weights, sums = k.array("data"), k.array("counts"), k.array("sums")
    rows, keeps_rows = k.array("rows"), k.scalar("keeps_rows")
    size = len(system.varied) + 1
    products = FisherMatrix(k, size)
    products.clear()

    def observe(seen: Observation) -> None:
        z = [*seen.sensitivities, data[seen.slot] - seen.current]
        products.add(z, weights[seen.slot])
        with k.when(keeps_rows > 0):
            for n, value in enumerate(z):
                rows[seen.slot * size + n] = value.lane(0)

    with k.loop(0, march.cell_count, LANES) as first_cell:
        march.run(first_cell, observe)
    with k.loop(0, size) as i, k.loop(0, i + 1) as j:
        total = products.entries.load((i * size + j) * LANES, LANES)
        sums[(i * size + j) * LANES] = sums[(j * size + i) * LANES] = total


class Sums(Struct, frozen=True):
    """Over the samples, for each lane. J is the current's derivative by each ln parameter."""

    curvature: Array  # JᵀJ: (lanes, varied, varied)
    slope: Array  # Jᵀr: (lanes, varied)
    squares: Array  # rᵀr: (lanes,)


class NormalEquations:
    """Compares cells with `data`, the mean current in each bin. For one thread at a time."""

    def __init__(self, channel: Channel, bins: Bins) -> None:
        self.bins, self._size = bins, len(channel.varied) + 1
        self.data = np.zeros(len(bins.counts))
        self._sums = aligned_empty((self._size, self._size, LANES))
        self._kernel = normal_equations_kernel(channel.system)
        cells = np.repeat(channel.reference_cell, LANES, axis=1)
        self._arguments = march_arguments(channel, bins.grid, cells, LANES, from_rest=True)
        self._arguments |= {"data": self.data, "counts": bins.counts, "sums": self._sums}
        self._run = self._kernel.bound(**self._arguments, rows=np.empty(0), keeps_rows=0)

    def sums(self, cells: Array) -> Sums:
        """`cells` is (lanes, varied)."""
        self._arguments["cells"][:] = cells.T
        self._run()
        sums = self._sums.transpose(2, 0, 1).copy()
        return Sums(sums[:, :-1, :-1], sums[:, :-1, -1], sums[:, -1, -1])

    def rows(self, cell: Array) -> tuple[Array, Array]:
        """One cell's sensitivities, (bins, varied), and residuals."""
        self._arguments["cells"][:] = cell[:, None]
        rows = np.empty((len(self.data), self._size))
        self._kernel(**self._arguments, rows=rows, keeps_rows=1)
        return rows[:, :-1], rows[:, -1]
