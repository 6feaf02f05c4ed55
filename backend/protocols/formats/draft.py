"""What a writer returns: a file, with all that it leaves out or changes."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from backend.errors import InputError
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import SAME_TIME_MS, Timeline
from backend.records import Record


class Approximation(Record, frozen=True):
    """The nearest protocol that a format holds. Voltage errors are apart from moved edges."""

    protocol: Protocol
    largest_error_mV: float
    rms_error_mV: float
    largest_shift_ms: float

    @property
    def summary(self) -> str:
        segments = sum(len(family.segments) for family in self.protocol.families)
        shift = f"; edges move by up to {self.largest_shift_ms:.3g} ms"
        return (
            f"An approximation in {segments:,} segment{'s' * (segments > 1)} is off by up to "
            f"{self.largest_error_mV:.3g} mV (RMS {self.rms_error_mV:.3g} mV)"
            f"{shift if self.largest_shift_ms else ''}."
        )


class Inexact(InputError):
    """A format cannot hold the protocol exactly. `offer` is None if nothing comes near."""

    def __init__(self, reason: str, offer: Approximation | None) -> None:
        super().__init__(reason, offer)
        self.reason, self.offer = reason, offer

    def __str__(self) -> str:
        return f"{self.reason} {self.offer.summary}" if self.offer else self.reason


class Draft(Struct, frozen=True):
    blocks: Iterable[bytes]  # a large file's are made as they are written
    notes: list[str] = []
    inexact: Inexact | None = None  # set if the file holds its offer


def sampling_notes(timeline: Timeline, interval_ms: float) -> list[str]:
    notes = [f"Sampled every {interval_ms:g} ms."]
    scored = [piece for piece in timeline.pieces if piece.scored]
    ends_ms = np.array(
        [p.start_ms + p.duration_ms - timeline.sweep_starts_ms[p.sweep] for p in scored]
    )
    next_samples = np.ceil((ends_ms - SAME_TIME_MS) / interval_ms)
    delay_ms = (next_samples * interval_ms - ends_ms).max()
    if delay_ms > SAME_TIME_MS:
        notes.append(f"Edges that fall between samples come up to {delay_ms:.3g} ms late.")
        if missed := np.count_nonzero(np.diff(next_samples) == 0):
            notes.append(f"No sample falls in {missed:,} of the segments: use a shorter interval.")
    return notes


def unstated_notes(timeline: Timeline) -> list[str]:
    """For a file that has no place for a holding voltage or for the rests between sweeps."""
    notes = []
    if abs(timeline.jumps_mV[0]) > 1e-6:
        notes.append(f"The file does not state the holding voltage, {timeline.holding_mV:g} mV.")
    if not all(piece.scored for piece in timeline.pieces):
        notes.append("The file does not state the interval between sweeps.")
    return notes


def one_line(name: str) -> str:
    """A name that cannot break out of its place in a rig's file, or in a file name."""
    kept = (c if c.isascii() and (c.isalnum() or c in "-+() ") else "_" for c in name[:80])
    return "".join(kept).strip(" -") or "protocol"
