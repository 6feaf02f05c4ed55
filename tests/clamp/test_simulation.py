"""Simulated currents against CVODE, on equations that Myokit evaluates."""

from functools import partial

import myokit
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from myokit.formats.python import NumPyExpressionWriter
from sksundae.cvode import CVODE

import ionsight
from backend.clamp.blocks import Block
from backend.clamp.responses import least_care, respond
from backend.clamp.simulation import accurate_grid, simulate
from backend.engine import graph
from backend.information.paper import paper_cells, paper_grid
from backend.models.channels import BUNDLED, load_channel
from backend.models.choice import ChannelChoice, ModelSource
from backend.models.reading import model_text
from backend.protocols.library import LIBRARY, library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Polyline, Ramp, Sines, Step, Wave
from backend.protocols.timeline import play
from tests.support import reference


def bundled(name):
    return load_channel(ChannelChoice(ModelSource(name)))


def myokit_function(model, expressions):
    """f(V, *states), written by Myokit with every other variable inlined."""
    inputs = [model.label("membrane_potential"), *model.states()]
    writer = NumPyExpressionWriter()
    writer.set_lhs_function(lambda lhs: lhs.var().name())
    bodies = [writer.ex(e.clone(expand=True, retain=inputs)) for e in expressions]
    # V is moved off round numbers, where some of the models are 0/0.
    source = f"lambda {', '.join(v.name() for v in inputs)}: [{', '.join(bodies)}]"
    function = eval(source, {"numpy": np})
    return lambda voltage, states: function(voltage + 1e-6, *states)


def cvode_current(name, timeline, times):
    model = myokit.parse_model(model_text(ModelSource(name)))
    slopes = myokit_function(model, [state.rhs() for state in model.states()])
    current = myokit_function(model, [model.get(bundled(name).current).rhs()])

    def solve(voltage, states, stops, **options):
        def rhs(t, y, yp):
            yp[:] = slopes(voltage(t), y.tolist())

        solver = CVODE(rhs, rtol=1e-8, atol=1e-11, max_num_steps=10**6, **options)
        solver.init_step(0.0, states)
        results = [solver.step(t, tstop=stops[-1]) for t in stops]
        assert all(result.success for result in results)
        return [result.y for result in results]

    states = solve(lambda t: timeline.holding_mV, np.array(model.initial_values(True)), [1e6])[0]
    found = []
    for piece, part in zip(timeline.pieces, timeline.split(times), strict=True):
        elapsed = times[part] - piece.start_ms
        later = elapsed[elapsed > 1e-6]
        level = piece.ends_mV[0]
        voltage = (
            (lambda t, v=level: v) if piece.is_level else (lambda t, p=piece: float(p.voltage(t)))
        )
        options = {} if piece.is_level else {"max_step": 1.0}
        path = solve(voltage, states, [*later, piece.duration_ms], **options)
        found += [states] * (len(elapsed) - len(later)) + path[:-1]
        states = path[-1]
    return current(timeline.voltage(times), np.transpose(found))[0]


def assert_agrees_with_cvode(name, protocol):
    timeline = play(protocol)
    ours = simulate(bundled(name), timeline)
    times = timeline.sweep_starts_ms[ours.sweep] + ours.time_ms
    # Every sample just after an edge, where a sodium current peaks, and a spread of the rest.
    since_edge = times - timeline.starts_ms[np.searchsorted(timeline.starts_ms, times + 1e-6) - 1]
    checked = (since_edge < 3) | (np.arange(len(times)) % max(len(times) // 3000, 1) == 0)
    expected = cvode_current(name, timeline, times[checked])
    assert np.abs(ours.current[checked] - expected).max() < 1e-3 * np.abs(expected).max()


@pytest.mark.parametrize("protocol", LIBRARY)
@pytest.mark.parametrize("name", BUNDLED)
def test_library_currents_agree_with_cvode(name, protocol):
    assert_agrees_with_cvode(name, library_protocol(protocol))


levels, durations = st.floats(-120, 60), st.floats(0.5, 60)
waves = st.builds(Wave, st.floats(1, 30), st.floats(1, 90))
segments = st.one_of(
    st.builds(Step, durations, levels),
    st.builds(Ramp, durations, levels),
    st.builds(Sines, durations, levels, st.tuples(waves)),
    st.builds(Polyline, st.just((0, 1, 3, 50)), st.tuples(levels, levels, levels, levels)),
)


@given(st.sampled_from(sorted(BUNDLED)), st.lists(segments, min_size=1, max_size=3))
def test_any_protocol_agrees_with_cvode(name, drawn):
    family = Family((Step(5, Increment(-30, 20)), *drawn), sweeps=2, interval_ms=100)
    assert_agrees_with_cvode(name, Protocol("drawn", -100, (family,)))


# A chain that leaves a state out, and a gate. They share `a`, and the current uses `b` too.
MIXED_MODEL = """[[model]]
c.open = 0.2
c.shut = 0.7
c.gate = 0.5
[c]
t = 0 bind time
V = -80 bind pace label membrane_potential
a = 0.02
b = 0.05
d = 0.1
G = 2
rest = 1 - open - shut
dot(open) = b * exp(a * V) * shut - d * open + 0.01 * rest - 0.03 * open
dot(shut) = d * open - b * exp(a * V) * shut
dot(gate) = 0.1 * exp(-a * V) * (1 - gate) - 0.2 * gate
I = G * (open + b * rest) * gate * (V + 90)
"""


@pytest.mark.parametrize("name", BUNDLED)
def test_sensitivities_equal_differences(name):
    assert_sensitivities_equal_differences(bundled(name), from_rest=True)


@pytest.mark.parametrize("from_rest", [True, False])
def test_sensitivities_where_a_chain_and_a_gate_share_a_constant(from_rest):
    channel = load_channel(ChannelChoice(ModelSource("mixed", MIXED_MODEL)))
    assert_sensitivities_equal_differences(channel, from_rest)


def assert_sensitivities_equal_differences(channel, from_rest):
    simulated = partial(respond, channel, from_rest=from_rest)
    shapes = (Step(30, 20), Ramp(40, -90), Sines(30, -30, (Wave(30, 40),)), Step(20, 0))
    timeline = play(Protocol("mixed", -70, (Family(shapes),)))
    grid = accurate_grid(channel, timeline, np.arange(0, 120, 0.5))
    exact = simulated(grid, channel.reference_cell, sensitivities=True).sensitivities[..., 0]
    nudges = np.exp(1e-4 * np.eye(len(channel.varied)))
    up, down = (simulated(grid, channel.reference_cell * f).current for f in (nudges, 1 / nudges))
    np.testing.assert_allclose(exact, (up - down).T / 2e-4, atol=1e-5 * np.abs(exact).max())


@pytest.mark.parametrize(("on_level", "order"), [(True, 4), (False, 2)])
def test_a_chains_step_has_its_order_and_damps_the_fastest_modes(on_level, order):
    x, y, step, start, end = map(graph.symbol, ["x", "y", "step", "start", "end"])
    stages = Block((x, y), (-x, x), total=1.0).step(step, start, start if on_level else end)
    steps = np.array([0.02, 0.01, 1e12])
    (left,) = graph.evaluate(stages[-1].states[:1], {x: 1.0, y: 0.0, step: steps})
    errors = np.abs(left - np.exp(-steps))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order + 1, abs=0.1)
    assert errors[2] < 1e-9


def test_sampled_staircase_gives_the_current_of_its_segments():
    sampled = ionsight.simulate(reference("rigs/series/staircase.csv"), dt=0.5)
    drawn = ionsight.simulate("staircase", dt=0.5)
    assert sampled.set_index("time_ms").voltage_mV[[899.5, 900]].tolist() == [-80, 40]
    np.testing.assert_allclose(
        sampled.current, drawn.current, atol=1e-3 * drawn.current.abs().max()
    )


@pytest.mark.parametrize("name", ["herg", "wang1997", "moreno2016"])
def test_single_precision_follows_every_cell_of_a_wide_prior(name):
    channel = bundled(name)
    grid, cells = paper_grid(channel, play(library_protocol("pr7"))), paper_cells(channel, 200, 0)
    assert least_care(channel, grid, cells) == "single"
    single, full = (respond(channel, grid, cells, care=care).current for care in ("single", "full"))
    assert (np.abs(single - full).max(axis=0) < 5e-5 * np.abs(full).max(axis=0)).all()


@pytest.mark.parametrize(
    "text",
    [
        model_text(ModelSource("zeng1995")),
        MIXED_MODEL,
        model_text(ModelSource("herg")).replace("P1 * exp(P2 * V)", "1e40 * P1 * exp(P2 * V - 92)"),
    ],
    ids=["0/0", "a state left out", "huge factors"],
)
def test_single_precision_is_not_used_where_it_would_fail(text):
    channel = load_channel(ChannelChoice(ModelSource("upload.mmt", text)))
    grid = paper_grid(channel, play(library_protocol("pr7")))
    assert least_care(channel, grid, channel.reference_cell) == "rough"
