"""The numbers in a protocol that can be swept over a range, one at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from backend import limits
from backend.errors import InputError
from backend.protocols.editing import first_sweeps, truncated
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import (
    Increment,
    Polyline,
    Ramp,
    Samples,
    Segment,
    Sines,
    Swept,
    in_sweep,
)
from backend.protocols.timeline import play

MOST_VALUES = 101


class Setting(Struct, frozen=True):
    """`apply` gives the protocol, or the part of it that holds the setting, with another value."""

    name: str
    unit: str
    value: float
    apply: Callable[[float], Any]

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def suggested_range(self) -> tuple[float, float]:
        if self.unit == "mV" and not self.name.endswith(("amplitude", "per sweep")):
            return limits.USUAL_VOLTAGES_MV
        if self.name.endswith(("Length", "weeps")):
            return (round(self.value / 10, 1) if self.unit else 1), self.value
        low, high = sorted((round(self.value / 4, 3), 2 * self.value))
        return (low, high) if self.value else (0, 10)

    def within(self, prefix: str, rebuild: Callable[[Any], Any]) -> "Setting":
        """The same setting, as seen from the whole that `rebuild` puts the changed part in."""
        name = f"{prefix} {self.name[0].lower()}{self.name[1:]}" if prefix else self.name
        return Setting(name, self.unit, self.value, lambda value: rebuild(self.apply(value)))


def settings_of(protocol: Protocol) -> dict[str, Setting]:
    """By label, in playing order."""
    found = [
        Setting("Length", "ms", play(protocol).duration_ms, partial(truncated, protocol)),
        Setting("Holding", "mV", protocol.holding_mV, _setter(protocol, "holding_mV")),
    ]
    for index, family in enumerate(protocol.families):
        prefix = f"Family {index + 1}" if len(protocol.families) > 1 else ""
        rebuild = _item_setter(protocol, "families", index)
        found += [setting.within(prefix, rebuild) for setting in _family_settings(family)]
    return {setting.label: setting for setting in found}


def setting_named(protocol: Protocol, label: str) -> Setting:
    settings = settings_of(protocol)
    if label not in settings:
        raise InputError(f"The protocol '{protocol.name}' has no setting called '{label}'.")
    return settings[label]


def spread(setting: Setting, first: float, last: float, count: int) -> tuple[float, ...]:
    """Evenly spaced values for a setting; whole numbers where it is a count."""
    if not 2 <= count <= MOST_VALUES:
        raise InputError(f"A sweep takes 2 to {MOST_VALUES} values, not {count}.")
    if first == last or not np.isfinite([first, last]).all():
        raise InputError("A sweep needs two different numbers as its ends.")
    return tuple(
        np.unique(np.linspace(first, last, count).round(4 if setting.unit else 0)).tolist()
    )


def varied(protocol: Protocol, label: str, values: tuple[float, ...]) -> tuple[Protocol, ...]:
    """The protocol with each value of a setting, named for it."""
    setting = setting_named(protocol, label)
    protocols = []
    for value in values:
        name = f"{setting.name} {value:g} {setting.unit}".strip()
        try:
            protocols.append(replace(setting.apply(value), name=name))
            play(protocols[-1])
        except InputError as error:
            raise InputError(f"At {name[0].lower()}{name[1:]}: {error}") from None
    return tuple(protocols)


def _setter(record: Any, field: str) -> Callable[[Any], Any]:
    return lambda value: replace(record, **{field: value})


def _item_setter(record: Any, field: str, index: int) -> Callable[[Any], Any]:
    items = getattr(record, field)
    return lambda item: replace(record, **{field: (*items[:index], item, *items[index + 1 :])})


def _family_settings(family: Family) -> Iterator[Setting]:
    if family.sweeps > 1:
        yield Setting("Sweeps", "", family.sweeps, lambda count: first_sweeps(family, int(count)))
    if family.interval_ms:
        yield Setting("Interval", "ms", family.interval_ms, _setter(family, "interval_ms"))
    for index, segment in enumerate(family.segments):
        rebuild = _item_setter(family, "segments", index)
        for setting in _segment_settings(segment):
            yield setting.within(f"Segment {index + 1}", rebuild)


def _segment_settings(segment: Segment) -> Iterator[Setting]:
    if isinstance(segment, Samples):
        return
    if isinstance(segment, Polyline):
        shares = np.array(segment.times_ms) / segment.duration_ms
        stretch = _setter(segment, "times_ms")
        yield Setting(
            "Duration", "ms", segment.duration_ms, lambda ms: stretch(tuple((ms * shares).tolist()))
        )
        return
    yield from _swept_settings("Level", "mV", segment.level_mV, _setter(segment, "level_mV"))
    yield from _swept_settings(
        "Duration", "ms", segment.duration_ms, _setter(segment, "duration_ms")
    )
    if isinstance(segment, Ramp) and segment.start_mV is not None:
        yield from _swept_settings("Start", "mV", segment.start_mV, _setter(segment, "start_mV"))
    for index, wave in enumerate(segment.waves if isinstance(segment, Sines) else ()):
        for name, unit in (("Amplitude", "mV"), ("Frequency", "Hz")):
            field = f"{name.lower()}_{unit}"
            setting = Setting(name, unit, getattr(wave, field), _setter(wave, field))
            yield setting.within(f"Wave {index + 1}", _item_setter(segment, "waves", index))


def _swept_settings(
    name: str, unit: str, swept: Swept, rebuild: Callable[[Swept], Segment]
) -> Iterator[Setting]:
    """Where sweeps differ, the setting is the first sweep's value, and the rest move with it."""
    first = in_sweep(swept, 0)
    if isinstance(swept, Increment):
        step = swept.step
        yield Setting(name, unit, first, lambda value: rebuild(Increment(value, step)))
        yield Setting(f"{name} per sweep", unit, step, lambda by: rebuild(Increment(first, by)))
    elif isinstance(swept, tuple):
        offsets = np.array(swept) - first
        yield Setting(name, unit, first, lambda value: rebuild(tuple((value + offsets).tolist())))
    else:
        yield Setting(name, unit, first, rebuild)
