"""Options that choose a channel, and say how it is recorded."""

from typing import Any

import click

from backend.errors import InputError
from ionsight import options
from ionsight.options.files import file_options


def number(flag: str, name: str, default: float | None, unit: str, help: str) -> Any:
    return click.option(
        flag, name, type=float, default=default, show_default=True, metavar=unit, help=help
    )


def _prior(text: str) -> tuple[str, Any]:
    from backend.models.choice import LogNormal, Uniform

    name, _, numbers = text.partition("=")
    kind, separator = (Uniform, "..") if ".." in numbers else (LogNormal, "~")
    try:
        first, second = map(float, numbers.split(separator))
    except ValueError:
        raise InputError(f"'{text}' is neither NAME=MEDIAN~SD nor NAME=LOW..HIGH.") from None
    return name.strip(), kind(first, second)


channel_model = click.option(
    "--model",
    default="herg",
    show_default=True,
    help="A bundled channel's name, or a .mmt or CellML file.",
)
current = click.option("--current", metavar="NAME", help="The model's current, if ambiguous.")
channel_options = options.together(
    channel_model,
    current,
    options.name_list("--vary", "The constants that count as parameters.  [default: all found]"),
    options.set_values,
    click.option(
        "--prior",
        metavar="NAME=MEDIAN~SD|NAME=LOW..HIGH",
        multiple=True,
        callback=lambda _context, _option, texts: dict(map(_prior, texts)),
        help="Change a parameter's prior: log-normal, with the SD of its logarithm, or uniform.",
    ),
)
eta = click.option("--eta", default=1.0, show_default=True, help="The weight of S2 in S3.")
recording_options = options.together(
    channel_options,
    click.option("--noise", "sd", type=float, help="Noise SD, in the current's unit."),
    number("--rate", "rate", 10.0, "KHZ", "Sampling rate."),
    number("--blank", "blank", None, "MS", "Time dropped after each jump."),
    options.seed,
    options.workers,
    options.broker,
    options.as_json,
    file_options,
)
disturbance_options = options.together(
    number("--correlation", "correlation", 0.0, "MS", "The noise's correlation time."),
    click.option("--leak", is_flag=True, help="A leak must be fitted too."),
)


def recording_keywords(
    *,
    sd: float | None,
    rate: float,
    blank: float | None,
    correlation: float = 0.0,
    leak: bool = False,
    **others: Any,
) -> dict[str, Any]:
    """The options as the API takes them."""
    from backend.information.scores import Noise

    return others | {"noise": Noise(sd, rate, blank, correlation, leak)}
