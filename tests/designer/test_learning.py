import numpy as np
import pytest

from backend.information.learning import find_learning
from backend.information.scores import ScoreSettings
from backend.information.scoring import score_protocol
from backend.protocols.editing import truncated
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Step


@pytest.mark.parametrize(("name", "cut_ms"), [("staircase", 9400), ("pr4", 8 * 2900.6)])
def test_a_share_is_what_the_protocol_cut_short_would_reach(name, cut_ms):
    protocol, settings = library_protocol(name), ScoreSettings(samples=16)
    whole, part = (score_protocol(p, settings) for p in (protocol, truncated(protocol, cut_ms)))
    learning = find_learning(protocol, settings)
    shares = [np.interp(cut_ms, learning.times_ms, row) for row in learning.shares]
    np.testing.assert_allclose(shares, np.divide(whole.eev, part.eev), rtol=0.05)


def test_nothing_is_learnt_in_the_rests_between_sweeps():
    family = Family((Step(1000, Increment(0, 20)), Step(300, -120)), sweeps=3, interval_ms=5000)
    learning = find_learning(Protocol("rests", -80, (family,)), ScoreSettings())
    for row in learning.shares:
        ended, resumed, last = np.interp([1300, 5000, 11_300], learning.times_ms, row)
        assert 0 < ended == resumed < last == 1
