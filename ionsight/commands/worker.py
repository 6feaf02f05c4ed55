import click

from backend.errors import InputError
from ionsight import options
from ionsight.server import settings
from tasks.cores import usable_cores


@click.command()
@settings.broker
@options.workers
@click.option("--check", is_flag=True, help="Exit 0 if a worker here is connected, and 1 if not.")
def worker(broker: str | None, workers: int | None, check: bool) -> None:
    """Lend this machine's cores to a server, as a Celery worker."""
    if not broker:
        raise InputError("A worker needs the broker's URL: give --broker or set IONSIGHT_BROKER.")
    settings.start_logging()
    from tasks.remote.worker import is_working, work

    if check:
        raise click.exceptions.Exit(0 if is_working(broker) else 1)
    work(broker, workers or usable_cores())
