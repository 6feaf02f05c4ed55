"""Export a protocol. Whatever a format would change is refused, and whatever it omits is noted."""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from backend import files
from backend.errors import InputError, unknown_name
from backend.protocols.formats import atf, mmt, nanion_eph, native, series, step_table
from backend.protocols.formats.draft import Draft, one_line
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import Timeline, play

DEFAULT_INTERVAL_MS = 0.1


class Format(Struct, frozen=True):
    label: str
    suffix: str
    sampled: bool  # such a file is never refused as inexact
    write: Callable[[Protocol, Timeline, float], Draft]


FORMATS = {
    "eph": Format("Nanion SyncroPatch", ".eph", False, nanion_eph.write_eph),
    "atf": Format("Axon stimulus file", ".atf", True, atf.write_atf),
    "mmt": Format("Myokit protocol", ".mmt", False, mmt.write_mmt),
    "steps": Format("Step table", ".txt", False, step_table.write_steps),
    "csv": Format("Sampled CSV", ".csv", True, series.write_csv),
    "json": Format("ionsight JSON", ".json", False, native.write_native),
}
_KEY_OF_SUFFIX = {format.suffix: key for key, format in FORMATS.items()} | {".tsv": "steps"}


class Export(Struct, frozen=True):
    file_name: str
    data: bytes
    notes: tuple[str, ...]  # sentences that the user should see


def write_protocol(
    protocol: Protocol,
    key: str,
    *,
    interval_ms: float = DEFAULT_INTERVAL_MS,
    approximate: bool = False,
) -> Export:
    """Raises Inexact if the format would change the protocol, unless its offer is accepted."""
    blocks, notes = _export(protocol, key, interval_ms, approximate)
    return Export(one_line(protocol.name) + FORMATS[key].suffix, b"".join(blocks), notes)


def _export(
    protocol: Protocol, key: str, interval_ms: float, approximate: bool
) -> tuple[Iterable[bytes], tuple[str, ...]]:
    if key not in FORMATS:
        raise unknown_name("format", key, FORMATS)
    if not 1e-6 <= interval_ms < math.inf:
        raise InputError(f"The sampling interval must be above 0 ms, not {interval_ms:g}.")
    timeline = play(protocol)
    draft = FORMATS[key].write(protocol, timeline, interval_ms)
    if draft.inexact and not approximate:
        raise draft.inexact
    notes = [str(draft.inexact)] if draft.inexact else []
    return draft.blocks, (*notes, *draft.notes, *timeline.warnings)


def format_of(path: str | os.PathLike[str]) -> str:
    """The key of the format that a file's suffix asks for."""
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if suffix not in _KEY_OF_SUFFIX:
        raise InputError(
            f"The name '{Path(path).name}' picks no format. "
            f"End it with one of: {', '.join(_KEY_OF_SUFFIX)}."
        )
    return _KEY_OF_SUFFIX[suffix]


def save_protocol(
    protocol: Protocol,
    path: str | os.PathLike[str],
    *,
    interval_ms: float = DEFAULT_INTERVAL_MS,
    approximate: bool = False,
) -> tuple[str, ...]:
    """Write the file that the suffix asks for, gzipped after ".gz". Returns the export's notes."""
    blocks, notes = _export(protocol, format_of(path), interval_ms, approximate)
    files.write_blocks(path, blocks)
    return notes
