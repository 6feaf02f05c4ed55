"""`pace` and `population`, as commands and as functions."""

import json

import numpy as np
import pandas as pd
import pytest

import ionsight
from backend.models.choice import Uniform
from tests.cells.toy_models import PASSIVE


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.csv"


def test_pace_writes_the_last_beat_and_names_its_rule(cli, out):
    result = cli("pace", "tnnp2004", "--beats", 3, "--bcl", 500, "--dt", 0.1, "-o", out, "--json")
    table, paced = pd.read_csv(out), ionsight.pace("tnnp2004", beats=3, bcl_ms=500, dt_ms=0.1)
    assert list(table.columns) == ["time_ms", "voltage_mV", "calcium"]
    assert (len(table), table.time_ms.iloc[-1]) == (5000, 499.9)
    np.testing.assert_allclose(table.voltage_mV, paced.voltage_mV, rtol=1e-6)
    summary = json.loads(result.stdout)
    assert summary["outputs"] == paced.outputs
    assert "90%" in summary["apd_rule"]
    assert "Not settled" in cli("pace", "tnnp2004", "--beats", 3, "-o", out).stdout


def test_a_drug_prolongs_the_action_potential(cli, out):
    drugged = json.loads(cli("pace", "lr1991", "--block", "GK=0.3", "-o", out, "--json").stdout)
    smaller = ionsight.population("lr1991", scales={"GK": [0.7]}, beats=10)
    assert drugged["outputs"]["APD"] == pytest.approx(smaller.APD[0], abs=0.2)
    assert smaller.APD[0] > 380
    for pacing in (["--beats", 10], []):
        cli(
            "population", "lr1991", "--cells", 1, "--sd", 0, "--block", "GK=0.3", *pacing, "-o", out
        )
        assert pd.read_csv(out).APD[0] == pytest.approx(smaller.APD[0])


def test_an_uploaded_model_shows_what_was_found(cli, tmp_path, out):
    model = tmp_path / "passive.mmt"
    model.write_text(PASSIVE)
    result = cli("population", model, "--cells", 3, "--beats", 1, "-o", out)
    assert "c.i_stim, -125 A/F for 1 ms" in result.stderr
    table = pd.read_csv(out)
    np.testing.assert_allclose(table.APD, 0.64 + 100 * np.log(10) / table.g_leak, atol=0.1)


def test_command_and_function_give_the_same_population(cli, out):
    result = cli("population", "lr1991", "--cells", 70, "--seed", 2, "--workers", 1, "-o", out)
    frame = ionsight.population("lr1991", cells=70, seed=2)
    pd.testing.assert_frame_equal(pd.read_csv(out), frame, rtol=1e-6)
    assert f"{(frame.status == 'ok').sum()} of 70 cells are ok" in result.stderr
    assert "nan" not in out.read_text().lower()
    pd.testing.assert_frame_equal(ionsight.population("lr1991", scales=frame), frame)


def test_beats_gives_only_the_last_beat_of_plain_pacing(cli, out):
    cli("population", "tnnp2004", "--cells", 2, "--beats", 2, "--vary", "gkr,GKs", "-o", out)
    expected = "GKr GKs APD Vrest Vpeak dVdtmax dCa Vmaxmin Vminmax tminmax Ca_ttp Ca_decay status"
    assert list(pd.read_csv(out).columns) == expected.split()


def test_ranges_outputs_and_experiments_can_be_chosen(cli, tmp_path, out):
    experiments = tmp_path / "experiments.json"
    experiments.write_text(
        '[{"type": "pacing", "name": "base", "start": null, "beats": 2},'
        ' {"type": "pacing", "name": "slow", "bcl_ms": 2000, "beats": 1}]'
    )
    chosen = ["--experiments", experiments, "--outputs", "APD,APD_slow,Frequency"]
    cli("population", "lr1991", "--cells", 4, "--sd", 0.01, *chosen, "-o", out)
    table = pd.read_csv(out)
    np.testing.assert_allclose(table.Frequency, table.APD - table.APD_slow, atol=1e-3)
    assert table.GNa.between(0.95, 1.05).all()
    ranged = ionsight.population("lr1991", cells=9, vary={"GK": Uniform(2, 3)}, outputs="APD")
    assert list(ranged.columns) == ["GK", "APD", "status"]
    assert ranged.GK.between(2, 3).all()


@pytest.mark.parametrize(
    "text",
    [
        "gna;GK\n0,8;1,25\n\n1,1;0,9\n",
        "\ufeffMy cells\ncell,GNa,note,GK,APD_drug,status\n1,0.8,a,1.25,300,ok\n2,1.1,b,0.9,,ok\n",
        "parameters.GNa\t GK \r\n0.8\t1.25\r\n1.1\t0.9\r\n",
        ",GNa,GK\n0,0.8,1.25\n1,1.1,0.9\n",
    ],
)
def test_scale_factors_as_people_save_them(cli, tmp_path, out, text):
    scales = tmp_path / "scales.csv"
    scales.write_text(text, encoding="utf-8")
    assert cli("population", "lr1991", "--scales", scales, "--beats", 1, "-o", out).exit_code == 0
    clean = ionsight.population("lr1991", scales={"GNa": [0.8, 1.1], "GK": [1.25, 0.9]}, beats=1)
    pd.testing.assert_frame_equal(pd.read_csv(out), clean, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("GNa,GKK\n1,1\n", "'GKK'"),
        ("GNa,GK\n1,\n1,1\n", "GK"),
        ("GNa,GK\n1,1\n1,-2\n", "GK in row 2"),
        ("1,1\n1,1\n", "first row"),
        ("APD,Vrest\n300,-80\n", "No column"),
        ("GNa,parameters.GNa\n1,1\n", "two columns"),
    ],
)
def test_a_bad_table_of_factors_is_refused(cli, tmp_path, out, text, cause):
    scales = tmp_path / "scales.csv"
    scales.write_text(text)
    result = cli("population", "lr1991", "--scales", scales, "-o", out)
    assert (result.exit_code, cause in result.stderr, out.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("pace tnnp2005", "no bundled model"),
        ("pace lr1991 --dt 0", "between samples"),
        ("pace lr1991 --dt 1e-9", "limit"),
        ("pace lr1991 --beats 0", "number of beats"),
        ("pace lr1991 --bcl nan", "cycle length"),
        ("pace lr1991 --set GNa=inf", "finite"),
        ("population lr1991 --cells 1000001", "limit is 1,000,000"),
        ("population lr1991 --beats 2 --outputs Ithresh", "Ithresh"),
        ("population lr1991 --vary GKr", "GKr"),
    ],
)
def test_bad_options_exit_2_with_their_cause(cli, out, arguments, cause):
    result = cli(*arguments.split(), "-o", out)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
