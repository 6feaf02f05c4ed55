"""How each output of the published ten Tusscher cell is measured, as something to draw."""

from functools import cache
from typing import TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend.cells.beats import Beats
from backend.cells.bench import Bench, Cells
from backend.cells.experiments import Alternans, Experiment, Pacing, Pause, Restitution, Threshold
from backend.cells.outputs import standard_outputs
from backend.cells.planning import complete
from backend.cells.procedures import LONE_BEAT_MS, Finding, carry_out
from backend.cells.study import CellChoice, Output, Study
from backend.records import Array

Point: TypeAlias = tuple[float, float]

_TIME, _VOLTAGE, _CALCIUM = "Time from the stimulus (ms)", "Voltage (mV)", "Calcium (µM)"
_NOTCH_MS = (5.0, 40.0)  # where this cell's notch lies, in every experiment
_BESIDE_THRESHOLD = 0.01
_BESIDE_ALTERNANS_MS = 15.0


class Construction(Struct, frozen=True):
    """Curves by name, and what is read off them.

    Attributes:
        span: The ends of the measured interval, or the one measured point.
        window: The part of the horizontal axis that is of interest.
    """

    y_title: str
    curves: dict[str, tuple[Array, Array]]
    span: tuple[Point, ...] = ()
    window: tuple[float, float] | None = None
    x_title: str = _TIME
    value: float = 0.0


def construct(name: str) -> Construction:
    output = standard_outputs()[name]
    experiment = _experiments()[output.experiment]
    wanted = ["APD" if output.quantity == "Frequency" else output.quantity]
    finding = carry_out(experiment, _bench(), _start(experiment), wanted)
    value = float(finding.values[wanted[0]][0])
    match experiment:
        case Threshold():
            drawn = _threshold(experiment, value)
        case Restitution():
            drawn = _restitution(experiment)
        case Alternans():
            drawn = _alternans(experiment, value)
        case Pause() if name.endswith("_rest"):
            drawn = _pause(experiment, output)
        case Pacing() if name.endswith("_diff"):
            first = _bench().measure(_start(experiment), experiment.bcl_ms)[0]
            quantity = name.removesuffix("_diff")
            drawn = _difference(quantity, {"First beat": first, "Last beat": _beats(finding)})
        case Pacing() if name == "Frequency":
            usual = _beats(_paced("base"))
            rates = {f"Every {experiment.bcl_ms:g} ms": _beats(finding), "Every 1000 ms": usual}
            drawn, value = _difference("APD", rates), float(usual.apd[0]) - value
        case _:
            drawn = _in_beat(output.quantity, _beats(finding))
    return replace(drawn, value=value)


def _bench(cell: CellChoice | None = None) -> Bench:
    return Bench(complete(Study(cell or CellChoice(), parameters={})))


def _experiments() -> dict[str, Experiment]:
    return {experiment.name: experiment for experiment in complete(Study()).experiments or ()}


def _start(experiment: Experiment) -> Cells:
    bench = _bench()
    cells = _paced(experiment.start).end if experiment.start else bench.fresh(np.empty((1, 0)))
    assert cells is not None
    return bench.treat(cells, experiment)


@cache
def _paced(name: str) -> Finding:
    return carry_out(_experiments()[name], _bench(), _start(_experiments()[name]), ())


def _beats(finding: Finding) -> Beats:
    assert finding.beats is not None
    return finding.beats


def _trace(beats: Beats, calcium: bool = False) -> tuple[Array, Array]:
    curve = beats.calcium if calcium else beats.voltage
    return curve.times[0], curve.values[0]


def _in_beat(quantity: str, beats: Beats) -> Construction:
    if "Ca" in quantity:
        low, peak_ms, height = np.ravel([beats.diastolic_calcium, *beats.calcium_peak]).tolist()
        peak, decayed = (peak_ms, low + height), low + height / np.e
        spans = {
            "dCa": ((peak_ms, low), peak),
            "Ca_ttp": ((0.0, low + height), peak),
            "Ca_decay": ((peak_ms, decayed), (peak_ms + float(beats.calcium_decay[0]), decayed)),
        }
        window = (-10, 150 if quantity == "Ca_ttp" else 500)
        return Construction(_CALCIUM, {"Calcium": _trace(beats, True)}, spans[quantity], window)

    times, voltage = _trace(beats)
    level = beats.level_mV(0.9)
    end_ms, level_mV = float(beats.falls_to(level)[0]), float(level[0])
    fastest = np.argmax(np.diff(voltage) / np.maximum(np.diff(times), 1e-9))
    reach_ms = 40 / float(beats.upstroke[0])
    notch = np.where((times > _NOTCH_MS[0]) & (times < _NOTCH_MS[1]), voltage, np.inf).argmin()
    notch_ms, notch_mV = np.ravel(beats.voltage.turn(np.array([notch]), sign=-1)).tolist()
    spike, dome, delay_ms = beats.shape[:, 0].tolist()
    whole, early = (-15, 400), (-5, 120)
    span, window = {
        "APD": (((end_ms - float(beats.apd[0]), level_mV), (end_ms, level_mV)), whole),
        "Vrest": (((0.0, voltage[0]),), whole),
        "Vpeak": (((times[voltage.argmax()], float(beats.peak_mV[0])),), early),
        "dVdtmax": (
            tuple((times[fastest] + s * reach_ms, voltage[fastest] + s * 40) for s in (-1, 1)),
            (0, 3),
        ),
        "Vmaxmin": (((notch_ms, notch_mV), (notch_ms, notch_mV + spike)), early),
        "Vminmax": (tuple((notch_ms + delay_ms, notch_mV + up) for up in (0, dome)), early),
        "tminmax": (((notch_ms, notch_mV), (notch_ms + delay_ms, notch_mV)), early),
    }[quantity]
    if "min" in quantity:  # the notch is a few mV deep, and lost beside the whole upstroke
        voltage = np.where((voltage > notch_mV - 15) & (times < early[1]), voltage, np.nan)
    return Construction(_VOLTAGE, {"Voltage": (times, voltage)}, span, window)


def _difference(quantity: str, pair: dict[str, Beats]) -> Construction:
    """From where the first beat's measure ends to where the second's does."""
    curves, ends = {}, []
    for name, beats in pair.items():
        one = _in_beat(quantity, beats)
        ((times, values),), (time, value) = one.curves.values(), one.span[-1]
        start = values[0] if quantity == "dCa" else 0  # a transient counts from its own start
        curves[name] = times, values - start
        ends.append((time, value - start))
    title = "Rise in calcium (µM)" if quantity == "dCa" else one.y_title
    return Construction(title, curves, tuple(ends), one.window)


def _threshold(experiment: Threshold, amplitude: float) -> Construction:
    curves = {}
    for factor in (1 + _BESIDE_THRESHOLD, 1 - _BESIDE_THRESHOLD):
        bench = _bench(CellChoice(amplitude=-factor * amplitude, pulse_ms=experiment.pulse_ms))
        beats, _ = bench.measure(_start(experiment), experiment.within_ms)
        curves[f"{factor * amplitude:.1f} A/F for {experiment.pulse_ms:g} ms"] = _trace(beats)
    return Construction(_VOLTAGE, curves, window=(0, 30))


def _restitution(experiment: Restitution) -> Construction:
    bench, cell, intervals = _bench(), _start(experiment), np.array(experiment.intervals_ms)
    first, _ = bench.measure(cell, LONE_BEAT_MS)
    couplings = first.falls_to(first.level_mV(0.9)) + intervals
    primed = bench.pace(cell[np.zeros(len(intervals), int)], couplings, 1, exact=True)
    apds = bench.measure(primed, LONE_BEAT_MS)[0].apd
    at = int(np.argmax(np.diff(apds) / np.diff(intervals)))
    steepest = tuple(zip(intervals[at : at + 2], apds[at : at + 2], strict=True))
    curves = {"Second beat": (intervals, apds)}
    return Construction("APD (ms)", curves, steepest, x_title="Diastolic interval (ms)")


def _alternans(experiment: Alternans, onset_ms: float) -> Construction:
    bench, curves = _bench(), {}
    for bcl_ms in (round(onset_ms + side * _BESIDE_ALTERNANS_MS) for side in (1, -1)):
        cell, parts = _start(experiment), []
        for beat in range(experiment.beats):
            beats, cell = bench.measure(cell, bcl_ms)
            times, voltage = _trace(beats)
            parts.append((beat + 1 + times / bcl_ms, voltage))
        places, voltage = np.hstack(parts)
        curves[f"Every {bcl_ms} ms"] = places, voltage
    return Construction(_VOLTAGE, curves, x_title="Beat")


def _pause(experiment: Pause, output: Output) -> Construction:
    seconds = np.linspace(0.02, 1, 16) ** 2 * experiment.duration_ms / 1000
    findings = (
        carry_out(Pause(duration_ms=1000 * s), _bench(), _start(experiment), [output.name])
        for s in seconds
    )
    values = np.array([finding.values[output.name][0] for finding in findings])
    title = f"{output.name.removesuffix('_rest')} ({output.unit})"
    end = ((seconds[-1], values[-1]),)
    return Construction(title, {"At rest": (seconds, values)}, end, x_title="Time paused (s)")
