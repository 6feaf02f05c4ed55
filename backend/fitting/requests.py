"""What to fit, and what comes of it."""

from backend.fitting.fitter import Estimate
from backend.fitting.ramps import Leak
from backend.fitting.recordings import Recording
from backend.models.choice import ChannelChoice
from backend.protocols.protocol import Protocol
from backend.records import Record


class FitSettings(Record, frozen=True):
    """How to fit.

    Attributes:
        blank_ms: Dropped after each jump; by default the channel's own.
        reversal_mV: In place of the model's own.
        measure_reversal: Take it from each cell's reversal ramp instead.
        current_unit: In place of what the files state, with no check that it is plausible.
        capacitance_pF: Needed between a current and a current density.
    """

    channel: ChannelChoice = ChannelChoice()
    blank_ms: float | None = None
    subtract_leak: bool = False
    reversal_mV: float | None = None
    measure_reversal: bool = False
    current_unit: str | None = None
    capacitance_pF: float | None = None
    seed: int = 0


class Experiment(Record, frozen=True):
    """Recordings of one protocol or, where that is None, each of the protocol in its own file."""

    recordings: tuple[Recording, ...]
    protocol: Protocol | None = None


class FitRequest(Record, frozen=True):
    """`predicted` holds a second recording of each fitted cell, in the same order."""

    fitted: Experiment
    predicted: Experiment | None = None
    settings: FitSettings = FitSettings()


class Take(Record, frozen=True):
    """One cell's recording of one protocol."""

    recording: Recording
    protocol: Protocol


class CellRequest(Record, frozen=True):
    """Among many, a cell that cannot be fitted is reported and the rest go on."""

    fitted: Take
    predicted: Take | None
    settings: FitSettings
    is_one_of_many: bool = False


class Agreement(Record, frozen=True):
    """Between a model and one recording, outside the blanked samples."""

    rmse: float
    explained: float  # the share of the recording's variance
    leak: Leak | None


class CellFit(Record, frozen=True, tag="fit"):
    """`constants` has all that differ from the model's file: fitted, set or measured."""

    name: str
    estimate: Estimate
    constants: dict[str, float]
    unit: str
    reversal_mV: float | None
    fitted: Agreement
    predicted: Agreement | None
    notes: tuple[str, ...]
    seconds: float


class Failure(Record, frozen=True, tag="failure"):
    """A cell that could not be fitted, and why."""

    name: str
    reason: str


class Fits(Record, frozen=True):
    """None is a cell still to come."""

    cells: tuple[CellFit | Failure | None, ...]
