"""The method of Jennings et al. (2024): what do the current's few main shapes reveal?"""

from collections.abc import Sequence

import numpy as np

from backend.clamp.checks import require_ordinary_size
from backend.clamp.grid import Grid, Resolution, quadrature_grid
from backend.clamp.responses import least_care, respond
from backend.engine import graph
from backend.information.criteria import summarise, time_course
from backend.information.estimators import Estimators
from backend.information.outcome import Outcome, require_enough
from backend.information.pod import Decomposition, decompose
from backend.information.scores import ScoreSettings
from backend.information.transforms import power_normal, rank_normal, standardised
from backend.models.channels import Channel
from backend.models.priors import random_cells
from backend.protocols.timeline import Timeline
from backend.records import Array

DEFAULT_SAMPLES = 10_000
_SATURATION_MARGIN = 1.0  # nats below the estimator's ceiling
_TYPICAL_CELLS = 99


def paper_cells(channel: Channel, count: int, seed: int) -> Array:
    priors = list(channel.prior("paper").values())
    rng = np.random.default_rng([seed, 0])
    return random_cells(priors, count, rng, channel.has_plausible_rates)


def paper_grid(channel: Channel, timeline: Timeline, cuts_ms: Sequence[float] = ()) -> Grid:
    gates = channel.system.has_only_gates
    resolution = Resolution(4.0, 0.6 if gates else 0.4, min(1.0, channel.blank_ms / 4), gates)
    return quadrature_grid(timeline, resolution, 0.0, cuts_ms)


def current_modes(
    channel: Channel, grid: Grid, cells: Array, modes: int, seed: int
) -> Decomposition:
    require_ordinary_size(channel, cells[:, :_TYPICAL_CELLS])
    care = least_care(channel, grid, cells[:, :_TYPICAL_CELLS])
    from_rest = not channel.defaults.paper_prior  # the paper starts its own model with gates shut

    def currents(part: slice) -> Array:
        return respond(channel, grid, cells[:, part], from_rest=from_rest, care=care).current

    rng = np.random.default_rng([seed, 1])
    with np.errstate(all="ignore"):
        return decompose(currents, cells.shape[1], grid.weights_ms, modes, rng)


def score_paper(
    channel: Channel, timeline: Timeline, settings: ScoreSettings, times_ms: Array
) -> Outcome:
    modes, seed = settings.modes, settings.seed
    drawn = paper_cells(channel, settings.samples or DEFAULT_SAMPLES, seed)
    found = current_modes(channel, paper_grid(channel, timeline), drawn, modes, seed)
    usable = np.isfinite(found.scores).all(axis=0)
    require_enough(channel, usable)
    cells = drawn[:, usable]
    logs = np.log(np.abs(cells[: len(channel.parameters)]))
    variances, has_effect = logs.var(axis=1), _has_effect(channel)
    parameters = (
        standardised(logs)
        if settings.transform == "power"
        else rank_normal(logs, np.random.default_rng([seed, 3]))
    )

    estimators = _estimators(found.scores[:, usable], settings)
    mi = estimators.mi(parameters) * has_effect
    cmi = estimators.cmi(parameters) * np.outer(has_effect, has_effect)
    saturated_at = estimators.ceiling - _SATURATION_MARGIN
    course = None
    if len(times_ms):
        # As in the paper's Fig. 7, each beginning of the protocol is a protocol of its own.
        grid, by_time = paper_grid(channel, timeline, times_ms.tolist()), []
        for time in times_ms[:-1].tolist():
            early = np.nan_to_num(
                current_modes(channel, grid.until(time), cells, modes, seed).scores
            )
            by_time.append(_estimators(early, settings).mi(parameters) * has_effect)
        course = time_course(times_ms, variances, np.stack([*by_time, mi], axis=1))
    return Outcome(
        summarise(channel.parameters, variances, mi, cmi, settings.eta, saturated_at),
        course,
        usable,
        variance_explained=tuple(found.variance_explained.tolist()),
    )


def _estimators(scores: Array, settings: ScoreSettings) -> Estimators:
    normal = power_normal if settings.transform == "power" else rank_normal
    return Estimators(
        normal(scores, np.random.default_rng([settings.seed, 2])), settings.neighbours
    )


def _has_effect(channel: Channel) -> Array:
    """Which parameters the equations use. An estimate for any other would be noise alone."""
    system = channel.system
    used = graph.symbols_in(system.equations)
    return np.array([node in used for node in system.varied[: len(channel.parameters)]])
