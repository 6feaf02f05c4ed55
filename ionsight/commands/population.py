from collections import Counter
from pathlib import Path
from typing import Any

import click

from ionsight import options
from ionsight.options.cells import cell_options, study_from
from ionsight.options.files import table_options
from ionsight.printing import progress_bar

_EXPERIMENTS_BYTES = 1_000_000


@click.command()
@click.argument("model")
@click.option("--cells", type=int, help="Cells to draw.  [default: 300]")
@options.seed
@click.option(
    "--scales", type=options.FILE_TO_READ, help="A table of scale factors, a column a parameter."
)
@options.name_list("--vary", "Parameters.  [default: the conductances]")
@click.option("--sd", type=float, help="Spread of each ln factor.  [default: the model's]")
@options.name_list("--outputs", "Only these, and the experiments they need.")
@click.option("--experiments", type=options.FILE_TO_READ, help="A JSON list of experiments.")
@options.output
@options.workers
@options.broker
@cell_options
@table_options
def population(
    model: str,
    cells: int | None,
    seed: int,
    scales: Path | None,
    vary: tuple[str, ...] | None,
    sd: float | None,
    experiments: Path | None,
    output: Path,
    workers: int | None,
    broker: str | None,
    beats: int | None,
    bcl_ms: float | None,
    block: dict[str, float],
    answers: dict[str, str],
    **settings: Any,
) -> None:
    """Run a population of cells and write a row for each.

    MODEL is tnnp2004, bernus2002, lr1991, hund2004, or a .mmt or CellML file. The columns are the
    scale factors, the outputs and the status. With --beats or --bcl there is only plain pacing,
    and the last beat's outputs.
    """
    from backend.cells.experiments import Experiment
    from backend.cells.population import columns
    from backend.cells.requests import population_request
    from backend.cells.study import OK
    from backend.files import read_bytes, to_text
    from backend.limits import require_at_most
    from backend.records import from_json
    from backend.tables import load_table, write_csv
    from tasks.direct import run_job
    from tasks.kinds.population import KIND

    if experiments:
        data = read_bytes(experiments)
        require_at_most(len(data), _EXPERIMENTS_BYTES, experiments.name, "bytes")
        listed = from_json(to_text(data), list[Experiment])
        settings["experiments"] = tuple(listed)
    request = population_request(
        study_from(model, **settings),
        cells=cells,
        seed=seed,
        scales=load_table(scales, answers) if scales else None,
        vary=vary,
        sd=sd,
        beats=beats,
        bcl_ms=bcl_ms,
        block=block,
    )
    with progress_bar("Simulating") as on_progress:
        result = run_job(KIND, request, workers=workers, broker=broker, on_progress=on_progress)
    write_csv(output, columns(result))

    counts = Counter(result.statuses)
    click.echo(f"{counts.pop(OK, 0):,} of {len(result.statuses):,} cells are ok.", err=True)
    for status, count in counts.most_common():
        click.echo(f"  {count:,} {status}", err=True)
