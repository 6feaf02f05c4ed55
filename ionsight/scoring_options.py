"""The options of every command that scores protocols: a channel, and how it is recorded."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from ionsight import options
from ionsight.reading import file_options

Command = Callable[..., None]


def together(*decorators: Any) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def number(flag: str, name: str, default: float | None, unit: str, help: str) -> Any:
    return click.option(
        flag, name, type=float, default=default, show_default=True, metavar=unit, help=help
    )


recording_options = together(
    options.channel_model,
    options.current,
    options.vary,
    options.set_values,
    options.prior,
    click.option("--noise", "sd", type=float, help="Noise SD, in the current's unit."),
    number("--rate", "rate", 10.0, "KHZ", "Sampling rate."),
    number("--blank", "blank", None, "MS", "Time dropped after each jump."),
    options.seed,
    options.workers,
    options.broker,
    options.as_json,
    file_options,
)
disturbance_options = together(
    number("--correlation", "correlation", 0.0, "MS", "The noise's correlation time."),
    click.option("--leak", is_flag=True, help="A leak must be fitted too."),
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


def percent(variance: float | None) -> str:
    return "no information" if variance is None else f"{100 * math.sqrt(variance):.3g}%"
