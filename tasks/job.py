"""A job in progress: its batches, the parts that have come back, and how it ends."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from backend.errors import InputError
from backend.records import from_json, to_json
from tasks.execution import Outcome
from tasks.kinds import AnyKind
from tasks.status import JobStatus, State
from tasks.store import Store

TRIES = 3
_MERGE_SHARE = 0.2  # the most of the server's time that merging one job's parts may take

log = logging.getLogger(__name__)


class Keys:
    """Where the store keeps a job."""

    STATUSES = "job/"

    def __init__(self, job_id: str) -> None:
        self.status = f"{self.STATUSES}{job_id}"
        self.request = f"request/{job_id}"
        self.result = f"result/{job_id}"
        self._parts = f"part/{job_id}"

    def part(self, build: str, index: int) -> str:
        return f"{self._parts}/{build}/{index}"


class Job:
    """Rounds are replayed from stored parts, so a new job and a resumed one start alike.

    Attributes:
        waiting: The indices of batches that no worker has.
        running: When each batch that a worker has was handed out. The dispatcher keeps it.
        served_s: Worker time spent on batches that have come back.
    """

    def __init__(self, store: Store, kind: AnyKind, request: Any, status: JobStatus) -> None:
        self.kind, self.request, self.status = kind, request, status
        self.keys = Keys(status.id)
        self.batches: list[Any] = []
        self.waiting: deque[int] = deque()
        self.running: dict[int, float] = {}
        self.served_s = self.last_turn = 0.0
        self.ended = threading.Event()
        self._store = store
        self._parts: list[Any] = []
        self._missing = 0
        self._tries: Counter[int] = Counter()
        self._began: tuple[float, float] | None = None  # the time, and the progress by then
        self._earlier_part: Callable[[Any], bytes | None] | None = None
        self._lock = threading.RLock()
        self._merge_lock = threading.Lock()
        self._merged: tuple[int, Any] | None = None  # a revision, and its result
        self._next_merge = 0.0

    def begin(
        self, batches: Sequence[Any], earlier_part: Callable[[Any], bytes | None] | None = None
    ) -> None:
        """Queue the first round. `earlier_part` finds a batch's part in another job."""
        self._earlier_part = earlier_part
        with self._lock, self._failing_on_error():
            self._add_round(batches)
            self._advance()

    def hand_out(self) -> int:
        if self._began is None:
            self._began = time.monotonic(), self.status.progress
        index = self.waiting.popleft()
        self.running[index] = self.last_turn = time.monotonic()
        return index

    def current_status(self) -> JobStatus:
        status = self.status
        if not status.live or self._began is None:
            return status
        began, progress_then = self._began
        gained = status.progress - progress_then
        left = (time.monotonic() - began) * (1 - status.progress) / gained if gained > 0 else None
        return replace(status, state="running", seconds_left=left)

    def settle(self, index: int, outcome: Outcome) -> None:
        with self._lock, self._failing_on_error():
            if not self.status.live:
                return
            if outcome.verdict == "refused":
                raise InputError(outcome.reason)
            if outcome.verdict == "done":
                self._keep(index, outcome.part)
                self._advance()
                return
            self._tries[index] += outcome.verdict == "crashed"
            if self._tries[index] >= TRIES:
                reason = outcome.reason.rstrip(".")
                raise InputError(f"Batch {index + 1} failed on each of {TRIES} tries: {reason}.")
            self.waiting.appendleft(index)

    def stop(self, state: State, error: str = "") -> None:
        """End early, and keep the result so far if there is one and room for it."""
        with self._lock:
            if not self.status.live:
                return
            try:
                self._end(state, error, self._merge())
            except Exception:
                log.debug("Job %s keeps no partial result", self.status.id, exc_info=True)
                self._end_without_result(state, error)

    def result(self) -> Any:
        """The merge so far. All who poll share it, and a slow merge is made less often."""
        with self._merge_lock:
            status, start = self.status, time.monotonic()
            if self._merged is None or (
                self._merged[0] != status.revision
                and (start >= self._next_merge or not status.live)
            ):
                cpu_start = time.thread_time()
                self._merged = status.revision, self._merge()
                self._next_merge = start + (time.thread_time() - cpu_start) / _MERGE_SHARE
            return self._merged[1]

    def _merge(self) -> Any:
        return self.kind.merge(self.request, list(self._parts))

    def _add_round(self, batches: Sequence[Any]) -> None:
        first = len(self.batches)
        self.batches += batches
        self._parts += [None] * len(batches)
        self._missing += len(batches)
        for index, batch in enumerate(batches, first):
            if stored := self._store.read(self.keys.part(self.status.build, index)):
                self._accept(index, stored)
            elif self._earlier_part and (borrowed := self._earlier_part(batch)):
                self._keep(index, borrowed)
            else:
                self.waiting.append(index)

    def _keep(self, index: int, part: bytes) -> None:
        self._store.write({self.keys.part(self.status.build, index): part}, tag=self.status.id)
        self._accept(index, part)

    def _accept(self, index: int, part: bytes) -> None:
        self._parts[index] = from_json(part, self.kind.part_type)
        self._missing -= 1

    def _advance(self) -> None:
        while not self._missing:
            batches = self.kind.extend(self.request, list(self._parts)) if self.kind.extend else ()
            if not batches:
                self._end("done", "", self._merge())
                return
            self._add_round(batches)
        done = len(self._parts) - self._missing
        self.status = replace(
            self.status,
            progress=self.kind.fraction_done(self.request, self._parts, done),
            batches_done=done,
            revision=self.status.revision + 1,
        )

    def _last_status(self, state: State, error: str) -> JobStatus:
        return replace(
            self.status,
            state=state,
            error=error,
            ended=time.time(),
            progress=1.0 if state == "done" else self.status.progress,
            batches_done=len(self._parts) - self._missing,
            revision=self.status.revision + 1,
        )

    def _end(self, state: State, error: str, result: Any) -> None:
        status = self._last_status(state, error)
        values = {self.keys.status: to_json(status), self.keys.result: to_json(result)}
        self._store.write(values, tag=status.id)
        with self._merge_lock:
            self._merged, self.status = (status.revision, result), status
        self.ended.set()

    def _end_without_result(self, state: State, error: str) -> None:
        status = self._last_status(state, error)
        try:
            self._store.write({self.keys.status: to_json(status)}, tag=status.id)
        except InputError:
            log.warning("Job %s could not be marked as ended; a restart resumes it", status.id)
        self.status = status
        self.ended.set()

    @contextmanager
    def _failing_on_error(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.stop("failed", str(error))
        except Exception as error:
            log.exception("Job %s failed", self.status.id)
            self.stop("failed", f"The job failed with {type(error).__name__}: {error}.")
