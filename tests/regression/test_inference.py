import json
from contextlib import suppress

import numpy as np
import pytest

import ionsight
from backend.cells.study import Study
from backend.errors import InputError
from backend.records import from_plain
from backend.regression.dataset import from_scale
from backend.regression.inverse import infer
from backend.regression.measurements import Measurement, expected_errors
from backend.regression.ranking import rank_experiments
from backend.regression.refit import refit_request
from ionsight.api.regression import dataset
from tasks.direct import run_job
from tasks.kinds.refit import KIND
from tests.support import reference

HEART_FAILURE = {
    "GK1": 0.51,
    "GKs": 0.5,
    "Gto": 0.64,
    "KNCX": 2,
    "KRyR": 3,
    "KSERCA": 0.5,
    "Kleak": 2,
}
METHODS = pytest.mark.parametrize("method", ["linear", "nonlinear"])


def failing_heart(tolerance):
    scales = {name: [factor] for name, factor in HEART_FAILURE.items()}
    return ionsight.population("hund2004", scales=scales, tolerance=tolerance)


@METHODS
def test_a_linear_gaussian_problem_gives_its_exact_posterior(made_up, method):
    mixing = np.array([[10.0, 4], [0, 8], [0, 0]])
    data = made_up(lambda x: x @ mixing, cells=20_000)
    covariance = np.linalg.inv(np.eye(3) / 0.15**2 + mixing @ mixing.T / 0.5**2)
    mean = covariance @ mixing @ [1.0, -0.5] / 0.5**2
    found = infer(data, [Measurement("V0", 1.0, 0.5), Measurement("v1", -0.5, 0.5)], method=method)
    assert np.log(list(found.factors.values())) == pytest.approx(mean, abs=0.004)
    assert [one.sd_ln for one in found.estimates] == pytest.approx(
        np.sqrt(np.diag(covariance)), rel=0.02
    )
    first = found.estimates[0]
    assert np.log(first.high / first.value) == pytest.approx(1.645 * first.sd_ln, rel=1e-3)
    assert [one.verdict for one in found.estimates] == ["constrained"] * 2 + ["not constrained"]


def test_only_the_nonlinear_inverse_undoes_a_quadratic(made_up):
    def outputs(x):
        return x + 0.8 * x * x[..., ::-1]

    truth = np.array([0.25, -0.2, 0.15])
    measured = [Measurement(f"V{i}", value, 0) for i, value in enumerate(outputs(truth))]
    errors = {
        method: np.abs(
            np.log(list(infer(made_up(outputs), measured, method=method).factors.values())) - truth
        ).max()
        for method in ("linear", "nonlinear")
    }
    assert errors["nonlinear"] < 1e-3 < 0.01 < errors["linear"]


@METHODS
@pytest.mark.parametrize(
    ("model", "noise"),
    [("tnnp2004", 0), ("tnnp2004", 1), ("bernus2002", 1), ("lr1991", 1), ("hund2004", 1)],
)
def test_intervals_cover_cells_from_outside_the_training_set(reference_cells, model, noise, method):
    data, rng = reference_cells(model), np.random.default_rng(0)
    errors, covered, outside = noise * expected_errors(data), [], []
    for fold in range(5):
        used = np.arange(data.cells) % 5 != fold
        training = data.subset(used)
        for factors, y in zip(data.factors[~used], data.y[~used], strict=True):
            noisy = from_scale(rng.normal(y, errors), data.outputs)
            measured = [
                Measurement(output.name, value, error, relative=output.logged)
                for output, value, error in zip(data.outputs, noisy, errors, strict=True)
            ]
            found = infer(training, measured, method=method)
            covered.append(
                [e.low < truth < e.high for e, truth in zip(found.estimates, factors, strict=True)]
            )
            outside.append(found.outside)
    assert 0.88 <= np.mean(covered) <= 0.93
    assert np.mean(covered, axis=0).min() >= 0.85  # three standard errors below 90%
    assert np.mean(outside) < 0.05


@pytest.mark.parametrize("cells", [10, 11, 14])
def test_the_fewest_cells_still_give_finite_intervals(made_up, cells):
    data = made_up(lambda x: x[:, :1] + x[:, 1:2] ** 2, cells=cells, parameters=6)
    found = infer(data, [Measurement("V0", 0.1, 0.01)])
    assert all(0 < one.sd_ln <= 0.3 for one in found.estimates)
    assert found.estimates[0].low < np.exp(0.1 - 0.15**2) < found.estimates[0].high


def test_a_cell_outside_the_population_gets_a_warning(made_up):
    data = made_up(lambda x: np.column_stack([x[:, 0], x[:, 0] + 0.05 * x[:, 1]]))

    def warnings(first, second):
        return infer(
            data, [Measurement("V0", first, 0.001), Measurement("V1", second, 0.001)]
        ).warnings

    assert warnings(0.1, 0.1) == ()
    assert "outside the population's range: V0" in warnings(2, 2)[0]
    assert warnings(0.1, -0.1)[0].startswith("Taken together")


def test_the_linear_inverse_misreads_heart_failure_and_says_so(reference_cells):
    found = ionsight.infer(
        reference_cells("hund2004"), failing_heart(1e-8), method="linear", exact=True
    )
    expected = [0.48, 1.21, 0.63, 2.14, 0.64, 0.71, 1.65]
    assert list(found.factors.values()) == pytest.approx(expected, abs=0.015)
    assert found.outside
    assert (found.distance, found.largest_distance) == pytest.approx((22, 15), abs=1)
    assert max(abs(row.simulated / row.measured - 1) for row in found.agreement) > 0.1


@METHODS
@pytest.mark.parametrize("tolerance", [None, 1e-8])
def test_the_refit_recovers_all_seven_heart_failure_factors(cli, tmp_path, tolerance, method):
    failing_heart(tolerance).to_csv(tmp_path / "cell.csv", index=False)
    table = reference("myocytes/hund2004-reference.csv")
    options = ["--measurements", tmp_path / "cell.csv", "--exact", "--refit", "--method", method]
    options += ["--workers", 2]
    found = json.loads(cli("infer", table, *options, "--json").stdout)
    assert found["parameters"] == pytest.approx(HEART_FAILURE, rel=0.05)
    assert found["method"] == "refit"
    for row in found["agreement"]:
        assert row["simulated"] == pytest.approx(row["measured"], rel=0.01)


@pytest.fixture(scope="module")
def paced_cells():
    return ionsight.population("lr1991", cells=60, beats=2, vary=["GNa", "GK"])


def test_a_refit_that_cannot_match_the_measurements_says_so(paced_cells):
    found = ionsight.infer(paced_cells, {"APD": (300, 1), "APD50": (340, 1)}, refit=True)
    assert "No cell was found that matches" in found.warnings[-1]


def test_a_table_from_other_experiments_is_not_simulated_as_if_it_were_standard(paced_cells):
    table = ionsight.population("lr1991", cells=60, beats=2, bcl_ms=500, vary=["Gsi", "GK"])
    assert ionsight.infer(table, {"APD": 300}).agreement[0].simulated == pytest.approx(
        300, rel=0.03
    )
    table.attrs.clear()
    guessed = ionsight.infer(table, {"APD": 300})
    assert guessed.agreement[0].simulated is None
    assert "lr1991 does not reproduce the table's APD" in guessed.warnings[-1]
    with pytest.raises(InputError, match="does not reproduce"):
        ionsight.infer(table, {"APD": 300}, refit=True)


def test_typed_and_filed_measurements_agree(cli, tmp_path, paced_cells):
    paced_cells.to_csv(tmp_path / "cells.csv", index=False)
    (tmp_path / "cell.csv").write_text(
        "Output;Value;Error\nAPD;360,5;1,5%\nVpeak;41;0,5\nVrest;-84;\n"
    )
    typed = ["-m", "APD=360.5:1.5%", "-m", "Vpeak=41±0.5", "-m", "Vrest=-84"]
    command = ["infer", tmp_path / "cells.csv", "--model", "lr1991", "--beats", 2]
    filed = json.loads(cli(*command, "--measurements", tmp_path / "cell.csv", "--json").stdout)
    assert filed == json.loads(cli(*command, *typed, "--json").stdout)
    assert [row["error"] for row in filed["agreement"]] == pytest.approx([5.4075, 0.5, 1])
    assert "90% interval" in cli(*command, *typed).stdout


@pytest.mark.parametrize(
    ("measurements", "sentence"),
    [
        ({}, "at least one output"),
        ({"APD90": 300}, "no output called 'APD90'"),
        ({"APD": -3}, "APD is positive in every cell"),
        ({"APD": float("nan")}, "not a number"),
        ({"APD": (300, -1)}, "must be 0 or more"),
        ({"APD": (300, "a bit")}, "The error of APD is 'a bit'"),
        ({"Vpeak": 1e300}, "value of Vpeak is out of all proportion"),
        ({"Vpeak": (40, 1e300)}, "error of Vpeak is out of all proportion"),
        ({"APD": (1e-300, 1)}, "error of APD is out of all proportion"),
        ({"APD": 300, "apd": 310}, "given twice"),
    ],
)
def test_bad_measurements_name_the_cause(paced_cells, measurements, sentence):
    with pytest.raises(InputError, match=sentence):
        ionsight.infer(paced_cells, measurements)


@METHODS
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [1e-300, 1e-9, 0.36, 3.6e5, 1e12, 1e20])
def test_a_value_in_the_wrong_unit_gives_a_warning_and_finite_numbers(paced_cells, method, value):
    found = ionsight.infer(paced_cells, {"APD": (value, 0), "Vpeak": (value, 0)}, method=method)
    assert found.outside
    assert np.isfinite([[one.low, one.value, one.high] for one in found.estimates]).all()


@pytest.mark.filterwarnings("error")
def test_any_finite_measurements_give_a_result_or_a_refusal(paced_cells):
    data, rng, results = dataset(paced_cells), np.random.default_rng(0), 0
    for _ in range(100):
        values = data.values[0] * 10.0 ** rng.choice([0, 0, -30, 9, 15, 18, 30], len(data.outputs))
        errors = rng.choice([0, 1e-300, 1, 1e18], len(values))
        measured = list(map(Measurement, data.output_names, values.tolist(), errors.tolist()))
        with suppress(InputError):
            found = infer(data, [measured[at] for at in rng.permutation(len(values))[:2]])
            assert np.isfinite([[one.low, one.high] for one in found.estimates]).all()
            results += 1
    assert results > 30


def test_the_information_of_a_direct_measurement_is_exact(made_up):
    data = made_up(lambda x: 10 * x, cells=20_000, experiments=["first", "blunt", "sharp"])
    ranking = rank_experiments(data, errors={"V1": 3.0, "V2": 0.5})
    assert [(plan.experiment, plan.best_for) for plan in ranking.additions] == [
        ("sharp", "P2"),
        ("blunt", "P1"),
    ]
    noise = np.array([0.1, 0.3, 0.05])  # in ln factor
    assert ranking.everything.information.eev == pytest.approx(noise**2, rel=0.01)
    assert ranking.everything.information.mi == pytest.approx(
        np.log1p((0.15 / noise) ** 2) / 2, rel=0.02
    )
    assert ranking.additions[0].gain == pytest.approx(0.9 / 3, rel=0.01)


def test_the_pause_adds_most_to_plain_pacing(reference_cells):
    ranking = rank_experiments(reference_cells("tnnp2004"))
    explained = {plan.experiment: plan.explained for plan in ranking.additions}
    expected = {"pause": 0.43, "restitution": 0.36, "hypo": 0.36, "hyper": 0.36, "alternans": 0.34}
    assert ranking.additions[0].experiment == "pause"
    assert ranking.measured.explained == pytest.approx(0.33, abs=0.03)
    assert {name: explained[name] for name in expected} == pytest.approx(expected, abs=0.03)


def test_the_refits_intervals_cover_noisy_cells_from_outside_the_training_set():
    training, fresh = (
        ionsight.population("lr1991", cells=100, seed=seed, beats=1, sd=0.1) for seed in (0, 1)
    )
    data, tested, rng = dataset(training), dataset(fresh), np.random.default_rng(0)
    study, errors, covered = from_plain(training.attrs["study"], Study), expected_errors(data), []
    for factors, y in zip(tested.factors, tested.y, strict=True):
        noisy = from_scale(rng.normal(y, errors), data.outputs).tolist()
        measured = tuple(map(Measurement, data.output_names, noisy))
        request = refit_request(data, study, measured, infer(data, measured, method="linear"))
        found = run_job(KIND, request).inference.estimates
        covered += [one.low < truth < one.high for one, truth in zip(found, factors, strict=True)]
    assert 0.85 <= np.mean(covered) <= 0.95
