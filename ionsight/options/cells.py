"""The options that `pace` and `population` share: corrections to a model, a drug and a solver."""

from typing import TYPE_CHECKING, Any

import click

from ionsight import options

if TYPE_CHECKING:
    from backend.cells.study import CellChoice, Study

# The command gets `beats`, `bcl_ms` and `block`, and the keywords of `study_from`.
cell_options = options.together(
    click.option("--beats", type=int, help="Beats to pace.  [default: the model's]"),
    click.option(
        "--bcl", "bcl_ms", type=float, metavar="MS", help="Cycle length.  [default: 1000]"
    ),
    options.assignments("--block", metavar="NAME=FRACTION", help="Block a current, as in GKr=0.5."),
    options.set_values,
    click.option("--voltage", metavar="NAME", help="The membrane potential, if not found."),
    click.option("--stimulus", metavar="NAME", help="The stimulus current, if not found."),
    click.option("--calcium", metavar="NAME", help="Cytosolic calcium, if not found."),
    click.option("--potassium", metavar="NAME", help="Extracellular potassium, if not found."),
    click.option("--pulse", "pulse_ms", type=float, metavar="MS", help="The stimulus's length."),
    click.option(
        "--amplitude", type=float, metavar="A/F", help="The stimulus; negative depolarises."
    ),
    click.option(
        "--solver",
        type=click.Choice(["lanes", "cvode"]),
        default="lanes",
        show_default=True,
        help="The fast integrator, or CVODE as a second opinion.",
    ),
    click.option("--tolerance", type=float, help="The solver's relative tolerance."),
)


def study_from(
    model: str,
    *,
    solver: Any,
    tolerance: float | None,
    experiments: Any = None,
    outputs: tuple[str, ...] | None = None,
    **corrections: Any,
) -> "Study":
    from backend.cells.study import Study
    from ionsight.api.cells import cell

    choice = cell(model, **corrections)
    if choice.source.text is not None:
        _show_findings(choice)
    return Study(choice, None, experiments, outputs, solver, tolerance)


def _show_findings(choice: "CellChoice") -> None:
    from backend.cells.model import cell_model

    model = cell_model(choice)
    found = model.choice
    lines = [
        f"Found in {found.source.name} (options correct each):",
        f"  voltage       {found.voltage}",
        f"  stimulus      {found.stimulus}, {found.amplitude:.4g} A/F for {found.pulse_ms:g} ms",
        f"  calcium       {found.calcium or 'none'}",
        f"  potassium     {found.potassium or 'none'}",
        f"  conductances  {', '.join(model.conductances) or 'none'}",
        *model.notes,
    ]
    click.echo("\n".join(lines), err=True)
