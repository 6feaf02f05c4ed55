"""How uncertain a least-squares fit is when its residuals are correlated.

The covariance is the sandwich (JᵀJ)⁻¹·JᵀΣJ·(JᵀJ)⁻¹. In frequency, stationary noise is nearly
independent, so JᵀΣJ is a sum over bands: the residuals' power in each, times the band's part
of JᵀJ. Each band's power allows for the degrees of freedom that the fit took from it.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from backend.fitting.bins import Bins
from backend.records import Array

_MOST_BLOCKS = 4096  # the spectrum is resolved this far; all that is faster is one band
_LEAST_FREEDOM = 4  # of a band, after the fit has taken its share
_BAND_WIDTH = 0.4  # as a fraction of its lowest frequency
_Z = 1.959964  # the normal quantile of a 95% interval


class Uncertainty(Struct, frozen=True):
    """Of the logarithms of the parameters."""

    covariance: Array
    half_widths: Array  # of 95% intervals
    inflation: Array  # each SD over what independent residuals would give


def uncertainty(
    bins: Bins,
    sensitivities: Array,
    residuals: Array,
    shared_errors: Sequence[Array],
    tether: Array,
    least_variance: float,
) -> Uncertainty:
    """`sensitivities` is (bins, varied); `residuals` has each sample's.

    Each of `shared_errors` is one SD of an error in all the bins together. `tether` is the
    precision that the fit's pull towards the prior adds to each ln parameter.
    """
    variance = max(float(residuals @ residuals) / len(residuals), least_variance)
    weighted = sensitivities * bins.counts[:, None]
    curvature = sensitivities.T @ weighted
    scale = np.sqrt(np.diag(curvature) + variance * tether)
    scales = np.outer(scale, scale)
    scaled = (curvature + np.diag(variance * tether)) / scales
    inverse = np.linalg.inv(scaled + 1e-14 * np.eye(len(scale))) / scales

    parts, powers, freedoms = _bands(bins, weighted, residuals, curvature, inverse)
    shares = np.maximum(powers, least_variance)[:, None, None] * (inverse @ parts @ inverse)
    covariance = shares.sum(axis=0) + (variance * inverse * tether) @ (variance * inverse)
    for error in shared_errors:
        shift = inverse @ (error @ weighted)
        covariance += np.outer(shift, shift)
    variances = np.maximum(np.diag(covariance), 1e-300)
    # Satterthwaite's degrees of freedom: a variance that rests on few slow waves is itself unsure.
    fractions = np.diagonal(shares, axis1=1, axis2=2) / variances
    unsure = np.minimum((fractions**2 / freedoms[:, None]).sum(axis=0), 1.0)
    return Uncertainty(
        covariance,
        _student_quantile(unsure) * np.sqrt(variances),
        np.sqrt(variances / (variance * np.diag(inverse))),
    )


def _bands(
    bins: Bins, weighted: Array, residuals: Array, curvature: Array, inverse: Array
) -> tuple[Array, Array, Array]:
    """Each band's part of JᵀJ, the residuals' power in it, and that power's degrees of freedom."""
    count = len(residuals)
    blocks = min(_MOST_BLOCKS, 2 ** int(np.log2(count / 4)))
    edges = np.linspace(0, count, blocks + 1).round().astype(int)
    totals = np.vstack([np.zeros(len(curvature)), weighted.cumsum(axis=0)])
    bin_edges = np.append(bins.firsts, count)
    in_blocks = [np.diff(np.interp(edges, bin_edges, column)) for column in totals.T]
    series = np.array([*in_blocks, np.add.reduceat(residuals, edges[:-1])])
    # Hartley's transform is Fourier's in real numbers, with two for each frequency.
    spectrum = np.fft.fft(series / np.sqrt(np.diff(edges)), norm="ortho")
    order = np.argsort(np.abs(np.fft.fftfreq(blocks)), kind="stable")
    waves = (spectrum.real - spectrum.imag)[:, order].T
    of_sensitivities, of_residuals = waves[:, :-1], waves[:, -1]
    freedom = np.cumsum(1 - ((of_sensitivities @ inverse) * of_sensitivities).sum(axis=1))

    parts, squares, freedoms, first = [], [], [], 0
    while first < blocks:
        before = freedom[first - 1] if first else 0.0
        enough = int(np.searchsorted(freedom, before + _LEAST_FREEDOM)) + 1
        last = max(enough, round(first * (1 + _BAND_WIDTH)))
        if last > blocks or freedom[-1] - freedom[last - 1] < _LEAST_FREEDOM:
            last = blocks
        parts.append(of_sensitivities[first:last].T @ of_sensitivities[first:last])
        squares.append(of_residuals[first:last] @ of_residuals[first:last])
        freedoms.append(max(freedom[last - 1] - before, 1.0))
        first = last
    parts.append(curvature - sum(parts))
    squares.append(np.maximum(residuals @ residuals - sum(squares), 0.0))
    freedoms.append(count - blocks)
    return np.array(parts), np.array(squares) / freedoms, np.array(freedoms)


def _student_quantile(inverse_freedom: Array) -> Array:
    """Fisher's series for Student's t; within 0.5% from 3 degrees of freedom."""
    z = _Z
    terms = (
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (z**3 + z) / 4,
        z,
    )
    return np.polyval(terms, inverse_freedom)
