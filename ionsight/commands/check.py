from typing import Any

import click

from ionsight.options.channels import recording_keywords, recording_options
from ionsight.printing import print_json, print_notes, print_table, progress_bar


@click.command()
@click.argument("protocols", metavar="PROTOCOL...", nargs=-1, required=True)
@click.option("--cells", default=64, show_default=True, help="Each is recorded four times.")
@recording_options
def check(protocols: tuple[str, ...], as_json: bool, answers: dict[str, str], **given: Any) -> None:
    """Fit simulated recordings, and show their scatter beside the predicted precision.

    PROTOCOL is a library name or a file. The first is compared with the others.
    """
    from backend.protocols.formats import load_protocol
    from backend.records import to_plain
    from backend.search.check import verdict
    from ionsight.api import search

    loaded = [load_protocol(protocol, answers) for protocol in protocols]
    with progress_bar("Fitting") as on_progress:
        checks = search.check(loaded, on_progress=on_progress, **recording_keywords(**given))
    print_notes(checks.notes)
    if as_json:
        print_json(
            [to_plain(found) | {"errors": found.errors.tolist()} for found in checks.protocols]
        )
        return
    for found in checks.protocols:
        columns = found.parameters, found.predicted, found.observed, found.observed_error
        print_table(
            f"{found.name}: {found.fits} fits",
            ["Parameter", "Predicted (%)", "Scatter (%)", "Ratio"],
            [
                [name, f"{100 * p:.3g}", f"{100 * o:.3g} ± {100 * error:.2g}", f"{o / p:.2f}"]
                for name, p, o, error in zip(*columns, strict=True)
            ],
        )
    click.echo(verdict(checks.protocols))
