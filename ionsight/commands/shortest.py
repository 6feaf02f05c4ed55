from pathlib import Path
from typing import Any

import click

from backend.errors import InputError
from ionsight import options
from ionsight.options.search import (
    design_keywords,
    design_options,
    save_design,
)
from ionsight.printing import percent, print_json, print_table, progress_bar


@click.command()
@click.option(
    "--precision",
    type=lambda text: float(text.removesuffix("%")),
    metavar="PERCENT",
    help="The worst parameter's error, √S4, to reach.",
)
@click.option(
    "--duration", default=30_000.0, show_default=True, metavar="MS", help="The longest to try."
)
@click.option(
    "-o",
    "--output",
    type=options.FILE_TO_WRITE,
    help="File for the shortest protocol.",
)
@click.option("--restarts", type=int, help="At each duration.  [default: 52; Markov models 4]")
@design_options
def shortest(
    precision: float | None, duration: float, output: Path | None, as_json: bool, **given: Any
) -> None:
    """Show precision against duration, and find the shortest protocol that reaches one."""
    from backend.protocols.formats import format_of
    from backend.records import to_plain
    from backend.search.durations import verdict
    from ionsight.api import search

    if output:
        format_of(output)  # refuses an unknown suffix before the search
        if precision is None:
            raise InputError("To write the shortest protocol, give the --precision to reach.")
    target = None if precision is None else precision / 100
    with progress_bar("Searching") as on_progress:
        keywords = design_keywords(**given)
        curve = search.shortest(target, duration, on_progress=on_progress, **keywords)
    if as_json:
        print_json(to_plain(curve))
    else:
        rows = [[f"{d.score.duration_ms / 1000:g}", percent(d.value)] for d in curve.designs]
        print_table("In simulation", ["Duration (s)", "Worst √EEV"], rows)
    if output and curve.shortest is None:
        raise InputError(verdict(curve))
    click.echo(verdict(curve), err=as_json)
    if output and curve.shortest:
        save_design(curve.shortest, output)
