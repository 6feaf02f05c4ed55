import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import ionsight
from backend.regression.linear import literal_inverse, predictions, regress, z_scores
from tests.support import reference


def mean(scores):
    return np.mean(list(scores.values()))


def above(scores, bar):
    return sum(score > bar for score in scores.values())


@pytest.fixture
def regressed(cli):
    def run(model, *options):
        result = cli("regress", reference(f"myocytes/{model}-reference.csv"), "--json", *options)
        return json.loads(result.stdout)

    return run


def test_the_tnnp_table_gives_the_reference_values(regressed):
    found = regressed("tnnp2004")
    assert above(found["forward_r2"], 0.9) == 31
    assert found["forward_r2"]["tminmax_pause"] == pytest.approx(0.764, abs=0.002)
    assert found["reverse_r2"]["GNab"] == pytest.approx(0.272, abs=0.002)
    assert found["reverse_r2_held_out"]["GNab"] == pytest.approx(0.040, abs=0.002)
    means = {"reverse_r2": 0.913, "reverse_r2_held_out": 0.877, "kept_r2": 0.861}
    means |= {"kept_r2_held_out": 0.839, "rejected_r2": 0.606}
    assert {key: mean(found[key]) for key in means} == pytest.approx(means, abs=0.002)
    assert [above(found[key], 0.7) for key in ("reverse_r2", "kept_r2", "rejected_r2")] == [
        15,
        15,
        7,
    ]
    assert len(found["kept"]) == 16
    assert {"dVdtmax", "BCLalt"} < set(found["rejected"])


@pytest.mark.parametrize(
    ("model", "cells", "bar", "count", "held_out"),
    [
        ("bernus2002", 300, 0.7, 7, 0.876),
        ("lr1991", 262, 0.94, 6, 0.978),
        ("hund2004", 300, 0.9, 7, 0.957),
    ],
)
def test_the_other_tables_give_the_reference_values(regressed, model, cells, bar, count, held_out):
    found = regressed(model)
    assert (found["cells"], above(found["reverse_r2"], bar)) == (cells, count)
    assert mean(found["reverse_r2_held_out"]) == pytest.approx(held_out, abs=0.002)


def test_factors_that_are_not_chosen_do_not_become_outputs(regressed):
    found, whole = regressed("tnnp2004", "--parameters", "GNa,gca"), regressed("tnnp2004")
    assert found["outputs"] == whole["outputs"]
    assert found["reverse_r2"] == pytest.approx({n: whole["reverse_r2"][n] for n in ("GNa", "GCa")})


def test_a_subset_of_outputs_repeats_the_fit_from_those_kept(regressed):
    whole = regressed("lr1991")
    found = regressed("lr1991", "--outputs", ",".join(whole["kept"]))
    assert found["reverse_r2"] == pytest.approx(whole["kept_r2"])
    assert found["rejected"] == []


def test_fresh_cells_repeat_the_papers_counts():
    result = ionsight.regress(ionsight.population("tnnp2004", cells=300, seed=2010))
    assert (len(result.forward_r2), len(result.reverse_r2)) == (32, 16)
    assert above(result.forward_r2, 0.9) >= 27
    assert above(result.reverse_r2, 0.7) >= 12
    assert above(result.from_kept.scores(held_out=False), 0.7) >= 12


def test_the_literal_inverse_is_ill_conditioned(reference_cells):
    cells = reference_cells("tnnp2004")
    _, r2, condition = literal_inverse(cells.select(outputs=regress(cells).kept))
    assert (r2 > 0.7).sum() == 4
    assert condition == pytest.approx(1600, rel=0.05)


@given(st.integers(0, 1000), st.integers(1, 4), st.integers(1, 7), st.integers(20, 60))
def test_fits_agree_with_scikit_learn(made_up, seed, parameters, outputs, cells):
    rng = np.random.default_rng(seed + 1)
    mixing, noise = rng.normal(size=(parameters, outputs)), rng.normal(0, 0.1, (cells, outputs))
    data = made_up(lambda x: x @ mixing + noise, cells, parameters, seed)
    result, x, y = regress(data), z_scores(data.x), z_scores(data.y)
    folds = PredefinedSplit(np.arange(cells) % 10)
    for fit, given_columns, wanted in ((result.forward, x, y), (result.reverse, y, x)):
        model = LinearRegression().fit(given_columns, wanted)
        pooled = cross_val_predict(model, given_columns, wanted, cv=folds)
        assert fit.coefficients == pytest.approx(model.coef_.T, abs=1e-7)
        assert fit.r2_held_out == pytest.approx(r2_score(wanted, pooled, multioutput="raw_values"))
    shown = r2_score(data.x, np.log(predictions(data, "reverse")), multioutput="raw_values")
    assert shown == pytest.approx(result.reverse.r2_held_out)


def test_elimination_agrees_with_refitting_every_subset(reference_cells):
    data = reference_cells("bernus2002")
    left, removed = list(range(len(data.outputs))), []

    def score_without(column):
        y = data.y[:, [other for other in left if other != column]]
        return LinearRegression().fit(y, data.x).score(y, data.x)

    while len(left) > len(data.parameters):
        removed.append(max(left, key=score_without))
        left.remove(removed[-1])
    assert regress(data).rejected == tuple(data.output_names[column] for column in removed)


def test_an_output_that_is_the_sum_of_others_changes_nothing(made_up):
    def outputs(x):
        return np.sin(4 * x) + x[:, ::-1] ** 2

    plain = regress(made_up(outputs))
    summed = regress(made_up(lambda x: np.column_stack([outputs(x), outputs(x).sum(axis=1)])))
    assert summed.reverse_r2_held_out == pytest.approx(plain.reverse_r2_held_out)
    assert summed.from_kept.r2 == pytest.approx(plain.reverse.r2)
