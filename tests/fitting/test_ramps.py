import numpy as np
import pytest

import ionsight
from backend.errors import InputError
from tests.fitting.synthetic import noisy, sampled


def leaky(protocol="staircase", seed=0, sd=0.012, interval_ms=0.5):
    """A cell with EK at −92 mV, and a leak of 2 nS that reverses at −35 mV."""
    fitter, times, voltages = sampled(protocol, interval_ms, EK=-92.0)
    clean = fitter.simulate(fitter.channel.reference_cell) + 0.002 * (voltages + 35)
    return {"time_ms": times, "current_nA": np.random.default_rng(seed).normal(clean, sd)}


TRUTH = sampled("pr7", 1.0)[0].channel.reference_cell[:, 0]


def test_leak_and_reversal_are_measured_on_the_frame():
    fit = ionsight.fit(leaky(sd=0.0), "staircase", subtract_leak=True, measure_reversal=True)
    summary = fit.summary()
    assert summary["leak"] == pytest.approx({"conductance": 0.002, "reversal_mV": -35}, rel=0.02)
    assert summary["reversal_mV"] == pytest.approx(-92, abs=0.1)
    assert fit.channel.constants["EK"] == summary["reversal_mV"]
    assert list(fit.parameters.values()) == pytest.approx(TRUTH, rel=0.02)
    assert ionsight.fit(leaky(sd=0.0), "staircase", ek=-92).rmse > 20 * fit.rmse


def test_intervals_include_the_error_of_the_leak():
    covered = []
    for seed in range(40):
        fit = ionsight.fit(
            leaky(seed=seed, interval_ms=2.0), "staircase", subtract_leak=True, ek=-92
        )
        low, high = np.transpose(list(fit.intervals.values()))
        covered.append((low < TRUTH) & (high > TRUTH))
    assert np.mean(covered) >= 0.9


def test_a_second_recording_with_no_ramp_takes_the_firsts_leak():
    second = {"predict": leaky("pr7"), "predict_protocol": "pr7"}
    fit = ionsight.fit(leaky(), "staircase", subtract_leak=True, ek=-92, **second)
    assert fit.predicted_rmse == pytest.approx(0.012, rel=0.1)
    assert any("has no leak ramp" in note for note in fit.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subtract_leak": True}, "has no leak ramp"),
        ({"measure_reversal": True}, "has no reversal ramp"),
        ({"measure_reversal": True, "ek": -90}, "not both"),
        ({"ek": float("nan")}, "must be within ±500 mV"),
        ({"ek": 60, "model": "moreno2016"}, "no constant for its reversal potential"),
        ({"blank": -1}, "blanking time must be 0 ms or more"),
        ({"capacitance": 0}, "capacitance must be from 0.001"),
    ],
)
def test_corrections_that_cannot_be_made(options, message):
    with pytest.raises(InputError, match=message):
        ionsight.fit(dict(zip(["time_ms", "current"], noisy("pr7"), strict=True)), "pr7", **options)


def test_a_current_that_does_not_reverse_is_refused():
    recording = leaky()
    recording["current_nA"] += 5
    with pytest.raises(InputError, match="does not reverse on its ramp from -70 to -110 mV"):
        ionsight.fit(recording, "staircase", measure_reversal=True)
