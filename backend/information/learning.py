"""Where along a protocol each parameter is learnt."""

import numpy as np
from msgspec.structs import replace

from backend.information.precision import score_precision
from backend.information.scores import ScoreSettings
from backend.information.scoring import check_settings
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import Timeline, play
from backend.records import Array, Record

# A map of shades needs fine times more than it needs many cells.
_CELLS = 16
_EVEN_TIMES = 160
_MOST_TIMES = 600


class Learning(Record, frozen=True):
    """`shares` is (parameters, times). Each row rises from 0 to 1, or stays 0 if none is learnt."""

    parameters: tuple[str, ...]
    times_ms: Array
    shares: Array


def find_learning(protocol: Protocol, settings: ScoreSettings) -> Learning:
    """The share of each parameter's final 1/EEV, by `precision`, that is reached by each time.

    Unlike MI, which is its logarithm, 1/EEV gains as much from a step late in a protocol as from
    the same step early on.
    """
    settings = replace(settings, method="precision", samples=_CELLS)
    channel, timeline = check_settings(settings), play(protocol)
    times_ms = _times_within_pieces(timeline)
    course = score_precision(channel, timeline, settings, times_ms).time_course
    assert course is not None
    reached = np.expm1(2 * np.insert(course.mi, 0, 0.0, axis=0))  # in proportion to 1/EEV
    reached = np.maximum.accumulate(reached)  # rounding may dip
    shares = reached / np.where(reached[-1] > 1e-6, reached[-1], np.inf)
    return Learning(channel.parameters, np.insert(times_ms, 0, 0.0), shares.T.astype(np.float32))


def _times_within_pieces(timeline: Timeline) -> Array:
    """Each piece ends on a time, so that its gain is never credited to its neighbour."""
    times = []
    for piece in timeline.pieces:
        count = round(_EVEN_TIMES * piece.duration_ms / timeline.duration_ms) if piece.scored else 0
        shares = np.linspace(0, 1, max(count, 1) + 1)[1:]
        if piece.is_level and piece.scored:  # the current changes fastest just after a jump
            shares = np.insert(shares, 0, shares[0] / 4)
        times.append(piece.start_ms + piece.duration_ms * shares)
    every = np.concatenate(times)
    return every[:: -int(np.ceil(len(every) / _MOST_TIMES))][::-1]
