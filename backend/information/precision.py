"""The `precision` method: how well would a fit to the whole noisy recording pin each parameter?"""

import numpy as np

from backend.information.criteria import summarise, time_course
from backend.information.fisher import posterior_covariances
from backend.information.gaussian import gaussian_cmi, gaussian_mi
from backend.information.outcome import Outcome, usable_cells
from backend.information.recording import plan_recording
from backend.information.scores import ScoreSettings
from backend.models.channels import Channel
from backend.models.priors import even_cells, log_sd
from backend.protocols.timeline import Timeline
from backend.records import Array

DEFAULT_SAMPLES = 768  # for a sampling error under 3% in √EEV, even on Pr1 and Pr2
_LEAST_GROUPS = 16  # independent sets of even cells, whose scatter gives the sampling error
_LARGEST_GROUP = 256


def precision_cells(channel: Channel, count: int, seed: int) -> list[Array]:
    """Groups of (varied, cells). They depend on the prior and the seed, never on the protocol."""
    priors, rng = list(channel.prior("precision").values()), np.random.default_rng(seed)
    groups = max(min(_LEAST_GROUPS, count // 2), -(-count // _LARGEST_GROUP))
    pairs, odd = divmod(count, 2)
    sizes = [2 * len(share) for share in np.array_split(np.arange(pairs), groups)]
    sizes[-1] += odd
    return [even_cells(priors, size, rng) for size in sizes]


def score_precision(
    channel: Channel, timeline: Timeline, settings: ScoreSettings, times_ms: Array
) -> Outcome:
    recording = plan_recording(channel, timeline, settings.noise, times_ms[:-1])
    groups = precision_cells(channel, settings.samples or DEFAULT_SAMPLES, settings.seed)
    prior_sd = np.array([log_sd(prior) for prior in channel.prior("precision").values()])
    scored_sd = prior_sd[: len(channel.parameters)]
    wanted = times_ms if len(times_ms) else np.array([np.inf])
    mi_groups, cmi_groups, is_finite = [], [], []
    for cells in groups:
        found = posterior_covariances(
            channel, recording, cells, prior_sd, settings.noise.leak, wanted
        )
        with np.errstate(all="ignore"):
            mi = gaussian_mi(scored_sd, np.diagonal(found, axis1=2, axis2=3))
            cmi = gaussian_cmi(found[-1])
        usable = np.isfinite(mi).all(axis=(0, 2)) & np.isfinite(cmi).all(axis=(1, 2))
        is_finite.append(usable)
        if usable.any():
            mi_groups.append(mi[:, usable].mean(axis=1))
            cmi_groups.append(cmi[usable].mean(axis=0))
    usable = usable_cells(channel, np.concatenate(is_finite))
    by_time, variances = np.array(mi_groups), scored_sd**2
    return Outcome(
        summarise(
            channel.parameters, variances, by_time[:, -1], np.array(cmi_groups), settings.eta
        ),
        time_course(times_ms, variances, by_time) if len(times_ms) else None,
        drawn=len(usable),
        used=int(usable.sum()),
    )
