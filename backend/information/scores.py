"""What a scoring request holds, and what both methods return."""

from typing import Literal, TypeAlias

import numpy as np

from backend.models.choice import ChannelChoice
from backend.protocols.protocol import Protocol
from backend.records import Array, Record

Method: TypeAlias = Literal["paper", "precision"]


class Noise(Record, frozen=True):
    """The recording that the `precision` method assumes.

    Attributes:
        sd: In the unit of the model's current; None takes the model's own default.
        blank_ms: Dropped after each jump; None takes the model's own default.
        correlation_ms: The time constant of the noise's autocorrelation; 0 is independent.
        leak: Whether a leak's conductance and reversal potential must be fitted too.
    """

    sd: float | None = None
    rate_kHz: float = 10.0
    blank_ms: float | None = None
    correlation_ms: float = 0.0
    leak: bool = False


class ScoreSettings(Record, frozen=True):
    """How to score. `modes`, `neighbours` and `transform` serve `paper`; `noise`, `precision`.

    Attributes:
        samples: Cells drawn from the prior; None takes the method's default.
        neighbours: The k of the nearest-neighbour estimators.
        eta: The weight of S2 in S3.
        time_points: How many times along the protocol to give the EEV at.
    """

    method: Method = "precision"
    channel: ChannelChoice = ChannelChoice()
    samples: int | None = None
    seed: int = 0
    modes: int = 3
    neighbours: int = 5
    transform: Literal["rank", "power"] = "rank"
    noise: Noise = Noise()
    eta: float = 1.0
    time_points: int = 0


class ScoreRequest(Record, frozen=True):
    protocols: tuple[Protocol, ...]
    settings: ScoreSettings = ScoreSettings()
    with_traces: bool = True


class Information(Record, frozen=True):
    """What an experiment reveals about each parameter (Jennings et al. 2024, Eqs 12–19).

    MI and CMI are in nats and never negative. EEV is a variance of ln P, so its root reads as a
    relative error; None means "no information". Each `_error` is one standard error of sampling.
    """

    parameters: tuple[str, ...]
    mi: tuple[float, ...]
    mi_error: tuple[float, ...]
    saturated: tuple[bool, ...]  # at the estimator's ceiling, so the true MI may be far higher
    cmi: tuple[tuple[float, ...], ...]  # symmetric, with 0 on the diagonal
    cmi_error: tuple[tuple[float, ...], ...]
    eev: tuple[float | None, ...]
    eev_error: tuple[float | None, ...]
    s1: float  # mean MI less mean CMI: higher is better
    s1_error: float
    s2: float  # spread of the MIs: lower is better
    s2_error: float
    s3: float  # S1 − η·S2: higher is better
    s3_error: float
    s4: float | None  # the largest EEV: lower is better
    s4_error: float | None
    lowest_mi: float
    lowest_mi_error: float


class TimeCourse(Record, frozen=True):
    """The score of the protocol cut short at each of `times_ms`.

    The errors are empty in a result that release 0.1 stored.
    """

    times_ms: tuple[float, ...]
    mi: tuple[tuple[float, ...], ...]  # [time][parameter]
    eev: tuple[tuple[float | None, ...], ...]
    mi_error: tuple[tuple[float, ...], ...] = ()
    eev_error: tuple[tuple[float | None, ...], ...] = ()


class Traces(Record, frozen=True):
    """Enough points to draw the reference cell's response, on the timeline's clock."""

    times_ms: Array
    voltage_mV: Array
    current: Array
    current_unit: str
    state_names: tuple[str, ...]
    states: Array  # (states, times)
    current_band: Array | None = None  # (2, times): the prior's 5th and 95th percentiles


NO_TRACES = Traces(np.empty(0), np.empty(0), np.empty(0), "", (), np.empty((0, 0)))


class Score(Information, frozen=True):
    """One protocol's score. `seconds` is computing time; `notes` are sentences for the user."""

    name: str
    duration_ms: float
    method: Method
    model: str
    samples: int
    seconds: float
    notes: tuple[str, ...] = ()
    variance_explained: tuple[float, ...] | None = None  # by each mode, for `paper`
    time_course: TimeCourse | None = None


class ScoredProtocol(Record, frozen=True):
    score: Score
    traces: Traces = NO_TRACES


class Comparison(Record, frozen=True):
    """In the request's order; None is a protocol still being scored."""

    protocols: tuple[ScoredProtocol | None, ...]
