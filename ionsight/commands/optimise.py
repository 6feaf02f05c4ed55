from pathlib import Path
from typing import Any

import click

from ionsight import options
from ionsight.options.channels import eta
from ionsight.options.search import (
    design_keywords,
    design_options,
    save_design,
)
from ionsight.printing import percent, print_json, print_table, progress_bar


@click.command()
@click.option(
    "--duration", type=float, required=True, metavar="MS", help="Of the protocol, with its frame."
)
@options.output
@click.option("--seconds", type=float, help="Time to search for.  [default: 30]")
@click.option("--restarts", type=int, help="Search this many times instead, reproducibly.")
@click.option(
    "--goal",
    type=click.Choice(["s1", "s2", "s3", "s4"], case_sensitive=False),
    default="s4",
    show_default=True,
    help="The criterion to improve.",
)
@click.option(
    "--method",
    type=click.Choice(["paper", "precision"]),
    default="precision",
    show_default=True,
    help="The score that the criterion belongs to.",
)
@eta
@click.option("--afresh", is_flag=True, help="Take only the locked segments from --start.")
@design_options
def optimise(duration: float, output: Path, as_json: bool, **given: Any) -> None:
    """Search for the protocol of steps with the best score.

    The suffix of the output picks its format, as for `convert`. The score is in simulation.
    """
    from backend.protocols.formats import format_of
    from backend.records import to_plain
    from ionsight.api import search

    format_of(output)  # refuses an unknown suffix before the search
    with progress_bar("Searching") as on_progress:
        keywords = design_keywords(**given)
        design = search.optimise(
            duration, keep_if_stopped=True, on_progress=on_progress, **keywords
        )
    save_design(design, output)
    if as_json:
        print_json(to_plain(design))
        return
    score, segments = design.score, len(design.protocol.families[0].segments)
    print_table(
        "In simulation",
        ["Parameter", "MI (nat)", "√EEV"],
        [
            [name, f"{mi:.3f}", percent(eev)]
            for name, mi, eev in zip(score.parameters, score.mi, score.eev, strict=True)
        ],
    )
    value = "no information" if design.value is None else f"{design.value:.3g}"
    plural = "s" * (segments > 1)
    click.echo(f"Wrote {output}: {segments} segment{plural}, {score.duration_ms / 1000:g} s.")
    click.echo(f"{given['goal'].upper()} on {score.samples:,} fresh cells: {value}.")
    again = f"--restarts {design.restarts} --seed {given['seed']} finds it again."
    click.echo(again if design.is_finished else "The search was stopped early.")
