import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.errors import InputError
from backend.protocols.editing import appended, truncated
from backend.protocols.library import LIBRARY, library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Ramp, Samples, Step
from backend.protocols.settings import settings_of, spread, varied
from backend.protocols.timeline import play

RAMPS = Protocol(
    "ramps",
    -90,
    (
        Family((Ramp(Increment(40, 10), (0, 20, -30)), Step((5, 0, 15), -60)), 3),
        Family((Step(30, 10), Ramp(50, -100)), 2, interval_ms=200),
    ),
)
protocols = st.sampled_from([RAMPS, *map(library_protocol, LIBRARY)])


def recorded(protocol):
    """The voltage every 0.1 ms, away from the edges, through all sweeps and none of the rests."""
    timeline = play(protocol)
    sweeps, times = timeline.sample_times(0.1)
    return timeline.voltage(timeline.sweep_starts_ms[sweeps] + times + 0.03)


@given(protocols, st.floats(0.001, 1))
def test_truncating_keeps_the_start_as_it_was(protocol, share):
    length_ms = max(round(share * play(protocol).duration_ms, 1), 0.1)
    short = truncated(protocol, length_ms)
    assert play(short).duration_ms == pytest.approx(length_ms)
    kept = recorded(short)
    np.testing.assert_allclose(kept, recorded(protocol)[: len(kept)], atol=1e-6)


def test_truncating_at_the_end_of_a_sweep_keeps_one_family():
    (family,) = truncated(library_protocol("pr1"), 10_400).families
    assert family.sweeps == 2
    assert family.segments[3].duration_ms == (3, 10)


def test_samples_are_cut_at_the_nearest():
    sampled = Protocol("sampled", 0, (Family((Samples(0.5, np.arange(10.0)),)),))
    assert truncated(sampled, 2.1).families[0].segments[0].voltages_mV.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("length_ms", [0, -5, 8000.1, float("nan")])
def test_a_cut_outside_the_protocol_is_refused(length_ms):
    with pytest.raises(InputError, match="lasts 8000 ms"):
        truncated(library_protocol("pr7"), length_ms)


@given(protocols, protocols)
def test_appending_plays_one_after_the_other(first, second):
    expected = np.concatenate([recorded(first), recorded(second)])
    np.testing.assert_allclose(recorded(appended(first, second)), expected, atol=1e-6)


def test_two_single_sweeps_join_into_one():
    (family,) = appended(library_protocol("pr7"), library_protocol("staircase")).families
    assert (family.sweeps, len(family.segments)) == (1, 9 + 32)


def test_appending_past_a_limit_is_refused():
    long = Protocol("long", -80, (Family((Step(2_000_000, 0),)),))
    with pytest.raises(InputError, match="limit is 3,600,000"):
        appended(long, long)


@pytest.mark.parametrize("protocol", [RAMPS, *map(library_protocol, ("pr1", "pr6", "pr7"))])
def test_each_setting_changes_itself_and_is_unchanged_at_its_own_value(protocol):
    for label, setting in settings_of(protocol).items():
        same = settings_of(setting.apply(setting.value))
        assert same[label].value == pytest.approx(setting.value)
        wanted = (
            setting.value - 1 if label.endswith(("weeps", "Length (ms)")) else setting.value + 1
        )
        after = settings_of(setting.apply(wanted))
        if label in after:  # one sweep is no longer a family
            assert after[label].value == pytest.approx(wanted), label


def test_a_swept_level_moves_in_every_sweep():
    (moved,) = varied(library_protocol("pr3"), "Segment 4 level (mV)", (-50,))
    assert moved.name == "Segment 4 level -50 mV"
    assert moved.families[0].segments[3].level_mV == Increment(-50, 20)


def test_a_count_is_spread_over_whole_numbers():
    assert spread(settings_of(library_protocol("pr3"))["Sweeps"], 1, 3, 9) == (1, 2, 3)


@pytest.mark.parametrize(
    ("label", "value", "cause"),
    [
        ("Segment 2 duration (ms)", -1, "At segment 2 duration -1 ms: Segment 2 lasts -1 ms"),
        ("Segment 7 wave 1 amplitude (mV)", 900, "the limit is ±500 mV"),
        ("Segment 70 level (mV)", 0, "no setting called 'Segment 70 level"),
    ],
)
def test_a_bad_value_names_its_setting(label, value, cause):
    with pytest.raises(InputError, match=cause):
        varied(library_protocol("pr7"), label, (value,))
