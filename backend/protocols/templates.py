"""The usual voltage-clamp experiments, each built from a few numbers.

The defaults suit hERG. Each option's name ends in its unit; one with no unit is a count.
"""

import math
from collections.abc import Callable, Mapping
from inspect import getdoc, signature

import numpy as np
from msgspec import Struct

from backend import limits
from backend.errors import InputError, unknown_name
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Increment, Polyline, Sines, Step, Wave
from backend.protocols.timeline import play

# A ventricular shape: spike, notch, dome and fall. Each landmark is a share of the duration and
# of the height; the upstroke is the jump into the first.
_ACTION_POTENTIAL = (
    (0.0, 1.0),
    (0.03, 0.8),
    (0.12, 0.87),
    (0.35, 0.82),
    (0.6, 0.68),
    (0.78, 0.48),
    (0.92, 0.1),
    (1.0, 0.0),
)
# The share of the pause between tests that is recorded before each, as a baseline.
_BASELINE_SHARE = 0.1


def action_potential(
    duration_ms: float = 300.0, peak_mV: float = 40.0, rest_mV: float = -80.0
) -> Polyline:
    """A stylised action potential, from its peak to full repolarisation."""
    return Polyline(
        tuple(round(time * duration_ms, 6) for time, _ in _ACTION_POTENTIAL),
        tuple(round(rest_mV + height * (peak_mV - rest_mV), 6) for _, height in _ACTION_POTENTIAL),
    )


def activation(
    holding_mV: float = -80,
    first_test_mV: float = -60,
    last_test_mV: float = 60,
    test_spacing_mV: float = 20,
    test_ms: float = 2000,
    tail_mV: float = -40,
    tail_ms: float = 1000,
    pause_ms: float = 1000,
) -> Family:
    """Steps to a series of test voltages, each followed by a tail that shows how much opened."""
    levels, sweeps = _series(first_test_mV, last_test_mV, test_spacing_mV)
    return _paused(holding_mV, pause_ms, sweeps, Step(test_ms, levels), Step(tail_ms, tail_mV))


def inactivation(
    holding_mV: float = -80,
    opening_mV: float = 50,
    opening_ms: float = 600,
    recovery_mV: float = -90,
    recovery_ms: float = 60,
    first_test_mV: float = -100,
    last_test_mV: float = 50,
    test_spacing_mV: float = 15,
    test_ms: float = 150,
    pause_ms: float = 1000,
) -> Family:
    """Open the channels, let them recover briefly, then watch them inactivate at each voltage."""
    levels, sweeps = _series(first_test_mV, last_test_mV, test_spacing_mV)
    before = Step(opening_ms, opening_mV), Step(recovery_ms, recovery_mV)
    return _paused(holding_mV, pause_ms, sweeps, *before, Step(test_ms, levels))


def availability(
    holding_mV: float = -120,
    first_prepulse_mV: float = -120,
    last_prepulse_mV: float = -30,
    prepulse_spacing_mV: float = 10,
    prepulse_ms: float = 500,
    test_mV: float = -10,
    test_ms: float = 25,
    pause_ms: float = 500,
) -> Family:
    """Steady-state inactivation, as for sodium channels: a series of prepulses, then one test."""
    levels, sweeps = _series(first_prepulse_mV, last_prepulse_mV, prepulse_spacing_mV)
    return _paused(holding_mV, pause_ms, sweeps, Step(prepulse_ms, levels), Step(test_ms, test_mV))


def deactivation(
    holding_mV: float = -80,
    opening_mV: float = 50,
    opening_ms: float = 1000,
    first_test_mV: float = -120,
    last_test_mV: float = -40,
    test_spacing_mV: float = 20,
    test_ms: float = 3000,
    pause_ms: float = 1000,
) -> Family:
    """Open the channels, then watch them close at each test voltage."""
    levels, sweeps = _series(first_test_mV, last_test_mV, test_spacing_mV)
    return _paused(
        holding_mV, pause_ms, sweeps, Step(opening_ms, opening_mV), Step(test_ms, levels)
    )


def recovery(
    holding_mV: float = -80,
    pulse_mV: float = 40,
    first_pulse_ms: float = 1000,
    gap_mV: float = -100,
    shortest_gap_ms: float = 2,
    longest_gap_ms: float = 128,
    gaps: float = 7,
    second_pulse_ms: float = 200,
    pause_ms: float = 1000,
) -> Family:
    """Two pulses with a growing gap, in which the channels recover from inactivation."""
    if not 0 < shortest_gap_ms <= longest_gap_ms:
        raise InputError("The shortest gap must be above 0 ms, and no longer than the longest.")
    sweeps = _count(gaps, "gaps")
    lengths = np.geomspace(shortest_gap_ms, longest_gap_ms, sweeps).round(1).clip(min=0.1)
    gap = Step(tuple(lengths.tolist()), gap_mV)
    pulses = Step(first_pulse_ms, pulse_mV), gap, Step(second_pulse_ms, pulse_mV)
    return _paused(holding_mV, pause_ms, sweeps, *pulses)


def action_potentials(
    holding_mV: float = -80,
    peak_mV: float = 40,
    duration_ms: float = 300,
    cycle_ms: float = 1000,
    beats: float = 4,
) -> Family:
    """A train of stylised ventricular action potentials, whose landmarks can be dragged."""
    if not 0 < duration_ms < cycle_ms:
        raise InputError("The duration must be above 0 ms, and shorter than the cycle.")
    beat = (
        action_potential(duration_ms, peak_mV, holding_mV),
        Step(round(cycle_ms - duration_ms, 6), holding_mV),
    )
    return Family((Step(_BASELINE_SHARE * cycle_ms, holding_mV), *beat * _count(beats, "beats")))


def sum_of_sines(
    holding_mV: float = -80,
    centre_mV: float = -30,
    duration_ms: float = 3500,
    slow_amplitude_mV: float = 54,
    slow_frequency_Hz: float = 1.1,
    middle_amplitude_mV: float = 26,
    middle_frequency_Hz: float = 5.9,
    fast_amplitude_mV: float = 10,
    fast_frequency_Hz: float = 30,
    pause_ms: float = 500,
) -> Family:
    """Three sine waves added together, which probe slow and fast gates at once."""
    waves = (
        Wave(slow_amplitude_mV, slow_frequency_Hz),
        Wave(middle_amplitude_mV, middle_frequency_Hz),
        Wave(fast_amplitude_mV, fast_frequency_Hz),
    )
    return _paused(holding_mV, pause_ms, 1, Sines(duration_ms, centre_mV, waves))


class Template(Struct, frozen=True):
    build: Callable[..., Family]

    @property
    def label(self) -> str:
        return option_label(self.build.__name__)

    @property
    def description(self) -> str:
        return getdoc(self.build) or ""

    @property
    def defaults(self) -> dict[str, float]:
        options = signature(self.build).parameters.values()
        return {option.name: float(option.default) for option in options}


TEMPLATES = {
    build.__name__: Template(build)
    for build in (
        activation,
        inactivation,
        availability,
        deactivation,
        recovery,
        action_potentials,
        sum_of_sines,
    )
}


def option_label(name: str) -> str:
    """Word "first_test_mV" as "First test (mV)"."""
    *words, last = name.split("_")
    words.append(f"({last})" if last in ("mV", "ms", "Hz") else last)
    return " ".join([words[0].capitalize(), *words[1:]])


def from_template(name: str, options: Mapping[str, float] | None = None) -> Protocol:
    """The protocol of a template, with its defaults for the options that are not given."""
    if name not in TEMPLATES:
        raise unknown_name("template", name, TEMPLATES)
    template = TEMPLATES[name]
    values = template.defaults
    for option, value in (options or {}).items():
        if option not in values:
            raise unknown_name(f"option of {name}", option, values)
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise InputError(f"{option_label(option)} needs a number.")
        if option.endswith("_ms") and value < 0:
            raise InputError(f"{option_label(option)} must be 0 or more, not {value:g}.")
        values[option] = float(value)
    family = template.build(**values)
    protocol = Protocol(template.label, values["holding_mV"], (family,), template.description)
    play(protocol)
    return protocol


def _paused(holding_mV: float, pause_ms: float, sweeps: int, *test: Step | Sines) -> Family:
    baseline_ms = round(_BASELINE_SHARE * pause_ms, 1)
    before = Step(baseline_ms, holding_mV)
    after = Step(round(pause_ms - baseline_ms, 6), holding_mV)
    return Family((before, *test, after) if pause_ms else test, sweeps)


def _series(first_mV: float, last_mV: float, spacing_mV: float) -> tuple[Increment, int]:
    """Voltages from the first to the last, up or down, and how many they are."""
    span, spacing = last_mV - first_mV, abs(spacing_mV)
    intervals = abs(span) / spacing if spacing else math.inf
    if not math.isfinite(intervals) or abs(intervals - round(intervals)) > 1e-6:
        raise InputError(
            f"Steps of {spacing:g} mV do not lead from {first_mV:g} to {last_mV:g} mV."
        )
    return Increment(first_mV, math.copysign(spacing, span)), round(intervals) + 1


def _count(value: float, what: str) -> int:
    if value < 1 or value != int(value):
        raise InputError(f"The number of {what} must be a whole number, 1 or more.")
    limits.require_at_most(value, limits.PROTOCOL_SEGMENTS, "The template", what)
    return int(value)
