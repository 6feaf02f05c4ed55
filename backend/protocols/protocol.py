"""A voltage protocol as the user describes it. `timeline` plays it out."""

from backend.protocols.segments import Segment
from backend.records import Record


class Family(Record, frozen=True):
    """Segments played `sweeps` times.

    With a start-to-start `interval_ms`, the cell rests at the holding voltage, unscored, until
    the next sweep is due. Without one, sweeps follow end to end.
    """

    segments: tuple[Segment, ...]
    sweeps: int = 1
    interval_ms: float | None = None


class Protocol(Record, frozen=True):
    """Families of sweeps, played in turn. Most protocols have one; appending adds more."""

    name: str
    holding_mV: float
    families: tuple[Family, ...]
    note: str = ""
