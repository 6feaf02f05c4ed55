"""Check predicted precision: simulate noisy recordings of fresh cells, fit them, and compare."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from backend import limits
from backend.errors import InputError
from backend.fitting.bins import Sampling
from backend.fitting.fitter import Fitter
from backend.information.fisher import find_posterior
from backend.information.recording import noise_for, plan_recording
from backend.information.scores import Noise, Score, ScoreSettings
from backend.information.scoring import check_settings, score_protocol
from backend.models.channels import load_channel
from backend.models.choice import ChannelChoice, ModelSource
from backend.models.priors import even_cells
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import play
from backend.records import Array, Record

REPEATS = 4  # recordings of each cell
DEFAULT_CELLS, FEWEST_CELLS, MOST_CELLS = 64, 4, 2000
# The mean log of a variance from four recordings falls short by ln 2 − ψ(2).
_LOG_BIAS = math.log(2) - (1 - np.euler_gamma)
_ASTRAY_SD = 5.0
# Other bundled models of the same channel, which show whether a design depends on one of them.
_RIVALS = {ModelSource("herg"): "wang1997", ModelSource("wang1997"): "herg"}
_RIVAL_CELLS = 256
_STREAM = 0xC4EC  # keeps these cells apart from those of a score and of a search


class CheckRequest(Record, frozen=True):
    """All protocols get the same cells. The noise is independent, and there is no leak."""

    protocols: tuple[Protocol, ...]
    settings: ScoreSettings = ScoreSettings()
    cells: int = DEFAULT_CELLS


class CheckBatch(Record, frozen=True):
    index: int
    protocol: Protocol
    settings: ScoreSettings
    cells: Array  # (varied, cells)
    first_cell: int


class CheckPart(Record, frozen=True):
    index: int
    errors: Array  # of ln P: (cells, REPEATS, parameters)
    variances: Array  # as predicted: (cells, parameters)
    on_rival: Score | None  # from a protocol's first batch


class Check(Record, frozen=True):
    """One protocol's fits. Each SD is of ln P, so it reads as a relative error.

    Cells differ widely in precision, so both SDs are geometric means over the cells, as √EEV is.

    Attributes:
        observed: The scatter of the fits around the true values.
        observed_error: One standard error of `observed`, given these cells.
        astray: Fits with a parameter more than five predicted SDs from the truth.
        errors: Of each fit: (fits, parameters).
    """

    name: str
    duration_ms: float
    parameters: tuple[str, ...]
    predicted: tuple[float, ...]
    observed: tuple[float, ...]
    observed_error: tuple[float, ...]
    fits: int
    astray: int
    errors: Array


class Checks(Record, frozen=True):
    """In the request's order, less any protocol that has no fits yet."""

    protocols: tuple[Check, ...]
    notes: tuple[str, ...]


def plan_check(request: CheckRequest) -> list[CheckBatch]:
    """The protocols take turns, so that a comparison fills in evenly."""
    if not request.protocols:
        raise InputError("There is no protocol to check: choose at least one.")
    limits.require_whole("number of cells", request.cells, FEWEST_CELLS, MOST_CELLS)
    settings = request.settings
    channel = check_settings(settings)
    for protocol in request.protocols:
        play(protocol).sample_times(1 / settings.noise.rate_kHz)
    rng = np.random.default_rng([settings.seed, _STREAM])
    cells = even_cells(list(channel.prior().values()), request.cells, rng)
    size = 4 if channel.system.has_only_gates else 1
    return [
        CheckBatch(index, protocol, settings, cells[:, first : first + size].copy(), first)
        for first in range(0, request.cells, size)
        for index, protocol in enumerate(request.protocols)
    ]


def run_check(batch: CheckBatch) -> CheckPart:
    """Each fit starts from the prior, and knows nothing of the true cell."""
    settings, timeline = batch.settings, play(batch.protocol)
    channel = load_channel(settings.channel)
    sd, blank_ms = noise_for(channel, settings.noise)
    noise, scored = Noise(sd, settings.noise.rate_kHz, blank_ms), len(channel.parameters)
    recording = plan_recording(channel, timeline, noise)
    variances = find_posterior(channel, recording, batch.cells).variances[:, -1].copy()
    if not (variances > 0).all():
        raise InputError(
            f"A cell drawn for {channel.name} gives a current that is not a finite number: "
            "narrow the prior, or check the model's rates."
        )

    sweeps, times = timeline.sample_times(1 / noise.rate_kHz)
    times = timeline.sweep_starts_ms[sweeps] + times
    fitter = Fitter(channel, Sampling(channel, timeline, times, blank_ms), with_prior=True)
    errors = np.empty((batch.cells.shape[1], REPEATS, scored))
    for n, cell in enumerate(batch.cells.T):
        rng = np.random.default_rng([settings.seed, _STREAM, batch.index, batch.first_cell + n + 1])
        clean = fitter.simulate(cell)
        for repeat in range(REPEATS):
            found = fitter.fit(clean + rng.normal(0, sd, len(clean)), int(rng.integers(2**31)))
            errors[n, repeat] = np.log(found.values / cell)[:scored]
    return CheckPart(batch.index, errors, variances, None if batch.first_cell else _on_rival(batch))


def _on_rival(batch: CheckBatch) -> Score | None:
    settings = batch.settings
    if not (rival := _RIVALS.get(settings.channel.source)):
        return None
    choice, noise = ChannelChoice(ModelSource(rival)), settings.noise
    return score_protocol(
        batch.protocol, ScoreSettings("precision", choice, _RIVAL_CELLS, noise=noise)
    )


def _ranking(scores: list[Score]) -> str:
    ranked = ", ".join(
        f"{score.name} ({'no information' if score.s4 is None else f'{score.s4**0.5:.2%}'})"
        for score in sorted(scores, key=lambda score: score.s4 or math.inf)
    )
    return f"If {scores[0].model} is the right model, the predicted worst errors are: {ranked}."


def merge_checks(request: CheckRequest, so_far: Sequence[CheckPart | None]) -> Checks:
    parameters = load_channel(request.settings.channel).parameters
    parts = sorted(filter(None, so_far), key=lambda part: part.index)
    checks = [
        _summary(request.protocols[index], parameters, list(own))
        for index, own in groupby(parts, lambda part: part.index)
    ]
    noise, notes = request.settings.noise, []
    if on_rival := [part.on_rival for part in parts if part.on_rival]:
        notes.append(_ranking(on_rival))
    if noise.leak or noise.correlation_ms:
        notes.append("The check simulates, and predicts for, independent noise with no leak.")
    notes += [
        f"{check.name}: {check.astray} of {check.fits} fits ended more than {_ASTRAY_SD:g} "
        "predicted SDs from the truth. The prediction is local, and cannot foresee such fits."
        for check in checks
        if check.astray
    ]
    return Checks(tuple(checks), tuple(notes))


def _summary(protocol: Protocol, parameters: tuple[str, ...], parts: list[CheckPart]) -> Check:
    errors = np.concatenate([part.errors for part in parts])
    variances = np.concatenate([part.variances for part in parts])
    log_observed = 0.5 * (np.log((errors**2).mean(axis=1) + 1e-300) + _LOG_BIAS)
    log_predicted = 0.5 * np.log(variances)
    observed = np.exp(log_observed.mean(axis=0))
    doubt = (log_observed - log_predicted).std(axis=0) / math.sqrt(max(len(errors) - 1, 1))
    return Check(
        name=protocol.name,
        duration_ms=play(protocol).duration_ms,
        parameters=parameters,
        predicted=tuple(np.exp(log_predicted.mean(axis=0)).tolist()),
        observed=tuple(observed.tolist()),
        observed_error=tuple((observed * doubt).tolist()),
        fits=REPEATS * len(errors),
        astray=int((errors**2 > _ASTRAY_SD**2 * variances[:, None]).any(axis=2).sum()),
        errors=errors.reshape(-1, len(parameters)),
    )


def verdict(checks: Sequence[Check]) -> str:
    """A sentence on the first protocol, and on how it stands against the others."""
    first, *others = checks
    worst, predicted = max(first.observed), max(first.predicted)
    sentence = (
        f"In {first.fits} simulated fits, the worst parameter of {first.name} scatters by "
        f"{_two_figures(100 * worst)}%, against a predicted {_two_figures(100 * predicted)}%."
    )
    for other in others:
        ratio = _two_figures(max(other.observed) / worst)
        sentence += f" With {other.name} it scatters {ratio} times as much."
    return sentence


def _two_figures(number: float) -> str:
    """130, and not 1.3e+02."""
    return f"{float(f'{number:.2g}'):g}"
