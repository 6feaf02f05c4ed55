"""MI and CMI where prior and posterior are Gaussian in the logarithms of the parameters."""

from collections.abc import Sequence

import numpy as np

from backend.information.criteria import summarise
from backend.information.scores import Information
from backend.records import Array


def gaussian_mi(prior_sd: Array, variances: Array) -> Array:
    """½ ln(σ²/Cii), with parameters along the last axis."""
    return 0.5 * np.log(prior_sd**2 / variances)


def gaussian_cmi(covariances: Array) -> Array:
    """−½ ln(1 − ρij²), with 0 on the diagonal, for (..., P, P)."""
    variances = np.diagonal(covariances, axis1=-2, axis2=-1)
    squared = covariances**2 / (variances[..., :, None] * variances[..., None, :])
    return -0.5 * np.log1p(-np.minimum(squared, 1 - 1e-15)) * (1 - np.eye(variances.shape[-1]))


def posterior_information(
    names: Sequence[str], prior_sd: Array, covariances: Array, eta: float = 1.0
) -> Information:
    """Average over independent cells, each with its posterior covariance: (cells, P, P)."""
    mi = gaussian_mi(prior_sd, np.diagonal(covariances, axis1=1, axis2=2))
    return summarise(names, prior_sd**2, mi, gaussian_cmi(covariances), eta)
