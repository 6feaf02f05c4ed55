"""MI and EEV between one parameter and one noisy output."""

import numpy as np
from msgspec import Struct

from backend.information.criteria import summarise
from backend.information.estimators import Estimators
from backend.information.scores import Information, ScoreSettings
from backend.information.transforms import rank_normal
from backend.records import Array

SAMPLES = 10_000
# Each has a variance of 1, as the parameter does.
_SHAPES = {"line": lambda x: x, "parabola": lambda x: (x * x - 1) / np.sqrt(2)}


class Pair(Struct, frozen=True):
    parameter: Array
    output: Array
    information: Information

    @property
    def correlation(self) -> float:
        return float(np.corrcoef(self.parameter, self.output)[0, 1])


def draw_pair(shape: str, noise_sd: float) -> Pair:
    """A standard normal parameter, with its MI estimated just as the `paper` method does."""
    rng = np.random.default_rng(0)
    parameter, noise = rng.standard_normal((2, SAMPLES))
    output = _SHAPES[shape](parameter) + noise_sd * noise
    normal = rank_normal(np.array([parameter, output]), rng)
    mi = Estimators(normal[1:], ScoreSettings().neighbours).mi(normal[:1])
    information = summarise(["P"], np.ones(1), mi, np.zeros((len(mi), 1, 1)), eta=0)
    return Pair(parameter, output, information)


def exact_mi_of_line(noise_sd: Array) -> Array:
    return 0.5 * np.log1p(1 / noise_sd**2)
