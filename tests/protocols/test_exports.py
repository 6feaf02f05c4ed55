"""Export then import gives the same voltages; what a format would change is refused."""

import myokit
import myokit.formats.axon
import numpy as np
import pyabf
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from backend.errors import InputError
from backend.protocols.formats import FORMATS, Inexact, read_protocol, write_protocol
from backend.protocols.library import LIBRARY, library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.rigs import RIGS, check_rig
from backend.protocols.segments import Increment, Polyline, Ramp, Samples, Sines, Step, Wave
from backend.protocols.timeline import play


def tenths(low, high):
    return st.integers(low * 10, high * 10).map(lambda count: count / 10)


GRID_MS, GRID_MV = tenths(1, 60), tenths(-120, 60)
FREE_MS, FREE_MV = st.floats(0.01, 60), st.floats(-120, 60)


def levels(mV):
    return mV | st.builds(Increment, mV, tenths(-20, 20))


def steps(ms, mV):
    return st.builds(Step, ms, levels(mV))


def ramps(ms, mV):
    return st.builds(Ramp, ms, levels(mV), st.none() | mV)


def curves(ms):
    waves = st.builds(Wave, st.floats(1, 40), st.floats(1, 80), st.floats(0, 6))
    return st.builds(Sines, ms, FREE_MV, st.tuples(waves, waves)) | st.builds(
        Polyline, st.just((0.0, 2.0, 9.0, 30.0)), st.tuples(*[FREE_MV] * 4)
    )


def protocols(segments, holding=GRID_MV, families=2):
    family = st.builds(
        Family,
        st.lists(segments, min_size=1, max_size=5).map(tuple),
        st.integers(1, 3),
        st.none() | st.just(400.0),
    )
    listed = st.lists(family, min_size=1, max_size=families).map(tuple)
    return st.builds(Protocol, st.just("p"), holding, listed)


ANY = protocols(steps(FREE_MS, FREE_MV) | ramps(FREE_MS, FREE_MV) | curves(FREE_MS), FREE_MV)


def single(*segments, holding=-80.0, **family):
    return Protocol("p", holding, (Family(segments, **family),))


def again(protocol, key, **options):
    export = write_protocol(protocol, key, **options)
    return read_protocol(export.file_name, export.data)


def assert_same_voltages(first, second):
    first, second = play(first), play(second)
    ends = [t.sweep_starts_ms[-1] + t.sweep_durations_ms[-1] for t in (first, second)]
    assert ends[0] == pytest.approx(ends[1], abs=1e-6)
    assert first.holding_mV == pytest.approx(second.holding_mV, abs=1e-6)
    pieces = first.pieces + second.pieces
    times = np.sort([p.start_ms + f * p.duration_ms for p in pieces for f in (0.013, 0.617)])
    assert first.voltage(times) == pytest.approx(second.voltage(times), abs=1e-4)


@given(ANY)
def test_json_round_trip(protocol):
    assert again(protocol, "json") == protocol


def test_json_holds_samples():
    samples = Samples(0.1, np.sin(np.arange(100)))
    (read,) = again(single(samples), "json").families[0].segments
    assert np.array_equal(read.voltages_mV, samples.voltages_mV)


@given(protocols(steps(FREE_MS, FREE_MV) | ramps(FREE_MS, FREE_MV), FREE_MV))
def test_step_table_round_trip(protocol):
    read = again(protocol, "steps")
    assert_same_voltages(protocol, read)
    assert play(read).sweep_starts_ms == pytest.approx(play(protocol).sweep_starts_ms)


@given(protocols(steps(FREE_MS, FREE_MV), FREE_MV))
def test_mmt_round_trip(protocol):
    assert_same_voltages(protocol, again(protocol, "mmt"))


@given(protocols(steps(GRID_MS, GRID_MV) | st.builds(Ramp, GRID_MS, levels(GRID_MV))))
@example(Protocol("p", 0.0, (Family((Ramp(1.0, 20.0),), sweeps=2),)))
def test_eph_round_trip(protocol):
    assert_same_voltages(protocol, again(protocol, "eph"))


@pytest.mark.parametrize("key", ["csv", "atf"])
@given(protocol=ANY.filter(lambda p: play(p).sweep_durations_ms.min() > 1))
def test_sampled_round_trip(key, protocol):
    timeline, read = play(protocol), play(again(protocol, key, interval_ms=0.25))
    sweeps, times = read.sample_times(0.25)
    is_joined = len(read.sweep_starts_ms) < len(timeline.sweep_starts_ms)
    assert is_joined == (key == "atf" and np.ptp(timeline.sweep_durations_ms) > 1e-6)
    assert read.voltage(read.sweep_starts_ms[sweeps] + times) == pytest.approx(
        timeline.voltage(timeline.sweep_starts_ms[sweeps] + times), abs=1.01e-3
    )
    assert read.duration_ms >= timeline.duration_ms - 1e-5


@pytest.mark.parametrize("key", ["csv", "atf"])
@given(protocol=protocols(steps(GRID_MS, GRID_MV) | ramps(GRID_MS, GRID_MV), families=1))
def test_sampled_steps_and_ramps_come_back_as_such(key, protocol):
    for family in again(protocol, key).families:
        assert all(isinstance(segment, Step | Ramp) for segment in family.segments)
        assert len(family.segments) <= len(protocol.families[0].segments)


def test_atf_keeps_holding_and_sweep_interval():
    protocol = single(Step(10.0, Increment(-20.0, 10.0)), holding=-90.5, sweeps=3, interval_ms=50.0)
    read = again(protocol, "atf")
    assert (read.holding_mV, read.families) == (-90.5, protocol.families)


@pytest.mark.parametrize("key", ["eph", "mmt", "steps"])
@given(protocol=ANY)
def test_the_offer_is_what_gets_written(key, protocol):
    try:
        expected = protocol
        write_protocol(protocol, key)
    except Inexact as refusal:
        if refusal.offer is None:
            assert "holds 64 segments" in refusal.reason
            return
        expected = refusal.offer.protocol
    assert_same_voltages(expected, again(protocol, key, approximate=True))


@pytest.mark.parametrize(
    ("name", "key", "reason"),
    [
        ("pr7", "eph", "has sines"),
        ("pr6", "eph", "too few segments"),
        ("pr7", "steps", "has sines"),
        ("pr7", "mmt", "only steps"),
        ("staircase", "mmt", "has ramps"),
    ],
)
def test_the_stated_error_is_the_true_one(name, key, reason):
    protocol = library_protocol(name)
    with pytest.raises(Inexact, match=reason) as refusal:
        write_protocol(protocol, key)
    offer, wanted = refusal.value.offer, play(protocol)
    times = np.arange(0.003, wanted.duration_ms, 0.01)
    errors = play(again(protocol, key, approximate=True)).voltage(times) - wanted.voltage(times)
    assert np.abs(errors).max() == pytest.approx(offer.largest_error_mV, rel=0.03, abs=0.03)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(offer.rms_error_mV, rel=0.05)
    assert offer.summary in write_protocol(protocol, key, approximate=True).notes[0]


@pytest.mark.parametrize(
    ("protocol", "reason", "error_mV", "shift_ms"),
    [
        (single(Step(10.04, -80.0), Step(9.96, 40.0)), "multiples of 0.1 ms", 0, 0.04),
        (single(Step(10.0, -80.0), Step(0.01, 40.0)), "multiples of 0.1 ms", 0, 0.09),
        (single(Step(10.0, -80.03)), "multiples of 0.1 mV", 0.03, 0),
        (single(Step(10.0, -80.0), holding=-80.02), "multiples of 0.1 mV", 0.02, 0),
        (single(Ramp(100.0, 0.0, -100.0)), "starts with a jump", 0.1, 0),
    ],
)
def test_eph_rounds_nothing_silently(protocol, reason, error_mV, shift_ms):
    with pytest.raises(Inexact, match=reason) as refusal:
        write_protocol(protocol, "eph")
    offer = refusal.value.offer
    assert (offer.largest_error_mV, offer.largest_shift_ms) == pytest.approx((error_mV, shift_ms))


def test_eph_keeps_a_family_or_says_that_it_joined_it():
    assert again(library_protocol("pr4"), "eph").families[0].sweeps == 16
    assert "joined" in write_protocol(library_protocol("pr1"), "eph").notes[0]
    assert_same_voltages(library_protocol("pr1"), again(library_protocol("pr1"), "eph"))


def test_eph_holds_64_segments():
    stairs = [Step(10.0, float(level)) for level in range(-80, -15)]
    assert len(again(single(*stairs[:64]), "eph").families[0].segments) == 64
    with pytest.raises(Inexact, match="needs 65") as refusal:
        write_protocol(single(*stairs), "eph", approximate=True)
    assert refusal.value.offer is None


def test_a_sampled_file_tells_what_it_loses():
    protocol = single(Step(10.2, 0.0), Step(0.3, 40.0), Step(9.5, 0.0), sweeps=2, interval_ms=50.0)
    notes = " ".join(write_protocol(protocol, "csv", interval_ms=1).notes)
    for loss in ("0.8 ms late", "No sample falls in 2", "holding voltage", "interval between"):
        assert loss in notes


def test_myokit_plays_our_mmt():
    protocol = library_protocol("pr3")
    times = np.arange(0.55, play(protocol).duration_ms, 37)
    read = myokit.parse_protocol(write_protocol(protocol, "mmt").data.decode())
    assert read.value_at_times(times) == play(protocol).voltage(times).tolist()


@pytest.mark.parametrize("name", ["pr2", "pr7"])
def test_pyabf_and_myokit_read_our_atf(name, tmp_path):
    timeline, path = play(library_protocol(name)), tmp_path / "p.atf"
    path.write_bytes(write_protocol(library_protocol(name), "atf", interval_ms=2).data)
    times = np.arange(0, timeline.sweep_durations_ms[-1], 2)
    expected = timeline.voltage(timeline.sweep_starts_ms[-1] + times)
    columns = list(myokit.formats.axon.AtfFile(path).values())
    assert columns[0] == pytest.approx(times / 1000)
    assert columns[-1] == pytest.approx(expected, abs=1e-6)
    traces = pyabf.ATF(path)
    traces.setSweep(len(timeline.sweep_starts_ms) - 1)
    assert traces.sweepY == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("key", FORMATS)
def test_a_name_cannot_break_a_file(key):
    family = Family((Step(10.0, -80.0), Step(10.0, 0.0)))
    export = write_protocol(Protocol('../a="b"\r\n# of Sweeps  9\n0 0', -80.0, (family,)), key)
    assert not set(export.file_name) & set('/"\n')
    assert play(read_protocol(export.file_name, export.data)).duration_ms == 20


@pytest.mark.parametrize(
    ("key", "interval_ms", "cause"),
    [("csv", 0, "above 0"), ("atf", 1e-4, "10,000,000"), ("eph", 0.3, "divide"), ("x", 1, "eph")],
)
def test_a_bad_request_is_named(key, interval_ms, cause):
    with pytest.raises(InputError, match=cause):
        write_protocol(library_protocol("staircase"), key, interval_ms=interval_ms)


def broken_limits(protocol, rig):
    return {use.label for use in check_rig(protocol, rig) if use.broken}


def test_rig_limits():
    broken = {(n, r): broken_limits(library_protocol(n), r) for n in LIBRARY for r in RIGS}
    assert [broken["staircase", rig] for rig in RIGS] == [set(), {"Epochs"}, set()]
    assert [broken["pr7", rig] for rig in RIGS] == [{"Shapes"}] * 3
    assert [broken["pr4", rig] for rig in RIGS] == [set()] * 3
    assert check_rig(library_protocol("staircase"), "syncropatch")[0].text == "32 of 64"
    assert broken_limits(single(Step(103_225.8, 0.0)), "clampex10") == set()
    assert broken_limits(single(Step(103_225.9, 0.0)), "clampex10") == {"Samples"}


@given(ANY | protocols(steps(GRID_MS, GRID_MV) | ramps(GRID_MS, GRID_MV)))
def test_a_protocol_within_the_syncropatch_limits_exports(protocol):
    try:
        exports = bool(write_protocol(protocol, "eph").data)
    except Inexact:
        exports = False
    assert exports == (not broken_limits(protocol, "syncropatch"))
