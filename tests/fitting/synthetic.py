"""Recordings with known answers, and the files that hold them."""

from functools import cache

import numpy as np

from backend.fitting.bins import Sampling
from backend.fitting.fitter import Fitter
from backend.models.channels import load_channel
from backend.models.choice import ChannelChoice, ModelSource
from backend.protocols.library import library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Step
from backend.protocols.timeline import play

# Three sweeps with a rest between them.
STEPS = Protocol(
    "steps",
    -80.0,
    (
        Family(
            (Step(50.0, -80.0), Step(600.0, Increment(-20, 30)), Step(350.0, Increment(-120, 35))),
            sweeps=3,
            interval_ms=1500.0,
        ),
    ),
)


def channel(model="herg", **values):
    return load_channel(ChannelChoice(ModelSource(model), values=values))


def sampled(protocol, interval_ms, model="herg", **values):
    """A fitter, its sample times, and the voltage at each."""
    timeline = play(library_protocol(protocol) if isinstance(protocol, str) else protocol)
    sweeps, times = timeline.sample_times(interval_ms)
    times = timeline.sweep_starts_ms[sweeps] + times
    own = channel(model, **values)
    return Fitter(own, Sampling(own, timeline, times)), times, timeline.voltage(times)


@cache
def noisy(protocol, interval_ms=1.0):
    """Times and currents of the reference hERG cell."""
    fitter, times, _ = sampled(protocol, interval_ms)
    clean = fitter.simulate(fitter.channel.reference_cell)
    return times, np.random.default_rng(0).normal(clean, 0.015).round(5)


def table(heading, *columns, separator=","):
    rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([heading, *rows, ""]).lstrip("\n").encode()


def atf(times_ms, signals):
    """`signals` lists each column's signal name, unit and samples."""
    names = "".join(f'\t"{name}"' for name, _, _ in signals)
    titles = "".join(f'\t"Trace #{n} ({unit})"' for n, (_, unit, _) in enumerate(signals, 1))
    header = f'ATF\t1.0\n1\t{len(signals) + 1}\n"Signals="{names}\n"Time (s)"{titles}'
    return table(header, times_ms / 1000, *(values for _, _, values in signals), separator="\t")
