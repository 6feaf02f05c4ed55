"""The options that `optimise`, `shortest` and `check` share."""

import math
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from backend.errors import InputError
from ionsight import options
from ionsight.reading import file_options

if TYPE_CHECKING:
    from backend.search.requests import Design

Command = Callable[..., None]


def _together(*decorators: Any) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def _number(flag: str, name: str, default: float | None, unit: str, help: str) -> Any:
    return click.option(
        flag, name, type=float, default=default, show_default=True, metavar=unit, help=help
    )


recording_options = _together(
    options.channel_model,
    options.current,
    options.vary,
    options.set_values,
    options.prior,
    click.option("--noise", "sd", type=float, help="Noise SD, in the current's unit."),
    _number("--rate", "rate", 10.0, "KHZ", "Sampling rate."),
    _number("--blank", "blank", None, "MS", "Time dropped after each jump."),
    options.seed,
    options.workers,
    options.broker,
    options.as_json,
    file_options,
)
design_options = _together(
    click.option(
        "--frame",
        type=click.Choice(["none", "lei", "lei-short"]),
        default="none",
        show_default=True,
        help="A fixed opening and closing, for leak and reversal potential.",
    ),
    click.option("--rig", metavar="NAME", help="Keep to syncropatch, clampex10 or clampex11."),
    _number("--lowest", "lowest_mV", -120.0, "MV", "Lowest voltage."),
    _number("--highest", "highest_mV", 60.0, "MV", "Highest voltage."),
    _number("--shortest", "shortest_ms", 20.0, "MS", "Shortest step."),
    _number(
        "--holding", "holding_mV", None, "MV", "Holding voltage.  [default: -80, or --start's]"
    ),
    click.option("--segments", type=int, help="The most segments.  [default: the rig's, or 64]"),
    click.option("--start", metavar="PROTOCOL", help="A library name or a file to start from."),
    click.option(
        "--lock", metavar="N,N-M", help="Segments of --start to keep as they are, counted from 1."
    ),
    click.option("--parameters", metavar="NAME,...", help="The goal counts only these."),
    click.option("--samples", type=int, help="Cells for the final score."),
    _number("--correlation", "correlation", 0.0, "MS", "The noise's correlation time."),
    click.option("--leak", is_flag=True, help="A leak must be fitted too."),
    recording_options,
)


def recording_keywords(
    *,
    vary: str | None,
    values: tuple[str, ...],
    prior: tuple[str, ...],
    sd: float | None,
    rate: float,
    blank: float | None,
    correlation: float = 0.0,
    leak: bool = False,
    **others: Any,
) -> dict[str, Any]:
    """The options as the API takes them."""
    from backend.information.scores import Noise

    return others | {
        "vary": options.names(vary),
        "values": options.assignments(values),
        "prior": options.priors(prior),
        "noise": Noise(sd, rate, blank, correlation, leak),
    }


def design_keywords(
    *,
    start: str | None,
    lock: str | None,
    parameters: str | None,
    answers: dict[str, str],
    **others: Any,
) -> dict[str, Any]:
    from backend.protocols.formats import load_protocol

    return recording_keywords(**others) | {
        "start": load_protocol(start, answers) if start else None,
        "locked": _segment_indices(lock),
        "parameters": options.names(parameters) or (),
    }


def _segment_indices(text: str | None) -> list[int]:
    from backend import limits

    indices: list[int] = []
    for span in options.names(text) or ():
        first, last = span.split("-")[0], span.split("-", 1)[-1]
        is_span = first.isdecimal() and last.isdecimal()
        if not (is_span and 1 <= int(first) <= int(last) <= limits.PROTOCOL_SEGMENTS):
            raise InputError(f"'{span}' is neither a segment's number nor a span such as 2-5.")
        indices += range(int(first) - 1, int(last))
    return indices


def check_output(path: Path) -> None:
    """Refuse a file that cannot be written, before a long search."""
    from backend.protocols.formats import format_of

    format_of(path)
    if not path.parent.is_dir():
        raise InputError(f"The folder '{path.parent}' does not exist.")


def save_design(design: "Design", path: Path) -> None:
    """A design that the format cannot hold goes beside it as JSON, so that it is not lost."""
    from backend.protocols.formats import Inexact, save_protocol

    try:
        options.print_notes([*design.score.notes, *save_protocol(design.protocol, path)])
    except Inexact as refusal:
        kept = path.with_name(path.name + ".json")
        save_protocol(design.protocol, kept)
        raise InputError(f"{refusal.reason} The design is saved as '{kept}' instead.") from None


def percent(variance: float | None) -> str:
    return "no information" if variance is None else f"{100 * math.sqrt(variance):.3g}%"
