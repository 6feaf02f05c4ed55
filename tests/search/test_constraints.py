import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.protocols.library import FRAMES, library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.rigs import check_rig
from backend.protocols.segments import Increment, Ramp, Step
from backend.protocols.timeline import JUMP_MV, play
from backend.search import moves
from backend.search.arranging import lay_out
from backend.search.requests import Constraints
from ionsight.api.search import optimise

RAMPED = Protocol(
    "ramped",
    -80.0,
    (Family((Step(500.0, 20.0), Step(300.0, -50.0), Ramp(200.0, -100.0), Step(900.0, 0.0))),),
)


def segments_of(protocol):
    return protocol.families[0].segments


@given(
    seed=st.integers(0, 2**32),
    frame=st.sampled_from(list(FRAMES)),
    rig=st.sampled_from(["syncropatch", "clampex11"]),
    free_tenths=st.integers(1000, 400_000),
    shortest=st.floats(0.01, 99.9),
    highest=st.floats(40, 80),
)
def test_any_coordinates_give_a_protocol_within_the_constraints(
    seed, frame, rig, free_tenths, shortest, highest
):
    around, rng = FRAMES[frame], np.random.default_rng(seed)
    duration = around.duration_ms + free_tenths / 10
    layout = lay_out(Constraints(duration, frame, rig, -120.04, highest, shortest))
    steps = layout.steps(rng.normal(0, 3, (2, layout.count)))
    steps = layout.steps(layout.coordinates(moves.changed(layout, steps, layout.drawn, rng)))
    protocol, fixed = layout.playable(steps)

    timeline, segments = play(protocol), segments_of(protocol)
    assert timeline.duration_ms == pytest.approx(duration, abs=1e-6)
    assert -120.04 <= timeline.range_mV[0] <= timeline.range_mV[1] <= highest + 1e-6
    assert not any(use.broken for use in check_rig(protocol, rig))
    assert tuple(segments[n] for n in fixed) == around.opening + around.closing
    free = [step for n, step in enumerate(segments) if n not in fixed]
    assert min(step.duration_ms for step in free) >= shortest - 1e-6
    assert (np.abs(np.diff([step.level_mV for step in free])) > JUMP_MV).all()


def test_a_step_too_small_to_be_blanked_joins_its_neighbour():
    layout = lay_out(Constraints(6300, "lei", segments=17))
    protocol, _ = layout.playable(np.array([[-80.6, 10.0, 10.9, -79.2], [100.0] * 4]))
    assert segments_of(protocol)[7:10] == (Step(100, -80), Step(200, 10.9), Step(100, -80))


def test_locked_segments_stay_in_order_and_a_ramp_keeps_its_start():
    design = optimise(4000, start=RAMPED, locked=[0, 2], rig="syncropatch", restarts=4)
    segments = segments_of(design.protocol)
    first, ramp = design.locked
    assert (first, segments[first], segments[ramp]) == (0, Step(500, 20), Ramp(200, -100))
    assert segments[ramp - 1].level_mV == -50
    assert 2 < ramp < len(segments) - 2
    assert play(design.protocol).duration_ms == 4000


def test_a_wholly_locked_drawing_is_extended():
    design = optimise(3000, start=RAMPED, locked=range(4), restarts=1)
    assert segments_of(design.protocol)[:4] == segments_of(RAMPED)
    assert len(segments_of(design.protocol)) > 8


def test_a_drawing_is_the_start_and_its_frame_is_not_doubled():
    staircase = library_protocol("staircase")
    layout = lay_out(Constraints(15400, "lei", "syncropatch", drawing=staircase))
    assert segments_of(layout.playable(layout.drawn)[0]) == segments_of(staircase)


def test_a_locked_segment_of_a_family_is_kept_for_each_sweep():
    family = Family((Step(100.0, Increment(-40.0, 40.0)), Step(200.0, -90.0)), 3, interval_ms=500)
    layout = lay_out(Constraints(2000, drawing=Protocol("iv", -80.0, (family,)), locked=(0,)))
    assert [slot for slot in layout.slots if slot] == [Step(100, mV) for mV in (-40, 0, 40)]
    assert len(layout.stretches) == 3


def test_sines_become_steps_unless_they_are_locked():
    free = optimise(8000, start="pr7", rig="syncropatch", restarts=1)
    assert all(isinstance(segment, Step) for segment in segments_of(free.protocol))
    kept = optimise(8000, start="pr7", locked=[6], restarts=1)
    assert segments_of(kept.protocol)[kept.locked[0]] == segments_of(library_protocol("pr7"))[6]
    assert free.value < kept.value


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--duration 5000 --frame lei", "5900 ms go to the lei frame.*at least 5920 ms"),
        ("--duration 10", "no room for a step of at least 20 ms"),
        ("--duration 0", "duration must be above 0 ms"),
        ("--duration nan", "duration must be above 0 ms"),
        ("--duration 1e9", "the limit is 3,600,000"),
        ("--duration 8000.05", "multiple of 0.1 ms"),
        ("--lowest 20 --highest -20", "highest voltage must be more than"),
        ("--highest 900", "the limit is ±500 mV"),
        ("--holding nan", "not a number"),
        ("--shortest 0", "shortest step must be"),
        ("--frame lei --lowest -100", "reaches -120 mV in the lei frame"),
        ("--frame lei --rig clampex10", "Clampex 10 plays 10 segments, and 13 go to the lei frame"),
        ("--rig syncropatch --segments 80", "plays 64 segments, not 80"),
        ("--segments 100000", "from 1 to 256"),
        ("--rig patchliner", "no rig called 'patchliner'"),
        ("--start pr7 --lock 7 --rig syncropatch", "could not play.*no sines"),
        ("--start pr7 --lock 1-8 --duration 7000", "go to the locked segments"),
        ("--start pr7 --lock 30", "Segment 30 cannot be locked: the protocol has 9"),
        ("--lock 1", "no protocol to start from"),
        ("--start pr7 --lock 3-x", "'3-x' is neither"),
        ("--parameters P1,P9", "no parameter called 'P9'"),
        ("--goal s2 --parameters P1", "needs two or more"),
        ("--seconds 5 --restarts 5", "either a time in seconds or a number of restarts"),
        ("--seconds -1", "time must be above 0"),
        ("--restarts 0", "restarts must be a whole number"),
        ("--noise nan", "noise SD must be"),
        ("--blank 9000", "Nothing is left to score"),
        ("-o design.xlsx", "picks no format"),
        ("-o nowhere/design.eph", "'nowhere' does not exist"),
    ],
)
def test_impossible_requests_name_their_cause(cli, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    done = cli("optimise", "--duration", 8000, "-o", "design.eph", *words.split())
    assert done.exit_code == 2
    assert re.search(cause, " ".join(done.stderr.split()))
    assert not list(tmp_path.iterdir())
