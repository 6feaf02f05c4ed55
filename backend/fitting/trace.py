"""A recording made ready to compare with a model: aligned, converted, blanked and checked."""

from functools import cached_property, lru_cache

import numpy as np

from backend.errors import InputError
from backend.fitting import ramps
from backend.fitting.alignment import align
from backend.fitting.bins import Sampling, outside_blanking
from backend.fitting.current_units import require_plausible_size, to_model_unit
from backend.fitting.requests import Agreement, FitSettings, Take
from backend.models.channels import Channel, load_channel
from backend.models.choice import ChannelChoice
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import play
from backend.records import Array, from_json, to_json

_OTHER_COMMAND_MV = 20.0  # more than a junction potential or a series resistance accounts for
_MOST_SHARED_SAMPLES = 500_000  # what is shared stays in memory


class Trace:
    """A take's samples on its protocol's clock, in the model's unit, less any leak.

    `other_leak` is subtracted where the protocol has no leak ramp of its own.
    """

    def __init__(
        self, take: Take, settings: FitSettings, other_leak: ramps.Leak | None = None
    ) -> None:
        self.take, self.settings = take, settings
        self.name, self.timeline = take.recording.name, play(take.protocol)
        channel = load_channel(settings.channel)
        self.times_ms, current = align(take.recording, self.timeline)
        blank_ms = channel.blank_ms if settings.blank_ms is None else settings.blank_ms
        self.kept = outside_blanking(self.timeline, self.times_ms, blank_ms)
        self._require_signal(current, blank_ms)
        if unit := settings.current_unit or take.recording.unit:
            current *= to_model_unit(self.name, unit, channel, settings.capacitance_pF)
        self.leak = None
        if settings.subtract_leak:
            self.leak = other_leak
            if self.ramps.leak or not other_leak:
                self.leak = ramps.measure_leak(self.name, self.ramps, self.voltages_mV, current)
        self.current = current - self.leak.current(self.voltages_mV) if self.leak else current

    @cached_property
    def voltages_mV(self) -> Array:
        return self.timeline.voltage(self.times_ms)

    @cached_property
    def ramps(self) -> ramps.Ramps:
        return ramps.find_ramps(self.timeline, self.times_ms, self.kept)

    def _require_signal(self, current: Array, blank_ms: float) -> None:
        kept = current[self.kept]
        if not len(kept):
            raise InputError(
                f"Nothing of {self.name} is left once {blank_ms:g} ms are dropped after each jump."
            )
        missing = ~np.isfinite(kept)
        if missing.all():
            raise InputError(f"The current of {self.name} has no numbers: it is all NaN or empty.")
        if missing.any():
            raise InputError(
                f"The current of {self.name} is NaN or empty at {missing.sum():,} samples, the "
                f"first at {self.times_ms[self.kept][missing.argmax()]:,.8g} ms."
            )
        if not np.ptp(kept):
            raise InputError(
                f"The current of {self.name} is flat: every sample is {kept[0]:.6g}, "
                "so there is nothing to fit."
            )

    def sampling(self) -> Sampling:
        if len(self.times_ms) > _MOST_SHARED_SAMPLES:
            channel = load_channel(self.settings.channel)
            return Sampling(channel, self.timeline, self.times_ms, self.settings.blank_ms)
        set_up = to_json((self.settings.channel, self.take.protocol, self.settings.blank_ms))
        return _shared_sampling(set_up, self.times_ms.tobytes())

    def require_plausible_size(self, channel: Channel, modelled: Array) -> None:
        peak = float(np.abs(self.current[self.kept]).max())
        if not self.settings.current_unit:
            usual = float(np.abs(modelled[self.kept]).max())
            require_plausible_size(
                self.name, self.take.recording.unit, peak or 1e-300, channel, usual
            )

    def agreement(self, rmse: float) -> Agreement:
        return Agreement(rmse, 1 - rmse**2 / (self.current[self.kept].var() or 1.0), self.leak)

    def notes(self, unit: str) -> list[str]:
        recording, notes = self.take.recording, []
        if not (recording.unit or self.settings.current_unit):
            notes.append(f"{self.name} states no unit of current, and is read in {unit}.")
        if (share := self._share_of_other_voltage()) > 0.02:
            notes.append(
                f"The voltage in {self.name} is not that of {self.take.protocol.name}: "
                f"{share:.0%} of its samples differ by over {_OTHER_COMMAND_MV:g} mV."
            )
        return notes

    def _share_of_other_voltage(self) -> float:
        """Of the samples, where the file has a voltage of its own for this cell."""
        recording = self.take.recording
        own = recording.protocol and play(recording.protocol)
        if not own or len(own.sweep_starts_ms) != len(recording.sweeps):
            return 0.0
        in_file = own.voltage(align(recording, own)[0])[: len(self.times_ms)]
        differences = np.abs(in_file - self.voltages_mV[: len(in_file)])
        return float(np.mean(differences > _OTHER_COMMAND_MV))


@lru_cache(maxsize=2)  # a fitted protocol, and a predicted one
def _shared_sampling(set_up: bytes, times_ms: bytes) -> Sampling:
    choice, protocol, blank_ms = from_json(set_up, tuple[ChannelChoice, Protocol, float | None])
    return Sampling(load_channel(choice), play(protocol), np.frombuffer(times_ms), blank_ms)
