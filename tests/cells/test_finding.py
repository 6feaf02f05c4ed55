"""What is found in an uploaded model, and what the user is told when it is not."""

import numpy as np
import pytest
from msgspec.structs import replace

from backend.cells.pacing import pace
from backend.cells.planning import available_outputs, describe
from backend.cells.population import simulate
from backend.cells.study import CellChoice, Study
from backend.errors import InputError
from backend.models.reading import model_source
from tests.cells.toy_models import PASSIVE, PASSIVE_SI, toy
from tests.support import reference


@pytest.mark.parametrize(
    ("file", "parts", "pulse", "conductances", "look_alikes"),
    [
        (
            "ohara-2011.mmt",
            "membrane.V stimulus.i_stim calcium.Ca_i extra.K_o",
            (-116, 0.5),
            "gNa gNaL gto PCa_base gKr gKs gK1 gNaCa PNaK gKb PNab PCab gpCa",
            "PKNa PCa PNa",
        ),
        (
            "grandi-2010.mmt",
            "membrane.V stimulus.i_stim calcium.Ca_i ion.K_o",
            (-76, 0.5),
            "gNa gtof gtos ical.scale gKr gKs gK1 IbarNaK IbarNaCa",
            "pNaK",
        ),
        (
            "paci-2020.mmt",
            "membrane.V stimulus.i_stim calcium.Cai extra.Ko",
            (-550 / 98.7109, 5),
            "ina.g ikr.g if.g P_CaL kNaCa PNaK VmaxUp",
            "gamma PkNa KpCa",
        ),
        (
            "hund_rudy_2004.cellml",
            "cell.V cell.i_Stim Ca.Ca_i Environment.K_o",
            (-15, 3),
            "GNa_max pca gkr_max gitodv NCXmax ibarnak iupmax",
            "gacai gacao tbar csqnbar GNa",
        ),
        (
            "luo_rudy_1991.cellml",
            "membrane.V membrane.I_stim intracellular_calcium_concentration.Cai "
            "ionic_concentrations.Ko",
            (-25.5, 2),
            "g_Na P_si g_K_max g_K1_max g_Kp g_b",
            "g_K PR_NaK",
        ),
    ],
)
def test_parts_of_real_models(file, parts, pulse, conductances, look_alikes):
    study = describe(CellChoice(model_source(reference(f"myocytes/{file}")))).study
    cell = study.cell
    assert [cell.voltage, cell.stimulus, cell.calcium, cell.potassium] == parts.split()
    assert (cell.amplitude, cell.pulse_ms) == pytest.approx(pulse)
    assert set(conductances.split()) <= set(study.parameters)
    assert not set(look_alikes.split()) & set(study.parameters)
    assert {spread.sd for spread in study.parameters.values()} == {0.15}


@pytest.mark.parametrize("solver", ["lanes", "cvode"])
@pytest.mark.parametrize("text", [PASSIVE, PASSIVE_SI], ids=["ms and mV", "SI"])
def test_a_passive_cell_follows_its_exact_solution_in_any_units(text, solver):
    paced = pace(Study(toy(text), solver=solver), beats=1, dt_ms=0.5)
    assert (paced.cell.amplitude, paced.cell.pulse_ms) == pytest.approx((-125, 1))
    t = paced.times_ms
    exact = -85 + 12500 * (1 - np.exp(-np.minimum(t, 1) / 100)) * np.exp(
        -np.maximum(t - 1, 0) / 100
    )
    np.testing.assert_allclose(paced.voltage_mV, exact, atol=1e-3)
    activation = -100 * np.log(1 - 45 / 12500)
    assert paced.outputs["APD"] == pytest.approx(1 + 100 * np.log(10) - activation, abs=0.01)


def test_cvode_records_steps_too_short_to_move_its_clock():
    flash = "dot(x) = x^2 * (1 - x / 1e16)\ng_leak = 0.01 + 1e-30 * x"  # at 100 ms, within 1e-14
    text = PASSIVE.replace("g_leak = 0.01", flash).replace("[c]", "c.x = 0.01\n[c]")
    flashing, plain = (pace(Study(toy(t), solver="cvode"), beats=1) for t in (text, PASSIVE))
    np.testing.assert_allclose(flashing.voltage_mV, plain.voltage_mV, atol=1e-3)


def test_a_bundled_model_describes_its_parameters_and_corrections():
    found = describe(CellChoice(model_source("bernus2002")))
    assert {c.name: c.description for c in found.constants}["GK1"] == "Inward rectifier conductance"
    assert "Bernus" in found.citation
    assert any("96485" in note for note in found.notes)


def test_calcium_may_be_computed_from_states():
    outputs = pace(Study(toy(PASSIVE_SI)), beats=1).outputs
    assert outputs["Ca_dia"] == pytest.approx(0.1)
    assert outputs["Ca_ttp"] == pytest.approx(0.5 + 100 * np.log(2), abs=0.01)
    assert outputs["dCa"] == pytest.approx(0.0625, rel=1e-3)


def test_a_model_without_calcium_or_potassium_offers_neither():
    found = describe(toy(PASSIVE))
    names = [output.name for output in available_outputs(found.study)]
    assert "Ithresh" in names
    assert not [name for name in names if "Ca" in name or "hypo" in name]
    assert len(found.notes) == 2


def test_equations_may_depend_on_time():
    drifting = PASSIVE.replace("(V + 85)", "(V + 85 - t / 1000)")
    assert pace(Study(toy(drifting)), beats=6, bcl_ms=2000).outputs["Vrest"] == pytest.approx(-75.1)


def test_the_user_can_correct_every_finding():
    odd = PASSIVE.replace("V", "u").replace("[mu]", "[mV]").replace("i_stim = -125 * pace", "x = 0")
    odd = odd.replace("i_stim", "x")
    with pytest.raises(InputError, match="No membrane potential"):
        describe(toy(odd))
    with pytest.raises(InputError, match="No stimulus was found"):
        describe(toy(odd, voltage="u"))
    with pytest.raises(InputError, match="no pulse"):
        describe(toy(odd, voltage="u", stimulus="x"))
    mended = toy(
        odd, voltage="u", stimulus="x", amplitude=-62.5, pulse_ms=2, values={"g_leak": 0.02}
    )
    assert pace(Study(mended), beats=1).outputs["Vpeak"] == pytest.approx(
        -85 + 3125 * (1 - np.exp(-0.04)), abs=1e-3
    )


@pytest.mark.parametrize(
    ("corrections", "cause"),
    [
        ({"voltage": "g_leak"}, "not a state"),
        ({"voltage": "nothing"}, "no variable called 'nothing'"),
        ({"stimulus": "V"}, "cannot be the stimulus"),
        ({"calcium": "g_leak"}, "is a constant"),
        ({"potassium": "V"}, "not a constant concentration"),
        ({"amplitude": 50}, "must be negative"),
        ({"pulse_ms": 0}, "must be above 0"),
        ({"values": {"V": 1}}, "not a constant"),
    ],
)
def test_a_wrong_correction_is_refused(corrections, cause):
    with pytest.raises(InputError, match=cause):
        describe(toy(PASSIVE, **corrections))


def test_a_file_whose_own_pulse_hyperpolarises_runs_and_says_so():
    path = reference("myocytes/bernus_wilders_zemlin_verschelde_panfilov_2002.cellml")
    assert any("negative" in note for note in describe(CellChoice(model_source(path))).notes)
    assert pace(Study(toy(PASSIVE.replace("-125", "5"))), beats=1).status == "no_capture"


def test_a_channel_model_is_no_cell():
    with pytest.raises(InputError, match="not a state"):
        describe(CellChoice(model_source(reference("rigs/models/wang-1997-ikr.mmt"))))


def test_the_stimulus_is_the_variable_that_ion_balances_count_too():
    text = PASSIVE.replace("c.V = -85", "c.V = -85\nc.Ki = 140").replace("+ i_stim)", "+ applied)")
    text = text.replace("g_leak = ", "applied = 1 * i_stim\ndot(Ki) = -i_stim / 1000\ng_leak = ")
    found = describe(toy(text))
    assert found.study.cell.stimulus == "c.i_stim"
    study = replace(found.study, outputs=("K_rest",))
    assert simulate(study, np.ones((1, 1))).values[0] == pytest.approx(140 + 30 * 0.125)


def test_a_stimulus_that_is_a_conductance_stays_one():
    light = PASSIVE.replace("-125 * pace", "2 * pace * (V - 50)")
    peak = pace(Study(toy(light)), beats=1).outputs["Vpeak"]
    assert peak == pytest.approx(-85 + 135 * 2 / 2.01 * (1 - np.exp(-2.01)), abs=1e-3)
