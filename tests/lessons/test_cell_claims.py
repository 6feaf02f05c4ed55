"""What the lessons on Sarkar and Sobie say in their prose and answers is what they compute."""

import re

import numpy as np
import pytest

from backend.cells.bundled import BUNDLED
from backend.cells.outputs import standard_outputs
from backend.cells.population import simulate
from backend.cells.study import Study
from backend.lessons.cells import population_of, r2_under_noise
from backend.lessons.measuring import construct
from backend.lessons.twins import find_twins
from backend.regression.linear import literal_inverse, regress
from backend.regression.published import POORLY_RECOVERED
from pages.lessons.cells.shared import count_above, dataset
from tasks.kinds import population


@pytest.fixture(scope="module")
def cells(finished):
    return finished(dataset)


def numbers(sentence):
    return [float(text.replace(",", "")) for text in re.findall(r"\d[\d,]*\.?\d*", sentence)]


@pytest.mark.parametrize("pair", [0, 1, 2])
def test_twins_share_a_voltage_and_differ_in_their_calcium_store(pair):
    twins = find_twins(2.0, pair)
    assert twins.largest_gap_mV < 2
    # The Population page simulates the same two cells.
    again = simulate(twins.study, twins.factors)
    outputs = dict(zip(again.study.outputs, again.values.T, strict=True))
    assert abs(np.diff(outputs["APD"])) < 1
    assert outputs["dCa"][1] / outputs["dCa"][0] == pytest.approx(2, rel=0.03)
    gaps = dict(zip(again.parameters, np.ptp(np.log(twins.factors), axis=0), strict=True))
    assert gaps["Krel1"] > 0.5 and max(gaps["GCa"], gaps["GK1"]) < 0.15


def test_every_output_is_drawn_as_the_population_measures_it():
    cell = simulate(Study(), np.ones((1, 16)))
    assert cell.study.outputs == BUNDLED["tnnp2004"].outputs
    for name, value in zip(cell.study.outputs, cell.values[0], strict=True):
        drawn = construct(name)
        assert drawn.value == pytest.approx(value, rel=1e-3, abs=0.005), name
        if len(drawn.span) == 1:
            assert drawn.span[0][1] == pytest.approx(value, rel=1e-3), name
        elif drawn.span:
            across, up = np.diff(drawn.span, axis=0)[0]
            unit = standard_outputs()[name].unit
            read = across if unit == "ms" else up if unit in ("mV", "µM") else up / across
            assert read == pytest.approx(drawn.value, rel=5e-3), name


def test_the_marks_of_the_notch_and_dome_lie_on_the_trace():
    for suffix in ("", "_pause", "_hypo", "_hyper"):
        notch, dome = construct(f"Vmaxmin{suffix}"), construct(f"Vminmax{suffix}")
        for time, voltage in (notch.span[0], dome.span[1]):
            assert np.interp(time, *notch.curves["Voltage"]) == pytest.approx(voltage, abs=0.1)


def test_the_threshold_parts_a_beat_from_none():
    stronger, weaker = (voltage.max() for _, voltage in construct("Ithresh").curves.values())
    assert stronger > 0 and weaker < -40


def test_the_regression_recovers_what_the_lessons_say(cells):
    found = regress(cells)
    assert count_above(found.forward_r2, 0.9) > 27
    kept, rejected = (fit.scores(False) for fit in (found.from_kept, found.from_rejected))
    assert [name for name in POORLY_RECOVERED if kept[name] < 0.7] == ["GNab"]
    assert all(0.85 < kept[name] < 0.9 for name in ("Gto", "KNCX"))
    assert found.from_kept.r2.mean() > found.reverse.r2.mean() - 0.07
    assert count_above(rejected, 0.7) <= 8
    assert "dVdtmax" in found.rejected and "Vpeak" in found.kept and rejected["GNa"] > 0.95


def test_the_literal_inverse_is_fragile(cells):
    counts = []
    for rows in (slice(None), slice(100), slice(100, 200), slice(200, None)):
        some = cells.subset(rows)
        square = some.select(outputs=regress(some).kept)
        _, r2, condition = literal_inverse(square)
        counts.append((r2 > 0.7).sum())
        assert condition > 100 and counts[-1] < (regress(square).reverse.r2 > 0.7).sum()
    assert np.ptp(counts) >= 3


def test_the_other_models_lose_only_a_background_current(finished):
    bernus = regress(finished(dataset, "bernus2002")).reverse_r2
    assert [name for name, r2 in bernus.items() if r2 < 0.7] == ["GNab"]
    assert min(regress(finished(dataset, "lr1991")).reverse_r2.values()) > 0.85
    cells = finished(lambda view: view.finished(population.KIND, population_of("lr1991")))
    failed = dict(zip(cells.parameters, np.log(cells.scales[~cells.ok]).mean(axis=0), strict=True))
    assert failed["Gsi"] > 0.1 and failed["GK"] < -0.1
    assert all(status.startswith(("ok", "no_repolarisation")) for status in cells.statuses)


def test_the_linear_inverse_fails_far_from_the_population_and_the_refit_does_not(finding):
    severe, mild = (finding("heart-failure", severity=severity) for severity in (100, 25))
    assert "outside" in severe and "within" in mild
    (_, linear, _, refitted), (_, mild_linear, *_) = numbers(severe), numbers(mild)
    assert linear <= 4 and refitted == mild_linear == 7


def test_the_cascades_certainty_is_a_shortage_of_cells(finding):
    assert numbers(finding("cascade"))[-1] == 1
    *counts, sodium, calcium = numbers(finding("cascade", cells=15_000))
    assert (np.divide(counts[1:], counts[:-1]) <= 0.2).all()
    assert sodium < 30 and calcium > 55


def test_noise_ruins_only_the_inverse_that_was_fitted_without_it(cells):
    exact, same = r2_under_noise(cells, 0.0)
    assert exact == pytest.approx(same, abs=1e-3) and exact.mean() > 0.8
    naive, aware = r2_under_noise(cells, 0.1)
    assert naive.mean() < 0 and aware.mean() > 0.7
    assert 3 <= (r2_under_noise(cells, 1.0)[1] > 0.7).sum() <= 5
