"""Rates that are read from a table, against NumPy on the original expressions."""

import numpy as np
import pytest

from backend.engine import graph
from backend.engine.builder import Builder
from backend.engine.derivatives import differentiate
from backend.engine.graph import exp
from backend.engine.kernels import kernel
from backend.engine.singularities import avoid_singularities
from backend.engine.tabulation import TabulatedRates

V, GATE = graph.symbol("V"), graph.symbol("gate")
GATES = [(1 / (1 + exp((V + 7 * n) / 6)) - GATE) * (2 + exp(V / (20 + n))) for n in range(6)]
AWKWARD = {
    "a jump at a whole number": graph.select(V < -40, exp(V / 7), 1 / (1 + exp(V / 11))),
    "a jump within an interval": graph.select(V < -40.3, exp(V / 7), 1 / (1 + exp(V / 11))),
    "a kink": exp(-abs(V - 12.5) / 30),
    "a steep slope": 1 / (1 + exp((V + 3) / 0.7)),
    "a narrow bell": exp(-((V + 20.5) ** 2) / 0.5),
    "zero over zero": GATE * (V + 47.13) / (1 - exp(-(V + 47.13) / 10)),
    "a pole": GATE / (1 - exp((V - 33.3) / 15)),
}


@kernel
def tabulated(k, rates, lanes):
    voltages, out, count = k.array("voltages"), k.array("out"), k.scalar("count")
    table = TabulatedRates(k, rates, V)
    slopes = table.jacobian([V]).values()
    with k.loop(0, count, lanes) as i:
        voltage = voltages.load(i, lanes)
        scope = {V: voltage, GATE: voltage.like(2.0), **table.read(voltage, slopes=True)}
        for row, value in enumerate(k.evaluate([*table.rates, *slopes], scope, lanes)):
            out[row * count + i] = value


def values_and_slopes(rates, voltages, lanes=4):
    out = np.empty((2, len(rates), len(voltages)))
    tabulated(rates, lanes)(voltages=voltages, out=out, count=len(voltages))
    return out


@pytest.mark.parametrize("lanes", [1, 4, 8])
def test_values_and_slopes_equal_those_of_the_formulas(lanes):
    rates = avoid_singularities([*GATES, *AWKWARD.values()], V, {GATE: 2.0})
    anywhere = np.random.default_rng(0).uniform(-200, 200, 4000)
    voltages = np.r_[anywhere, -40.001, -39.999, -40.31, -40.29, 12.49, -20.4, -47.12, 33.31]
    values, slopes = values_and_slopes(rates, voltages, lanes)
    at = {V: voltages, GATE: 2.0}
    np.testing.assert_allclose(values, graph.evaluate(rates, at), rtol=2e-8, atol=1e-100)
    errors = np.abs(slopes - graph.evaluate(differentiate(rates, V), at))
    assert np.all(errors <= 2e-6 * (np.abs(values) + np.abs(slopes)) + 1e-100)


def test_no_exponential_of_voltage_is_left_to_compute():
    rates = TabulatedRates(Builder(), [*GATES, AWKWARD["zero over zero"]], V).rates
    assert not {node.op for node in graph.in_order(rates)} & {"exp", "reciprocal"}


def test_a_voltage_beyond_the_table_gives_nan():
    voltages = np.array([-200.1, 200.1, -1e300, 1e300, -np.inf, np.inf, np.nan, 0])
    values, _ = values_and_slopes(GATES, voltages)
    assert np.isnan(values[:, :-1]).all()
    assert np.isfinite(values[:, -1]).all()
