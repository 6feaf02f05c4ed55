import json
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from backend.information.scores import Noise, ScoreSettings
from backend.models.choice import LogNormal
from backend.protocols.editing import appended
from backend.protocols.rigs import check_rig
from backend.protocols.templates import from_template
from backend.protocols.timeline import play
from backend.search import evolution
from backend.search.check import CheckPart, CheckRequest, merge_checks
from backend.search.durations import relative_error, verdict
from backend.search.goals import goal_value
from backend.search.objective import Candidate
from backend.search.problem import pose
from backend.search.requests import Constraints, Goal, SearchRequest
from backend.search.rounds import SearchPart, best_design, next_batches, run_batch
from ionsight.api.channels import score
from ionsight.api.protocols import convert, load_protocol
from ionsight.api.search import check, optimise, shortest
from tasks.kinds.search import KIND
from tasks.repeat import difference
from tests.support import reference

FRESH = {"seed": 77, "samples": 2048}
RIVALS = {
    "pr7": ("none", 50),
    "spacefill2024": ("lei-short", 6),
    **dict.fromkeys(
        ("staircase", "hh3step", "hhsobol3step", "hhbrute3gstep", "spacefill26"), ("lei", 4)
    ),
}


@cache
def design_against(name):
    rival = load_protocol(
        name if name in ("pr7", "staircase") else reference(f"rigs/series/{name}.csv")
    )
    frame, _ = RIVALS[name]
    return optimise(play(rival).duration_ms, frame=frame, rig="syncropatch", restarts=52), rival


@pytest.mark.parametrize("name", RIVALS)
def test_a_brief_search_beats_the_published_design_and_its_file_keeps_the_score(name, tmp_path):
    design, rival = design_against(name)
    assert not any(use.broken for use in check_rig(design.protocol, "syncropatch"))
    convert(design.protocol, tmp_path / "design.eph")
    ours, again, theirs = score([design.protocol, tmp_path / "design.eph", rival], **FRESH)
    assert ours.duration_ms == theirs.duration_ms
    assert theirs.s4 / ours.s4 > RIVALS[name][1]
    assert again.s4 == pytest.approx(ours.s4, rel=1e-9)
    assert design.value == pytest.approx(ours.s4, rel=0.1)


@pytest.mark.parametrize(("name", "gain"), [("pr7", 40), ("spacefill2024", 5)])
def test_fits_confirm_the_gain_and_scatter_as_predicted(name, gain):
    design, rival = design_against(name)
    found = check([design.protocol, rival])
    ours, theirs = found.protocols
    assert (max(theirs.observed) / max(ours.observed)) ** 2 > gain
    for one in (ours, theirs):
        assert one.observed == pytest.approx(one.predicted, rel=0.25)
        assert (one.fits, one.astray) == (256, 0)
    assert "wang1997" in found.notes[0]


def test_the_scatter_is_unbiased_and_shows_a_wrong_prediction():
    rng = np.random.default_rng(0)
    sds = rng.lognormal(-5, 1, (2000, 1, 8))
    errors = sds * rng.standard_normal((2000, 4, 8)) * [1, 1, 1, 1, 1, 1, 1, 3]
    request = CheckRequest((load_protocol("pr7"),))
    found = merge_checks(request, [None, CheckPart(0, errors, sds[:, 0] ** 2, None)])
    (one,) = found.protocols
    assert np.divide(one.observed, one.predicted) == pytest.approx([1] * 7 + [3], rel=0.03)
    assert np.divide(one.observed_error, one.observed) == pytest.approx([0.009] * 8, abs=0.001)
    assert f"{one.astray} of 8000 fits" in found.notes[0]


def test_a_sodium_design_beats_the_standard_families():
    tests = {"first_test_mV": -80, "last_test_mV": 40, "test_spacing_mV": 10, "test_ms": 25}
    rest = {"holding_mV": -120, "tail_mV": -120, "tail_ms": 25, "pause_ms": 450}
    families = appended(from_template("activation", tests | rest), from_template("availability"))
    sodium = {"model": "moreno2016", "samples": 128}
    design = optimise(play(families).duration_ms, holding_mV=-120, restarts=2, **sodium)
    ours, theirs = score([design.protocol, families], seed=77, **sodium)
    assert ours.s4 < theirs.s4 / 2


def test_each_goal_is_best_met_by_its_own_search():
    goals = [Goal("s1"), Goal("s2"), Goal("s3"), Goal("s4"), Goal("s4", ("P5", "P6"))]
    scores = [
        optimise(3000, goal=goal.criterion, parameters=goal.parameters, restarts=8).score
        for goal in goals
    ]
    for index, goal in enumerate(goals):
        values = [goal_value(goal, found, eta=1.0) for found in scores]
        best = np.argmax if goal.criterion in ("s1", "s3") else np.argmin
        assert best(values) == index, (goal, values)


def test_a_design_for_a_leak_and_correlated_noise_is_better_under_them():
    noise = Noise(correlation_ms=20, leak=True)
    designs = [optimise(3000, restarts=8, noise=given).protocol for given in (noise, None)]
    suited, plain = score(designs, noise=noise, **FRESH)
    assert suited.s4 < 0.9 * plain.s4


def test_cells_that_cannot_be_simulated_do_not_stop_the_search():
    prior = {"P2": LogNormal(0.05, 2.0)}
    design = optimise(8000, prior=prior, restarts=4)
    assert "left out" in design.score.notes[0]
    assert design.value < score("pr7", prior=prior).s4 / 50


def test_a_search_from_a_design_keeps_its_quality():
    design, _ = design_against("pr7")
    again = optimise(8000, start=design.protocol, restarts=1, seed=3)
    afresh = optimise(8000, start=design.protocol, restarts=1, seed=3, afresh=True)
    before, after, anew = score([d.protocol for d in (design, again, afresh)], **FRESH)
    assert after.s4 < 1.02 * before.s4 < anew.s4


def test_the_result_is_the_same_on_any_number_of_workers_and_differs_by_seed():
    one, three = (optimise(2000, restarts=60, workers=workers) for workers in (1, 3))
    assert difference(one, three) == 0
    assert one.restarts == 60
    assert one.history[-1].value < one.history[0].value
    assert optimise(2000, restarts=60, seed=1).protocol != one.protocol


@pytest.mark.parametrize("method", ["precision", "paper"])
def test_a_timed_search_is_repeated_by_the_count_that_it_reached(method):
    """On a clock of the test's own, on which each batch takes a second."""
    settings = ScoreSettings(method, samples=200)
    request, parts = SearchRequest(Constraints(1000), settings=settings, seconds=34), []
    while batches := next_batches(request, parts):
        for part in map(run_batch, batches):
            parts.append(replace(part, began=len(parts), ended=len(parts) + 1, work_seconds=1))
    timed = best_design(request, parts)
    assert 28 <= timed.seconds <= 34
    assert KIND.reached(request, timed).restarts == timed.restarts > 1
    evolution._strategies.clear()
    counted = optimise(1000, method=method, samples=200, restarts=timed.restarts, workers=2)
    assert difference(timed, counted) == 0


@pytest.mark.parametrize(("workers", "batch_s"), [(1, 0.2), (2, 0.1), (16, 0.1), (2, 1.5)])
def test_a_timed_search_uses_its_time_and_keeps_to_it(workers, batch_s):
    request, parts, now = SearchRequest(Constraints(1000), seconds=30), [], 1000.0
    problem = pose(request)
    found, scored = Candidate(0.0, problem.layout.drawn), problem.scored(problem.layout.drawn, 16)
    while batches := next_batches(request, parts):
        for n, batch in enumerate(batches):
            began, work = (
                now + n // workers * batch_s,
                batch_s * (3 if batch.task == "polish" else 1),
            )
            place = batch.task, batch.round, batch.island, batch.restarts
            parts.append(SearchPart(*place, found, scored, began, began + work, work))
        now = parts[-1].ended
    assert 30 - 3 * batch_s <= now - 1000 <= 30


def test_a_stopped_search_keeps_its_best_design_only_if_asked():
    def stop(_fraction):
        raise KeyboardInterrupt

    design = optimise(2000, seconds=600, keep_if_stopped=True, on_progress=stop)
    assert (design.is_finished, design.restarts, design.score.duration_ms) == (False, 4, 2000)
    with pytest.raises(KeyboardInterrupt):
        optimise(2000, seconds=600, on_progress=stop)


def test_the_paper_score_improves_and_leaves_numpys_generator_alone():
    before = np.random.get_state()[1].copy()
    first, later = (optimise(8000, method="paper", samples=2000, restarts=n) for n in (1, 6))
    start, end = score([first.protocol, later.protocol], method="paper", seed=77)
    assert end.s4 < 0.75 * start.s4
    assert (np.random.get_state()[1] == before).all()


def test_the_shortest_protocol_reaches_the_precision_and_a_shorter_one_does_not():
    curve = shortest(0.004, 8000, restarts=4)
    durations = [design.score.duration_ms for design in curve.designs]
    errors = list(map(relative_error, curve.designs))
    at = durations.index(curve.shortest.score.duration_ms)
    assert errors[at] <= 0.004 < min(errors[:at])
    assert durations[at] < 1.03 * durations[at - 1]
    assert errors[-1] < errors[at] / 2
    assert score(curve.shortest.protocol, **FRESH).s4 ** 0.5 == pytest.approx(0.004, rel=0.1)
    assert f"lasts {durations[at] / 1000:g} s" in verdict(curve)


def test_an_easy_precision_is_followed_down_to_the_shortest_step():
    assert (
        shortest(
            5.0, 200_000, parameters="P7", shortest_ms=100, restarts=1, segments=4
        ).shortest.score.duration_ms
        <= 200
    )


def test_commands_write_files_and_report(cli, tmp_path):
    path = tmp_path / "design.txt"
    done = cli("optimise", "--duration", 2000, "--restarts", 4, "--seed", 2, "-o", path, "--json")
    told = json.loads(done.stdout)
    assert told["restarts"] == 4
    assert score(path, seed=2).s4 == pytest.approx(told["value"], rel=1e-9)

    (checked,) = json.loads(cli("check", path, "--cells", 4, "--json").stdout)
    assert np.shape(checked["errors"]) == (16, 8)
    assert "simulated fits" in cli("check", path, "--cells", 4).stdout
    assert "from 4 to 2,000" in cli("check", path, "--cells", 1).stderr

    words = "shortest", "--duration", 500, "--restarts", 1, "-o", tmp_path / "short.eph"
    refused = cli(*words, "--precision", 0.01)
    assert refused.exit_code == 2
    assert "No design of up to 0.5 s reaches 0.01%" in refused.stderr
    assert "in simulation" in cli(*words, "--precision", "5%").stdout
    assert score(tmp_path / "short.eph").s4 ** 0.5 <= 0.05


def test_a_design_that_the_format_cannot_hold_is_not_lost(cli, tmp_path):
    words = "--duration", 6500, "--frame", "lei", "--restarts", 1
    done = cli("optimise", *words, "-o", tmp_path / "ramps.mmt")
    assert done.exit_code == 2
    assert play(load_protocol(tmp_path / "ramps.mmt.json")).duration_ms == 6500


def test_a_timed_search_ends_at_a_count_that_can_repeat_it(monkeypatch):
    monkeypatch.setattr("backend.search.rounds.MOST_RESTARTS", 10)
    assert optimise(500, seconds=600).restarts == 10


def test_a_goals_parameters_may_be_in_any_letter_case():
    typed, exact = (optimise(500, parameters=name, restarts=1) for name in ("p2", "P2"))
    assert typed.value == exact.value == exact.score.eev[1]


def test_a_check_of_cells_that_overflow_is_refused(cli):
    wide = "--prior", "P1=1e-3~10", "--prior", "P2=0.05~10"
    assert "narrow the prior" in cli("check", "pr7", "--cells", 4, "--rate", 1, *wide).stderr
