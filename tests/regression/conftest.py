from functools import cache

import numpy as np
import pytest

from backend.regression.dataset import OutputColumn, usable_cells
from ionsight.api.regression import dataset
from tests.support import reference


@pytest.fixture(scope="session")
def reference_cells():
    return cache(lambda model: dataset(reference(f"myocytes/{model}-reference.csv")))


@pytest.fixture(scope="session")
def made_up():
    """Cells whose outputs, V0, V1…, are a known function of their ln factors."""

    def make(function, cells=400, parameters=3, seed=0, experiments=None):
        x = 0.15 * np.random.default_rng(seed).standard_normal((cells, parameters))
        y = function(x)
        groups = experiments or [""] * y.shape[1]
        outputs = [OutputColumn(f"V{index}", "mV", group) for index, group in enumerate(groups)]
        return usable_cells([f"P{index}" for index in range(parameters)], np.exp(x), outputs, y)

    return make
