"""Compiled graphs against NumPy, and symbolic derivatives against differences."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.engine import graph
from backend.engine.builder import LANES
from backend.engine.derivatives import adjoints, differentiate
from backend.engine.kernels import kernel
from backend.engine.rodas import rodas_step
from backend.engine.singularities import avoid_singularities
from backend.engine.sparse import SparseLU
from backend.engine.tabulation import TabulatedRates
from backend.engine.values import F64

X, Y = graph.symbol("x"), graph.symbol("y")


@kernel
def pointwise(k, node, digits):
    x, y, out, count = k.array("x"), k.array("y"), k.array("out"), k.scalar("count")
    k.digits = digits
    with k.loop(0, count, LANES) as i:
        out[i] = k.evaluate([node], {X: x.load(i, LANES), Y: y.load(i, LANES)})[0]


def compiled(node, x, y=0.0, digits=15):
    x, y = (np.array(values, dtype=float) for values in np.broadcast_arrays(x, y))
    out = np.empty_like(x)
    pointwise(node, digits)(x=x, y=y, out=out, count=len(x))
    return out


@pytest.mark.parametrize("digits", [6, 9, 15])
def test_exp_and_log_keep_their_digits(digits):
    x = np.random.default_rng(0).uniform(-700, 700, 4000)
    tolerance = 10.0**-digits
    np.testing.assert_allclose(compiled(graph.exp(X), x, digits=digits), np.exp(x), rtol=tolerance)
    y = np.exp(np.append(x, x / 1000))
    np.testing.assert_allclose(compiled(graph.log(X), y, digits=digits), np.log(y), rtol=tolerance)


def test_special_values_of_log_and_pow():
    x = np.array([0, -1, np.inf, np.nan, 1, -2, -2, 0])
    y = np.array([2, 3, 0, 1, 7, 0.5, 2, 0])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(compiled(graph.log(X), x), np.log(x))
        np.testing.assert_allclose(compiled(X**Y, x, y), x**y, atol=1e-300)


def expressions():
    def grow(inner):
        unary = st.sampled_from([
            lambda a: -a, lambda a: a**3, lambda a: (2 + a * a) ** -1.5, lambda a: 2.5 * a,
            lambda a: graph.exp(graph.apply("sin", a)), lambda a: graph.log(1 + a * a),
            lambda a: graph.apply("acos", 0.5 * graph.apply("cos", a)),
            lambda a: graph.apply("tan", 0.5 * graph.apply("atan", a)),
            lambda a: graph.apply("asin", 1 / (2 + abs(a + 0.123))),
        ])  # fmt: skip
        binary = st.sampled_from([
            lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b,
            lambda a, b: a / (1 + b * b), lambda a, b: (1 + a * a) ** graph.apply("sin", b),
            lambda a, b: graph.select((X < 0.3) | ~(Y >= -0.2), a, b),
        ])  # fmt: skip
        return st.builds(lambda f, a: f(a), unary, inner) | st.builds(
            lambda f, a, b: f(a, b), binary, inner, inner
        )

    return st.recursive(st.sampled_from([X, Y, X * Y, graph.constant(0.7)]), grow, max_leaves=8)


POINTS = dict(zip((X, Y), np.random.default_rng(1).uniform(-1, 1, (2, 16)), strict=True))


@given(expressions())
def test_compiled_code_equals_numpy(node):
    expected = graph.evaluate([node], POINTS)[0]
    np.testing.assert_allclose(compiled(node, POINTS[X], POINTS[Y]), expected, 1e-10, 1e-12)


@given(expressions())
def test_both_modes_of_derivative_equal_differences(node):
    ahead, behind = (graph.evaluate([node], POINTS | {X: POINTS[X] + h})[0] for h in (1e-6, -1e-6))
    for derivative in (differentiate([node], X), adjoints([node], [1.0], [X])):
        found = graph.evaluate(derivative, POINTS)[0]
        np.testing.assert_allclose(found, (ahead - behind) / 2e-6, 1e-5, 1e-6)


def test_simplifying_keeps_the_value():
    def formula(x, y):
        return -(2 * -x) * (3 * (0.5 * -y)) - (-x) + (0 - y) * -x + (-y) + 1 / (1 / x) + y**-2

    found = graph.evaluate([formula(X, Y)], POINTS)[0]
    np.testing.assert_allclose(found, formula(*POINTS.values()))
    assert graph.exp(X * Y + 1) is graph.exp(1 + Y * X)


@pytest.mark.parametrize("exponent", [-(X + 47.13) / 10, -0.1 * X - 4.713])
def test_zero_over_zero_gives_its_limit(exponent):
    (rate,) = avoid_singularities([Y * (X + 47.13) / (1 - graph.exp(exponent))], X, {Y: 1.0})
    voltages = -47.13 + np.array([0, 1e-14, -1e-9, 1e-6, -1e-5, -2e-5, 1e-5, 3e-5])
    np.testing.assert_allclose(compiled(rate, voltages, 0.32), 3.2, rtol=3e-6)
    np.testing.assert_allclose(compiled(differentiate([rate], X)[0], voltages, 0.32), 0.16, 0.005)


@given(st.integers(0, 10_000))
def test_sparse_factors_solve_like_dense_ones(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(9, 9)) * (rng.random((9, 9)) < 0.3) + 9 * np.eye(9)
    right = rng.normal(size=9)
    entries = {index: value for index, value in np.ndenumerate(matrix) if value}
    np.testing.assert_allclose(SparseLU(entries, 9).solve(right), np.linalg.solve(matrix, right))


def test_known_column_sums_keep_every_digit_of_a_stiff_chain():
    rng = np.random.default_rng(0)
    rates = {(i, j): 10.0 ** rng.uniform(-3, 17) for i, j in permutations(range(5), 2) if i * j < 5}
    exact = {at: -Fraction(rate) for at, rate in rates.items()}
    exact |= {(n, n): 1 - sum(x for (_, j), x in exact.items() if j == n) for n in range(5)}
    expected = np.array(SparseLU(exact, 5).solve([Fraction(1), 0, 0, 0, 0]), float)
    rounded = {at: float(entry) for at, entry in exact.items()}
    found = SparseLU(rounded, 5, column_sum=1.0).solve([1.0, 0, 0, 0, 0])
    np.testing.assert_allclose(found, expected, rtol=1e-14)
    assert sum(found) == pytest.approx(1, abs=1e-14)


@kernel
def one_rodas_step(k):
    """y' = −2·t·y², with t as the second state, from t = 0.5 on the solution 1/(1 + t²)."""
    steps, out = k.array("steps"), k.array("out")
    start = {Y: k.constant(0.8, F64, LANES), X: k.constant(0.5, F64, LANES)}
    rates = TabulatedRates(k, [-2 * X * Y * Y, graph.ONE], Y)
    taken = rodas_step(k, rates, start, {}, steps.load(0, LANES))
    out[0], out[LANES] = taken.end[0], taken.between(0, start[Y], 0.5)


def test_rodas_has_order_four_and_dense_output():
    steps, out = np.resize([0.04, 0.02], LANES), np.empty((2, LANES))
    one_rodas_step()(steps=steps, out=out)
    errors = np.abs(out[0] - 1 / (1 + (0.5 + steps) ** 2))
    assert np.log2(errors[0] / errors[1]) > 4.7
    np.testing.assert_allclose(out[1], 1 / (1 + (0.5 + steps / 2) ** 2), atol=1e-6)
