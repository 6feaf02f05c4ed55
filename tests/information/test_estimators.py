"""The estimators against exact Gaussian answers, ennemi and a direct count."""

from itertools import combinations

import ennemi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import digamma

from backend.information.criteria import summarise
from backend.information.estimators import Estimators
from backend.information.transforms import power_normal, rank_normal


def linear_gaussian(size, seed):
    """Four parameters seen through two noisy outputs, and the exact posterior covariance."""
    rng = np.random.default_rng(seed)
    mixing = np.array([[1.0, 0.8, 0.0, 0.0], [0.0, 0.5, 0.7, 0.0]])
    parameters = rng.standard_normal((4, size))
    output = mixing @ parameters + 0.5 * rng.standard_normal((2, size))
    posterior = np.linalg.inv(np.eye(4) + mixing.T @ mixing / 0.25)
    return parameters, output / output.std(axis=1, keepdims=True), posterior


def ranked_mi(x, y, k=5):
    x, y = rank_normal(np.array([x, y]), np.random.default_rng(0))
    estimators = Estimators(y[None], k)
    return estimators.mi(x[None]), estimators.ceiling


@pytest.mark.parametrize("size", [10_000, 40_000])
def test_gaussian_answers(size):
    parameters, output, posterior = linear_gaussian(size, 0)
    estimators = Estimators(output, 5)
    variances = np.diag(posterior)
    squared = posterior**2 / np.outer(variances, variances) * (1 - np.eye(4))
    mi, cmi = estimators.mi(parameters).mean(axis=0), estimators.cmi(parameters).mean(axis=0)
    np.testing.assert_allclose(mi, -0.5 * np.log(variances), atol=0.02)
    np.testing.assert_allclose(cmi, -0.5 * np.log1p(-squared), atol=0.02)


def test_agreement_with_ennemi():
    parameters, output, _ = linear_gaussian(3000, 1)
    first, second = parameters[:2]
    options = {"k": 5, "preprocess": False}
    mi = Estimators(output[:1], 5).mi(parameters).mean(axis=0)
    np.testing.assert_allclose(
        mi, ennemi.estimate_mi(output[0], parameters.T, **options)[0], atol=1e-4
    )
    cmi = Estimators(output, 5).cmi(parameters).mean(axis=0)[0, 1]
    assert cmi == pytest.approx(
        ennemi.estimate_mi(first, second, cond=output.T, **options)[0, 0], abs=1e-4
    )


@given(
    st.integers(0, 999),
    st.integers(20, 300),
    st.sampled_from([(1, 1, 3), (3, 5, 8), (5, 2, 11)]),
)
def test_equal_to_a_direct_count(seed, size, shape):
    dimensions, k, count = shape
    rng = np.random.default_rng(seed)
    variables = rng.standard_normal((count, size)).astype(np.float32)
    output = (rng.standard_t(3, (dimensions, size)) + variables[0]).astype(np.float32)
    apart = np.abs(variables[:, :, None] - variables[:, None, :]) + np.diag([np.inf] * size)
    in_z = np.abs(output[:, :, None] - output[:, None, :]).max(axis=0) + np.diag([np.inf] * size)

    def term(distances, joint):
        return digamma((distances < np.sort(joint, axis=1)[:, k - 1 : k]).sum(axis=1) + 1).mean()

    a, b = apart[1], apart[-1]
    az, bz = np.maximum(a, in_z), np.maximum(b, in_z)
    joint = np.maximum(az, b)
    estimators = Estimators(output, k)
    assert estimators.mi(variables).mean(axis=0)[-1] == pytest.approx(
        digamma(k) + digamma(size) - term(b, bz) - term(in_z, bz), abs=1e-9
    )
    assert estimators.cmi(variables).mean(axis=0)[1, -1] == pytest.approx(
        digamma(k) + term(in_z, joint) - term(az, joint) - term(bz, joint), abs=1e-9
    )


def test_many_variables_give_what_each_pair_gives_alone():
    rng = np.random.default_rng(5)
    variables = rng.standard_normal((27, 200))
    estimators = Estimators(variables[:2] + rng.standard_normal((2, 200)), 5)
    mi, cmi = estimators.mi(variables), estimators.cmi(variables)
    for pair in map(list, combinations(range(27), 2)):
        np.testing.assert_allclose(mi[:, pair], estimators.mi(variables[pair]), atol=1e-12)
        alone = estimators.cmi(variables[pair])[:, 0, 1]
        np.testing.assert_allclose(cmi[:, *pair], alone, atol=1e-12)


def stated_over_scatter(*names):
    results = []
    for seed in range(400):
        parameters, output, _ = linear_gaussian(1000, seed)
        normal = rank_normal(np.vstack([parameters, output]), np.random.default_rng(0))
        estimators = Estimators(normal[4:], 5)
        mi, cmi = estimators.mi(normal[:3]), estimators.cmi(normal[:3])
        results.append(summarise("abc", np.ones(3), mi, cmi, eta=1))
    for name in names:
        scatter = np.std([getattr(result, name) for result in results], axis=0, ddof=1)
        stated = np.mean([getattr(result, f"{name}_error") for result in results], axis=0)
        yield stated / np.where(scatter > 0, scatter, np.nan)


def test_stated_errors_match_the_scatter_between_samples():
    mi, *criteria = stated_over_scatter("mi", "s1", "s2", "s3")
    np.testing.assert_allclose([*mi, *criteria], 1, atol=0.15)


def test_a_cmi_from_few_of_the_points_has_little_shared_variance(monkeypatch):
    monkeypatch.setattr("backend.information.estimators._ALL_POINTS_UP_TO", 10)
    (cmi,) = stated_over_scatter("cmi")
    assert cmi[0, 1] == pytest.approx(1, abs=0.15)


def test_ties_and_a_constant_output():
    x, y = (
        np.random.default_rng(2).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 5000).T.round(1)
    )
    assert ranked_mi(x, y)[0].mean() == pytest.approx(0.83, abs=0.03)
    assert ranked_mi(x, np.zeros(5000))[0].mean() == pytest.approx(0, abs=0.02)


def test_an_output_equal_to_the_parameter_is_flagged_as_saturated():
    x = np.random.default_rng(3).standard_normal(10_000)
    groups, ceiling = ranked_mi(x, x, k=3)
    result = summarise(["x"], np.ones(1), groups, np.zeros((len(groups), 1, 1)), 1, ceiling - 1)
    assert result.mi[0] == pytest.approx(digamma(10_000) - digamma(3), abs=0.01)
    assert result.saturated == (True,)


def test_the_power_transform_undoes_a_cube():
    rng = np.random.default_rng(4)
    normal = rng.standard_normal((1, 20_000))
    np.testing.assert_allclose(power_normal(normal**3, rng), normal, atol=0.1)


def test_criteria_follow_the_papers_equations():
    mi, cmi = np.array([0.5, 0.2, -0.01]), np.array([[0, 0.1, 0.2], [0.1, 0, 0.3], [0.2, 0.3, 0]])
    result = summarise("abc", np.array([4.0, 1, 1]), mi[None], cmi[None], eta=2)
    assert (result.s1, result.s2) == pytest.approx((0.23 - 0.2, np.std(mi)))
    assert result.s3 == pytest.approx(result.s1 - 2 * result.s2)
    assert result.eev[:2] == pytest.approx((4 / (np.e - 1), 1 / (np.exp(0.4) - 1)))
    assert (result.mi[2], result.lowest_mi, result.eev[2], result.s4) == (0, 0, None, None)
