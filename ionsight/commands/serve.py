import gc
import signal
import sys
from pathlib import Path

import click

from ionsight import options
from ionsight.server import settings


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Address to listen on. Any other needs a password: IONSIGHT_PASSWORD, or one it prints.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8050, show_default=True, help="0 picks one."
)
@settings.data_dir
@options.workers
@settings.broker
@click.option("--open", "open_browser", is_flag=True, help="Open the dashboard in a browser.")
def serve(
    host: str,
    port: int,
    data_dir: Path | None,
    workers: int | None,
    broker: str | None,
    open_browser: bool,
) -> None:
    """Serve the dashboard."""
    settings.start_logging()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # a container's process 1 ignores it
    gc.disable()  # imports make no garbage; the server turns it on once it has loaded
    from ionsight.api import server

    server.serve(
        host, port, data_dir=data_dir, workers=workers, broker=broker, open_browser=open_browser
    )
