import math

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import rosen, rosen_der

from backend.clamp.blocks import VOLTAGE
from backend.engine import graph
from backend.engine.derivatives import jacobian
from backend.information.precision import precision_cells
from backend.information.scores import Noise, ScoreSettings
from backend.information.scoring import score_protocol
from backend.models.channels import load_channel
from backend.models.choice import ChannelChoice, ModelSource
from backend.search.descent import Descent
from backend.search.goals import goal_value, loss_of_value
from backend.search.nodes import plan_nodes
from backend.search.objective import Objective
from backend.search.problem import pose
from backend.search.requests import Constraints, Goal, SearchRequest
from tests.clamp.test_simulation import MIXED_MODEL

CASES = {
    "gates": ("herg", "none", Noise(), Goal()),
    "frame and S1": ("herg", "lei", Noise(), Goal("s1")),
    "leak and correlation": ("herg", "lei", Noise(leak=True, correlation_ms=2), Goal("s3")),
    "chosen": ("herg", "none", Noise(blank_ms=0), Goal("s3", ("P2", "P5", "P6"))),
    "steps inside the blanking": ("herg", "none", Noise(blank_ms=150), Goal("s2")),
    "calcium": ("zeng1995", "none", Noise(), Goal()),
    "chain": ("wang1997", "lei-short", Noise(), Goal()),
    "sodium": ("moreno2016", "none", Noise(), Goal("s1")),
    "chain and gate": ("mixed", "lei-short", Noise(), Goal("s2")),
}


def objective_for(model, frame, noise, goal):
    source = ModelSource(model, MIXED_MODEL if model == "mixed" else None)
    settings = ScoreSettings(channel=ChannelChoice(source), samples=16, noise=noise)
    problem = pose(SearchRequest(Constraints(8000, frame, segments=24), goal, settings, restarts=1))
    nodes = plan_nodes(problem.channel, problem.layout, noise)
    cells = np.hstack(precision_cells(problem.channel, 16, settings.seed))
    point = np.random.default_rng(0).uniform(-1.5, 1.5, (2, problem.layout.count))
    return problem, Objective(problem, nodes, cells, sharpness=300), point


@pytest.mark.parametrize("case", CASES)
def test_the_gradient_is_that_of_differences_in_every_level_and_duration(case):
    _, objective, point = objective_for(*CASES[case])
    nudges = 1e-4 * np.eye(point.size).reshape(-1, *point.shape)
    stencil = {-2: 1, -1: -8, 1: 8, 2: -1}
    slopes = [
        sum(weight * objective.loss_at(point + at * nudge) for at, weight in stencil.items())
        / 12e-4
        for nudge in nudges
    ]
    assert np.abs(slopes).max() > 1e-3
    assert objective.gradient_at(point).ravel() == pytest.approx(slopes, rel=1e-3, abs=2e-6)


@pytest.mark.parametrize("case", CASES)
def test_the_loss_is_the_score_of_the_same_cells(case):
    problem, objective, point = objective_for(*CASES[case])
    request, layout = problem.request, problem.layout
    score = score_protocol(layout.filled(layout.steps(point)), request.settings)
    expected = loss_of_value(request.goal, goal_value(request.goal, score, eta=1.0))
    assert objective.loss_at(point) == pytest.approx(expected, abs=0.04)


def test_a_held_chain_follows_the_matrix_exponential_to_fourth_order():
    channel = load_channel(ChannelChoice(ModelSource("wang1997")))
    system, step = channel.system, graph.symbol("step")
    inputs = channel.symbol_values | {VOLTAGE: 20.0}
    rates = np.zeros((5, 5))
    for at, rate in jacobian(system.blocks[0].slopes, system.states).items():
        rates[at] = graph.evaluate([rate], inputs)[0]
    start, errors = np.array([0.5, 0.2, 0.1, 0.15, 0.05]), []
    for count in (8, 16):
        states = start
        for _ in range(count):
            given = inputs | dict(zip(system.states, states, strict=True)) | {step: 10 / count}
            states = graph.evaluate(system.advance(step, VOLTAGE, VOLTAGE), given)
        errors.append(np.abs(states - expm(10 * rates) @ start).max())
    assert errors[0] < 1e-6
    assert math.log2(errors[0] / errors[1]) == pytest.approx(4, abs=0.3)


def test_the_descent_finds_the_floor_of_rosenbrocks_valley_and_avoids_nan():
    descent = Descent(5)

    def evaluate():
        point = descent.point[:5]
        descent.loss[0] = rosen(point) if point.max() < 1.2 else math.nan
        descent.gradient[:5] = rosen_der(point)

    loss, point = descent.run(evaluate, np.zeros(5), 300, lambda losses: False)
    assert loss < 1e-12
    assert point == pytest.approx(np.ones(5), abs=1e-5)


def test_the_searchs_cells_have_the_priors_means_and_covariance():
    problem = pose(SearchRequest(Constraints(8000), restarts=1))
    priors = problem.channel.prior().values()
    logs = np.log(problem.cells(32, problem.random(9)))
    assert logs.mean(axis=1) == pytest.approx([math.log(prior.median) for prior in priors])
    variances = np.diag([prior.sd**2 for prior in priors])
    assert np.cov(logs, bias=True) == pytest.approx(variances, abs=1e-6)
