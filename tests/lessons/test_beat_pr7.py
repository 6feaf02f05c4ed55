"""The exercise can be won by hand, in the way that its answer says."""

import math

import numpy as np
from msgspec.structs import replace

from backend.information.scores import ScoreSettings
from backend.information.scoring import score_protocol
from backend.protocols.library import library_protocol
from backend.search.requests import Constraints, SearchRequest
from backend.search.rounds import search
from pages.lessons.beyond.beat_pr7 import LENGTH_MS, START


def s4(protocol):
    return score_protocol(protocol, ScoreSettings()).s4


def test_the_first_try_loses_and_the_levels_of_the_answer_win():
    levels = (40, -120, 40, -60, 0, -40, 60, -40, 20, -120)
    (family,) = START.families
    steps = tuple(
        replace(step, level_mV=mV) for step, mV in zip(family.segments, levels, strict=True)
    )
    mended, pr7 = (
        replace(START, families=(replace(family, segments=steps),)),
        library_protocol("pr7"),
    )
    assert 0.45 < math.sqrt(s4(mended) / s4(pr7)) < 0.6 and s4(START) > s4(pr7)


def test_the_optimiser_wins_by_dropping_from_the_top_to_many_levels(finding):
    design = search(SearchRequest(Constraints(LENGTH_MS), restarts=4))
    levels = np.array([step.level_mV for step in design.protocol.families[0].segments])
    drops = levels[1:][levels[:-1] > 55]
    assert len(drops) >= 6 and len(set(drops // 10)) >= 4
    assert "times better than Pr7" in finding("beat-pr7", restarts=4)
