"""What the lessons on Jennings et al. say in their prose and answers is what they compute."""

import math

import numpy as np
import pytest

from backend.clamp.responses import respond
from backend.clamp.simulation import simulate
from backend.information import published
from backend.information.paper import current_modes, paper_cells, paper_grid
from backend.information.scores import ScoreSettings
from backend.information.scoring import score_protocol
from backend.lessons import channels
from backend.lessons.two_variables import draw_pair, exact_mi_of_line
from backend.models.channels import load_channel
from backend.protocols.library import library_protocol
from backend.protocols.timeline import play
from pages.lessons.channels.shared import scores


@pytest.fixture(scope="module")
def paper(finished):
    return finished(scores)


@pytest.mark.parametrize("noise", [0.1, 0.5, 2.0])
def test_eev_of_a_direct_reading_is_its_noise_variance(noise):
    found = draw_pair("line", noise).information
    assert found.mi[0] == pytest.approx(exact_mi_of_line(np.array(noise)), abs=0.03)
    assert found.eev[0] == pytest.approx(noise**2, rel=0.15)


def test_a_parabola_has_information_but_no_correlation():
    pair = draw_pair("parabola", 0.5)
    assert abs(pair.correlation) < 0.05 and pair.information.mi[0] > 0.5


def test_the_largest_current_follows_the_drop_unless_nothing_inactivates():
    traces = channels.changed_traces("pr7", "P5", 1.0)
    shares = channels.occupancies(traces)
    assert sum(shares.values()) == pytest.approx(1, abs=1e-5)
    assert 1500 < traces.times_ms[np.abs(traces.current).argmax()] < 1520
    assert np.interp(1500, traces.times_ms, shares["Inactivated"]) > 0.9
    assert shares["Open"].max() > 0.5
    never = channels.changed_traces("pr7", "P5", 0.0)
    assert 1400 < never.times_ms[np.abs(never.current).argmax()] < 1500.1


def test_the_papers_start_matters_only_for_50_ms():
    recovered = simulate(load_channel(), play(library_protocol("pr7")), 1.0).states["r"][0]
    constants = load_channel().constants
    rate = constants["P7"] * math.exp(80 * constants["P8"]) / recovered
    assert math.exp(-50 * rate) < 0.01


def test_modes_settle_by_ten_thousand_samples(paper):
    many = channels.find_modes("pr7", 20_000, 1)
    assert many.overlaps(many) == pytest.approx(1, abs=1e-3)
    assert abs(many.overlaps(channels.find_modes("pr7", 10_000, 0))).min() > 0.995
    assert abs(many.overlaps(channels.find_modes("pr7", 20, 0))).min() < 0.95
    assert many.variance_explained.sum() == pytest.approx(0.97, abs=0.005)
    explained = np.mean([sum(score.variance_explained) for score in paper.values()])
    assert explained == pytest.approx(published.MEAN_VARIANCE_EXPLAINED, abs=0.005)

    def misfit(z):
        return np.mean(z**3, axis=1) ** 2 + (np.mean(z**4, axis=1) - 3) ** 2

    assert (misfit(many.transformed) < misfit(many.scores)).all()


def test_variance_about_the_mean_current_is_the_published_share():
    channel = load_channel()
    grid = paper_grid(channel, play(library_protocol("pr7")))
    cells = paper_cells(channel, 3_000, 0)
    currents = respond(channel, grid, cells, from_rest=False, care="rough").current
    modes = current_modes(channel, grid, cells, 3, 0).modes
    kept = ((modes * grid.weights_ms) @ currents).var(axis=1).sum()
    share = kept / (grid.weights_ms @ currents.var(axis=1))
    assert share == pytest.approx(published.PR7_VARIANCE_EXPLAINED, abs=0.007)


def test_pr5_is_twelve_times_as_long_as_pr7_and_needs_no_more_steps(paper):
    assert 11.5 < paper["pr5"].duration_ms / paper["pr7"].duration_ms < 12
    pr5, pr7 = (paper_grid(load_channel(), play(library_protocol(n))) for n in ("pr5", "pr7"))
    assert len(pr5.steps_ms) <= len(pr7.steps_ms)


def test_pr1_has_the_highest_mi_and_the_lowest(paper):
    table = np.array([score.mi for score in paper.values()])
    assert np.abs(table - list(published.TABLE_3_MI.values())).mean() < 0.016
    assert np.unravel_index(table.argmax(), table.shape) == (0, 6)
    assert np.unravel_index(table.argmin(), table.shape) == (0, 5)


def test_only_the_published_pr4_row_is_out_of_step(paper):
    for name, row in published.TABLE_4_EEV.items():
        mi = np.array(published.TABLE_3_MI[name])
        ratios = np.array(row) / channels.eev_from_mi(tuple(mi))
        # Two decimals say too little of the smallest MIs.
        assert (np.abs(np.log(ratios[mi > 0.05])).max() < 0.15) == (name != "pr4")
    implied = channels.eev_from_mi(published.TABLE_3_MI["pr4"])
    assert published.TABLE_4_EEV["pr4"][2:7] == pytest.approx(implied[3:], rel=0.15)

    ours = np.array([score.eev for name, score in paper.items() if name != "pr4"])
    theirs = np.array([row for name, row in published.TABLE_4_EEV.items() if name != "pr4"])
    gaps = np.abs(ours / theirs - 1)
    assert np.median(gaps[theirs < 5]) < 0.08 and 0.3 < gaps[theirs > 5].max() < 0.5


def test_the_published_s1_needs_ten_times_the_cmi_of_its_equation(paper, finding):
    for name, (s1, s2, _, _) in published.TABLE_5_CRITERIA.items():
        ours = paper[name]
        implied, cmi = np.mean(published.TABLE_3_MI[name]) - s1, np.mean(ours.mi) - ours.s1
        assert 0.3 < implied < 0.5 and 0.02 < cmi < 0.045
        # By the chain rule, for independent parameters, I(Pj; ζ | Pi) = I(Pj; ζ) + I(Pi; Pj | ζ).
        assert (np.mean(ours.mi) + cmi) / math.log(2) == pytest.approx(implied, abs=0.11)
        assert ours.s1 > 0 and ours.s3 > 0 and ours.s2 == pytest.approx(s2, abs=0.02)
    assert "Best by S4: pr7" in finding("criteria") and "Worst: pr1 here" in finding("criteria")
    assert "and pr1, pr3, pr7 as published" in finding("criteria", criterion="S1")


def test_under_pr1_p7_is_entangled_and_the_unseen_parameters_are_not(paper):
    cmi = np.array(paper["pr1"].cmi)
    assert (cmi[6] > 0.05).sum() >= 3
    assert cmi[5, 7] < 0.02 and max(paper["pr1"].mi[5], paper["pr1"].mi[7]) < 0.06


def test_pr1_hides_the_slopes_that_act_at_zero_volts():
    for slope in ("P2", "P6"):
        pr1, pr7 = (channels.largest_change_nA(name, slope, 1.25) for name in ("pr1", "pr7"))
        assert pr1 < 1.1 * channels.NOISE_NA and pr7 > 6 * channels.NOISE_NA


@pytest.mark.parametrize("protocol", ["pr3", "pr5", "pr7"])
def test_eev_rises_only_by_the_papers_method(protocol):
    def course(method):
        settings = ScoreSettings(method, time_points=5)
        eevs = score_protocol(library_protocol(protocol), settings).time_course.eev
        return np.nan_to_num(np.array(eevs, dtype=float), nan=1e9)

    paper = course("paper")
    assert (paper[-1] > 1.2 * paper.min(axis=0)).any() and paper[-1].max() < paper[0].max() / 2
    assert (np.diff(course("precision"), axis=0) <= 0).all()


def test_appending_gains_what_its_length_would(paper):
    whole = channels.appended("pr2", "pr3", "pr4", "pr5")
    three_modes = score_protocol(whole, ScoreSettings("paper"))
    assert round(three_modes.duration_ms / 1000) == 228
    assert 0.85 * paper["pr7"].s4 < three_modes.s4 < min(score.s4 for score in paper.values())
    long, short = (score_protocol(one, ScoreSettings()) for one in (whole, library_protocol("pr7")))
    assert 5.5 < math.sqrt(short.s4 / long.s4) < 6.5


def test_a_slip_of_units_blanks_a_gates_slopes_but_a_fast_gate_passes(finding):
    assert "about P6, P8:" in finding("broken-model", fault="inactivation")
    assert "about P2, P4:" in finding("broken-model", fault="activation")
    assert "could pass unseen" in finding("broken-model", fault="seconds")
