"""Measuring a beat, on curves whose answers are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.cells import settling
from backend.cells.beats import QUANTITIES, Beats
from backend.cells.curves import Curves


def thirds(edges):
    return np.interp(np.arange(3 * len(edges) - 2) / 3, np.arange(len(edges)), edges)


def straight_beat(times, voltages, calcium=None):
    channels = [times, voltages] if calcium is None else [times, voltages, calcium]
    return Beats(np.array([[thirds(channel) for channel in channels]]), -50.0, 1.0)


def test_apd_of_a_triangle_under_each_rule():
    beat = straight_beat([0, 1e-9, 300, 1000], [-85, 40, -85, -85])
    assert QUANTITIES["APD"].read(beat) == pytest.approx(270)
    assert "90% of the way from peak to rest" in QUANTITIES["APD"].description
    assert QUANTITIES["APD50"].read(beat) == pytest.approx(150)
    assert beat.duration_to(np.array([0.9 * -85])) == pytest.approx(279.6)
    assert beat.duration_to(np.array([-70.0])) == pytest.approx(264)


def test_spike_notch_dome_and_calcium():
    beat = straight_beat(
        [0, 1, 2, 10, 40, 300, 1000],
        [-85, -30, 40, 10, 25, -85, -85],
        [0.1, 0.1, 0.1, 0.5, 1.1, 0.1, 0.1],
    )
    expected = {
        "Vrest": -85, "Vpeak": 40, "dVdtmax": 70, "V20": 15, "Vmaxmin": 30, "Vminmax": 15,
        "tminmax": 30, "dCa": 1, "Ca_dia": 0.1, "Ca_ttp": 40, "Ca_decay": 260 * (1 - 1 / np.e),
    }  # fmt: skip
    assert {name: QUANTITIES[name].read(beat)[0] for name in expected} == pytest.approx(expected)
    assert beat.reasons(QUANTITIES) == ["ok"]


@pytest.mark.parametrize(
    ("voltages", "calcium", "wanted", "reason"),
    [
        ([-30, -20, -50, -60, -85], [0, 1, 0, 0, 0], [], "no_repolarisation"),
        ([-85, 40, 20, 10, 0], [0, 1, 0, 0, 0], [], "no_repolarisation"),
        ([-85, -5, -50, -80, -85], [0, 1, 0, 0, 0], [], "no_capture"),
        ([-85, 40, 20, -80, -85], [0, 1, 1, 1, 0.9], ["Ca_decay"], "no_ca_decay"),
        ([-85, 40, 20, -80, -85], [0, 1, 1, 1, 0.9], ["dCa"], "ok"),
        ([-85, 40, 20, -80, -85], [0, 1, 0, 0, 0], ["Vminmax"], "no_dome"),
        ([-85, 40, 0, 10, -85], [0, 1, 0, 0, 0], ["tminmax"], "no_dome"),  # the notch is too late
        ([np.nan] * 5, [np.nan] * 5, list(QUANTITIES), "solver_failure"),
    ],
)
def test_why_a_beat_fails(voltages, calcium, wanted, reason):
    assert straight_beat([0, 2, 150, 300, 1000], voltages, calcium).reasons(wanted) == [reason]


@given(st.integers(0, 10_000))
def test_curves_find_the_features_of_a_sine_between_samples(seed):
    steps = np.random.default_rng(seed).uniform(0.02, 0.25, 100)
    edges = np.append(0, steps.cumsum())
    times = thirds(edges[edges < 7])[None]
    curves = Curves(times, np.sin(times - 0.5))
    top = curves.highest()
    assert np.ravel(curves.turn(top)) == pytest.approx([0.5 + np.pi / 2, 1], abs=5e-4)
    falls = curves.first(curves.values <= 0.5, after=top)
    assert curves.crossing(0.5, falls) == pytest.approx(0.5 + 5 * np.pi / 6, abs=1e-5)
    assert curves.steepest(np.zeros_like) == pytest.approx(1, abs=1e-4)
    assert curves.at(3.3) == pytest.approx(np.sin(2.8), abs=1e-5)
    assert np.isnan(curves.at(8.0))
    assert np.isnan(curves.crossing(2.0, curves.first(curves.values >= 2)))


@pytest.mark.parametrize(("beats", "settled"), [(347, False), (3000, False), (4000, True)])
def test_a_slow_drift_is_not_mistaken_for_a_steady_state(beats, settled):
    states = [np.array([1 - np.exp(-n / 500)]) for n in settling.checkpoints(beats)]
    remaining = settling.way_to_go(*states)
    assert remaining == pytest.approx(np.exp(-beats / 500))
    assert (remaining[0] < settling.SETTLED) == settled


def test_a_drift_that_does_not_slow_has_no_end():
    assert settling.way_to_go(*np.array([[0.0], [0.001], [0.0021]])) == np.inf


@pytest.mark.parametrize(
    ("apds", "period"),
    [
        ([200, 260] * 4, 2),
        ([270.0, 270.1, 270.2, 270.3], 1),
        ([200, np.nan] * 4, 2),
        ([200, 230, 260] * 3, 3),
        ([200, 260, 210, 290, 150, 240, 270, 180], None),
        ([270], None),
    ],
)
def test_period_of_the_last_apds(apds, period):
    assert settling.period(np.array(apds, dtype=float)) == period
