"""What `optimise` and `shortest` share: their options, and saving a design."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from backend.errors import InputError
from ionsight import options
from ionsight.options.channels import (
    disturbance_options,
    number,
    recording_keywords,
    recording_options,
)
from ionsight.printing import print_notes

if TYPE_CHECKING:
    from backend.search.requests import Design

design_options = options.together(
    click.option(
        "--frame",
        type=click.Choice(["none", "lei", "lei-short"], case_sensitive=False),
        default="none",
        show_default=True,
        help="A fixed opening and closing, for leak and reversal potential.",
    ),
    click.option("--rig", metavar="NAME", help="Keep to syncropatch, clampex10 or clampex11."),
    number("--lowest", "lowest_mV", -120.0, "MV", "Lowest voltage."),
    number("--highest", "highest_mV", 60.0, "MV", "Highest voltage."),
    number("--shortest", "shortest_ms", 20.0, "MS", "Shortest step."),
    number("--holding", "holding_mV", None, "MV", "Holding voltage.  [default: -80, or --start's]"),
    click.option("--segments", type=int, help="The most segments.  [default: the rig's, or 64]"),
    click.option("--start", metavar="PROTOCOL", help="A library name or a file to start from."),
    click.option(
        "--lock", metavar="N,N-M", help="Segments of --start to keep as they are, counted from 1."
    ),
    options.name_list("--parameters", "The goal counts only these."),
    click.option("--samples", type=int, help="Cells for the final score."),
    disturbance_options,
    recording_options,
)


def design_keywords(
    *,
    start: str | None,
    lock: str | None,
    answers: dict[str, str],
    **others: Any,
) -> dict[str, Any]:
    from backend.protocols.formats import load_protocol

    return recording_keywords(**others) | {
        "start": load_protocol(start, answers) if start else None,
        "locked": _segment_indices(lock),
    }


def _segment_indices(text: str | None) -> list[int]:
    from backend import limits

    indices: list[int] = []
    for span in options.split_list(text or ""):
        first, last = span.split("-")[0], span.split("-", 1)[-1]
        is_span = first.isdecimal() and last.isdecimal()
        if not (is_span and 1 <= int(first) <= int(last) <= limits.PROTOCOL_SEGMENTS):
            raise InputError(f"'{span}' is neither a segment's number nor a span such as 2-5.")
        indices += range(int(first) - 1, int(last))
    return indices


def save_design(design: "Design", path: Path) -> None:
    """A design that the format cannot hold goes beside it as JSON, so that it is not lost."""
    from backend.protocols.formats import Inexact, save_protocol

    try:
        print_notes([*design.score.notes, *save_protocol(design.protocol, path)])
    except Inexact as refusal:
        kept = path.with_name(path.name + ".json")
        save_protocol(design.protocol, kept)
        raise InputError(f"{refusal.reason} The design is saved as '{kept}' instead.") from None
