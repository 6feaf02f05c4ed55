"""What a search is asked for, and what it gives back."""

from typing import Literal, TypeAlias

from backend.information.scores import Score, ScoreSettings
from backend.protocols.library import HOLDING_MV
from backend.protocols.protocol import Protocol
from backend.records import Record

Criterion: TypeAlias = Literal["s1", "s2", "s3", "s4"]
DEFAULT_SECONDS = 30.0


class Constraints(Record, frozen=True):
    """What a design must keep to.

    Attributes:
        duration_ms: Of the whole protocol, with its frame.
        frame: The name of the fixed opening and closing.
        rig: The name of a rig that must be able to play it.
        segments: The most that it may have, fixed ones included; None takes the rig's limit.
        drawing: A protocol to start from, or to take locked segments from.
        locked: The drawing's segments to keep, counted from 0 through all families in turn.
    """

    duration_ms: float
    frame: str = "none"
    rig: str | None = None
    lowest_mV: float = -120.0
    highest_mV: float = 60.0
    shortest_ms: float = 20.0
    holding_mV: float = HOLDING_MV
    segments: int | None = None
    drawing: Protocol | None = None
    locked: tuple[int, ...] = ()


class Goal(Record, frozen=True):
    """A criterion, taken over `parameters` alone if any are named."""

    criterion: Criterion = "s4"
    parameters: tuple[str, ...] = ()


class SearchRequest(Record, frozen=True):
    """Give `seconds` or `restarts`. Only a search by restarts is reproducible.

    Attributes:
        settings: The score to improve. Its seed is the search's too.
        from_drawing: Whether to begin with the drawing's own steps, or with random ones.
    """

    constraints: Constraints
    goal: Goal = Goal()
    settings: ScoreSettings = ScoreSettings()
    from_drawing: bool = False
    seconds: float | None = None
    restarts: int | None = None


class Milestone(Record, frozen=True):
    """The goal's value, on the search's own cells, after so many restarts."""

    restarts: int
    value: float


class Design(Record, frozen=True):
    """The best protocol found so far.

    Attributes:
        score: In simulation, on cells that the search never saw.
        value: The goal's criterion in that score; None is an S4 of "no information".
        fixed: The protocol's segments that were not the search's to change.
        locked: Those of them that came from the drawing, and not from the frame.
        restarts: If the search finished, one by this count and seed finds the same protocol.
        is_finished: False while it runs, and if it was stopped.
    """

    protocol: Protocol
    score: Score
    value: float | None
    fixed: tuple[int, ...]
    locked: tuple[int, ...]
    restarts: int
    is_finished: bool
    seconds: float
    history: tuple[Milestone, ...]
