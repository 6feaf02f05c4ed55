"""The [[protocol]] section of a Myokit file, which holds steps alone."""

import math
import re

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
_LONGEST_ROW = 200


def read_mmt(name: str, file_name: str, data: bytes, _answers: Answers) -> Protocol:
    text = "\n".join(files.to_text(data).splitlines())
    section = _SECTION.search(text)
    if section is None:
        raise InputError(f"{file_name} has no [[protocol]] section.")
    rows = len(re.findall(r"^[ \t]*[^\s#\[]", section[0][: 1 << 24], re.MULTILINE))
    limits.require_at_most(rows, limits.PROTOCOL_SEGMENTS, file_name, "segments")
    most = limits.PROTOCOL_SEGMENTS * _LONGEST_ROW
    limits.require_at_most(len(section[0]), most, f"The protocol in {file_name}", "characters")
    lines, has_gaps = _play(file_name, section[0], text.count("\n", 0, section.start()))
    if not lines:
        raise InputError(f"The [[protocol]] section of {file_name} is empty.")
    notes = ["A Myokit protocol holds only steps: ramps or sines in its model are not read."]
    if has_gaps:
        notes.append("Gaps between its events are at 0 mV, as Myokit plays them.")
    holding = _HOLDING.search(section[0])
    return assemble(name, float(holding[1]) if holding else None, [Sweep(lines)], notes)


def _play(file_name: str, section: str, lines_before: int) -> tuple[list[Line], bool]:
    """The steps, and whether any of them is a gap between events."""
    import myokit

    try:
        protocol = myokit.parse_protocol(section + "\n")
        if protocol.is_infinite():
            raise InputError(
                f"An event in {file_name} repeats for ever. Give it a multiplier above 0."
            )
        events = protocol.events()
        count = sum(event.multiplier() or 1 for event in events)
        limits.require_at_most(count, limits.PROTOCOL_SEGMENTS, file_name, "segments")
        pacing = myokit.PacingSystem(protocol)
        lines, now_ms = [], 0.0
        for _ in range(2 * count + 1):
            if (next_ms := pacing.next_time()) == math.inf:
                break
            if next_ms - now_ms > SAME_TIME_MS:
                lines.append(Line(next_ms - now_ms, pacing.pace(), pacing.pace()))
                now_ms = next_ms
            pacing.advance(next_ms)
    except myokit.ParseError as error:
        cause = f"{error.name}: {error.desc or ''}"[:200].strip(" .:")
        line = lines_before + error.line
        raise InputError(f"Myokit cannot read line {line} of {file_name}. {cause}.") from None
    except InputError:
        raise
    except (myokit.MyokitError, OverflowError, ValueError) as error:
        raise InputError(f"Myokit cannot play {file_name}: {str(error).rstrip('.')}.") from None
    covered_ms = sum(event.duration() * (event.multiplier() or 1) for event in events)
    return lines, covered_ms < now_ms - SAME_TIME_MS * count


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
    return Draft(data, notes, deviation.refusal("A Myokit protocol", nearest))


def _number(value: float) -> str:
    return np.format_float_positional(tidy(value), trim="-")
