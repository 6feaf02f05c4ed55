from pathlib import Path
from typing import TYPE_CHECKING

import click

from ionsight import options
from ionsight.options.files import table_options
from ionsight.printing import print_json, print_notes, print_table

if TYPE_CHECKING:
    from backend.regression.linear import Fit, Regression


@click.command()
@click.argument("table", type=options.FILE_TO_READ)
@options.name_list(
    "--parameters", "The columns of scale factors.  [default: those before the first output]"
)
@options.name_list("--outputs", "The outputs to use.  [default: all]")
@table_options
@options.as_json
def regress(
    table: Path,
    parameters: tuple[str, ...] | None,
    outputs: tuple[str, ...] | None,
    answers: dict[str, str],
    as_json: bool,
) -> None:
    """Regress a population's outputs on its parameters, and back."""
    from backend.regression import linear
    from backend.regression.sources import cell_table, table_dataset
    from backend.tables import load_table

    cells = cell_table(load_table(table, answers))
    result = linear.regress(table_dataset(cells, parameters, outputs))
    print_notes(result.notes)
    if as_json:
        print_json(_document(result))
    else:
        _print(result)


def _document(result: "Regression") -> dict[str, object]:
    fits = {
        "forward": result.forward,
        "reverse": result.reverse,
        "kept": result.from_kept,
        "rejected": result.from_rejected,
    }
    scores = {
        f"{name}_r2{suffix}": fit.scores(held_out) if fit else {}
        for name, fit in fits.items()
        for suffix, held_out in (("", False), ("_held_out", True))
    }
    return {
        "cells": result.cells,
        "parameters": result.reverse.targets,
        "outputs": result.forward.targets,
        **scores,
        "kept": result.kept,
        "rejected": result.rejected,
        "forward_coefficients": result.forward.coefficients.tolist(),
        "reverse_coefficients": result.reverse.coefficients.tolist(),
        "notes": result.notes,
    }


def _print(result: "Regression") -> None:
    def rows(fit: "Fit", *others: "Fit") -> list[list[str]]:
        columns = [fit.r2_held_out, fit.r2, *(other.r2_held_out for other in others)]
        return [
            [name, *(f"{value:.3f}" for value in values)]
            for name, *values in zip(fit.targets, *columns, strict=True)
        ]

    header = ["Held out", "In sample"]
    print_table(f"Forward R², {result.cells:,} cells", ["Output", *header], rows(result.forward))
    subsets = [result.from_kept, result.from_rejected] if result.from_rejected else []
    header += ["Kept, held out", "Rejected, held out"][: len(subsets)]
    print_table("Reverse R²", ["Parameter", *header], rows(result.reverse, *subsets))
    click.echo(f"Kept: {', '.join(result.kept)}")
    click.echo(f"Rejected, least useful first: {', '.join(result.rejected) or 'none'}")
