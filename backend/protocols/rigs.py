"""What each rig can play, and how much of that a protocol uses."""

import math

from msgspec import Struct

from backend.errors import unknown_name
from backend.protocols.formats import nanion_eph
from backend.protocols.formats.approximation import (
    TIME_STEP_MS,
    VOLTAGE_STEP_MV,
    Cause,
    line_count,
    ramp_entries,
    recorded_sweeps,
)
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import Timeline, play
from backend.records import Record


class Rig(Struct, frozen=True):
    name: str
    label: str
    segments: int  # in one sweep
    samples_per_sweep: int | None
    time_step_ms: float
    export_format: str  # a key of `formats.FORMATS`


class LimitUse(Record, frozen=True):
    label: str
    text: str
    broken: bool


# Clampex has no fixed grid; its profiles take the SyncroPatch's, which is 10 kHz.
RIGS = {
    profile.name: profile
    for profile in (
        Rig("syncropatch", "SyncroPatch", nanion_eph.SEGMENTS, None, TIME_STEP_MS, "eph"),
        Rig("clampex10", "Clampex 10", 10, 1_032_258, TIME_STEP_MS, "atf"),
        Rig("clampex11", "Clampex 11", 50, 5_161_290, TIME_STEP_MS, "atf"),
    )
}


def rig(name: str) -> Rig:
    if name not in RIGS:
        raise unknown_name("rig", name, RIGS)
    return RIGS[name]


def check_rig(protocol: Protocol, name: str) -> tuple[LimitUse, ...]:
    """Each limit of the rig, with the protocol's use of it."""
    profile, timeline = rig(name), play(protocol)
    if profile.samples_per_sweep is None:
        return _syncropatch(protocol, timeline)
    return _clampex(protocol, timeline, profile, profile.samples_per_sweep)


def _syncropatch(protocol: Protocol, timeline: Timeline) -> tuple[LimitUse, ...]:
    """Nothing is broken exactly when an .eph file holds the protocol."""
    nearest = nanion_eph.nearest_eph(protocol, timeline)
    joined = ", with the sweeps joined into one" * nearest.is_joined
    count = f"{nearest.segments:,} of {nanion_eph.SEGMENTS}{joined}"
    has_sines = any(piece.waves for piece in timeline.pieces)
    has_entry = Cause.ENTRY in nearest.deviation.causes
    shapes = "steps and ramps only"
    if has_sines:
        shapes += ": no sines"
    elif has_entry:
        shapes += ": a ramp must start from the previous level"
    is_off_grid = bool(nearest.deviation.causes & {Cause.TIMES, Cause.VOLTAGES})
    grid = f"{TIME_STEP_MS} ms and {VOLTAGE_STEP_MV} mV"
    return (
        LimitUse("Segments", count, nearest.segments > nanion_eph.SEGMENTS),
        LimitUse("Shapes", shapes, has_sines or has_entry),
        LimitUse("Grid", grid + ": some values lie between" * is_off_grid, is_off_grid),
    )


def _clampex(
    protocol: Protocol, timeline: Timeline, profile: Rig, most_samples: int
) -> tuple[LimitUse, ...]:
    epochs = max(
        line_count(pieces) + sum(ramp_entries(pieces, protocol.holding_mV))
        for pieces in recorded_sweeps(timeline)
    )
    has_sines = any(piece.waves for piece in timeline.pieces)
    samples = math.ceil(round(timeline.sweep_durations_ms.max() / profile.time_step_ms, 6))
    remedy = ": play it from an ATF file"
    too_many = epochs > profile.segments
    return (
        LimitUse("Epochs", f"{epochs:,} of {profile.segments}{remedy * too_many}", too_many),
        LimitUse("Shapes", "sines" + remedy if has_sines else "steps and ramps", has_sines),
        LimitUse(
            "Samples",
            f"{samples:,} of {most_samples:,} a sweep, at {1 / profile.time_step_ms:g} kHz",
            samples > most_samples,
        ),
    )
