"""Where along a protocol each parameter is learnt."""

import numpy as np

from backend.information.scores import Score
from backend.records import Record


class Learning(Record, frozen=True):
    """`shares[parameter][time]` rises from 0 to 1, or stays at 0 if nothing is learnt."""

    parameters: tuple[str, ...]
    times_ms: tuple[float, ...]
    shares: tuple[tuple[float, ...], ...]


def learning_of(score: Score) -> Learning | None:
    """The share of each parameter's final 1/EEV that the protocol has reached by each time.

    Unlike MI, which is its logarithm, 1/EEV gains as much from a step late in a protocol as from
    the same step early on. None if the score has no time course.
    """
    course = score.time_course
    if course is None:
        return None
    reached = np.array([[1 / eev if eev else 0.0 for eev in row] for row in course.eev])
    reached = np.maximum.accumulate(np.insert(reached, 0, 0.0, axis=0))  # sampling noise may dip
    shares = (reached / np.where(reached[-1] > 0, reached[-1], 1.0)).T.round(5)
    return Learning(score.parameters, (0.0, *course.times_ms), tuple(map(tuple, shares.tolist())))
