from pathlib import Path

import click

from ionsight import options


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8050, show_default=True)
@click.option("--data-dir", type=click.Path(file_okay=False, path_type=Path))
@options.workers
@options.broker
def serve(
    host: str, port: int, data_dir: Path | None, workers: int | None, broker: str | None
) -> None:
    """Serve the dashboard."""
    from ionsight.api import server

    server.serve(host, port, data_dir=data_dir, workers=workers, broker=broker)
