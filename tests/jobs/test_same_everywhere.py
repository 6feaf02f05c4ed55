"""Real jobs give identical results in a command, on one local worker, on two, and on Celery."""

import sys
from contextlib import ExitStack
from functools import cache

import pytest
from msgspec.structs import replace

from backend.cells.planning import plain_pacing
from backend.cells.population import draw_scales, simulate
from backend.cells.study import CellChoice, PopulationRequest, Study
from backend.fitting.example import example_request
from backend.information.scores import ScoreRequest, ScoreSettings
from backend.models.choice import ChannelChoice, ModelSource
from backend.models.reading import model_text
from backend.protocols.library import library_protocol
from backend.records import from_json, to_json
from backend.regression.cascade import paper_ranges
from backend.regression.inverse import infer
from backend.regression.measurements import Measurement
from backend.regression.refit import refit_request
from backend.regression.resampling import resampling_request
from backend.regression.sources import population_dataset
from backend.search.check import CheckRequest
from backend.search.durations import CurveRequest
from backend.search.requests import Constraints, SearchRequest
from tasks.direct import run_job
from tasks.kinds import kind_named, kind_names
from tasks.kinds.sweep import SweepRequest
from tasks.repeat import difference
from tasks.service import opened
from tests.processes import Redis, Worker

# `ionsight`, in a process that cannot open anything under the folder in $HIDDEN.
BLINDFOLDED = """
import os, sys
def refuse(event, arguments):
    if event in ("open", "os.listdir", "os.scandir", "sqlite3.connect"):
        if str(arguments[0]).startswith(os.environ["HIDDEN"]):
            raise PermissionError(arguments[0])
sys.addaudithook(refuse)
from ionsight.cli import main
main()
"""


def uploaded(name):
    return ModelSource(f"my-{name}.mmt", f"{model_text(ModelSource(name))}\n# Changed\n")


def score_of_an_upload(method):
    protocols = replace(library_protocol("pr1"), name="mine"), library_protocol("pr7")
    settings = ScoreSettings(method, ChannelChoice(uploaded("herg")), samples=256, seed=5)
    return "score", ScoreRequest(protocols, settings)


def population_of_an_upload():
    study = plain_pacing(Study(CellChoice(uploaded("lr1991"))), 1)
    return "population", PopulationRequest(study, cells=150, seed=5)


@cache
def study_and_cells():
    study = population_of_an_upload()[1].study
    return study, population_dataset(simulate(study, draw_scales(study, 0, 0, 128)))


def refit():
    study, data = study_and_cells()
    measured = tuple(map(Measurement, data.output_names, data.values[0].tolist()))
    return "refit", refit_request(data, study, measured, infer(data, measured, method="linear"))


def resampling():
    study, data = study_and_cells()
    ranges = paper_ranges(data, ["APD", "Vpeak"], 12)
    return "resampling", resampling_request(data, study, ranges, cells=20, seed=5)


QUICK = ScoreSettings(samples=128, seed=5)
PR7 = library_protocol("pr7")
JOBS = {
    "paper": lambda: score_of_an_upload("paper"),
    "precision": lambda: score_of_an_upload("precision"),
    "population": population_of_an_upload,
    "search": lambda: ("search", SearchRequest(Constraints(500), restarts=2)),
    "fit": lambda: ("fit", example_request()),
    "check": lambda: ("check", CheckRequest((PR7,), QUICK, cells=4)),
    "shortest": lambda: ("shortest", CurveRequest(Constraints(500), 0.3, (), QUICK, restarts=1)),
    "sweep": lambda: ("sweep", SweepRequest(PR7, "Holding (mV)", (-90.0, -70.0), QUICK)),
    "refit": refit,
    "resampling": resampling,
}


def test_every_kind_of_job_is_compared():
    assert {make()[0] for make in JOBS.values()} >= set(kind_names()) - {"toy"}


@pytest.fixture(scope="module")
def back_ends(tmp_path_factory):
    server, elsewhere = tmp_path_factory.mktemp("server"), tmp_path_factory.mktemp("elsewhere")
    with ExitStack() as stack:
        broker = stack.enter_context(Redis(elsewhere)).url
        own_disk = {"HIDDEN": str(server), "IONSIGHT_CACHE_DIR": str(elsewhere / "kernels")}
        worker = Worker(elsewhere, broker, 2, own_disk)
        worker.command[:3] = sys.executable, "-c", BLINDFOLDED
        stack.enter_context(worker)
        settings = {"one": {"workers": 1}, "two": {"workers": 2}, "celery": {"broker": broker}}
        found = {
            name: stack.enter_context(opened(server / name, **options))
            for name, options in settings.items()
        }
        for jobs in found.values():
            jobs.start()
        yield found


@pytest.mark.parametrize("job", JOBS)
def test_every_back_end_gives_the_same_result(back_ends, job):
    name, request = JOBS[job]()
    kind = kind_named(name)
    expected = from_json(to_json(run_job(kind, request, workers=1)), kind.result_type)
    for back_end, jobs in back_ends.items():
        status = jobs.wait(jobs.submit(kind, request), 240)
        assert (back_end, status.state, status.error) == (back_end, "done", "")
        assert difference(expected, jobs.result(status.id)) == 0, back_end


def test_a_search_by_seconds_reruns_to_the_same_protocol(back_ends):
    jobs = back_ends["two"]
    first = jobs.wait(jobs.submit("search", SearchRequest(Constraints(500), seconds=0.5)), 240).id
    again = jobs.wait(jobs.rerun(first), 240).id
    assert jobs.request(again).seconds is None
    assert difference(jobs.result(first), jobs.result(again)) == 0
