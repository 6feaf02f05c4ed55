"""The hERG model under a protocol in Myokit, set up as its documentation advises."""

from collections.abc import Callable, Sequence
from typing import Any

import myokit
import myokit.lib.hh
import numpy as np

from backend.models.choice import ModelSource
from backend.models.reading import model_text
from backend.protocols.timeline import Timeline
from backend.records import Array

CURRENT = "ikr.IKr"
CONSTANTS = [f"ikr.P{number}" for number in range(1, 9)] + ["ikr.G"]


def _steps(timeline: Timeline) -> myokit.Protocol:
    protocol = myokit.Protocol()
    for piece in timeline.pieces:
        protocol.add_step(piece.knots_mV[0], piece.duration_ms)
    return protocol


def cvodes(timeline: Timeline, sensitivities: bool = False) -> myokit.Simulation:
    """Steps as events and sines as a formula, which are fastest; other shapes as a time series."""
    model = myokit.parse_model(model_text(ModelSource("herg")))
    protocol: Any = _steps(timeline)
    curves = [piece for piece in timeline.pieces if not piece.is_level]
    if any(not piece.waves for piece in curves):
        times, voltages = timeline.outline()
        protocol = myokit.TimeSeriesProtocol(times + 1e-9 * np.arange(len(times)), voltages)
    elif curves:
        (piece,) = curves
        voltage = model.get("clamp.V")
        voltage.set_binding(None)
        model.get("clamp").add_variable("level", rhs=0, binding="pace")
        since = f"(time - {piece.start_ms})"
        waves = " + ".join(
            f"{w.amplitude_mV} * sin({2e-3 * np.pi * w.frequency_Hz} * {since} + {w.phase_rad})"
            for w in piece.waves
        )
        voltage.set_rhs(f"level + if({since} >= 0 and {since} < {piece.duration_ms}, {waves}, 0)")
    wanted = ([CURRENT], CONSTANTS) if sensitivities else None
    return myokit.Simulation(model, protocol, sensitivities=wanted)


def simulators(timeline: Timeline) -> dict[str, Any]:
    found = {"CVODES": cvodes(timeline)}
    if all(piece.is_level for piece in timeline.pieces):
        model = myokit.parse_model(model_text(ModelSource("herg")))
        gates = myokit.lib.hh.HHModel(model, ["ikr.a", "ikr.r"], CONSTANTS, CURRENT)
        found["analytical"] = myokit.lib.hh.AnalyticalSimulation(gates, _steps(timeline))
    return found


def runner(simulation: Any, duration_ms: float) -> Callable[[Sequence[float]], Array]:
    """A function from one cell's constants to its current, logged every millisecond."""
    times = np.arange(0.0, duration_ms - 1e-6)

    def run(cell: Sequence[float]) -> Array:
        simulation.reset()
        if isinstance(simulation, myokit.lib.hh.AnalyticalSimulation):
            simulation.set_parameters(cell)
            return np.asarray(simulation.run(duration_ms, log_times=times)[CURRENT])
        for name, value in zip(CONSTANTS, cell, strict=True):
            simulation.set_constant(name, value)
        log = simulation.run(duration_ms, log=[CURRENT], log_interval=1.0)
        return np.asarray((log[0] if isinstance(log, tuple) else log)[CURRENT])

    return run
