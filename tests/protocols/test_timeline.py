import math

import numpy as np
import pytest

from backend.errors import InputError
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Polyline, Ramp, Samples, Sines, Step, Wave
from backend.protocols.timeline import play


def played(*segments, **family):
    return play(Protocol("p", -80.0, (Family(segments, **family),)))


def at(timeline, *times_ms):
    return timeline.voltage(np.array(times_ms, dtype=float)).tolist()


def test_sweeps_rest_at_holding_until_the_next_is_due():
    timeline = played(Ramp(10.0, Increment(0.0, 20.0)), sweeps=2, interval_ms=30.0)
    assert at(timeline, 5, 10, 29, 35) == [-40, -80, -80, -30]
    assert [piece.scored for piece in timeline.pieces] == [True, False, True]
    assert timeline.duration_ms == 20


def test_sweeps_without_an_interval_run_on():
    assert at(played(Ramp(10.0, (0.0, 20.0)), sweeps=2), 5, 10, 15) == [-40, 0, 10]


def test_an_edge_belongs_to_the_new_level_despite_rounding():
    timeline = played(Step(0.1, 0.0), Step(0.2, 10.0), Step(0.1, 20.0))
    assert at(timeline, 0.1, 0.3) == [10, 20]
    assert timeline.sample_times(0.1)[1].tolist() == [0, 0.1, 0.2, 0.3]


def test_samples_slope_where_smooth_and_hold_up_to_a_jump():
    timeline = played(Samples(1.0, np.array([0.0, 2, 4, 6, -50, -50, -45, -45])))
    assert at(timeline, 0.5, 3.5, 4, 5.5, 6, 7.9) == [1, 6, -50, -50, -45, -45]
    assert timeline.jump_times_ms.tolist() == [0, 4, 6]


def test_a_slow_slope_in_coarse_digits_is_one_piece():
    assert len(played(Samples(0.1, np.repeat(np.arange(12_000) / 1000, 40))).pieces) == 1


def test_unusual_voltages_get_a_warning():
    assert not played(Step(1.0, 60.0), Step(1.0, -120.0)).warnings
    assert "-145" in played(Step(1.0, -145.0)).warnings[0]


@pytest.mark.parametrize(
    ("segment", "sweeps", "cause"),
    [
        (Step(0.0, 0.0), 1, "empty"),
        (Step(Increment(1.0, -1.0), 0.0), 3, "lasts -1 ms"),
        (Step(1.0, (0.0, 1.0)), 3, "2 values for 3 sweeps"),
        (Step(1.0, 0.0), 10**12, "segments; the limit is 10,000"),
        (Step(3_600_001.0, 0.0), 1, "the limit is 3,600,000"),
        (Step(1.0, math.nan), 1, "not a number"),
        (Sines(10.0, 0.0, (Wave(501.0, 100.0),)), 1, "±500 mV"),
        (Sines(10.0, 0.0, (Wave(1.0, 1.0), Wave(1.0, math.nan))), 1, "not a number"),
        (Sines(1000.0, 0.0, (Wave(1.0, 1e9),)), 1, "samples; the limit"),
        (Polyline((0.0, 2.0, 1.0), (0.0, 0.0, 0.0)), 1, "rise from 0"),
        (Samples(0.1, np.tile([0.0, 50.0], 500)), 10_000, "jumps and levels"),
    ],
)
def test_a_protocol_that_cannot_play_is_refused(segment, sweeps, cause):
    with pytest.raises(InputError, match=cause):
        played(segment, sweeps=sweeps)


def test_an_hour_is_allowed_however_its_steps_round():
    steps = (Step(3_600_000 / 11, 0.0),) * 11
    assert play(Protocol("hour", -80.0, (Family(steps),))).duration_ms == pytest.approx(3_600_000)
