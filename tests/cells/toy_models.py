"""Small cell models whose behaviour is known exactly."""

from backend.cells.study import CellChoice
from backend.models.choice import ModelSource

PROTOCOL = "[[protocol]]\n1 10 {length} {period} 0\n"

# A passive membrane: V = −85 + 125·e^(−t/100) after a pulse, for g = 0.01.
PASSIVE = """[[model]]
c.V = -85
[c]
t = 0 in [ms] bind time
pace = 0 bind pace
i_stim = -125 * pace
g_leak = 0.01
dot(V) = -(g_leak * (V + 85) + i_stim) in [mV]
""" + PROTOCOL.format(length=1, period=1000)

# The same, in seconds, volts and amperes, with a pulse that its equations time, and with calcium
# that is no state.
PASSIVE_SI = """[[model]]
c.Vm = -0.085
c.total = 0
[c]
t = 0 in [s] bind time
phase = t - floor(t)
I_app = if(phase >= 0.05 and phase < 0.051, 1.25e-8, 0) in [A]
C = 1e-10 in [F]
g_leak = 1e-9
dot(Vm) = (I_app - g_leak * (Vm + 0.085)) / C in [V]
dot(total) = 20 * (Vm + 0.085 - total)
Cai = 100 + 1000 * total in [nM]
"""


def toy(text, **corrections):
    return CellChoice(ModelSource("toy.mmt", text), **corrections)
