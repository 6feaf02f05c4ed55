"""Reading channels: what is found in a file, steady states, 0/0, and broken models."""

import json

import myokit
import myokit.formats.cellml
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ionsight
from backend.errors import InputError
from backend.models.channel_parts import AmbiguousCurrent
from backend.models.channels import load_channel
from backend.models.choice import ChannelChoice, LogNormal, ModelSource, Uniform
from backend.models.priors import log_sd
from backend.models.reading import model_source, model_text
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Step
from tests.support import reference

HERG = model_text(ModelSource("herg"))
FOUR_STATES = """[[model]]
ikr.c = 1
ikr.o = 0
ikr.i = 0
ikr.ic = 0
[engine]
time = 0 bind time
pace = 0 bind pace
[ikr]
V = engine.pace
IKr = G * o * (V - EK)
dot(c) = -(k1 + k3) * c + k2 * o + k4 * ic
dot(o) = -(k2 + k3) * o + k1 * c + k4 * i
dot(i) = -(k2 + k4) * i + k3 * o + k1 * ic
dot(ic) = -(k1 + k4) * ic + k3 * c + k2 * i
""" + "\n".join(line for line in HERG.splitlines() if line.startswith(("k", "P", "G", "EK")))
ORIGINALS = {
    "wang1997": "models/wang-1997-ikr.mmt",
    "moreno2016": "models/moreno-2016-ina.mmt",
    "zeng1995": "models/zeng-1995-ical.mmt",
}


def step_from(holding, level, duration):
    return Protocol("step", holding, (Family((Step(duration + 0.1, level),)),))


def upload(text, **choices):
    return load_channel(ChannelChoice(ModelSource("upload.mmt", text), **choices))


def written(tmp_path, text, name="model.mmt"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def test_herg_rests_alike_as_two_gates_and_as_four_states(tmp_path):
    gates = ionsight.simulate(step_from(-80, -80, 1)).iloc[0]
    chain = ionsight.simulate(step_from(-80, -80, 1), model=written(tmp_path, FOUR_STATES)).iloc[0]
    assert (gates.a, gates.r) == pytest.approx((3.08949e-4, 0.600811), rel=2e-6)
    assert (gates.a * gates.r, chain.o) == pytest.approx((1.85620e-4, 1.85620e-4), rel=3e-6)
    assert chain[["c", "o", "i", "ic"]].sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("method", ["paper", "precision"])
def test_herg_scores_alike_as_two_gates_and_as_four_states(tmp_path, method):
    gates, chain = (
        ionsight.score("pr7", model=written(tmp_path, text), method=method, samples=400)
        for text in (HERG, FOUR_STATES)
    )
    np.testing.assert_allclose(chain.mi, gates.mi, atol=0.02)


@pytest.mark.parametrize("name", ORIGINALS)
@pytest.mark.parametrize("is_bundled", [True, False])
def test_open_probabilities_meet_the_manifest(name, is_bundled):
    files = json.loads(reference("rigs/manifest.json").read_text())["files"]
    expected = next(entry["expect"] for entry in files if entry["file"] == ORIGINALS[name])
    model = name if is_bundled else reference(f"rigs/{ORIGINALS[name]}")
    for level, time, value in expected["step_probes"]:
        found = ionsight.simulate(step_from(expected["holding_mV"], level, time), model=model)
        found = found.rename(columns={"ifast": "if", "islow": "is"})
        last = found.iloc[-1]
        assert (last.o if "o" in last else last.d * last.f) == pytest.approx(value, rel=2e-4)
        for state, at_rest in expected["steady_state_at_holding"].items():
            assert found[state][0] == pytest.approx(at_rest, rel=1e-4)


@pytest.mark.parametrize("name", ORIGINALS)
def test_bundled_channels_give_the_currents_of_the_original_files(name):
    original = reference(f"rigs/{ORIGINALS[name]}")
    ours, theirs = (ionsight.simulate("pr7", model=m, dt=1).current for m in (name, original))
    np.testing.assert_allclose(ours, theirs, atol=1e-6 * theirs.abs().max())
    score = ionsight.score("staircase", model=original, samples=16)
    assert len(score.parameters) == len(load_channel(ChannelChoice(ModelSource(name))).parameters)
    assert min(score.mi) > 0


def test_zero_over_zero_at_minus_ten_and_at_zero_millivolts():
    original = reference(f"rigs/{ORIGINALS['zeng1995']}")
    found = ionsight.simulate(step_from(-90, -10, 2), model=original)
    start, end = found.iloc[0], found.iloc[-1]
    assert 2 / np.log((0.5 - start.d) / (0.5 - end.d)) == pytest.approx(2.28938, rel=1e-5)
    assert end.d * end.f == pytest.approx(0.270517, rel=1e-5)
    below, at, above = (
        ionsight.simulate(step_from(-90, level, 2), model=original).current.iloc[-1]
        for level in (-0.01, 0, 0.01)
    )
    assert at == pytest.approx((below + above) / 2, rel=1e-5)
    assert "Ca0" in found.attrs["notes"][0]


def test_an_upload_has_a_prior_around_its_own_values():
    channel = load_channel(ChannelChoice(model_source(reference(f"rigs/{ORIGINALS['wang1997']}"))))
    assert (channel.current, channel.conductance) == ("ikr.IKr", "p15")
    assert channel.parameters == tuple(f"p{n}" for n in range(1, 15))
    prior = channel.prior("paper")
    assert (prior["p1"], prior["p2"]) == (LogNormal(0.013733, 0.5), LogNormal(0.038198, 0.25))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_cellml_in_seconds_and_volts_gives_the_same_current(tmp_path, version):
    model = myokit.parse_model(HERG)
    model.get("clamp.V").set_binding(None)
    model.get("clamp.V").convert_unit("V")
    model.time().convert_unit("s")
    myokit.formats.cellml.CellMLExporter().model(str(tmp_path / "m.cellml"), model, version=version)
    ours, theirs = (
        ionsight.simulate("pr7", model=m, dt=5) for m in ("herg", tmp_path / "m.cellml")
    )
    np.testing.assert_allclose(theirs.current, ours.current, atol=1e-9)


def test_a_whole_cell_asks_which_current_and_then_gives_that_channel():
    source = model_source(reference("myocytes/ten_tusscher_model_2004_epi.cellml"))
    with pytest.raises(AmbiguousCurrent, match=r"i_Kr.*--current"):
        load_channel(ChannelChoice(source))
    channel = load_channel(ChannelChoice(source, current="i_Kr"))
    assert (channel.state_names, channel.conductance) == (("Xr1", "Xr2"), "g_Kr")
    assert "K_i" in channel.notes[0]


def test_a_concentration_with_no_unit_is_held():
    text = HERG.replace("ikr.r = 0", "ikr.r = 0\nikr.ca = 0.1").replace(
        "r * (V", "r / (1 + ca) * (V"
    )
    channel = upload(text + "dot(ca) = 1e-3 * a * r - ca / 50\n")
    assert channel.state_names == ("a", "r")
    assert "ca" in channel.notes[0]


def test_a_script_in_a_model_file_is_never_run(tmp_path):
    marker = tmp_path / "ran"
    assert upload(f"{HERG}\n[[script]]\nopen({str(marker)!r}, 'w')\n").conductance == "G"
    assert not marker.exists()


MANY_STATES = "[[model]]\n" + "".join(f"c.x{n} = 0\n" for n in range(501)) + "[c]\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no model"),
        (HERG.replace("k2 * a", "k9 * a"), "k9"),
        (HERG.replace("(1 - a)", "(1 - a"), "line"),
        (HERG.replace("P1 = 2.26e-4 [1/ms]", "P1 = k1"), "Cyclical"),
        (HERG.replace("P2 * V", "(" * 3000 + "V" + ")" * 3000), "nested too deeply"),
        (HERG.replace("P2 * V", "P2 * clamp.time"), "depends on time"),
        (HERG.replace("G * a * r", "G"), "no current"),
        (HERG.replace("G = 0.1524", "G = 1e999"), "G"),
        (MANY_STATES, "501 states; the limit is 500"),
        ('<!DOCTYPE m [<!ENTITY e "text">]><model>&e;</model>', "DOCTYPE"),
        ("<model", "XML"),
        ("<html></html>", "not a CellML document"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_broken_model_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        upload(text)


@settings(max_examples=150)
@given(st.integers(0, 10**6))
def test_a_damaged_model_gives_a_channel_or_a_refusal(seed):
    rng = np.random.default_rng(seed)
    words = HERG[HERG.index("ikr.a = 0") :].replace("\n", " \n ").split(" ")
    words[rng.integers(len(words))] = rng.choice(
        [*words, "", "0", "-", "1e400", "a", "V", "dot(a)"]
    )
    try:
        channel = upload("[[model]]\n" + " ".join(words).replace(" \n ", "\n"))
    except InputError as refusal:
        assert str(refusal).endswith(".")
    else:
        assert channel.parameters
        assert 0.2 <= channel.blank_ms <= 5
        assert 0 < channel.noise_sd < np.inf


def test_a_mistyped_variable_gets_a_suggestion():
    with pytest.raises(InputError, match=r"no variable called 'i_Kr'\. Similar names: IKr"):
        load_channel(ChannelChoice(current="i_Kr"))


@pytest.mark.parametrize(("low", "high"), [(1, 1.0005), (1, 1.01), (-9, -2), (1e-100, 1e100)])
def test_the_log_sd_of_a_uniform_prior_is_that_of_its_values(low, high):
    values = low + (high - low) * (np.arange(100_000) + 0.5) / 100_000
    assert log_sd(Uniform(low, high)) == pytest.approx(np.log(np.abs(values)).std(), rel=1e-3)


@pytest.mark.parametrize(
    "prior",
    [Uniform(1e-300, 1), Uniform(1, np.inf), LogNormal(1e308, 1), LogNormal(1, 1e-300), (1, 2)],
)
def test_a_prior_that_cannot_be_drawn_from_is_refused(prior):
    with pytest.raises(InputError, match="The prior of P1"):
        load_channel(ChannelChoice(prior={"P1": prior})).prior()


@pytest.mark.parametrize("sd", [0, 1e-300, 11])
def test_the_refusal_of_an_sd_gives_its_range(sd):
    with pytest.raises(InputError, match=f"an SD from 1e-100 to 10, not {sd}"):
        load_channel(ChannelChoice(prior={"P1": LogNormal(0.1, sd)})).prior()
