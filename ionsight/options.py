"""Options and output that several commands share."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from backend.errors import InputError

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Random seed."
)
workers = click.option(
    "--workers", type=click.IntRange(min=1), help="Cores to use.  [default: all]"
)
broker = click.option("--broker", metavar="URL", help="Send the batches to Celery at this Redis.")
output = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="File to write.",
)
channel_model = click.option(
    "--model",
    default="herg",
    show_default=True,
    help="A bundled channel's name, or a .mmt or CellML file.",
)
current = click.option("--current", metavar="NAME", help="The model's current, if ambiguous.")
vary = click.option(
    "--vary",
    metavar="NAME,...",
    help="The constants that count as parameters.  [default: all found]",
)
set_values = click.option(
    "--set", "values", metavar="NAME=VALUE", multiple=True, help="Change a constant of the model."
)
prior = click.option(
    "--prior",
    metavar="NAME=MEDIAN~SD|NAME=LOW..HIGH",
    multiple=True,
    help="Change a parameter's prior: log-normal, with the SD of its logarithm, or uniform.",
)


def names(text: str | None) -> tuple[str, ...] | None:
    """Split an option of the form NAME,NAME."""
    if text is None:
        return None
    return tuple(name.strip() for name in text.split(",") if name.strip())


def assignments(texts: Iterable[str]) -> dict[str, float]:
    """Read repeated options of the form NAME=VALUE."""
    values = {}
    for text in texts:
        name, _, value = text.partition("=")
        try:
            values[name.strip()] = float(value)
        except ValueError:
            raise InputError(f"'{text}' is not of the form NAME=NUMBER.") from None
    return values


def priors(texts: Iterable[str]) -> dict[str, Any]:
    from backend.models.choice import LogNormal, Uniform

    found = {}
    for text in texts:
        name, _, numbers = text.partition("=")
        kind, separator = (Uniform, "..") if ".." in numbers else (LogNormal, "~")
        try:
            first, second = map(float, numbers.split(separator))
        except ValueError:
            raise InputError(f"'{text}' is neither NAME=MEDIAN~SD nor NAME=LOW..HIGH.") from None
        found[name.strip()] = kind(first, second)
    return found


def print_json(document: Any) -> None:
    click.echo(json.dumps(document, allow_nan=False))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for index, heading in enumerate(header):
        table.add_column(heading, justify="right" if index else "left")
    for row in rows:
        table.add_row(*row)
    # Wide enough that no number is ever folded or cut.
    Console(markup=False, emoji=False, width=10_000).print(table)


def print_notes(notes: Iterable[str]) -> None:
    """On standard error, each sentence once."""
    for note in dict.fromkeys(notes):
        click.echo(f"Note: {note}", err=True)
