import re
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from backend.errors import InputError
from ionsight import options
from ionsight.options.files import table_options
from ionsight.printing import print_json, print_notes, print_table, progress_bar

if TYPE_CHECKING:
    from backend.regression.inverse import Inference
    from backend.regression.measurements import Measurement
    from backend.regression.ranking import Ranking


@click.command()
@click.argument("table", type=options.FILE_TO_READ)
@click.option(
    "-m",
    "--measure",
    multiple=True,
    metavar="NAME=VALUE[:ERROR]",
    help="A measured output and its standard deviation, such as APD=270:2% or Vpeak=36:1. "
    "With no error, the usual one is assumed.",
)
@click.option(
    "--measurements",
    type=options.FILE_TO_READ,
    help="A CSV file with the columns output, value and error, or one row of outputs.",
)
@click.option("--exact", is_flag=True, help="Take measurements with no error given as exact.")
@click.option(
    "--method", type=click.Choice(["linear", "nonlinear"]), default="nonlinear", show_default=True
)
@click.option("--level", default=0.9, show_default=True, help="Probability of each interval.")
@click.option("--refit", is_flag=True, help="Improve the estimate by simulating the model.")
@click.option("--model", help="The table's model.  [default: a bundled one, by its parameters]")
@click.option("--beats", type=int, help="As given to `population`, if it was.")
@options.name_list("--parameters", "The columns of scale factors.")
@options.workers
@options.broker
@table_options
@options.as_json
def infer(
    table: Path,
    measure: tuple[str, ...],
    measurements: Path | None,
    exact: bool,
    refit: bool,
    parameters: tuple[str, ...] | None,
    answers: dict[str, str],
    as_json: bool,
    **settings: Any,
) -> None:
    """Estimate a cell's parameters from its measured outputs.

    TABLE is a population. Each parameter gets an interval, and the experiments not yet done are
    ranked by what they would add.
    """
    from backend.records import to_plain
    from backend.regression.measurement_tables import table_measurements
    from backend.regression.ranking import rank_experiments
    from backend.regression.sources import cell_table, table_dataset
    from backend.tables import load_table
    from ionsight.api import regression

    data = table_dataset(cell_table(load_table(table, answers)), parameters)
    given = table_measurements(load_table(measurements, answers), data) if measurements else ()
    measured = regression.read_measurements([*given, *map(_typed, measure)], data, exact=exact)
    with progress_bar("Refitting") if refit else nullcontext() as on_progress:
        result = regression.infer(data, measured, refit=refit, on_progress=on_progress, **settings)
    ranking = rank_experiments(data, measured)
    print_notes([*data.notes, *result.warnings])
    if as_json:
        print_json({"parameters": result.factors, **to_plain(result), "ranking": to_plain(ranking)})
    else:
        _print(result, ranking)


def _typed(text: str) -> "Measurement":
    from backend.regression.measurements import parse_measurement

    name, equals, rest = text.partition("=")
    if not equals:
        raise InputError(f"'{text}' is not of the form NAME=VALUE or NAME=VALUE:ERROR.")
    return parse_measurement(name.strip(), *re.split(r":|±|\+/?-", rest, maxsplit=1))


def _print(result: "Inference", ranking: "Ranking") -> None:
    print_table(
        f"Scale factors ({result.method})",
        ["Parameter", "Estimate", f"{100 * result.level:g}% interval", "Verdict"],
        [
            [one.parameter, f"{one.value:.3f}", f"{one.low:.3f} to {one.high:.3f}", one.verdict]
            for one in result.estimates
        ],
    )
    print_table(
        "The estimated cell",
        ["Output", "Unit", "Measured", "Error", "Emulated", "Simulated"],
        [
            [row.output, row.unit, *("–" if value is None else f"{value:.4g}" for value in values)]
            for row in result.agreement
            for values in [(row.measured, row.error, row.predicted, row.simulated)]
        ],
    )
    if ranking.additions:
        print_table(
            f"Next experiment ({ranking.measured.explained:.0%} explained so far)",
            ["Experiment", "Explained", "Gain", "Helps most"],
            [
                [plan.experiment, f"{plan.explained:.0%}", f"{plan.gain:+.1%}", plan.best_for]
                for plan in ranking.additions
            ],
        )
