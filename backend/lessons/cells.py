"""The populations and regressions behind the lessons on Sarkar and Sobie (2010)."""

import numpy as np
from msgspec.structs import replace

from backend.cells.study import CellChoice, Population, PopulationRequest, Study
from backend.models.choice import ModelSource
from backend.records import Array
from backend.regression.dataset import Dataset, from_scale
from backend.regression.linear import regress
from backend.regression.measurements import Measurement, expected_errors

# The directions are the paper's. Its sizes are in a supplement, so these are ours.
HEART_FAILURE = {
    "GK1": 0.51,
    "GKs": 0.5,
    "Gto": 0.64,
    "KNCX": 2.0,
    "KRyR": 3.0,
    "KSERCA": 0.5,
    "Kleak": 2.0,
}
_NOISY_COPIES = 10


def population_of(model: str) -> PopulationRequest:
    """The paper's 300 cells."""
    return PopulationRequest(Study(CellChoice(ModelSource(model))))


def healthy_and_failing(severity: float) -> PopulationRequest:
    """Two Hund–Rudy cells. At a severity of 1, the second has the whole of `HEART_FAILURE`."""
    scales = np.array(list(HEART_FAILURE.values())) ** np.array([[0.0], [severity]])
    return PopulationRequest(population_of("hund2004").study, scales=scales)


def exact_measurements(cells: Population, row: int, data: Dataset) -> tuple[Measurement, ...]:
    values = zip(cells.outputs, cells.values[row].tolist(), strict=True)
    return tuple(
        Measurement(o.name, value, 0.0) for o, value in values if o.name in data.output_names
    )


def r2_under_noise(data: Dataset, scale: float, seed: int = 0) -> tuple[Array, Array]:
    """Each parameter's R² from outputs with `scale` times their usual errors: by an inverse
    fitted to exact outputs, and by one fitted to outputs as noisy as those that it is given.

    Two thirds of the cells are fitted, and the others tested.
    """
    rng, errors = np.random.default_rng(seed), scale * expected_errors(data)

    def measured(cells: Dataset) -> Dataset:
        copies = cells.subset(np.tile(np.arange(cells.cells), _NOISY_COPIES))
        noisy = copies.y + errors * rng.standard_normal(copies.y.shape)
        return replace(copies, values=from_scale(noisy, cells.outputs))

    cut = 2 * data.cells // 3
    fitted, tested = data.subset(slice(cut)), measured(data.subset(slice(cut, None)))

    def r2(trained: Dataset) -> Array:
        z = (tested.y - trained.y.mean(axis=0)) / trained.y.std(axis=0)
        x = z @ regress(trained).reverse.coefficients * trained.x.std(axis=0)
        misses = x + trained.x.mean(axis=0) - tested.x
        return 1 - (misses**2).mean(axis=0) / tested.x.var(axis=0)

    return r2(fitted), r2(measured(fitted))
