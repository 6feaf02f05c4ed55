"""Serve the dashboard, and repeat a downloaded run."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from ionsight.server.hosting import host_dashboard
from ionsight.server.settings import data_folder
from tasks.bundle import read_bundle
from tasks.repeat import Rerun, repeat


def serve(
    host: str = "127.0.0.1",
    port: int = 8050,
    *,
    data_dir: str | PathLike[str] | None = None,
    workers: int | None = None,
    broker: str | None = None,
    open_browser: bool = False,
) -> None:
    """Serve the dashboard until interrupted.

    Args:
        host: Any address but loopback needs a password: `IONSIGHT_PASSWORD`, or one it prints.
        port: 0 picks a free one.
        data_dir: Where runs are kept; by default, the user's data folder.
        workers: Cores for local workers; by default, all.
        broker: A Redis URL. Jobs then go to the Celery workers there, and none to local ones.
    """
    host_dashboard(host, port, data_folder(data_dir), workers, broker, open_browser)


def rerun(
    bundle: str | PathLike[str],
    *,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Rerun:
    """Compute again a run downloaded from the Runs page, and compare the two results."""
    earlier = read_bundle(Path(bundle))
    return repeat(earlier, workers=workers, broker=broker, on_progress=on_progress)
