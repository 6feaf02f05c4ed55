from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from backend.errors import InputError
from ionsight import options
from ionsight.options.channels import channel_options
from ionsight.options.files import file_options
from ionsight.printing import print_json, print_notes, print_table, progress_bar

if TYPE_CHECKING:
    from backend.fitting.requests import Failure
    from backend.fitting.results import Fit


@click.command()
@click.argument("recordings", metavar="RECORDING...", nargs=-1, required=True)
@click.option("--protocol", help="A library name or a file.  [default: the recording's own]")
@channel_options
@click.option("--ek", type=float, metavar="MV", help="Reversal potential.  [default: the model's]")
@click.option("--measure-reversal", is_flag=True, help="Measure it on the frame's last ramp.")
@click.option("--subtract-leak", is_flag=True, help="Measure the leak on the frame's first ramp.")
@click.option("--blank", type=float, metavar="MS", help="Drop this after each jump.  [hERG: 5]")
@click.option("--current-unit", metavar="UNIT", help="Such as pA, whatever the file states.")
@click.option("--capacitance", type=float, metavar="PF", help="To convert to or from pA/pF.")
@click.option("--input-channel", help="Which ABF input or ATF signal is the current.")
@click.option(
    "--predict", metavar="RECORDING", multiple=True, help="A second recording, once for each cell."
)
@click.option("--predict-protocol", metavar="PROTOCOL", help="The protocol of --predict.")
@click.option(
    "-o", "--output", type=options.FILE_TO_WRITE, help="Write a CSV table with a row for each cell."
)
@click.option(
    "--save-model", type=options.FILE_TO_WRITE, help="Write the fitted model as .mmt or .cellml."
)
@click.option(
    "--save-trace",
    type=options.FILE_TO_WRITE,
    help="Write the recording, fit and residuals as CSV.",
)
@click.option("--as-prior", is_flag=True, help="Print the options that make the fits a prior.")
@options.seed
@options.workers
@options.broker
@options.as_json
@file_options
def fit(
    recordings: tuple[str, ...],
    input_channel: str | None,
    output: Path | None,
    save_model: Path | None,
    save_trace: Path | None,
    as_prior: bool,
    as_json: bool,
    answers: dict[str, str],
    **settings: Any,
) -> None:
    """Fit a channel model to voltage-clamp recordings: CSV, ATF or ABF.

    With --json, one cell gives an object and several give a list.
    """
    from backend.fitting.results import Fit, fit_table
    from backend.tables import write_csv
    from ionsight.api import fitting

    if as_prior and as_json:
        raise InputError("Standard output takes --as-prior or --json, not both.")
    read = {Path(name).resolve() for name in (*recordings, *settings["predict"])}
    for path in (output, save_model, save_trace):
        if path and path.resolve() in read:
            raise InputError(f"{path} is a recording, so a result cannot be written in its place.")
    with progress_bar("Fitting") as on_progress:
        fits = fitting.fit(
            recordings,
            answers=answers | ({"input_channel": input_channel} if input_channel else {}),
            on_progress=on_progress,
            **settings,
        )
    if len(fits) > 1 and (save_model or save_trace):
        raise InputError(f"--save-model and --save-trace take one cell, and there are {len(fits)}.")
    if save_model:
        fits[0].save_model(save_model)
    if save_trace:
        write_csv(save_trace, fits[0].trace())
    if output:
        write_csv(output, fit_table(fits))

    if as_json:
        documents = [
            one.summary() if isinstance(one, Fit) else {"name": one.name, "error": one.reason}
            for one in fits
        ]
        print_json(documents if len(fits) > 1 else documents[0])
    elif as_prior:
        _print_prior(fits)
    elif len(fits) == 1:
        _print_one(fits[0])
    else:
        _print_many([one for one in fits if isinstance(one, Fit)])
    print_notes(
        note for one in fits for note in (one.notes if isinstance(one, Fit) else [one.reason])
    )


def _print_one(fit: "Fit") -> None:
    print_table(
        fit.name,
        ["Parameter", "Value", "95% interval"],
        [
            [name, f"{value:.5g}", "{:.5g} to {:.5g}".format(*ends) if ends else "not determined"]
            for (name, value), ends in zip(
                fit.parameters.items(), fit.intervals.values(), strict=True
            )
        ],
    )
    outcome, unit = fit.outcome, fit.unit
    click.echo(
        f"RMSE: {fit.rmse:.4g} {unit} ({outcome.fitted.explained:.1%} of the variance explained)"
    )
    if fit.predicted_rmse is not None:
        click.echo(f"RMSE of the prediction: {fit.predicted_rmse:.4g} {unit}")
    if outcome.reversal_mV is not None:
        click.echo(f"Reversal potential: {outcome.reversal_mV:.2f} mV")
    if leak := outcome.fitted.leak:
        click.echo(
            f"Leak: {leak.conductance:.3g} {unit}/mV, reversing at {leak.reversal_mV:.1f} mV"
        )


def _print_many(fits: Sequence["Fit"]) -> None:
    def row(fit: "Fit") -> list[str]:
        values = (
            f"{v:.4g}{'?' * (name in fit.undetermined)}" for name, v in fit.parameters.items()
        )
        errors = (f"{e:.4g}" for e in (fit.rmse, fit.predicted_rmse) if e is not None)
        return [fit.name, *values, *errors]

    first = fits[0]
    header = ["Cell", *first.parameters, f"RMSE ({first.unit})"]
    header += ["Prediction's RMSE"] * (first.predicted_rmse is not None)
    print_table("Fits (? is not determined)", header, map(row, fits))


def _print_prior(fits: Sequence["Fit | Failure"]) -> None:
    from backend.fitting.results import prior_from
    from backend.models.choice import LogNormal

    choice = prior_from(fits)
    words = [f"--set={name}={value:.6g}" for name, value in choice.values.items()]
    for name, p in choice.prior.items():
        numbers = f"{p.median}~{p.sd}" if isinstance(p, LogNormal) else f"{p.low}..{p.high}"
        words.append(f"--prior={name}={numbers}")
    click.echo(" ".join(words))
