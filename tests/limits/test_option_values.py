"""Whatever number is typed, a command gives finite results, or exits 2 with a sentence."""

import json
import re

import pytest

from ionsight.api.channels import simulate

NEVER_VALID = ["nan", "inf", "-inf"]
EXTREME = ["0", "-1", "1e300", "1e-300"]
WHOLE = ["0", "-1", "9" * 400]
CELL_OPTIONS = ["--bcl=", "--pulse=", "--amplitude=", "--tolerance=", "--block=GNa=", "--set=GNa="]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def check(cli, command, option, output):
    for value in WHOLE if option in ("--beats=", "--cells=") else NEVER_VALID + EXTREME:
        ran = cli(*command, option + value, "-o", output)
        if ran.exit_code == 0:
            assert value in EXTREME, value
            assert not re.search(r"\b(nan|inf|infinity)\b", output.read_text() + ran.stdout, re.I)
            assert "--json" not in command or json.loads(ran.stdout)
        else:
            assert (ran.exit_code, ran.stdout) == (2, ""), value
            assert re.search(r"^Error: .+\.$", ran.stderr, re.MULTILINE), value


@pytest.mark.parametrize("option", [*CELL_OPTIONS, "--beats=", "--dt="])
def test_pace(cli, tmp_path, option):
    check(cli, ["pace", "lr1991", "--beats=1", "--json"], option, tmp_path / "beat.csv")


@pytest.mark.parametrize("option", [*CELL_OPTIONS, "--beats=", "--cells=", "--sd="])
def test_population(cli, tmp_path, option):
    check(cli, ["population", "lr1991", "--beats=1", "--cells=2"], option, tmp_path / "cells.csv")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "cell.csv"
    simulate("pr7", dt=4).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    "option", ["--ek=", "--blank=", "--capacitance=", "--set=P2=", "--prior=P1=1e-3~"]
)
def test_fit(cli, tmp_path, recording, option):
    density = ["--current-unit=pA/pF", "--capacitance=1000"]
    command = ["fit", recording, "--protocol=pr7", *density, "--json"]
    check(cli, command, option, tmp_path / "fit.csv")
