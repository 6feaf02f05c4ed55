"""Populations: what each cell depends on, edited experiments, and cells that fail."""

import numpy as np
import pytest
from msgspec.structs import replace

from backend.cells.experiments import Alternans, Pacing, Pause, Restitution, Threshold
from backend.cells.pacing import pace
from backend.cells.planning import chosen_outputs, complete, needed_experiments, plain_pacing
from backend.cells.population import columns, draw_scales, join, simulate, split
from backend.cells.study import CellChoice, Population, PopulationRequest, Study
from backend.engine import lanes
from backend.errors import InputError
from backend.models.choice import LogNormal, ModelSource, Uniform
from backend.records import from_json, to_json
from tasks.direct import run_job
from tasks.kinds.population import KIND
from tests.cells.toy_models import PASSIVE, toy

LUO_RUDY = Study(CellChoice(ModelSource("lr1991")))
BASE = Pacing(name="base", start=None, beats=3)
FIXED = LogNormal(1, 0)


def test_a_cell_does_not_depend_on_its_lane_or_neighbours():
    scales = draw_scales(Study(), seed=1, first=0, count=21)
    together = simulate(Study(), scales).values
    order = np.random.default_rng(0).permutation(21)
    np.testing.assert_array_equal(simulate(Study(), scales[order]).values, together[order])
    np.testing.assert_array_equal(simulate(Study(), scales[20:]).values, together[20:])


def test_a_population_grows_by_new_blocks_on_any_number_of_workers():
    small, large = (PopulationRequest(LUO_RUDY, cells, seed=3) for cells in (150, 200))
    assert to_json(split(small)[:2]) == to_json(split(large)[:2])
    few, many = run_job(KIND, small, workers=1), run_job(KIND, large, workers=3)
    np.testing.assert_array_equal(few.scales, many.scales[:150])
    np.testing.assert_array_equal(few.values, many.values[:150])
    np.testing.assert_array_equal(draw_scales(LUO_RUDY, 3, 60, 10), many.scales[60:70])
    assert not np.array_equal(draw_scales(LUO_RUDY, 4, 0, 150), few.scales)


def test_factors_follow_their_spread_or_range():
    study = replace(LUO_RUDY, parameters={"gna": LogNormal(2, 0.3), "GK": Uniform(0.5, 1.5)})
    spread, ranged = draw_scales(study, 0, 0, 20_000).T
    assert (np.median(spread), np.log(spread).std()) == pytest.approx((2, 0.3), rel=0.02)
    assert (ranged.min(), ranged.max()) == pytest.approx((0.5, 1.5), abs=1e-3)
    assert abs(np.corrcoef(spread, ranged)[0, 1]) < 0.03


def test_a_partial_result_keeps_its_cells_and_survives_storage():
    request = PopulationRequest(LUO_RUDY, 130)
    assert join(request, [None] * 3).values.shape == (0, 15)
    partial = join(request, [None, None, KIND.run(split(request)[2])])
    assert list(from_json(to_json(partial), Population).indices) == [128, 129]


def test_failed_cells_keep_their_rows_reasons_and_traces():
    result = run_job(KIND, PopulationRequest(LUO_RUDY, 640))
    table = columns(result)
    stuck = np.array(result.statuses) == "no_repolarisation:hypo"
    assert stuck.sum() > 40
    assert np.isnan(table["APD_hypo"][stuck]).all()
    assert np.isfinite(table["APD"][stuck]).all()
    assert np.isfinite(result.values[result.ok]).all()

    failed = [trace for trace in result.traces if trace.status != "ok"]
    assert len({trace.cell for trace in failed}) == 32
    in_hypo = [trace.voltage_mV for trace in failed if trace.experiment == "hypo"]
    assert len(in_hypo) > 20
    assert all(voltage[0] >= -40 or voltage[-1] > -80 for voltage in in_hypo)
    first = next(trace for trace in result.traces if trace.status == "ok")
    assert first.voltage_mV.max() == pytest.approx(table["Vpeak"][first.cell], abs=0.2)
    assert len(to_json(result.traces)) < 1_000_000


def test_a_failed_base_empties_the_row():
    study = Study(parameters={"GNa": FIXED, "GCa": FIXED})
    result = simulate(study, np.zeros((1, 2)), traces=True)
    assert result.statuses == ("no_capture:base",)
    assert np.isnan(result.values).all()
    assert [trace.experiment for trace in result.traces] == ["base"]


def test_only_the_needed_experiments_run():
    study = complete(Study(outputs=("BCLalt", "APD_hyper")))
    needed = needed_experiments(study, chosen_outputs(study))
    assert [experiment.name for experiment in needed] == ["base", "hyper", "rate", "alternans"]


def test_a_drug_equals_a_smaller_conductance():
    drugged = Study(parameters={"GKr": FIXED}, experiments=(replace(BASE, block={"gkr": 0.75}),))
    untreated = replace(drugged, experiments=(BASE,))
    expected = simulate(untreated, np.array([[0.5]])).values
    np.testing.assert_array_equal(simulate(drugged, np.array([[2.0]])).values, expected)


def test_an_added_experiment_gives_outputs_under_its_name():
    study = Study(experiments=(BASE, Pacing(name="dofetilide", block={"GKr": 1.0}, beats=2)))
    table = columns(simulate(study, np.ones((1, 16))))
    assert table["APD_dofetilide"] > table["APD"] + 10


def test_edited_searches_find_the_exact_answers_of_a_passive_cell():
    experiments = (
        replace(BASE, bcl_ms=5000),
        Threshold(pulse_ms=4, highest=100, bisections=20),
        Restitution(intervals_ms=(400, 10, 50)),
    )
    table = columns(simulate(Study(toy(PASSIVE), experiments=experiments), np.ones((1, 1))))
    assert table["Ithresh"] == pytest.approx(0.85 / (1 - np.exp(-0.04)), abs=1e-3)

    rise = 12500 * (1 - np.exp(-0.01))

    def apd(interval):
        rest = 0.1 * rise * np.exp(-interval / 100)
        peak = rise + rest * np.exp(-0.01)
        up = -100 * np.log((12500 - 45) / (12500 - rest))
        return 1 + 100 * np.log(peak / (0.1 * peak + 0.9 * rest)) - up

    slopes = [(apd(50) - apd(10)) / 40, (apd(400) - apd(50)) / 350]
    assert table["Maxslope"] == pytest.approx(max(slopes), abs=0.005)


@pytest.mark.parametrize(
    ("experiment", "status"),
    [
        (Threshold(highest=5), "out_of_range:threshold"),
        (Alternans(longest_ms=900, shortest_ms=800), "out_of_range:alternans"),
        (Alternans(longest_ms=150), "out_of_range:alternans"),
        (Pause(block={"GK1": 1.0}), "spontaneous:pause"),
    ],
)
def test_a_search_that_fails_leaves_the_other_outputs(experiment, status):
    result = simulate(replace(LUO_RUDY, experiments=(BASE, experiment)), np.ones((1, 6)))
    assert result.statuses == (status,)
    assert [np.isnan(value) for value in result.values[0]] == [
        output.experiment != "base" for output in result.outputs
    ]


def test_cvode_finishes_a_cell_that_the_lanes_give_up_on(monkeypatch):
    study = plain_pacing(LUO_RUDY, 3)
    scales = draw_scales(study, 0, 0, 3)
    expected = simulate(study, scales).values
    run = lanes.LaneIntegrator.run

    def lose_the_second(self, states, *others):
        return run(self, np.where(np.arange(3)[:, None] == 1, np.nan, states), *others)

    monkeypatch.setattr(lanes.LaneIntegrator, "run", lose_the_second)
    found = simulate(study, scales).values
    np.testing.assert_array_equal(found[::2], expected[::2])
    np.testing.assert_allclose(found[1], expected[1], atol=0.3)
    assert not np.array_equal(found[1], expected[1])


def test_a_cell_that_blows_up_is_a_solver_failure_beside_sound_ones():
    explosive = PASSIVE.replace("+ i_stim)", "+ i_stim) + (g_leak / 0.01 - 1) * (V + 85)^2")
    study = Study(toy(explosive), experiments=(BASE, Threshold()))
    result = simulate(study, np.array([[1.0], [2.0]]), traces=True)
    assert result.statuses == ("ok", "solver_failure:base")
    with pytest.raises(InputError, match="Neither solver"):
        pace(Study(toy(explosive, values={"g_leak": 0.02})))


def test_pacing_reports_alternans_and_a_steady_state():
    assert pace(Study(), beats=60, bcl_ms=250).period == 2
    slow, brief = pace(LUO_RUDY, beats=100), pace(LUO_RUDY, beats=2)
    assert (slow.period, slow.settled, brief.settled) == (1, True, False)
    assert not pace(Study(), beats=100).settled  # its sodium drifts for hundreds of beats


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"outputs": ("APD90",)}, "no output of these experiments called 'APD90'"),
        ({"outputs": ("APD", "APD")}, "Two columns"),
        ({"outputs": ()}, "at least one output"),
        ({"parameters": {}}, "No parameter is varied"),
        ({"parameters": {"GXx": FIXED}}, "no variable called 'GXx'"),
        ({"parameters": {"V": FIXED}}, "cannot be scaled"),
        ({"parameters": {"GNa": FIXED, "gna": FIXED}}, "Two parameters"),
        ({"parameters": {"GNa": Uniform(2, 1)}}, "highest factor of GNa"),
        ({"parameters": {"GNa": LogNormal(1, np.nan)}}, "spread of GNa"),
        ({"tolerance": 0.5}, "tolerance"),
        ({"solver": "euler"}, "no solver called"),
        ({"experiments": ()}, "at least one experiment"),
        ({"experiments": (Pause(),)}, "starts from 'base'"),
        ({"experiments": (BASE, BASE)}, "Two experiments"),
        ({"experiments": (BASE, Pacing(name="diff"))}, "Two outputs"),
        ({"experiments": (BASE, Pacing(name="<b>"))}, "cannot be called"),
        ({"experiments": (replace(BASE, beats=0),)}, "number of beats in 'base'"),
        ({"experiments": (replace(BASE, beats=2.5),)}, "beats in 'base' must be a whole"),
        ({"experiments": (replace(BASE, bcl_ms=0.5),)}, "cycle length"),
        ({"experiments": (replace(BASE, potassium_mM=0),)}, "Potassium"),
        ({"experiments": (replace(BASE, block={"GK": 50}),)}, "from 0 to 1"),
        ({"experiments": (BASE, Restitution(intervals_ms=(20, 20)))}, "Two diastolic"),
        ({"experiments": (BASE, Alternans(step_ms=0))}, "step"),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        split(PopulationRequest(replace(LUO_RUDY, **changes)))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"cells": 0}, "at least one cell"),
        ({"cells": 1e3}, "cells must be a whole number"),
        ({"cells": 10**12}, "limit is 1,000,000"),
        ({"scales": np.ones((2, 5))}, "5 scale factors, but 6 parameters"),
        ({"scales": np.array([[1, 1, -1, 1, 1, 1]])}, "GK in row 1"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        split(PopulationRequest(LUO_RUDY, **changes))
