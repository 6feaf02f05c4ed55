"""Serve the dashboard, and repeat a downloaded run."""

from os import PathLike
from pathlib import Path


def serve(
    host: str = "127.0.0.1",
    port: int = 8050,
    *,
    data_dir: str | PathLike[str] | None = None,
    workers: int | None = None,
    broker: str | None = None,
) -> None:
    """Serve the dashboard until interrupted."""
    import waitress
    from platformdirs import user_data_path

    from ionsight.server.factory import create_app
    from tasks.service import opened

    with opened(
        Path(data_dir or user_data_path("ionsight")), workers=workers, broker=broker
    ) as jobs:
        server = waitress.create_server(create_app().server, host=host, port=port, threads=8)
        print(f"ionsight is at http://{host}:{port}", flush=True)
        jobs.start()
        server.run()
