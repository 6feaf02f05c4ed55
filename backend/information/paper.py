"""The method of Jennings et al. (2024): what do the current's few main shapes reveal?"""

import numpy as np
from msgspec import Struct

from backend.clamp.grid import Grid, Resolution, quadrature_grid
from backend.clamp.responses import respond
from backend.engine import graph
from backend.information.criteria import summarise, time_course
from backend.information.estimators import Estimators
from backend.information.outcome import Outcome, usable_cells
from backend.information.pod import Decomposition, decompose
from backend.information.scores import ScoreSettings
from backend.information.transforms import power_normal, rank_normal, standardised
from backend.models.channels import Channel
from backend.models.priors import random_cells
from backend.protocols.timeline import Timeline
from backend.records import Array

DEFAULT_SAMPLES = 10_000
_SATURATION_MARGIN = 1.0  # nats below the estimator's ceiling


def paper_cells(channel: Channel, count: int, seed: int) -> Array:
    priors = list(channel.prior("paper").values())
    rng = np.random.default_rng([seed, 0])
    return random_cells(priors, count, rng, channel.has_plausible_rates)


def paper_grid(channel: Channel, timeline: Timeline, cuts_ms: Array | None = None) -> Grid:
    gates = channel.system.has_only_gates
    resolution = Resolution(4.0, 0.6 if gates else 0.4, min(1.0, channel.blank_ms / 4), gates)
    return quadrature_grid(timeline, resolution, 0.0, () if cuts_ms is None else cuts_ms.tolist())


def current_modes(
    channel: Channel, grid: Grid, cells: Array, modes: int, seed: int
) -> Decomposition:
    from_rest = not channel.customs.paper_prior

    def currents(part: slice) -> Array:
        return respond(channel, grid, cells[:, part], from_rest=from_rest, rough=True).current

    rng = np.random.default_rng([seed, 1])
    with np.errstate(all="ignore"):
        return decompose(currents, cells.shape[1], grid.weights_ms, modes, rng)


class _Sample(Struct, frozen=True):
    """The cells of one decomposition, transformed for the estimators."""

    estimators: Estimators
    parameters: Array

    @classmethod
    def of(cls, logs: Array, scores: Array, settings: ScoreSettings) -> "_Sample":
        rng = np.random.default_rng([settings.seed, 2])
        if settings.transform == "power":
            parameters, output = standardised(logs), power_normal(scores, rng)
        else:
            parameters, output = np.split(rank_normal(np.vstack([logs, scores]), rng), [len(logs)])
        return cls(Estimators(output, settings.neighbours), parameters)


def score_paper(
    channel: Channel, timeline: Timeline, settings: ScoreSettings, times_ms: Array
) -> Outcome:
    cells = paper_cells(channel, settings.samples or DEFAULT_SAMPLES, settings.seed)
    found = current_modes(
        channel, paper_grid(channel, timeline), cells, settings.modes, settings.seed
    )
    usable = usable_cells(channel, np.isfinite(found.scores).all(axis=0))
    count = len(channel.parameters)
    logs = np.log(np.abs(cells[:count, usable]))
    variances = logs.var(axis=1)
    # An estimate for a constant that the equations never use would be noise alone.
    system = channel.system
    used = graph.symbols_in([system.current, *(s for block in system.blocks for s in block.slopes)])
    has_effect = np.array([node in used for node in system.varied[:count]])

    sample = _Sample.of(logs, found.scores[:, usable], settings)
    mi = sample.estimators.mi(sample.parameters) * has_effect
    cmi = sample.estimators.cmi(sample.parameters) * np.outer(has_effect, has_effect)
    saturated_at = sample.estimators.ceiling - _SATURATION_MARGIN
    course = None
    if len(times_ms):
        # As in the paper's Fig. 7, each beginning of the protocol is a protocol of its own.
        grid, by_time = paper_grid(channel, timeline, times_ms), []
        for time in times_ms[:-1].tolist():
            early = current_modes(
                channel, grid.until(time), cells[:, usable], settings.modes, settings.seed
            )
            sample = _Sample.of(logs, np.nan_to_num(early.scores), settings)
            by_time.append(sample.estimators.mi(sample.parameters) * has_effect)
        course = time_course(times_ms, variances, np.stack([*by_time, mi], axis=1))
    return Outcome(
        summarise(channel.parameters, variances, mi, cmi, settings.eta, saturated_at),
        course,
        drawn=cells.shape[1],
        used=logs.shape[1],
        variance_explained=tuple(found.variance_explained.tolist()),
    )
