"""The bundled cell models against the CellML files that publish the same equations."""

from pathlib import Path

import myokit
import myokit.formats
import numpy as np
import pytest

from tests.support import reference

FOLDER = Path(__file__).parents[2] / "backend" / "models" / "bundled"

# For each model: its file, that file's stimulus and potassium, and its name for each of our
# states and parameters, in our order.
PUBLISHED = {
    "tnnp2004": (
        "ten_tusscher_model_2004_epi",
        "i_Stim K_o",
        "V m h j d f fCa r s Xr1 Xr2 Xs g Ca_SR Ca_i Na_i K_i",
        "g_Na g_bna g_CaL g_bca g_to g_Kr g_Ks g_K1 g_pK P_NaK K_NaCa g_pCa a_rel c_rel V_leak "
        "Vmax_up",
    ),
    "bernus2002": (
        "bernus_wilders_zemlin_verschelde_panfilov_2002",
        "i_stim K_e",
        "V m v f to X",
        "g_Na g_b_Na g_Ca g_to g_K g_K1 g_NaK g_NaCa",
    ),
    "lr1991": (
        "luo_rudy_1991",
        "I_stim Ko",
        "V m h j d f X Cai",
        "g_Na P_si g_K_max g_K1_max g_Kp g_b",
    ),
    "hund2004": (
        "hund_rudy_2004",
        "i_Stim K_o",
        "V m H J hL d dp f f2 fca fca2 xr xs1 xs2 ydv ydv2 zdv AA CaMKtrap ro ri Na_i K_i Cl_i "
        "Ca_i Ca_ss Ca_jsr Ca_nsr",
        "g_K1 gks_max gitodv NCXmax Grel_max iupmax leak_factor GNa_max GNaL pca gkr_max ibarnak",
    ),
}


def corrected(name):
    """The published model's variables by short name, after the documented corrections."""
    path = reference(f"myocytes/{PUBLISHED[name][0]}.cellml")
    model = myokit.formats.importer("cellml").model(str(path))
    variables = {variable.name(): variable for variable in model.variables(deep=True)}
    if name == "bernus2002":
        variables["Cm"].set_rhs(1)
        variables["F"].set_rhs(96485)
        variables["beta_f"].set_rhs(
            "(0.069 * exp(-0.11 * (membrane.V + 9.825)) + 0.011)"
            " / (1 + exp(-0.278 * (membrane.V + 9.825))) + 0.000575"
        )
    if name == "hund2004":
        variables["ileak"].set_rhs("leak_factor * 0.004375 * Ca.Ca_nsr / nsrmax")
    return model, variables


@pytest.mark.parametrize("name", PUBLISHED)
def test_right_hand_side_equals_the_published_one(name):
    theirs, variables = corrected(name)
    ours = myokit.load_model(str(FOLDER / f"{name}.mmt"))
    (stimulus, potassium), states, parameters = (
        [variables[word] for word in words.split()] for words in PUBLISHED[name][1:]
    )
    order = [state.index() for state in states]
    start = np.array(theirs.initial_values(as_floats=True))
    np.testing.assert_allclose(ours.initial_values(as_floats=True), start[order], rtol=1e-14)

    rng = np.random.default_rng(0)
    pairs = [*zip(ours.get("parameters").variables(), parameters, strict=True)]
    for pair in [*pairs, (ours.get("outside.K"), potassium)]:
        factor = rng.uniform(0.5, 1.5)
        for variable in pair:
            variable.set_rhs(variable.eval() * factor)
    stimulus.set_rhs(-20)
    ours.get("cell.stimulus").set_rhs(-20)

    # Myokit's evaluator refuses an exponential of Hund-Rudy's that underflows above 26 mV.
    for voltage in np.linspace(-105, 25 if name == "hund2004" else 55, 12):
        is_gate = np.array(
            [s.unit() in (None, myokit.units.dimensionless) for s in theirs.states()]
        )
        state = np.where(is_gate, rng.uniform(0.05, 0.4, len(start)), start * rng.uniform(0.7, 3))
        state[order[0]] = voltage
        if name == "hund2004":
            state[variables["mL"].index()] = state[variables["m"].index()]
        expected = np.array(theirs.evaluate_derivatives(list(state)))[order]
        # Bernus's published 1 - tanh(x) loses up to twelve digits when V is high.
        tolerance = 1e-4 if name == "bernus2002" and voltage > 0 else 1e-8
        found = ours.evaluate_derivatives(list(state[order]))
        np.testing.assert_allclose(found, expected, rtol=tolerance)
