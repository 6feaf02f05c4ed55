"""Run a job to its end for a caller who waits: a command or an API call."""

import logging
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from backend.errors import InputError
from tasks.cores import cores_for
from tasks.kinds import AnyKind, Batch, JobKind, Part, Request, Result

WAIT_FOR_WORKERS_S = 15.0
_REPORT_EVERY_S = 0.2

log = logging.getLogger(__name__)


def run_job(
    kind: JobKind[Request, Batch, Part, Result],
    request: Request,
    *,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Result:
    """Run the batches on `workers` cores of this machine, or on the Celery workers at `broker`."""
    cores = cores_for(workers)
    report = on_progress or (lambda fraction: None)
    with threadpool_limits(1):
        if broker:
            return _on_celery(kind, request, broker, report)
        return _on_threads(kind, request, cores, report)


def _on_threads(kind: AnyKind, request: Any, threads: int, report: Callable[[float], None]) -> Any:
    """Threads serve here: kernels release the interpreter lock, and no process has to start."""
    parts: list[Any] = []
    batches = kind.split(request)
    pool = ThreadPoolExecutor(threads, "batch")
    try:
        while batches:
            first = len(parts)
            parts += [None] * len(batches)
            places = {pool.submit(kind.run, batch): i for i, batch in enumerate(batches, first)}
            for done, future in enumerate(as_completed(places), first + 1):
                parts[places[future]] = future.result()
                report(kind.fraction_done(request, parts, done))
            batches = kind.extend(request, parts) if kind.extend else ()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C or a failure starts no more
    return kind.merge(request, parts)


def _on_celery(kind: AnyKind, request: Any, broker: str, report: Callable[[float], None]) -> Any:
    """The server's own dispatcher, on a store that lasts for one job."""
    from tasks.remote.broker import Broker
    from tasks.service import opened

    Broker(broker).require()
    with (
        tempfile.TemporaryDirectory(prefix="ionsight-", ignore_cleanup_errors=True) as folder,
        opened(Path(folder), broker=broker) as jobs,
    ):
        job_id = jobs.submit(kind, request)
        jobs.start()
        give_up, told = time.monotonic() + WAIT_FOR_WORKERS_S, ""
        try:
            while (status := jobs.wait(job_id, _REPORT_EVERY_S)).live:
                report(status.progress)
                # Once work has begun an outage is waited out, so that none of it is lost.
                if status.notice and status.state == "queued" and time.monotonic() > give_up:
                    raise InputError(status.notice)
                if status.notice not in ("", told):
                    log.warning(status.notice)
                told = status.notice
        finally:
            jobs.cancel(job_id)
        if status.state == "failed":
            raise InputError(status.error)
        report(1.0)
        return jobs.result(job_id)
