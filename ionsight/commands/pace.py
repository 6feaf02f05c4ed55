from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ionsight import options
from ionsight.options.cells import cell_options, study_from
from ionsight.printing import print_json, print_table

if TYPE_CHECKING:
    from backend.cells.pacing import PacedCell


@click.command()
@click.argument("model")
@click.option("--dt", "dt_ms", default=1.0, show_default=True, metavar="MS", help="Between rows.")
@options.output
@options.as_json
@cell_options
def pace(
    model: str,
    dt_ms: float,
    output: Path,
    as_json: bool,
    beats: int | None,
    bcl_ms: float | None,
    block: dict[str, float],
    **settings: Any,
) -> None:
    """Pace one cell and write its last beat.

    MODEL is tnnp2004, bernus2002, lr1991, hund2004, or a .mmt or CellML file. The columns are
    time_ms from the stimulus, voltage_mV, and calcium in µM.
    """
    from backend.cells import pacing
    from backend.cells.requests import under_drug
    from backend.tables import write_csv

    study = under_drug(study_from(model, **settings), block)
    paced = pacing.pace(study, beats, bcl_ms, dt_ms)
    write_csv(output, paced.columns())
    if as_json:
        fields = ("beats", "bcl_ms", "outputs", "status", "apd_rule", "period", "settled")
        print_json({name: getattr(paced, name) for name in fields})
    else:
        _summarise(paced)


def _summarise(paced: "PacedCell") -> None:
    from backend.cells.beats import QUANTITIES
    from backend.cells.study import REASONS

    rows = [
        (name, "none" if value is None else f"{value:.5g}", QUANTITIES[name].unit)
        for name, value in paced.outputs.items()
    ]
    print_table(f"Beat {paced.beats}", ("Output", "Value", "Unit"), rows)
    click.echo(f"APD: {paced.apd_rule}.")
    if paced.status in REASONS:
        click.echo(f"{REASONS[paced.status]} ({paced.status}).")
    if paced.period is None and paced.beats > 1:
        click.echo("The last APDs do not repeat.")
    elif paced.period and paced.period > 1:
        click.echo(f"The APDs repeat with period {paced.period}.")
    click.echo("Settled." if paced.settled else "Not settled: more beats may change the result.")
