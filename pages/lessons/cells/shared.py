"""What the lessons on whole cells have in common."""

from collections.abc import Mapping

from backend.lessons.cells import population_of
from backend.regression.dataset import Dataset
from backend.regression.sources import population_dataset
from pages.lessons.lesson import choice
from pages.lessons.view import View, job_link
from tasks.kinds import population, refit

TESTED_ON = choice("r2", "R²", {"in-sample": "In sample, as published", "held-out": "Held out"})


def dataset(view: View, model: str = "tnnp2004") -> Dataset:
    return population_dataset(view.finished(population.KIND, population_of(model)))


def count_above(scores: Mapping[str, float], level: float) -> int:
    return sum(score > level for score in scores.values())


def regression_link(model: str = "tnnp2004") -> str:
    return job_link(population.KIND, population_of(model), refit.KIND.route)
