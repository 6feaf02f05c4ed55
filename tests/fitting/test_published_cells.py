"""The recordings of Beattie et al. 2018, against the fits of Clerx et al. 2019."""

import csv

import numpy as np
import pytest

import ionsight
from backend.fitting.recordings import load_recording
from tests.fitting.myokit_peer import NAMES, SineWavePeer
from tests.support import program, reference


def published(cell):
    with reference("beattie-2018/published-fits.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["cell"] == str(cell))
    return float(row["EK_mV"]), {name: float(row[name]) for name in NAMES}


@pytest.mark.parametrize("cell", [1, 3, 5])
def test_ten_seeds_of_ten_reach_the_published_fit(cell):
    ek, expected = published(cell)
    recording = load_recording(reference(f"beattie-2018/cell-{cell}-pr7.csv.gz"))
    for seed in range(10):
        fit = ionsight.fit(recording, "pr7", ek=ek, seed=seed)
        assert fit.parameters == pytest.approx(expected, rel=0.02)
        assert not fit.notes


def test_cell_5_predicts_its_action_potentials():
    fit = ionsight.fit(
        reference("beattie-2018/cell-5-pr7.csv.gz"),
        "pr7",
        ek=published(5)[0],
        predict=reference("beattie-2018/cell-5-pr6.csv.gz"),
        predict_protocol=reference("beattie-2018/pr6-voltage.csv.gz"),
    )
    assert fit.rmse == pytest.approx(0.03165, rel=0.002)
    assert fit.predicted_rmse <= 0.096
    # The reference figure blanks fewer upstrokes than we do, so it lies between ours and none.
    trace = fit.trace(predicted=True)
    assert fit.predicted_rmse == pytest.approx(np.sqrt(np.nanmean(trace["residual"] ** 2)))
    unblanked = np.sqrt(np.mean((trace["current"] - trace["model"]) ** 2))
    assert unblanked == pytest.approx(0.096, rel=0.05)


def test_myokit_agrees_on_the_rmse_and_finds_the_published_one_no_lower():
    program("gcc")
    fit = ionsight.fit(reference("beattie-2018/cell-5-pr7.csv.gz"), "pr7")
    trace = fit.trace()
    peer, kept = SineWavePeer(trace["time_ms"], 1e-9), np.isfinite(trace["residual"])

    def rmse(parameters):
        residuals = peer.current(np.array(list(parameters.values()))) - trace["current"]
        return np.sqrt(np.mean(residuals[kept] ** 2))

    assert rmse(fit.parameters) == pytest.approx(fit.rmse, rel=1e-4)
    assert rmse(fit.parameters) <= rmse(published(5)[1])
