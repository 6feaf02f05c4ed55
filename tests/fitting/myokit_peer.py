"""hERG under the sine-wave protocol in Myokit's CVODES, with the protocol typed from its paper."""

import myokit
import numpy as np

from backend.models.choice import ModelSource
from backend.models.parsing import parse_myokit
from backend.models.reading import model_text

NAMES = [*(f"P{number}" for number in range(1, 9)), "G"]
_STEPS = [(-80, 250.1), (-120, 50), (-80, 200), (40, 1000), (-120, 500), (-80, 1000)]
_STEPS += [(-30, 3500), (-120, 500), (-80, 1000)]
_SINES = """if(pace == -30, -30 + 54 * sin(0.007 * (time - 2500.1))
    + 26 * sin(0.037 * (time - 2500.1)) + 10 * sin(0.19 * (time - 2500.1)), pace)"""


class SineWavePeer:
    def __init__(self, times_ms, tolerance=1e-6):
        model, _ = parse_myokit("herg", model_text(ModelSource("herg")))
        voltage = model.get("clamp.V")
        voltage.set_binding(None)
        pace = model.get("clamp").add_variable("pace")
        pace.set_rhs(0)
        pace.set_binding("pace")
        voltage.set_rhs(" ".join(_SINES.split()))
        protocol = myokit.Protocol()
        for level, duration in _STEPS:
            protocol.add_step(level, duration)
        self.simulation = myokit.Simulation(model, protocol)
        self.simulation.set_tolerance(tolerance, tolerance)
        self.times_ms = (times_ms + 1e-9).tolist()  # a sample on a jump has the new level

    def current(self, values):
        """From steady state at −80 mV. NaN if the solver fails."""
        for name, value in zip(NAMES, values, strict=True):
            self.simulation.set_constant(f"ikr.{name}", value)
        k1, k2, k3, k4 = values[0:8:2] * np.exp(-80 * values[1:8:2] * [1, -1, 1, -1])
        self.simulation.reset()
        self.simulation.set_state([k1 / (k1 + k2), k4 / (k3 + k4)])
        try:
            log = self.simulation.run(8000, log=["ikr.IKr"], log_times=self.times_ms)
        except myokit.SimulationError:
            return np.full(len(self.times_ms), np.nan)
        return np.asarray(log["ikr.IKr"])
