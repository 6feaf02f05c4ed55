"""The `precision` method: how well would a fit to the whole noisy recording pin each parameter?"""

from collections.abc import Iterator

import numpy as np

from backend.clamp.checks import require_ordinary_size
from backend.information.criteria import summarise, time_course
from backend.information.fisher import find_posterior
from backend.information.gaussian import gaussian_cmi, gaussian_mi
from backend.information.outcome import Outcome, require_enough
from backend.information.recording import Recording, plan_recording
from backend.information.scores import ScoreSettings
from backend.models.channels import Channel
from backend.models.priors import even_cells
from backend.protocols.timeline import Timeline
from backend.records import Array

DEFAULT_SAMPLES = 768  # for a sampling error under 3% in √EEV, even on Pr1 and Pr2
_LEAST_GROUPS = 16  # independent sets of even cells, whose scatter gives the sampling error
_LARGEST_GROUP = 256
_VALUES_AT_ONCE = 1_000_000  # of posteriors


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
    recording = plan_recording(channel, timeline, settings.noise, times_ms[:-1].tolist())
    groups = precision_cells(channel, settings.samples or DEFAULT_SAMPLES, settings.seed)
    require_ordinary_size(channel, groups[0])
    scored_sd = channel.prior_sd[: len(channel.parameters)]
    mi_groups, cmi_groups, is_finite = [], [], []
    for mi, cmi in _information_by_group(channel, recording, groups, scored_sd):
        usable = np.isfinite(mi).all(axis=(1, 2)) & np.isfinite(cmi).all(axis=(1, 2))
        is_finite.append(usable)
        if usable.any():
            mi_groups.append(mi[usable].mean(axis=0))
            cmi_groups.append(cmi[usable].mean(axis=0))
    usable = np.concatenate(is_finite)
    require_enough(channel, usable)
    by_time, variances = np.array(mi_groups), scored_sd**2
    return Outcome(
        summarise(
            channel.parameters, variances, by_time[:, -1], np.array(cmi_groups), settings.eta
        ),
        time_course(times_ms, variances, by_time) if len(times_ms) else None,
        usable,
    )


def _information_by_group(
    channel: Channel, recording: Recording, groups: list[Array], scored_sd: Array
) -> Iterator[tuple[Array, Array]]:
    """Each cell's MI, (cells, times, P), and CMI, (cells, P, P). Groups share a kernel's call."""
    values = groups[0].size * (len(scored_sd) + len(recording.last_slots))
    at_once = max(_VALUES_AT_ONCE // values, 1)
    for first in range(0, len(groups), at_once):
        together = groups[first : first + at_once]
        found = find_posterior(channel, recording, np.hstack(together))
        with np.errstate(all="ignore"):
            mi, cmi = gaussian_mi(scored_sd, found.variances), gaussian_cmi(found.covariances)
        ends = np.cumsum([cells.shape[1] for cells in together[:-1]], dtype=int)
        yield from zip(np.split(mi, ends), np.split(cmi, ends), strict=True)
