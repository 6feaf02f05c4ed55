"""The JSON that a SyncroPatch writes beside its recordings."""

import msgspec
import numpy as np

from backend import limits
from backend.errors import InputError
from backend.protocols.formats.assembly import Line, Part, Sweep, assemble, tidy
from backend.protocols.formats.recovery import recover_parts
from backend.protocols.formats.series import even_interval
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import play
from backend.records import Array, from_json
from backend.tables import Answers

SIGNATURE = b'"ExperimentConditions"'
_AGREEMENT_MV = 0.1


class _Segment(msgspec.Struct):
    start_ms: float = msgspec.field(name="SegmentStart_ms")
    duration_ms: float = msgspec.field(name="Duration ms")
    start_mV: float = msgspec.field(name="VoltageStart")
    end_mV: float = msgspec.field(name="VoltageEnd")
    is_recorded: bool = msgspec.field(name="Recorded", default=True)


class _Conditions(msgspec.Struct):
    segments: list[_Segment] = msgspec.field(name="VoltageProtocol")
    holding_mV: float | None = msgspec.field(name="VMembrane_mV", default=None)
    name: str = msgspec.field(name="ProtocolName", default="")


class _Scaling(msgspec.Struct):
    times_s: list[float] = msgspec.field(name="TR_Time", default=[])
    command_V: list[float | list[float]] = msgspec.field(name="Stimulus", default=[])
    sweep_times_s: list[float | list[float | None] | None] = msgspec.field(
        name="SweepTime", default=[]
    )


class _Layout(msgspec.Struct):
    sweeps: int = msgspec.field(name="NofSweeps", default=1)


class _Traces(msgspec.Struct):
    layout: _Layout = msgspec.field(name="MeasurementLayout", default_factory=_Layout)
    scaling: _Scaling | None = msgspec.field(name="TimeScaling", default=None)
    family_scaling: _Scaling | None = msgspec.field(name="TimeScalingIV", default=None)


class _Export(msgspec.Struct):
    conditions: _Conditions = msgspec.field(name="ExperimentConditions")
    traces: _Traces = msgspec.field(name="TraceHeader", default_factory=_Traces)


def read_export(name: str, file_name: str, data: bytes, _answers: Answers) -> Protocol:
    """The listed segments, unless the command that the rig sampled shows that it played others."""
    export = from_json(data, _Export)
    conditions, traces = export.conditions, export.traces
    name, count = conditions.name or name, traces.layout.sweeps
    if count < 1 or not conditions.segments:
        raise InputError(f"{file_name} lists no sweeps or no segments.")
    segments = count * len(conditions.segments)
    limits.require_at_most(segments, limits.PROTOCOL_SEGMENTS, file_name, "segments")
    listed = _listed(file_name, conditions.segments)
    scaling = traces.family_scaling or traces.scaling or _Scaling()
    notes: list[str] = []
    played = [listed]
    if not all(segment.is_recorded for segment in conditions.segments):
        notes.append("Segments that the rig plays without recording count as recorded here.")
    elif scaling.command_V:
        period_ms, commands_mV = _sampled(file_name, scaling)
        if not _agrees(listed, period_ms, commands_mV):
            played = [recover_parts(command, period_ms) for command in commands_mV]
            notes.append("The rig's sampled command differs from its listed segments, and is used.")
    interval_ms = _interval_ms(scaling, count, notes)
    sweeps = [Sweep(played[sweep % len(played)], interval_ms) for sweep in range(count)]
    return assemble(name, conditions.holding_mV, sweeps, notes)


def _listed(file_name: str, segments: list[_Segment]) -> list[Part]:
    now_ms = segments[0].start_ms
    for number, segment in enumerate(segments, 1):
        if not abs(segment.start_ms - now_ms) < 0.05:
            raise InputError(
                f"Segment {number} of {file_name} starts at {segment.start_ms:g} ms, "
                f"but the one before it ends at {now_ms:g} ms."
            )
        now_ms = segment.start_ms + segment.duration_ms
    return [Line(segment.duration_ms, segment.start_mV, segment.end_mV) for segment in segments]


def _sampled(file_name: str, scaling: _Scaling) -> tuple[float, Array]:
    """The sample period, and [sweep, sample] voltages: one row if all sweeps are alike."""
    period_ms = even_interval(np.array(scaling.times_s) * 1000)
    try:
        commands_V = np.atleast_2d(np.array(scaling.command_V, dtype=float))
    except ValueError:
        commands_V = np.empty((0, 0))
    if period_ms is None or commands_V.shape[1] != len(scaling.times_s):
        raise InputError(f"The sampled command of {file_name} does not match its sample times.")
    limits.require_at_most(commands_V.size, limits.PROTOCOL_SAMPLES, file_name, "samples")
    return period_ms, np.round(commands_V * 1000, 6)


def _agrees(listed: list[Part], period_ms: float, commands_mV: Array) -> bool:
    timeline = play(assemble("listed", None, [Sweep(listed)]))
    times_ms = np.arange(commands_mV.shape[1]) * period_ms
    if abs(timeline.duration_ms - len(times_ms) * period_ms) > period_ms:
        return False
    return bool(np.abs(commands_mV - timeline.voltage(times_ms)).max() <= _AGREEMENT_MV)


def _interval_ms(scaling: _Scaling, count: int, notes: list[str]) -> float | None:
    """The usual time from one sweep's start to the next, as the first column of wells saw it."""
    column = next((times for times in scaling.sweep_times_s if isinstance(times, list)), [])
    gaps_ms = np.diff([time for time in column if time is not None]) * 1000
    if not len(gaps_ms) or not (usual_ms := tidy(np.round(np.median(gaps_ms)))) > 0:
        return None
    if usual_ms * count > limits.PROTOCOL_DURATION_MS:
        notes.append(f"Sweeps were {usual_ms:g} ms apart, too long in all; here they run on.")
        return None
    if np.abs(gaps_ms - usual_ms).max() > 0.01 * usual_ms:
        notes.append(f"Sweeps were unevenly spaced; here all are the usual {usual_ms:g} ms apart.")
    return usual_ms
