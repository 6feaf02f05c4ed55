from pathlib import Path

import click

from ionsight import options
from ionsight.printing import progress_bar


@click.command()
@click.argument("bundle", type=options.FILE_TO_READ)
@click.option(
    "-o",
    "--output",
    type=options.FILE_TO_WRITE,
    help="Write the new run as a bundle.",
)
@options.workers
@options.broker
@options.as_json
def rerun(
    bundle: Path, output: Path | None, workers: int | None, broker: str | None, as_json: bool
) -> None:
    """Compute again a run downloaded from the Runs page."""
    import msgspec

    from backend.files import write_bytes
    from ionsight.api import server

    with progress_bar("Rerunning") as on_progress:
        again = server.rerun(bundle, workers=workers, broker=broker, on_progress=on_progress)
    if output:
        write_bytes(output, again.bundle.packed())
    if as_json:
        report = msgspec.structs.asdict(again.bundle.manifest)
        report |= {"difference": again.difference, "result": again.result}
        click.echo(msgspec.json.encode(report, enc_hook=lambda array: array.tolist()))
    elif again.difference is None:
        click.echo("The run is finished. The bundle holds no finished result to compare it with.")
    elif again.difference:
        click.echo(
            f"The result differs from the bundle's by up to {again.difference:.2g} (relative)."
        )
    else:
        click.echo("The result is identical to the bundle's.")
