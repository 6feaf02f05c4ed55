"""Run a job to its end for a caller who waits: a command or an API call."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_limits

from tasks.kinds import Batch, JobKind, Part, Request, Result


def run_job(
    kind: JobKind[Request, Batch, Part, Result],
    request: Request,
    *,
    workers: int | None = None,
    broker: str | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Result:
    """Threads serve here: kernels release the interpreter lock, and no process has to start."""
    parts: list[Part] = []
    batches = kind.split(request)
    with threadpool_limits(1), ThreadPoolExecutor(workers or os.cpu_count()) as pool:
        while batches:
            planned = len(parts) + len(batches)
            for part in pool.map(kind.run, batches):
                parts.append(part)
                if on_progress:
                    on_progress(len(parts) / planned)
            batches = kind.extend(request, parts) if kind.extend else ()
    return kind.merge(request, parts)
