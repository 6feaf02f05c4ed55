"""The exercise can be won by hand, in the way that its answer says."""

import numpy as np
from msgspec.structs import replace

from backend.information.scores import ScoreSettings
from backend.information.scoring import score_protocol
from backend.protocols.library import library_protocol
from backend.protocols.segments import Step
from backend.search.requests import Constraints, SearchRequest
from backend.search.rounds import search
from pages.lessons.beyond.beat_pr7 import LENGTH_MS, START


def s4(protocol):
    return score_protocol(protocol, ScoreSettings()).s4


def test_the_first_try_loses_and_wider_steps_win():
    (family,) = START.families
    wider = {0: 60.0, -80: -120.0, -60: -20.0}
    steps = tuple(Step(step.duration_ms, wider[step.level_mV]) for step in family.segments)
    mended = replace(START, families=(replace(family, segments=steps),))
    assert s4(mended) < s4(library_protocol("pr7")) < s4(START)


def test_the_optimiser_wins_by_jumping_to_the_extremes(finding):
    design = search(SearchRequest(Constraints(LENGTH_MS), restarts=4))
    levels = np.array([step.level_mV for step in design.protocol.families[0].segments])
    assert (levels > 50).mean() > 0.2 and (levels < -110).mean() > 0.1
    assert "times better than Pr7" in finding("beat-pr7", restarts=4)
