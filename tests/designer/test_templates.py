import numpy as np
import pytest

from backend.errors import InputError
from backend.protocols.templates import TEMPLATES, action_potential, from_template
from backend.protocols.timeline import play


def in_each_sweep(protocol, time_ms):
    timeline = play(protocol)
    return timeline.voltage(timeline.sweep_starts_ms + time_ms).tolist()


@pytest.mark.parametrize("name", TEMPLATES)
def test_defaults_stay_in_the_usual_range_and_start_at_holding(name):
    protocol = from_template(name)
    assert not play(protocol).warnings
    assert set(in_each_sweep(protocol, 0)) == {protocol.holding_mV}


def test_activation_steps_through_its_tests_with_one_tail():
    options = {"first_test_mV": 40, "last_test_mV": -20, "test_spacing_mV": 30, "test_ms": 500}
    protocol = from_template("activation", options)
    assert in_each_sweep(protocol, 100) == in_each_sweep(protocol, 599) == [40, 10, -20]
    assert in_each_sweep(protocol, 600) == [-40] * 3
    assert play(protocol).duration_ms == 3 * 2500


def test_recovery_gaps_double():
    gap = from_template("recovery").families[0].segments[2]
    assert gap.duration_ms == (2, 4, 8, 16, 32, 64, 128)


def test_an_action_potential_runs_from_its_peak_to_rest():
    shape = action_potential(200, peak_mV=30, rest_mV=-85)
    assert (shape.duration_ms, shape.voltages_mV[0], shape.voltages_mV[-1]) == (200, 30, -85)
    upstrokes = play(from_template("action_potentials", {"cycle_ms": 500})).jump_times_ms
    np.testing.assert_allclose(upstrokes, [50, 550, 1050, 1550])


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("activation", {"test_spacing_mV": 25}, "do not lead from -60 to 60 mV"),
        ("activation", {"test_spacing_mV": 0}, "Steps of 0 mV"),
        ("activation", {"test_spacing_mV": 1e-3}, "the limit is 10,000"),
        ("activation", {"test_ms": ""}, r"Test \(ms\) needs a number"),
        ("deactivation", {"pause_ms": -1}, r"Pause \(ms\) must be 0 or more"),
        ("recovery", {"gaps": 2.5}, "whole number"),
        ("recovery", {"shortest_gap_ms": 0}, "above 0 ms"),
        ("action_potentials", {"beats": 1e9}, "the limit is 10,000"),
        ("action_potentials", {"cycle_ms": 200}, "shorter than the cycle"),
        ("activation", {"tail": 1}, "no option of activation called 'tail'"),
        ("tails", {}, "no template called 'tails'"),
    ],
)
def test_bad_options_name_the_cause(name, options, cause):
    with pytest.raises(InputError, match=cause):
        from_template(name, options)
