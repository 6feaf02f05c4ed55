import numpy as np
import pytest
from scipy import optimize, signal, stats

from backend.errors import InputError
from backend.fitting.bins import Sampling
from backend.fitting.fitter import Fitter
from backend.fitting.intervals import _student_quantile
from backend.models.channels import load_channel
from backend.models.choice import ChannelChoice
from backend.models.priors import random_cells
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Step
from backend.protocols.timeline import play
from tests.fitting.synthetic import sampled

_SODIUM_SWEEP = (
    Step(50.0, -120.0),
    Step(30.0, Increment(-80, 20)),
    Step(20.0, -10.0),
    Step((1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0), -100.0),
    Step(20.0, 0.0),
    Step(100.0, -120.0),
)
SODIUM = Protocol("sodium", -120.0, (Family(_SODIUM_SWEEP, sweeps=7),))


def test_a_noise_free_recording_gives_its_cell_back():
    fitter, _, _ = sampled("pr7", 0.5)
    cell = fitter.channel.reference_cell[:, 0] * np.linspace(0.7, 1.4, 9)
    found = fitter.fit(fitter.simulate(cell))
    assert found.values == pytest.approx(cell, rel=1e-5)
    assert found.converged
    assert not found.undetermined


def test_binning_ends_where_least_squares_on_every_sample_does():
    fitter, times, _ = sampled("pr7", 0.2)
    cell = fitter.channel.reference_cell[:, 0]
    misfit = 0.03 * np.sin(times / 300) + np.random.default_rng(1).normal(0, 0.015, len(times))
    current = fitter.simulate(cell) + misfit
    exact = optimize.least_squares(
        lambda point: (fitter.simulate(cell * np.exp(point)) - current)[fitter.kept],
        np.zeros(9),
        xtol=1e-12,
    )
    found = fitter.fit(current)
    assert found.values == pytest.approx(cell * np.exp(exact.x), rel=1e-3)
    assert found.rmse == pytest.approx(np.sqrt(np.mean(exact.fun**2)), rel=1e-6)


@pytest.mark.parametrize(
    ("model", "protocol", "interval_ms"),
    [
        ("herg", "pr3", 1.0),
        ("herg", "pr6", 0.5),
        ("wang1997", "staircase", 0.5),
        ("zeng1995", "staircase", 0.5),
        ("moreno2016", SODIUM, 0.05),
    ],
)
def test_random_cells_of_every_model_fit_down_to_their_noise(model, protocol, interval_ms):
    fitter, times, _ = sampled(protocol, interval_ms, model)
    rng = np.random.default_rng(2)
    for cell in random_cells(list(fitter.channel.prior().values()), 3, rng).T:
        noise = rng.normal(0, fitter.channel.noise_sd, len(times))
        found = fitter.fit(fitter.simulate(cell) + noise)
        assert found.rmse <= np.sqrt(np.mean(noise[fitter.kept] ** 2))


def test_blanked_samples_have_no_say():
    fitter, times, _ = sampled("pr7", 0.5)
    current = fitter.simulate(fitter.channel.reference_cell) + 0.01 * np.sin(times)
    spike = (times >= 1500.1) & (times < 1505.1)
    assert spike.sum() == 10
    assert np.array_equal(fitter.fit(current + 50 * spike).values, fitter.fit(current).values)
    assert (~fitter.kept).sum() == 8 * 10


def _correlated(rng, size, sd, memory):
    keep = np.exp(-1 / memory)
    shocks = rng.normal(0, sd * np.sqrt(1 - keep**2), size)
    return signal.lfilter([1], [1, -keep], shocks, zi=[keep * rng.normal(0, sd)])[0]


@pytest.mark.parametrize(
    ("sources", "naive_at_most"),
    [
        ([(0.015, 0.01)], 1.0),
        ([(0.015, 20)], 0.5),
        ([(0.015, 0.01), (0.004, 10), (0.004, 300)], 0.7),
    ],
    ids=["independent", "20 ms", "noise, flicker and drift"],
)
def test_intervals_cover_the_truth_95_times_in_100(sources, naive_at_most):
    fitter, times, _ = sampled("pr7", 1.0)
    cell, rng = fitter.channel.reference_cell[:, 0], np.random.default_rng(3)
    clean, ratios, naive = fitter.simulate(cell), [], []
    for _ in range(200):
        noise = sum(_correlated(rng, len(times), *source) for source in sources)
        found = fitter.fit(clean + noise)
        errors = np.abs(np.log(found.values / cell))
        ratios.append(errors / found.half_widths)
        naive.append(errors * found.inflation / (1.96 * np.sqrt(np.diag(found.covariance))))
    covered = np.less(ratios, 1)
    assert 0.92 <= covered.mean() <= 0.98
    assert covered.mean(axis=0).min() >= 0.89
    assert np.less(naive, 1).mean() <= naive_at_most


@pytest.mark.parametrize("freedom", [3, 5, 30, 1e6])
def test_student_quantile(freedom):
    assert _student_quantile(1 / freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.008)


@pytest.mark.parametrize("noise_sd", [0.0, 0.015])
def test_one_step_determines_no_voltage_dependence(noise_sd):
    fitter, _, _ = sampled(Protocol("one", -80.0, (Family((Step(2000.0, 20.0),)),)), 0.5)
    clean = fitter.simulate(fitter.channel.reference_cell)
    found = fitter.fit(np.random.default_rng(4).normal(clean, noise_sd))
    assert {"P3", "P4", "P5", "P6", "P7", "P8"} <= set(found.undetermined)
    assert all(found.intervals[name] is None for name in found.undetermined)
    assert np.isfinite(found.covariance).all()


def test_too_few_samples_are_refused():
    with pytest.raises(InputError, match="too few to fit 9 parameters"):
        sampled("pr7", 200.0)


@pytest.mark.parametrize("vary", [("P1", "P2", "P3", "G"), ("G", "P1", "P2", "P3")])
def test_every_start_is_scaled_to_the_recording_wherever_the_conductance_is_named(vary):
    usual, times, _ = sampled("pr7", 1.0)
    channel = load_channel(ChannelChoice(vary=vary))
    fitter = Fitter(channel, Sampling(channel, play(library_protocol("pr7")), times))
    found = fitter.fit(1e4 * usual.simulate(usual.channel.reference_cell))
    assert found.parameters["G"] == pytest.approx(1524, rel=1e-3)
    assert found.starts == 16
