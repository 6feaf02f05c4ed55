from pathlib import Path

import click

from backend.errors import InputError
from ionsight import options
from ionsight.options.files import file_options
from ionsight.printing import print_notes


@click.command()
@click.argument("protocol")
@options.output
@click.option(
    "--dt",
    type=float,
    default=0.1,
    show_default=True,
    metavar="MS",
    help="Sampling interval of a .csv or .atf file, or recording period in an .eph file.",
)
@click.option(
    "--approximate", is_flag=True, help="Accept the nearest protocol that the format can hold."
)
@click.option(
    "--rig", metavar="NAME", help="Show the limits of syncropatch, clampex10 or clampex11."
)
@file_options
def convert(
    protocol: str,
    output: Path,
    dt: float,
    approximate: bool,
    rig: str | None,
    answers: dict[str, str],
) -> None:
    """Write a protocol in another format.

    PROTOCOL is a library name or a file. The suffix of the output picks the format: .eph
    (SyncroPatch), .atf (Clampex), .mmt (Myokit), .txt (step table), .csv (samples) or .json.
    """
    from backend.protocols.formats import Inexact, load_protocol, save_protocol
    from backend.protocols.rigs import check_rig

    loaded = load_protocol(protocol, answers)
    for use in check_rig(loaded, rig) if rig else ():
        click.echo(f"{use.label}: {use.text}{' (past the limit)' * use.broken}", err=True)
    try:
        notes = save_protocol(loaded, output, interval_ms=dt, approximate=approximate)
    except Inexact as refusal:
        remedy = "Add --approximate to accept it." if refusal.offer else "Use .atf, .csv or .json."
        raise InputError(f"{refusal} {remedy}") from None
    print_notes(filter(None, (loaded.note, *notes)))
