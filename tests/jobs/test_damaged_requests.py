"""A request edited inside its bundle, or a list of experiments, is planned or clearly refused."""

import pytest

from backend.cells.experiments import Experiment, standard_experiments
from backend.cells.planning import complete
from backend.cells.study import CellChoice, PopulationRequest, Study
from backend.information.scores import ScoreRequest
from backend.models.choice import ModelSource
from backend.protocols.library import library_protocol
from backend.records import from_json, to_json
from backend.search.check import CheckRequest
from backend.search.durations import CurveRequest
from backend.search.requests import Constraints, SearchRequest
from tasks.kinds import kind_named
from tests.mutation import mutants, outcomes

CELL = CellChoice(ModelSource("lr1991"))
REQUESTS = {
    "score": lambda: ScoreRequest((library_protocol("pr7"),)),
    "check": lambda: CheckRequest((library_protocol("pr7"),), cells=4),
    "population": lambda: PopulationRequest(complete(Study(CELL)), cells=8),
    "search": lambda: SearchRequest(Constraints(500.0), restarts=2),
    "shortest": lambda: CurveRequest(Constraints(500.0), 0.1, restarts=2),
}


def damaged(data):
    """Half of the damage is to the digits, which more often leaves valid JSON."""
    digits = [at for at, code in enumerate(data) if chr(code).isdigit()]
    return [*mutants(data, 300), *mutants(data, 300, within=digits)]


@pytest.mark.parametrize("name", REQUESTS)
def test_requests(name):
    kind = kind_named(name)

    def plan(data):
        kind.split(from_json(data, kind.request_type))

    assert all(outcomes(plan, damaged(to_json(REQUESTS[name]()))))


def test_experiments():
    def plan(data):
        complete(Study(CELL, experiments=from_json(data, tuple[Experiment, ...])))

    assert all(outcomes(plan, damaged(to_json(standard_experiments(10)))))
