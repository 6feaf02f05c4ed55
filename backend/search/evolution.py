"""Search the `paper` score with CMA-ES, since its estimators have no gradient."""

import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from backend.information.scoring import score_protocol
from backend.records import Array
from backend.search import moves
from backend.search.goals import counted, goal_value, loss_of_value
from backend.search.problem import Problem, Stream

POPULATION = 11
_FIRST_SPREAD = 0.5  # in a layout's coordinates
_KEPT_STRATEGIES = 16
_UNINFORMATIVE_LOSS = 20.0  # above the ln of any EEV

# Strategies part of the way through a search, with the losses that each was told.
_strategies: dict[Problem, tuple[Any, list[list[float]], list[Array]]] = {}
_lock = threading.Lock()


def paper_loss(problem: Problem, steps: Array, draw: int) -> float:
    """On the cells of one `draw`. A generation shares one, and no two generations do, so that no
    design is kept for suiting one sample."""
    request = problem.request
    seed = int(problem.random(Stream.PAPER_CELLS, draw).integers(2**62))
    settings = replace(request.settings, seed=seed, time_points=0)
    score = score_protocol(problem.layout.playable(steps)[0], settings)
    goal = request.goal
    loss = loss_of_value(goal, goal_value(goal, score, settings.eta))
    if goal.criterion != "s4":
        return loss
    # Designs with "no information" all lose, but among them the lowest MI still gives a rank.
    lowest = min(score.mi[n] for n in counted(goal, score.parameters))
    return min(loss, _UNINFORMATIVE_LOSS - lowest)


def next_generation(problem: Problem, losses: Sequence[list[float]]) -> tuple[Array, list[Array]]:
    """The steps at the strategy's centre, and those to try, after generations with these losses.

    It depends on its arguments alone: a strategy that is not at hand is played again.
    """
    with _lock:
        strategy, told, asked = _strategies.pop(problem, (None, [], []))
        if strategy is None or told != list(losses[: len(told)]):
            strategy, told = _new_strategy(problem), []
            asked = strategy.ask()
        for generation in losses[len(told) :]:
            strategy.tell(asked, generation)
            asked = strategy.ask()
        if len(_strategies) >= _KEPT_STRATEGIES:
            del _strategies[next(iter(_strategies))]
        _strategies[problem] = strategy, list(losses), asked
        centre, *trials = (problem.layout.steps(x.reshape(2, -1)) for x in [strategy.mean, *asked])
    return centre, trials


def _new_strategy(problem: Problem) -> Any:
    warnings.filterwarnings("ignore", "Could not import matplotlib")  # which it only plots with
    import cma

    layout, rng = problem.layout, problem.random(Stream.STRATEGY)
    start = layout.drawn if problem.request.from_drawing else moves.random_steps(layout, rng)
    options = {
        "popsize": POPULATION,
        "randn": lambda *shape: rng.standard_normal(shape),
        "seed": np.nan,  # leave NumPy's global generator alone
        "CMA_mirrors": 0,  # these would draw from that generator
        "verbose": -9,
    }
    return cma.CMAEvolutionStrategy(layout.coordinates(start).ravel(), _FIRST_SPREAD, options)
