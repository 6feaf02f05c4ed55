"""Figures of awkward populations hold no NaN, and their axes tell the truth."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.cells.planning import plain_pacing
from backend.cells.population import simulate
from backend.cells.study import CellChoice, Study
from backend.models.choice import ModelSource
from backend.regression.cascade import Cascade, Range
from components import cascade_figures, population_figures
from components.histograms import Panel, histogram_grid


def strict_json(figure):
    return json.dumps(figure, allow_nan=False)


@given(st.floats(-300, 300), st.floats(1e-3, 1), st.sampled_from([0.1, 3, 100]), st.booleans())
def test_each_tick_stands_at_the_value_that_it_shows(start, fraction, scale, logarithmic):
    start, span = (
        (start / 100, fraction * min(scale, 8)) if logarithmic else (start, fraction * scale)
    )
    panel = Panel("x", np.linspace(start, start + span, 5), [np.ones(4)], logarithmic=logarithmic)
    bars, _, ticks, *_ = histogram_grid([panel], {"Cells": "#000000"}, 1, "", "count")["data"]
    left, right = bars["x"][0], bars["x"][-2]
    shown = np.array([float(text.replace("−", "-")) for text in ticks["text"]])
    places = ((np.log(shown) if logarithmic else shown) - start) / span
    assert 2 <= len(shown) <= 5
    assert (np.array(ticks["x"]) - left) / (right - left) == pytest.approx(places, abs=0.002)
    assert places.min() >= 0 and places.max() <= 1


@pytest.mark.parametrize("sodium", [[1.0], [1.0, 1.0], [0.0], [0.0, 1.0, 1.1]])
def test_lone_identical_and_failed_cells_can_be_drawn(sodium):
    study = plain_pacing(Study(CellChoice(ModelSource("lr1991"), amplitude=-32)), 1)
    scales = np.ones((len(sodium), 6))
    scales[:, 0] = sodium
    cells = simulate(study, scales, traces=True)
    histograms = population_figures.output_histograms(cells)
    strict_json(histograms)
    counted = [row[3] for row in histograms["layout"]["meta"]["csv"] if row[0] == "APD (ms)"]
    assert sum(counted) == cells.ok.sum()
    assert np.isfinite(
        population_figures.beat_plot(cells.traces, "voltage")["layout"]["xaxis"]["range"]
    ).all()


@pytest.mark.parametrize("cells_left", [0, 1, 2])
def test_a_cascade_with_next_to_no_cells_can_be_drawn(made_up, cells_left):
    data = made_up(lambda x: x)
    cascade = Cascade(data)
    stages = cascade.stages([Range("V0", -1, np.sort([-1, *data.values[:, 0]])[cells_left])])
    assert stages[-1].cells == cells_left
    strict_json(cascade_figures.parameter_histograms(cascade, stages))
    strict_json(cascade_figures.stage_histograms(cascade, stages, ["P0"]))
    for table in (cascade_figures.stage_table, cascade_figures.parameter_table):
        assert "nan" not in getattr(table(cascade, stages), "data-table").lower()
