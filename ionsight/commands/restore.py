from pathlib import Path

import click

from ionsight.server import settings


@click.command()
@click.argument("backup", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@settings.data_dir
def restore(backup: Path, data_dir: Path | None) -> None:
    """Fill a new data folder from a backup. Existing data is never replaced."""
    from tasks.store import DATABASE, copy_database

    folder = settings.data_folder(data_dir)
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    copy_database(backup, folder / DATABASE)
    click.echo(f"Restored to {folder}.")
