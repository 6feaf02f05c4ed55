"""Whose turn it is. Each worker's thread takes a batch here, and brings back its outcome."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from backend.records import to_json
from tasks.execution import Outcome
from tasks.job import Job
from tasks.status import WorkerStatus

# A job counts as short until it has had this much worker time.
SHORT_JOB_S = 5.0
# How long a stopped job's batch may go on. Most end by then, and their worker stays warm.
STOP_GRACE_S = 0.5


class Assignment(Struct, frozen=True):
    job: Job
    index: int

    def batch_json(self) -> bytes:
        return to_json(self.job.batches[self.index])


class Workers(Protocol):
    """A back end."""

    def start(self, dispatcher: "Dispatcher") -> None: ...
    def statuses(self) -> list[WorkerStatus]: ...
    def notice(self) -> str:
        """Why no batch can run now, if so."""

    def close(self) -> None: ...


class Dispatcher:
    """Gives a free worker to the short job that has had least worker time; long ones take turns.

    Each machine also has a spare worker, which only a short job gets, and only while other jobs
    hold the rest. So a short job does not even wait for a long batch to end.
    """

    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._changed = threading.Condition()
        self._idle = 0
        self._closed = False

    def add(self, job: Job) -> None:
        with self._changed:
            self._jobs.append(job)
            self._changed.notify_all()

    def take(self, spare: bool, retired: Callable[[], bool] = lambda: False) -> Assignment | None:
        """Wait for a batch. None tells the worker's thread to end."""
        with self._changed:
            self._idle += not spare
            try:
                while not self._closed and not retired():
                    if job := self._next_job(spare):
                        return Assignment(job, job.hand_out())
                    self._changed.wait()
                return None
            finally:
                self._idle -= not spare
                if not self._idle and len(self._jobs) > 1:
                    self._changed.notify_all()  # the spares may be needed now

    def settle(self, assignment: Assignment, outcome: Outcome) -> None:
        job = assignment.job
        with self._changed:
            job.served_s += time.monotonic() - job.running.pop(assignment.index)
            if self._closed:
                return
        job.settle(assignment.index, outcome)
        self.wake()

    def wake(self) -> None:
        with self._changed:
            self._jobs = [job for job in self._jobs if job.status.live]
            self._changed.notify_all()

    def close(self) -> None:
        self._closed = True
        self.wake()

    def _next_job(self, spare: bool) -> Job | None:
        ready = [job for job in self._jobs if job.waiting and job.status.live]
        if not ready or (spare and self._idle):
            return None
        now = time.monotonic()

        def served_s(job: Job) -> float:
            return job.served_s + sum(now - began for began in job.running.values())

        def place(job: Job) -> tuple[float, int, float]:
            return min(served_s(job), SHORT_JOB_S), len(job.running), job.last_turn

        job = min(ready, key=place)
        if spare:
            held_up = any(other.running for other in self._jobs if other is not job)
            return job if held_up and served_s(job) < SHORT_JOB_S else None
        return job
