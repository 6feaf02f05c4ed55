"""From MI and CMI to EEV and S1–S4 (Jennings et al. 2024, Eqs 14–19), with sampling errors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from backend.information.scores import Information, TimeCourse
from backend.records import Array

_NO_INFORMATION = 1e-9  # nats: what rounding alone can give
_Variances = tuple[float | None, ...]


def summarise(
    names: Sequence[str],
    log_variances: Array,
    mi_groups: Array,
    cmi_groups: Array,
    eta: float,
    saturated_at: float = math.inf,
) -> Information:
    """Combine estimates from independent groups of cells: (groups, P) and (groups, P, P).

    Estimates may fall below 0 by chance. They are shown as 0, but enter S1–S3 as they are, since
    clipping would bias the means.
    """
    mi, mi_error = _mean_and_error(mi_groups)
    cmi, cmi_error = _mean_and_error(cmi_groups)
    eev, eev_error = _eev_and_error(log_variances, mi, mi_error)
    worst = max(range(len(names)), key=lambda index: eev[index] or math.inf)
    lowest = int(mi.argmin())

    upper = np.triu_indices(len(names), 1)
    pairs = (
        cmi_groups[:, upper[0], upper[1]].mean(axis=1) if len(names) > 1 else 0 * mi_groups[:, 0]
    )
    s1, s2, s3 = _criteria(mi, pairs.mean(), eta).tolist()
    # S2 is not a mean, so the errors come from leaving out one group at a time.
    others = max(len(pairs) - 1, 1)
    without_each = _criteria(
        (mi_groups.sum(axis=0) - mi_groups) / others, (pairs.sum() - pairs) / others, eta
    )
    s1_error, s2_error, s3_error = (without_each.std(axis=1) * math.sqrt(others)).tolist()
    return Information(
        parameters=tuple(names),
        mi=tuple(np.maximum(mi, 0).tolist()),
        mi_error=tuple(mi_error.tolist()),
        saturated=tuple((mi >= saturated_at).tolist()),
        cmi=_rows(np.maximum(cmi, 0)),
        cmi_error=_rows(cmi_error),
        eev=eev,
        eev_error=eev_error,
        s1=s1,
        s1_error=s1_error,
        s2=s2,
        s2_error=s2_error,
        s3=s3,
        s3_error=s3_error,
        s4=eev[worst],
        s4_error=eev_error[worst],
        lowest_mi=max(float(mi[lowest]), 0.0),
        lowest_mi_error=float(mi_error[lowest]),
    )


def time_course(times_ms: Array, log_variances: Array, mi_groups: Array) -> TimeCourse:
    """`mi_groups` is (groups, times, P)."""
    mi, mi_error = _mean_and_error(mi_groups)
    by_time = (_eev_and_error(log_variances, *at) for at in zip(mi, mi_error, strict=True))
    eev, eev_error = zip(*by_time, strict=True)
    return TimeCourse(
        times_ms=tuple(times_ms.tolist()),
        mi=_rows(np.maximum(mi, 0)),
        mi_error=_rows(mi_error),
        eev=eev,
        eev_error=eev_error,
    )


def _eev_and_error(
    log_variances: Array, mi: Array, mi_error: Array
) -> tuple[_Variances, _Variances]:
    """Eq. 18. None where the MI is 0 within its error."""
    is_informed = mi > np.maximum(mi_error, _NO_INFORMATION)
    twice = 2 * mi.clip(_NO_INFORMATION, 300)
    eev = log_variances / np.expm1(twice)
    error = eev * 2 * mi_error / -np.expm1(-twice)
    eevs, errors = _rows(np.where(is_informed, [eev, error], np.array(None)))
    return eevs, errors


def _rows(matrix: Array) -> tuple[tuple[Any, ...], ...]:
    return tuple(map(tuple, matrix.tolist()))


def _mean_and_error(groups: Array) -> tuple[Array, Array]:
    return groups.mean(axis=0), groups.std(axis=0) / math.sqrt(max(len(groups) - 1, 1))


def _criteria(mi: Array, mean_cmi: Array, eta: float) -> Array:
    s1, s2 = mi.mean(axis=-1) - mean_cmi, mi.std(axis=-1)
    return np.array([s1, s2, s1 - eta * s2])
