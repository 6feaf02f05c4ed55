"""What handing out batches costs, and how soon work resumes after a fault."""

import signal
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from benchmarks.harness import Measurement, seconds
from tasks.jobs import Jobs
from tasks.service import opened
from tests.jobs.toys import ENVIRONMENT, KIND, Held, Toy, known_here
from tests.processes import Redis, Worker, has_ended, wait_until

_BATCHES = 1500
_PART_NUMBERS = 4000  # 43 kB in JSON, about a population's batch of 64 cells
_SHORT_BATCH_S = 0.1


def measure(folder: Path) -> Iterator[Measurement]:
    with known_here():
        with opened(folder / "local", workers=2) as jobs:
            jobs.start()
            yield from _common("local", jobs, folder, {"Dispatcher": time.process_time})
        with (
            Redis(folder, persistent=True) as redis,
            Worker(folder, redis.url, 2, ENVIRONMENT) as worker,
            opened(folder / "celery", broker=redis.url) as jobs,
        ):
            jobs.start()
            cpu_clocks = {"Dispatcher": time.process_time, "Redis": redis.cpu_s}
            yield from _common("Celery", jobs, folder, cpu_clocks)
            yield from _outages(jobs, folder, redis, worker)


def _common(
    back_end: str, jobs: Jobs, folder: Path, cpu_clocks: dict[str, Callable[[], float]]
) -> Iterator[Measurement]:
    def run(request: Toy) -> None:
        assert jobs.wait(jobs.submit(KIND, request)).state == "done"

    run(Toy(seconds=0.2))
    trip_s = statistics.median(seconds(lambda: run(Toy(batches=1)), 1) for _ in range(50))
    yield Measurement(f"An empty job from submit to done, {back_end}", 1000 * trip_s, "ms")

    before = {name: clock() for name, clock in cpu_clocks.items()}
    wall_s = seconds(lambda: run(Toy(batches=_BATCHES, numbers=_PART_NUMBERS)), 1)
    used = {name: clock() - before[name] for name, clock in cpu_clocks.items()}
    yield Measurement(
        f"Batches that compute nothing, {back_end}",
        _BATCHES / wall_s,
        "a second",
        detail="43 kB parts; every process on this machine",
    )
    for name, cpu_s in used.items():
        ceiling = _BATCHES / cpu_s
        detail = (
            f"batches per second of its own processor time; feeds {ceiling * _SHORT_BATCH_S:,.0f} "
            f"cores at {_SHORT_BATCH_S} s a batch, {ceiling:,.0f} at 1 s"
        )
        yield Measurement(f"{name}'s ceiling, {back_end}", ceiling, "a second", detail=detail)

    held = Held(folder, at=0, name=f"{back_end}-killed", batches=1)
    job = jobs.submit(KIND, held.request)
    psutil.Process(held.holder()).kill()
    yield _delay(
        f"Resuming after a worker process is killed, {back_end}", 30, lambda: held.holder(2)
    )
    child = psutil.Process(held.holder())
    jobs.cancel(job)
    yield _delay(f"Cancel ends a running batch, {back_end}", 2, lambda: has_ended(child))


def _outages(jobs: Jobs, folder: Path, redis: Redis, worker: Worker) -> Iterator[Measurement]:
    held = Held(folder, at=0, name="outages", batches=1)
    job = jobs.submit(KIND, held.request)
    held.holder()
    worker.kill()
    yield _delay(
        "Resuming after a whole worker is killed", 30, lambda: worker.start() and held.holder(2)
    )

    redis.process.send_signal(signal.SIGSTOP)
    yield _delay("A frozen broker is reported", 5, lambda: jobs.status(job).notice)
    redis.kill()
    held.release()
    yield _delay("Resuming after Redis is restarted", 30, lambda: redis.start() and jobs.wait(job))


def _delay(name: str, at_most_s: float, happened: Callable[[], object]) -> Measurement:
    return Measurement(name, seconds(lambda: wait_until(happened), 1), "s", at_most=at_most_s)
