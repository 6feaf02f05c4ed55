"""Both methods against published values, and against the sums that they abbreviate."""

import numpy as np
import pytest
from msgspec.structs import replace

import ionsight
from backend.clamp.responses import respond
from backend.clamp.simulation import accurate_grid
from backend.errors import InputError
from backend.information.fisher import find_posterior
from backend.information.paper import current_modes, paper_cells, paper_grid
from backend.information.published import TABLE_3_MI
from backend.information.recording import plan_recording
from backend.information.scores import Comparison, Noise, ScoreRequest, ScoreSettings
from backend.information.scoring import score_protocol
from backend.information.traces import draw_traces
from backend.models.channels import BUNDLED, load_channel
from backend.models.choice import ChannelChoice, LogNormal, ModelSource, Uniform
from backend.models.priors import log_sd
from backend.models.reading import model_text
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Ramp, Sines, Step, Wave
from backend.protocols.timeline import play
from backend.records import from_json, to_json
from tasks.direct import run_job
from tasks.kinds.score import KIND
from tests.support import reference

# The worst √EEV in percent, from an independent computation on 1,536 cells.
WORST_PERCENT = {
    "pr1": 47, "pr2": 42, "pr3": 0.54, "pr4": 1.1, "pr5": 0.45, "pr6": 0.97, "pr7": 0.89,
    "staircase": 0.66, "hh3step": 0.52, "hhsobol3step": 0.24, "hhbrute3gstep": 0.22,
    "spacefill26": 0.34, "spacefill2024": 0.41,
}  # fmt: skip
SHAPES = (
    Step(300, 40),
    Step(60, -120),
    Ramp(90, 0),
    Sines(150, -30, (Wave(50, 9),)),
    Step(200, -50),
)
MIXED = Protocol("mixed", -80, (Family(SHAPES),))


def published_protocol(name):
    if name == "pr6":
        return reference("beattie-2018/pr6-voltage.csv.gz")
    return name if name.startswith(("pr", "stair")) else reference(f"rigs/series/{name}.csv")


@pytest.mark.parametrize(("transform", "seed"), [("rank", 0), ("rank", 1), ("power", 0)])
def test_paper_meets_table_3(transform, seed):
    protocols = map(published_protocol, TABLE_3_MI)
    scores = ionsight.score(protocols, method="paper", transform=transform, seed=seed)
    errors = np.abs(np.subtract([score.mi for score in scores], list(TABLE_3_MI.values())))
    assert errors.mean() <= 0.02
    assert errors.max() <= 0.07
    assert min(scores, key=lambda score: score.s4 or np.inf).name == "pr7"


@pytest.mark.parametrize("name", WORST_PERCENT)
def test_precision_meets_the_reference_on_ten_seeds(name):
    protocol = ionsight.load_protocol(published_protocol(name))
    for seed in range(10):
        score = ionsight.score(protocol, seed=seed)
        assert 100 * score.s4**0.5 == pytest.approx(WORST_PERCENT[name], rel=0.15)


def test_the_librarys_pr6_scores_like_the_original():
    ours, original = ionsight.score(["pr6", published_protocol("pr6")])
    np.testing.assert_allclose(ours.mi, original.mi, atol=0.1)


def test_precision_errors_match_the_scatter_between_seeds():
    scores = [ionsight.score("pr3", samples=128, seed=seed, time_points=3) for seed in range(40)]
    courses = [score.time_course for score in scores]
    np.testing.assert_allclose(
        np.mean([course.eev_error[1] for course in courses], axis=0),
        np.std([course.eev[1] for course in courses], axis=0, ddof=1),
        rtol=0.35,
    )
    scatter = np.std([score.mi for score in scores], axis=0, ddof=1)
    np.testing.assert_allclose(np.mean([s.mi_error for s in scores], axis=0), scatter, rtol=0.35)


def test_paper_errors_match_the_scatter_between_seeds():
    settings = (ScoreSettings("paper", samples=1000, seed=seed) for seed in range(150))
    scores = [score_protocol(library_protocol("pr3"), each) for each in settings]
    for name, tolerance in (("mi", 0.08), ("cmi", 0.15)):
        values = np.array([getattr(score, name) for score in scores])
        stated = np.mean([getattr(score, f"{name}_error") for score in scores], axis=0)
        unclipped = values.mean(axis=0) > 2 * stated
        scatter = values.std(axis=0, ddof=1)[unclipped].mean()
        assert stated[unclipped].mean() == pytest.approx(scatter, rel=tolerance), name


def test_modes_equal_the_svd_of_evenly_sampled_currents():
    channel, timeline = load_channel(), play(library_protocol("pr7"))
    cells = paper_cells(channel, 2000, seed=0)
    grid = accurate_grid(channel, timeline, np.arange(0.5, 8000, 1.0))
    currents = respond(channel, grid, cells, from_rest=False).current
    energies, axes = np.linalg.eigh(currents.T @ currents)
    found = current_modes(channel, paper_grid(channel, timeline), cells, 3, seed=0)
    for mode in range(3):
        assert abs(np.corrcoef(found.scores[mode], axes[:, -1 - mode])[0, 1]) > 0.9995
    np.testing.assert_allclose(
        found.variance_explained, energies[:-4:-1] / energies.sum(), atol=2e-3
    )


@pytest.mark.parametrize(
    ("name", "noise"),
    [
        *((name, Noise()) for name in BUNDLED),
        ("herg", Noise(sd=0.05, blank_ms=0)),
        ("herg", Noise(leak=True, rate_kHz=5)),
        ("herg", Noise(correlation_ms=0.5)),
        ("herg", Noise(correlation_ms=20, leak=True)),
    ],
)
def test_covariance_equals_that_from_every_sample(name, noise):
    channel, timeline = load_channel(ChannelChoice(ModelSource(name))), play(MIXED)
    prior_sd = np.array([log_sd(prior) for prior in channel.prior().values()])
    times = np.arange(0.5, 800 * noise.rate_kHz) / noise.rate_kHz
    since_jump = times - timeline.jump_times_ms[np.searchsorted(timeline.jump_times_ms, times) - 1]
    times = times[since_jump > (channel.blank_ms if noise.blank_ms is None else noise.blank_ms)]
    grid = accurate_grid(channel, timeline, times)
    rows = respond(channel, grid, channel.reference_cell, sensitivities=True).sensitivities[..., 0]
    if noise.leak:
        rows = np.vstack([rows, grid.observed_mV, np.ones(len(times))])
    if noise.correlation_ms:  # each sample's innovation is independent of the others'
        memory = np.exp(-np.diff(times, prepend=-np.inf) / noise.correlation_ms)
        rows = (rows - memory * np.roll(rows, 1, axis=1)) / np.sqrt(1 - memory**2)
    fisher = rows @ rows.T / (noise.sd or channel.noise_sd) ** 2
    exact = np.linalg.inv(fisher + np.diag(np.append(prior_sd**-2, [0, 0] * noise.leak)))

    recording = plan_recording(channel, timeline, noise)
    found = find_posterior(channel, recording, channel.reference_cell).covariances[0]
    np.testing.assert_allclose(
        np.diag(found) ** 0.5, np.diag(exact)[: len(found)] ** 0.5, rtol=0.03
    )


@pytest.mark.parametrize("method", ["paper", "precision"])
def test_a_time_course_holds_the_scores_of_the_protocol_cut_short(method):
    whole = ionsight.score(MIXED, method=method, time_points=4)
    short = Protocol("cut", -80, (Family((*SHAPES[:2], Ramp(40, -120 + 120 * 40 / 90))),))
    assert whole.time_course.times_ms == (200, 400, 600, 800)
    for figure in ("mi", "mi_error", "eev", "eev_error"):
        assert getattr(whole.time_course, figure)[-1] == pytest.approx(getattr(whole, figure))
    np.testing.assert_allclose(
        whole.time_course.mi[1], ionsight.score(short, method=method).mi, atol=0.01
    )


@pytest.mark.parametrize("method", ["paper", "precision"])
def test_a_parameter_with_no_effect_has_no_information(tmp_path, method):
    (tmp_path / "idle.mmt").write_text(model_text(ModelSource("herg")) + "idle = 3\n")
    score = ionsight.score("pr7", method=method, model=tmp_path / "idle.mmt", vary=["P1", "idle"])
    assert score.mi[1] <= score.mi_error[1] + 1e-9
    assert (score.eev[1], score.s4) == (None, None)
    assert score.eev[0] > 0


@pytest.mark.parametrize("method", ["paper", "precision"])
def test_a_protocol_that_passes_no_current_reveals_nothing(method):
    at_reversal = Protocol("flat", -88.4, (Family((Step(500, -88.4),)),))
    score = ionsight.score(at_reversal, method=method, time_points=2)
    assert max(score.mi) < 0.03
    assert score.s4 is None


def test_settings_move_precision_as_theory_says():
    usual = ionsight.score("pr7", samples=32)
    noisier = ionsight.score("pr7", samples=32, noise=Noise(sd=0.03, rate_kHz=40))
    np.testing.assert_allclose(noisier.eev, usual.eev, rtol=1e-6)
    known = ionsight.score("pr1", samples=32, prior={"p6": LogNormal(7e-3, 0.001)})
    assert known.mi[5] < 0.01


def test_a_changed_prior_is_spared_the_papers_rate_limits():
    prior = {"P1": LogNormal(2e-6, 0.1), "P8": Uniform(0.01, 0.02)}
    cells = paper_cells(load_channel(ChannelChoice(prior=prior)), 1000, seed=0)
    assert np.median(cells[0]) == pytest.approx(2e-6, rel=0.02)
    assert 0.01 <= cells[7].min() < cells[7].max() <= 0.02
    assert (cells[2] * np.exp(cells[3] * np.array([[120], [-60]]))).clip(
        1.67e-5, 1e3
    ).min() > 1.67e-5


def test_the_sd_of_a_uniform_priors_logarithm():
    for low, high in [(1e-7, 0.1), (1, 3), (-3, -1), (1, 1.0001)]:
        logs = np.log(np.abs(low + (high - low) * (np.arange(10**6) + 0.5) / 10**6))
        assert log_sd(Uniform(low, high)) == pytest.approx(logs.std(), rel=1e-3)


@pytest.mark.parametrize("method", ["paper", "precision"])
def test_the_number_of_workers_changes_nothing(method):
    one, two = (
        ionsight.score(["pr1", "pr7"], method=method, samples=1000, workers=n) for n in (1, 2)
    )
    assert [(s.mi, s.cmi) for s in one] == [(s.mi, s.cmi) for s in two]


def test_a_job_draws_traces_only_where_they_are_asked_for():
    request = ScoreRequest((MIXED,), ScoreSettings(samples=8))
    drawn, bare = (
        from_json(to_json(run_job(KIND, asked)), Comparison).protocols[0]
        for asked in (request, replace(request, with_traces=False))
    )
    assert drawn.score.mi == bare.score.mi
    assert drawn.traces.current.tolist() == draw_traces(MIXED, ChannelChoice()).current.tolist()
    assert bare.traces.current.size == 0


@pytest.mark.parametrize("name", BUNDLED)
def test_drawn_traces_keep_the_peak_and_lie_near_their_band(name):
    traces = draw_traces(MIXED, ChannelChoice(ModelSource(name)), band=True)
    peak = ionsight.simulate(MIXED, model=name, dt=0.005).current.abs().max()
    assert np.abs(traces.current).max() == pytest.approx(peak, rel=0.02)
    assert traces.states.min() > -1e-3
    low, high = traces.current_band
    assert np.mean((low <= traces.current) & (traces.current <= high)) > 0.8


@pytest.mark.parametrize("name", BUNDLED)
@pytest.mark.parametrize("method", ["paper", "precision"])
def test_voltages_at_the_limit_give_no_nan(name, method):
    harsh = Protocol("harsh", -80, (Family((Step(100, 500), Step(100, -500), Ramp(50, 500))),))
    score = ionsight.score(harsh, model=name, method=method, samples=200)
    assert np.isfinite([score.s3, score.s3_error, *score.mi, *np.ravel(score.cmi)]).all()
    assert "500 mV" in score.notes[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["paper", "precision"])
@pytest.mark.parametrize("values", [{"G": 1e30}, {"G": 1e-60}, {"EK": 1e300}, {"EK": -1e60}])
def test_a_current_of_absurd_size_is_refused(method, values):
    choice = ChannelChoice(ModelSource("wang1997"), values=values)
    with pytest.raises(InputError, match=r"passes .* nA, which is outside"):
        score_protocol(MIXED, ScoreSettings(method, choice, samples=100))
    with pytest.raises(InputError, match=r"passes .* nA, which is outside"):
        draw_traces(MIXED, choice, band=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("conductance", [1e-24, 1e20])
def test_paper_does_not_depend_on_the_currents_unit(conductance):
    usual, scaled = (
        ionsight.score(MIXED, method="paper", model="wang1997", samples=1000, values={"G": value})
        for value in (0.1, conductance)
    )
    np.testing.assert_allclose(scaled.mi, usual.mi, atol=2e-3)


@pytest.mark.filterwarnings("error")
def test_a_posterior_that_is_lost_to_rounding_is_refused():
    one_step = Protocol("one step", -80, (Family((Step(500, 0),)),))
    assert ionsight.score(one_step, noise=Noise(sd=1e-4)).samples == 768
    with pytest.raises(InputError, match="too large beside the noise"):
        ionsight.score(one_step, noise=Noise(sd=1e-12))
