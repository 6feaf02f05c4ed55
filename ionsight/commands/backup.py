from pathlib import Path

import click

from ionsight import options
from ionsight.server import settings


@click.command()
@settings.data_dir
@options.output
def backup(data_dir: Path | None, output: Path) -> None:
    """Copy every run and saved protocol to one file. The server may keep running."""
    from tasks.store import DATABASE, copy_database

    copy_database(settings.data_folder(data_dir) / DATABASE, output)
    click.echo(f"Wrote {output}.")
