"""`score` and `simulate` on the command line."""

import json

import numpy as np
import pandas as pd
import pytest

import ionsight
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Step

PUBLIC_KEYS = {
    "name",
    "duration_ms",
    "parameters",
    "mi",
    "cmi",
    "eev",
    "s1",
    "s2",
    "s3",
    "s4",
    "seconds",
}


def test_score_prints_one_json_document_equal_to_the_apis(cli):
    ran = cli("score", "pr7", "PR1", "--method", "paper", "--samples", 500, "--seed", 3, "--json")
    first, second = json.loads(ran.stdout)
    assert first.keys() >= PUBLIC_KEYS
    assert (first["name"], first["duration_ms"], second["name"]) == ("pr7", 8000, "pr1")
    assert first["parameters"] == [f"P{n}" for n in range(1, 9)]
    assert first["time_course"] is None
    assert tuple(first["mi"]) == ionsight.score("pr7", method="paper", samples=500, seed=3).mi


def test_score_prints_tables_and_warns_of_unusual_voltages(cli, tmp_path):
    (tmp_path / "wide.csv").write_text("duration_ms,voltage_mV\n500,80\n500,-120\n")
    ran = cli(
        "score", tmp_path / "wide.csv", "--time-points", 2, "--prior", "EK=-90..-80", "--leak"
    )
    assert all(text in ran.stdout for text in ("P8", "√EEV against time", "S4"))
    assert "80 mV" in ran.stderr
    assert "priors are unused: EK" in ran.stderr


def test_simulate_writes_the_apis_table(cli, tmp_path):
    ran = cli("simulate", "pr2", "--set", "G=0.3048", "--dt", 10, "-o", tmp_path / "out.csv")
    table, usual = pd.read_csv(tmp_path / "out.csv"), ionsight.simulate("pr2", dt=10)
    assert ran.exit_code == 0
    assert list(table) == ["sweep", "time_ms", "voltage_mV", "current", "a", "r"]
    assert table.groupby("sweep").time_ms.min().tolist() == [0] * 6
    np.testing.assert_allclose(table.current, 2 * usual.current)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("score pr9", "pr9"),
        ("score pr7 --model hreg", "no bundled model or file called 'hreg'"),
        ("score pr7 --model absent.mmt", "absent.mmt"),
        ("score pr7 --model broken.mmt", "broken.mmt is not a valid model"),
        ("score pr7 --model tnnp2004", "--current"),
        ("score empty.csv", "empty"),
        ("score pr7 --samples 1000001", "the limit is 1,000,000"),
        ("score pr7 --samples 0", "number of samples"),
        ("score pr7 --method paper --modes 0", "number of modes"),
        ("score pr7 --vary P1,Q", "no variable called 'Q'"),
        ("score pr7 --vary k1", "not a constant"),
        ("score pr7 --prior P1=-1..1", "prior of P1"),
        ("score pr7 --prior P1=3", "NAME=MEDIAN~SD"),
        ("score pr7 --noise 0", "noise SD"),
        ("score brief.json", "Nothing is left"),
        ("score pr7 --eta nan", "η"),
        ("simulate pr7 --dt 0 -o out.csv", "above 0 ms"),
        ("simulate pr7 --dt 0.0001 -o out.csv", "the limit is 10,000,000"),
        ("simulate pr7 --set P1=nan -o out.csv", "finite"),
        ("simulate pr7 --set P1=-5 -o out.csv", "negative"),
        ("simulate pr7 --set P1 -o out.csv", "NAME=NUMBER"),
        ("simulate pr7 -o absent/out.csv", "absent"),
    ],
)
def test_bad_input_exits_2_with_its_cause(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.mmt").write_text("[[model]]\n[c]\nx = = 1\n")
    (tmp_path / "empty.csv").write_text("time_ms,voltage_mV\n")
    brief = Protocol("brief", -80, (Family((Step(4, 0), Step(4, 40))),))
    ionsight.convert(brief, tmp_path / "brief.json")
    ran = cli(*arguments.split())
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert cause in ran.stderr
    assert not (tmp_path / "out.csv").exists()
