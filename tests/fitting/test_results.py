"""What follows from a fit: curves, model files, a prior, and the command's output."""

import json

import myokit
import myokit.formats
import numpy as np
import pytest

import ionsight
from backend.clamp.simulation import simulate
from backend.errors import InputError
from backend.fitting.curves import PEAK_ACTIVATION, channel_curves
from backend.fitting.example import simulated_recording
from backend.fitting.export import model_file
from backend.fitting.results import prior_from
from backend.models.channels import BUNDLED, load_channel
from backend.models.choice import ChannelChoice, ModelSource
from backend.models.reading import model_source
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Step
from backend.protocols.timeline import play
from backend.tables import load_table
from ionsight.api.fitting import fit_table
from tests.fitting.synthetic import STEPS, channel, noisy, table

BARE_NUMBERS = """[[model]]
k.x = 0

[k]
time = 0 bind time
V = -80 bind pace
dot(x) = alpha * (1 - x) - 0.02 * exp(-V / 30) * x
    alpha = 0.01 * exp(V / 25)
I = g * x ^ 2 * (V + 85)
g = 0.05
"""


def test_curves_of_gates_follow_their_rates():
    herg = channel()
    curves, p = channel_curves(herg), herg.constants
    opening = p["P1"] * np.exp(p["P2"] * curves.voltage_mV)
    closing = p["P3"] * np.exp(-p["P4"] * curves.voltage_mV)
    assert curves.fractions["a"] == pytest.approx(opening / (opening + closing))
    assert curves.time_constants_ms["a"] == pytest.approx(1 / (opening + closing))


def test_curves_of_a_chain_agree_with_simulation():
    wang = channel("wang1997")
    curves = channel_curves(wang)

    def open_fraction(voltage):
        step = Protocol("step", -120.0, (Family((Step(4000.0, voltage),)),))
        return simulate(wang, play(step), 1.0).states["o"]

    at = {voltage: index for index, voltage in enumerate(curves.voltage_mV.tolist())}
    found = open_fraction(0.0)
    assert curves.fractions["o"][at[0]] == pytest.approx(found[-1], rel=1e-3)
    slowest = 200 / np.log((found[-1] - found[800]) / (found[-1] - found[1000]))
    assert curves.time_constants_ms["τ1"][at[0]] == pytest.approx(slowest, rel=0.03)
    peaks = curves.fractions[PEAK_ACTIVATION]
    assert peaks[at[30]] / peaks[at[0]] == pytest.approx(
        open_fraction(30.0).max() / found.max(), rel=0.01
    )


@pytest.mark.parametrize("suffix", [".mmt", ".cellml"])
@pytest.mark.parametrize("model", [*BUNDLED, "bare numbers"])
def test_a_model_file_reads_back_with_the_new_values(model, suffix, tmp_path):
    source = ModelSource(model, None if model in BUNDLED else BARE_NUMBERS)
    before = load_channel(ChannelChoice(source))
    values = {name: before.constants[name] * 1.01**n for n, name in enumerate(before.varied, 1)}
    changed, path = load_channel(ChannelChoice(source, values=values)), tmp_path / f"m{suffix}"
    path.write_bytes(model_file(changed, suffix, 'A name with """\n[[script]] <b> in it.'))

    again = load_channel(ChannelChoice(model_source(path)))
    assert {name: again.constants[name] for name in again.varied} == pytest.approx(values)
    currents = [simulate(one, play(STEPS), 1.0).current for one in (again, changed)]
    np.testing.assert_allclose(*currents, rtol=1e-6, atol=1e-12)
    read = myokit.load_model if suffix == ".mmt" else myokit.formats.importer("cellml").model
    theirs = read(str(path))
    theirs.validate()
    constants = {v.name(): v.eval() for v in theirs.variables(const=True, deep=True)}
    assert {name: constants[name] for name in values} == pytest.approx(values)


def test_one_current_of_a_whole_cell_model_is_fitted_and_exported(tmp_path):
    choice = {"model": "lr1991", "current": "delayed.i"}
    recording = ionsight.simulate("staircase", dt=1.0, **choice)
    recording["current"] *= 1.5
    fit = ionsight.fit(recording, **choice)
    fit.save_model(tmp_path / "cell.cellml")
    again = ionsight.simulate("staircase", dt=1.0, **choice | {"model": tmp_path / "cell.cellml"})
    np.testing.assert_allclose(again["current"], recording["current"], atol=1e-3)


def test_a_set_of_fits_gives_a_prior_with_their_scatter():
    herg, pr7 = channel(), library_protocol("pr7")
    scales = np.ones((3, 9))
    scales[:, 0] = np.exp([-0.4, 0, 0.4])
    cells = herg.reference_cell[:, 0] * scales
    fits = ionsight.fit(
        [simulated_recording("c", herg, pr7, c, 0.5, 1) for c in cells], pr7, ek=-88
    )
    choice = prior_from(fits)
    prior = load_channel(choice).prior()
    assert (prior["P1"].median, prior["P1"].sd) == pytest.approx((2.26e-4, 0.4), rel=0.05)
    assert prior["P5"].sd == 0.1
    assert choice.values["EK"] == -88
    assert prior_from(fits[0]).prior["P1"].median == pytest.approx(cells[0, 0], rel=0.05)
    assert list(fit_table(fits)["P1"]) == [fit.parameters["P1"] for fit in fits]
    assert ionsight.score("pr7", values=choice.values, prior=choice.prior, samples=32).s4 > 0


def test_what_a_fit_leaves_open_is_said_and_keeps_its_spread():
    herg, step = channel(), Protocol("one", -80.0, (Family((Step(2000.0, 20.0),)),))
    fit = ionsight.fit(simulated_recording("c", herg, step, herg.reference_cell, 0.5, 0), step)
    assert fit.summary()["intervals"]["P4"] is None
    assert any("c does not determine" in note and "P4" in note for note in fit.notes)
    centre = load_channel(prior_from(fit))
    assert centre.prior()["P4"].sd == herg.prior()["P4"].sd
    assert centre.reference_cell[:, 0] == pytest.approx(list(fit.parameters.values()), rel=1e-4)
    assert b"does not determine" in fit.model_file(".mmt")
    with pytest.raises(InputError, match=r"as .mmt or .cellml, not as '.txt'"):
        fit.model_file(".txt")


def test_a_recording_of_the_wrong_sign_is_called_poor():
    times, current = noisy("pr7")
    fit = ionsight.fit({"time_ms": times, "current_nA": -current}, "pr7")
    assert any("The fit explains only" in note for note in fit.notes)


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "cell.csv"
    path.write_bytes(table("time_ms,current_nA", *noisy("pr7")))
    return path


def test_the_command_prints_json_and_writes_its_files(cli, recording, tmp_path):
    model, trace = tmp_path / "fitted.mmt", tmp_path / "trace.csv"
    saving = "--save-model", model, "--save-trace", trace
    done = cli("fit", recording, "--protocol", "pr7", "--ek", -88.4, "--json", *saving)
    document = json.loads(done.stdout)
    assert document["parameters"]["P2"] == pytest.approx(0.0699, rel=0.02)
    assert document["rmse"] == pytest.approx(0.015, rel=0.02)
    assert document["seconds"] > 0
    assert myokit.load_model(str(model)).get("ikr.P2").eval() == document["parameters"]["P2"]
    residuals = load_table(trace).require("residual").numbers(allow_empty=True)
    assert np.sqrt(np.nanmean(residuals**2)) == pytest.approx(document["rmse"])


def test_many_files_give_one_table_on_any_number_of_workers(cli, recording, tmp_path):
    written = []
    for workers in (1, 3):
        output = tmp_path / f"{workers}.csv"
        done = cli("fit", *[recording] * 3, "--protocol", "pr7", "-o", output, "--workers", workers)
        assert done.stdout.count("cell ") == 3
        written.append(output.read_bytes())
    assert written[0] == written[1]
    assert load_table(output).require("status").texts() == ["fitted"] * 3


def test_a_simulation_is_fitted_and_becomes_the_prior_of_a_score(cli, tmp_path):
    path = tmp_path / "simulated.csv"
    cli("simulate", "staircase", "--set", "P1=4e-4", "--dt", 1, "-o", path)
    assert "0.0004 " in cli("fit", path).stdout
    prior = cli("fit", path, "--as-prior").stdout.split()
    assert "--prior=P1=0.0004~0.1" in prior
    assert cli("score", "pr7", "--samples", 32, *prior).exit_code == 0


def test_bad_input_exits_2(cli, recording):
    done = cli("fit", recording, "--protocol", "pr3")
    assert done.exit_code == 2
    assert "does not match its protocol's" in done.stderr
    assert "Choose the protocol of cell" in cli("fit", recording).stderr


@pytest.mark.parametrize("option", ["-o", "--save-trace"])
def test_a_result_never_replaces_its_recording(cli, recording, option):
    before = recording.read_bytes()
    assert "is a recording" in cli("fit", recording, "--protocol", "pr7", option, recording).stderr
    assert recording.read_bytes() == before
