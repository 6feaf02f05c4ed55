"""Myokit's CVODES, which compiles C, as an independent solver for tests and benchmarks."""

import myokit
import numpy as np

from backend.cells.model import cell_model
from backend.models.parsing import parse_myokit
from backend.models.reading import model_text


class MyokitCell:
    """A .mmt model whose stimulus is a multiple of its pace, with the parts that we found in it."""

    def __init__(self, choice, tolerance):
        self.found = cell_model(choice)
        self.model, _ = parse_myokit(choice.source.name, model_text(choice.source))
        for name in self.found.conductances:  # Myokit can set only literals
            constant = self.found.constants[name]
            self.model.get(constant.variable).set_rhs(constant.value)
        self.simulation = myokit.Simulation(self.model)
        self.simulation.set_tolerance(tolerance, tolerance)
        self.initial = self.simulation.state()

    def scale(self, factors):
        for name, factor in factors.items():
            constant = self.found.constant(name)
            self.simulation.set_constant(constant.variable, constant.value * factor)

    def run(self, state, bcl_ms, beats=1, log=(), level=1.0, pulse_ms=None, **logging):
        """The state afterwards, and the logged variables. `level` scales the model's pulse."""
        simulation = self.simulation
        pulses = myokit.pacing.blocktrain(bcl_ms, pulse_ms or self.found.pulse_ms, level=level)
        simulation.set_protocol(pulses)
        simulation.set_time(0)
        simulation.set_state(state)
        logged = simulation.run(bcl_ms * beats, log=list(log) or myokit.LOG_NONE, **logging)
        return simulation.state(), [np.asarray(logged[name]) for name in log]

    def beat(self, state, bcl_ms, **logging):
        """The state afterwards, and the beat's time, voltage and calcium in the file's units."""
        names = [self.model.time().qname(), self.found.choice.voltage, self.found.choice.calcium]
        return self.run(state, bcl_ms, log=names, **logging)


def apd(times, voltage):
    """By straight lines between samples. NaN if there is no action potential."""
    top = voltage.argmax()
    level = voltage[top] - 0.9 * (voltage[top] - voltage[0])
    below = np.flatnonzero(voltage[top:] <= level)
    if voltage[0] >= -40 or voltage[top] <= 0 or len(below) == 0:
        return np.nan, np.nan
    up, down = np.argmax(voltage >= -40), top + below[0]
    begins = np.interp(-40, voltage[up - 1 : up + 1], times[up - 1 : up + 1])
    ends = np.interp(-level, -voltage[down - 1 : down + 1], times[down - 1 : down + 1])
    return ends - begins, ends
