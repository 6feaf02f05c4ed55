"""The jobs and documents of the running server, for pages to reach."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tasks.dispatcher import Workers
from tasks.documents import Documents
from tasks.jobs import Jobs
from tasks.local.pool import LocalWorkers
from tasks.store import Store

_open: list[tuple[Jobs, Documents]] = []


@contextmanager
def opened(
    data_dir: Path, *, workers: int | None = None, broker: str | None = None
) -> Iterator[Jobs]:
    """Open a data folder for `jobs()` and `documents()`. Work begins at `Jobs.start()`."""
    back_end: Workers
    if broker:
        from tasks.remote.pool import CeleryWorkers

        back_end = CeleryWorkers(broker)
    else:
        back_end = LocalWorkers(workers)
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(data_dir)))
        service = stack.enter_context(closing(Jobs(store, back_end))), Documents(store)
        _open.append(service)
        stack.callback(_open.remove, service)
        yield service[0]


def jobs() -> Jobs:
    return _current()[0]


def documents() -> Documents:
    return _current()[1]


def _current() -> tuple[Jobs, Documents]:
    if not _open:
        raise RuntimeError("No data folder is open. Use tasks.service.opened().")
    return _open[-1]
