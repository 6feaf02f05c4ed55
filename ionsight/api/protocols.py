"""Load and convert voltage protocols."""

import os
from collections.abc import Iterable
from typing import Any

from backend.protocols import formats
from backend.protocols.protocol import Protocol
from ionsight.api.arguments import File

ProtocolSource = File | Protocol


def load_protocol(
    source: ProtocolSource,
    *,
    time_unit: str | None = None,
    voltage_unit: str | None = None,
    column_order: str | None = None,
    time_column: str | None = None,
    decimal: str | None = None,
    output_channel: str | int | None = None,
) -> Protocol:
    """A library protocol by its name, or the protocol in a file of any supported format.

    The keywords settle what a file leaves open. Where one is needed, the InputError names it and
    its values. The protocol's `note` tells what the import inferred or left out.
    """
    if isinstance(source, Protocol):
        return source
    given = {
        "time_unit": time_unit,
        "voltage_unit": voltage_unit,
        "column_order": column_order,
        "time_column": time_column,
        "decimal": decimal,
        "output_channel": output_channel,
    }
    answers = {key: str(value) for key, value in given.items() if value is not None}
    return formats.load_protocol(source, answers)


def is_one_protocol(sources: ProtocolSource | Iterable[ProtocolSource]) -> bool:
    return isinstance(sources, str | os.PathLike | Protocol)


def load_protocols(sources: ProtocolSource | Iterable[ProtocolSource]) -> tuple[Protocol, ...]:
    listed: Any = [sources] if is_one_protocol(sources) else sources
    return tuple(map(load_protocol, listed))


def convert(
    protocol: ProtocolSource,
    output: File,
    *,
    dt: float = 0.1,
    approximate: bool = False,
    **reading: str,
) -> tuple[str, ...]:
    """Write a protocol in the format of `output`'s suffix, and return notes on the file.

    `dt` is the sampling interval in ms. A format that would change the protocol raises Inexact,
    whose `offer` holds the nearest protocol and its error; `approximate` accepts that offer.
    Other keywords go to `load_protocol`.
    """
    loaded = load_protocol(protocol, **reading)
    return formats.save_protocol(loaded, output, interval_ms=dt, approximate=approximate)
