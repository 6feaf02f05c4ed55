"""Score one protocol by either method."""

import time

import msgspec
import numpy as np

from backend import limits
from backend.errors import InputError, unknown_name
from backend.information.outcome import WHY_UNUSABLE
from backend.information.paper import score_paper
from backend.information.precision import score_precision
from backend.information.recording import noise_for
from backend.information.scores import Score, ScoredProtocol, ScoreSettings
from backend.information.traces import traces_along
from backend.models.channels import Channel, load_channel
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import Timeline, play
from backend.records import Array

_METHODS = {"paper": score_paper, "precision": score_precision}
_FEWEST_SAMPLES = {"paper": 100, "precision": 4}
MOST_MODES, MOST_NEIGHBOURS, MOST_TIME_POINTS, MOST_PARAMETERS = 10, 50, 200, 100


def score_protocol(protocol: Protocol, settings: ScoreSettings) -> Score:
    return _score(protocol.name, check_settings(settings), play(protocol), settings)


def score_with_traces(protocol: Protocol, settings: ScoreSettings) -> ScoredProtocol:
    channel, timeline = check_settings(settings), play(protocol)
    score = _score(protocol.name, channel, timeline, settings)
    return ScoredProtocol(score, traces_along(channel, timeline))


def _score(name: str, channel: Channel, timeline: Timeline, settings: ScoreSettings) -> Score:
    started = time.perf_counter()
    times_ms = _spread_times(timeline, settings.time_points)
    outcome = _METHODS[settings.method](channel, timeline, settings, times_ms)
    notes = [*timeline.warnings, *channel.notes]
    used, drawn = int(outcome.usable.sum()), len(outcome.usable)
    if used < drawn:
        notes.append(f"{drawn - used:,} of {drawn:,} cells are left out, since {WHY_UNUSABLE}.")
    if any(outcome.information.saturated):
        notes.append("An MI is at the estimator's ceiling, so its true value may be far higher.")
    return Score(
        **msgspec.structs.asdict(outcome.information),
        name=name,
        duration_ms=timeline.duration_ms,
        method=settings.method,
        model=channel.name,
        samples=used,
        seconds=time.perf_counter() - started,
        notes=tuple(notes),
        variance_explained=outcome.variance_explained,
        time_course=outcome.time_course,
    )


def check_settings(settings: ScoreSettings) -> Channel:
    """Refuse what cannot be scored, before any work. Returns the channel that was checked."""
    if settings.method not in _METHODS:
        raise unknown_name("scoring method", settings.method, _METHODS)
    if settings.transform not in ("rank", "power"):
        raise unknown_name("transform", settings.transform, ("rank", "power"))
    if settings.samples is not None:
        limits.require_at_most(settings.samples, limits.RUN_CELLS, "The request", "samples")
        limits.require_whole(
            "number of samples",
            settings.samples,
            _FEWEST_SAMPLES[settings.method],
            limits.RUN_CELLS,
        )
    limits.require_seed(settings.seed)
    limits.require_whole("number of modes", settings.modes, 1, MOST_MODES)
    limits.require_whole("number of neighbours, k,", settings.neighbours, 1, MOST_NEIGHBOURS)
    limits.require_whole("number of time points", settings.time_points, 0, MOST_TIME_POINTS)
    if not 0 <= settings.eta <= 1e6:
        raise InputError(
            f"The weight η must be a number from 0 to 1,000,000, not {settings.eta:g}."
        )
    channel = load_channel(settings.channel)
    limits.require_at_most(len(channel.parameters), MOST_PARAMETERS, "The request", "parameters")
    channel.prior(settings.method)
    noise_for(channel, settings.noise)
    return channel


def _spread_times(timeline: Timeline, count: int) -> Array:
    """Times on the timeline's clock that divide the recorded time evenly."""
    recorded = timeline.duration_ms * np.arange(1, count + 1) / max(count, 1)
    durations = timeline.sweep_durations_ms
    before = np.cumsum(durations) - durations
    sweeps = np.searchsorted(before, recorded - 1e-6) - 1
    return timeline.sweep_starts_ms[sweeps] + recorded - before[sweeps]
