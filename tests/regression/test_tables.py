"""Tables as people save them, and tables that cannot be regressed."""

import json

import numpy as np
import pandas as pd
import pytest

import ionsight


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = rng.normal(0, 0.15, (60, 2))
    y = x @ [[0.1, 1, 3], [-0.5, -4, 1]] + rng.normal(0, 0.02, (60, 3))
    factors = {"GNa": np.exp(x[:, 0]), "GK": np.exp(x[:, 1])}
    outputs = {"APD": 300 * np.exp(y[:, 0]), "Vrest": y[:, 1] - 85, "Vpeak": y[:, 2] + 35}
    return pd.DataFrame(factors | outputs | {"status": "ok"})


@pytest.fixture
def run(cli, tmp_path):
    def regress(table, *options, **saving):
        path = tmp_path / "cells.csv"
        path.write_text(
            table if isinstance(table, str) else table.to_csv(**{"index": False} | saving)
        )
        return cli("regress", path, "--json", *options)

    return regress


def scores(result):
    assert result.exit_code == 0, result.stderr
    found = json.loads(result.stdout)
    return {name.lower(): r2 for name, r2 in (found["reverse_r2"] | found["forward_r2"]).items()}


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv(sep=";", decimal=",", index=False),
        lambda frame: frame.to_csv(),
        lambda frame: frame.to_csv(index=False).upper(),
        lambda frame: frame.to_csv(index=False).lower(),
        lambda frame: "My cells\n\n" + frame.to_csv(index=False) + ",,,,,\n",
        lambda frame: frame[["APD", "GK", "status", "Vrest", "GNa", "Vpeak"]].to_csv(index=False),
        lambda frame: frame.rename(columns={"APD": "APD (ms)"}).to_csv(index=False),
        lambda frame: frame.assign(number=range(1, 61), donor="left").to_csv(index=False),
        lambda frame: frame.drop(columns="status").to_csv(index=False),
    ],
)
def test_a_table_saved_another_way_gives_the_same_result(run, frame, save):
    assert scores(run(save(frame))) == pytest.approx(scores(run(frame)))


@pytest.mark.parametrize(
    ("extra", "note"),
    [
        (lambda frame: 7.0, "Left out for being constant: V20."),
        (lambda frame: frame.Vrest, "V20 repeats Vrest"),
        (lambda frame: frame.Vrest / 1000, "V20 repeats Vrest"),
        (lambda frame: np.nan, "Left out for having no values: V20."),
    ],
)
def test_a_column_that_says_nothing_is_left_out_with_a_note(run, frame, extra, note):
    result = run(frame.assign(V20=extra(frame)))
    assert scores(result) == pytest.approx(scores(run(frame)))
    assert note in result.stderr


def test_failed_and_incomplete_cells_are_counted_and_left_out(run, frame):
    whole = scores(run(frame.drop(index=[3, 4, 9])))
    frame.loc[[3, 4], "status"], frame.loc[9, "APD"] = "no_capture:hypo", np.nan
    result = run(frame)
    assert scores(result) == pytest.approx(whole)
    assert "2 of 60 cells (2 no_capture:hypo)" in result.stderr
    assert "missing values: 1 of 60" in result.stderr


def test_unfamiliar_columns_need_their_parameters_named(run, frame):
    table = frame.set_axis(["a", "b", "length", "v_low", "v_high", "status"], axis=1)
    assert "Cannot tell which columns" in run(table).stderr
    found = scores(run(table, "--parameters", "a,b"))
    assert list(found.values()) == pytest.approx(list(scores(run(frame)).values()))


@pytest.mark.parametrize(
    ("damage", "options", "sentence"),
    [
        (lambda frame: frame.head(4), [], "There are 4 usable cells, but regression between"),
        (lambda frame: frame.assign(status="no_dome:base"), [], "Only 0 of 60 cells are usable"),
        (lambda frame: frame.assign(APD=frame.APD * 1e200), [], "The values of APD reach"),
        (lambda frame: frame.assign(GNa=1, GK=1), [], "No parameter varies"),
        (lambda frame: frame.assign(GK=frame.GK - 1), [], "The parameter GK is -"),
        (lambda frame: frame.assign(APD=["long", *frame.APD[1:]]), [], "'long' in column 'APD'"),
        (
            lambda frame: frame.rename(columns={"GK": "RMP"}).assign(RMP=-frame.APD),
            [],
            "Cannot tell",
        ),
        (lambda frame: frame.rename(columns={"Vpeak": "Vrest"}), [], "2 different columns called"),
        (lambda frame: frame, ["--parameters", "GKr"], "no column called 'GKr'"),
        (lambda frame: frame, ["--outputs", "GNa"], "both a parameter and an output"),
    ],
)
def test_a_table_that_cannot_be_used_names_the_cause(run, frame, damage, options, sentence):
    result = run(damage(frame), *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert sentence in result.stderr


def test_fewer_cells_than_outputs_is_refused(frame):
    noise = np.random.default_rng(1).normal(size=(60, 70))
    wide = frame.join(pd.DataFrame(noise).add_prefix("V_"))
    with pytest.raises(ionsight.InputError, match=r"60 usable cells.*73 outputs needs at least 84"):
        ionsight.regress(wide)
