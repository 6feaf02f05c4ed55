"""The [[protocol]] section of a Myokit file, which holds steps alone."""

import math
import re
from itertools import pairwise
from typing import Any

import numpy as np

from backend import files, limits
from backend.errors import InputError
from backend.protocols.formats.approximation import Deviation, stairs
from backend.protocols.formats.assembly import Line, Sweep, assemble, tidy
from backend.protocols.formats.draft import Draft, Inexact, one_line
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import SAME_TIME_MS, Timeline
from backend.tables import Answers

_SECTION = re.compile(r"^\[\[protocol\]\].*?(?=^\[\[|\Z)", re.MULTILINE | re.DOTALL)
_HOLDING = re.compile(r"^# Holding (-?\d+(?:\.\d+)?) mV", re.MULTILINE)
_STEPS_FOR_SLOPES = 2000
_MOST_CHARACTERS = 2_000_000
_BATCH_ROWS = 100


def read_mmt(name: str, file_name: str, data: bytes, _answers: Answers) -> Protocol:
    text = files.to_text(data)
    section = _SECTION.search(text)
    if section is None:
        raise InputError(f"{file_name} has no [[protocol]] section.")
    subject = f"The protocol in {file_name}"
    limits.require_at_most(len(section[0]), _MOST_CHARACTERS, subject, "characters")
    numbered = enumerate(section[0].split("\n")[1:], text.count("\n", 0, section.start()) + 2)
    rows = [(line, row) for line, row in numbered if row.partition("#")[0].strip()]
    if not rows:
        raise InputError(f"The [[protocol]] section of {file_name} is empty.")
    limits.require_at_most(len(rows), limits.PROTOCOL_SEGMENTS, subject, "segments")
    pulses = _pulses(file_name, _events(file_name, rows))
    notes = ["A Myokit protocol holds only steps: ramps or sines in its model are not read."]
    lines, now_ms = [], 0.0
    for (start_ms, length_ms, level), (next_ms, *_) in pairwise([*pulses, (math.inf, 0, 0)]):
        if start_ms > now_ms + SAME_TIME_MS:
            lines.append(Line(start_ms - now_ms, 0, 0))
            notes[1:] = ["Gaps between its events are at 0 mV, as Myokit plays them."]
        if next_ms - start_ms < SAME_TIME_MS:
            raise InputError(f"Two events in {file_name} start at {start_ms:g} ms.")
        now_ms = min(start_ms + length_ms, next_ms)  # a new event ends the one before it
        lines.append(Line(now_ms - start_ms, level, level))
    holding = _HOLDING.search(section[0])
    return assemble(name, float(holding[1]) if holding else None, [Sweep(lines)], notes)


def _events(file_name: str, rows: list[tuple[int, str]]) -> list[Any]:
    """Myokit's time grows with the square of the rows, so it gets them in batches."""
    from backend.models.myokit_loading import myokit

    events: list[myokit.ProtocolEvent] = []
    for first in range(0, len(rows), _BATCH_ROWS):
        batch = rows[first : first + _BATCH_ROWS]
        # The event before the batch gives "next" its meaning.
        before = [event.code() for event in events[-1:]]
        head = ["[[protocol]]", *before]
        try:
            parsed = myokit.parse_protocol("\n".join([*head, *(row for _, row in batch), ""]))
        except myokit.ParseError as error:
            line = batch[min(max(error.line - len(head) - 1, 0), len(batch) - 1)][0]
            cause = f"{error.name}: {error.desc or ''}"[:200].strip(" .:")
            raise InputError(f"Myokit cannot read line {line} of {file_name}. {cause}.") from None
        except ValueError:
            raise InputError(f"{file_name} holds a number too long to read.") from None
        events += parsed.events()[len(before) :]
    return events


def _pulses(file_name: str, events: list[Any]) -> list[tuple[float, float, float]]:
    """The start, length and level of each occurrence of each event, in playing order."""
    if any(event.period() and not event.multiplier() for event in events):
        raise InputError(f"An event in {file_name} repeats for ever. Give it a multiplier above 0.")
    count = sum(event.multiplier() or 1 for event in events)
    limits.require_at_most(count, limits.PROTOCOL_SEGMENTS, file_name, "segments")
    return sorted(
        (event.start() + repeat * event.period(), event.duration(), event.level())
        for event in events
        for repeat in range(event.multiplier() or 1)
    )


def write_mmt(protocol: Protocol, timeline: Timeline, _interval_ms: float) -> Draft:
    spare = limits.PROTOCOL_SEGMENTS - len(timeline.pieces)
    if spare < 0:
        raise Inexact(f"A protocol file holds {limits.PROTOCOL_SEGMENTS:,} steps at most.", None)
    deviation = Deviation()
    lines = stairs(timeline.pieces, max(min(spare, _STEPS_FOR_SLOPES), 1), deviation)
    edges_ms = np.round(np.cumsum([0, *(line.duration_ms for line in lines)]), 9)
    rows = [
        "[[protocol]]",
        f"# {one_line(protocol.name)}",
        f"# Holding {_number(protocol.holding_mV)} mV",
        "# Level (mV)   Start (ms)     Length (ms)    Period  Multiplier",
        *(
            "".join(f"{_number(value):<14} " for value in (line.end_mV, start, length))
            + "0       0"
            for line, start, length in zip(lines, edges_ms, np.diff(edges_ms), strict=False)
        ),
    ]
    notes = []
    if len(timeline.sweep_starts_ms) > 1:
        notes.append("Myokit has no sweeps, so they follow one another, with any rests as steps.")
    nearest = assemble(protocol.name, protocol.holding_mV, [Sweep(lines)])
    data = "\n".join([*rows, ""]).encode()
    return Draft([data], notes, deviation.refusal("A Myokit protocol", nearest))


def _number(value: float) -> str:
    return np.format_float_positional(tidy(value), trim="-")
