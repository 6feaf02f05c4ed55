"""Every job of a server: submit, follow, stop, repeat and delete."""

import hashlib
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from backend.errors import InputError
from backend.records import from_json, to_json
from tasks.build import build, libraries
from tasks.dispatcher import Dispatcher, Workers
from tasks.job import Job, Keys
from tasks.kinds import AnyKind, kind_named
from tasks.owner import current_owner
from tasks.sharing import KeyedLocks, Recent
from tasks.status import JobStatus
from tasks.store import Store

_DECODED_BYTES = 200_000_000  # of the requests and results of ended jobs that stay in memory

log = logging.getLogger(__name__)


class Jobs:
    """An unknown id raises InputError, with a sentence to show."""

    def __init__(self, store: Store, workers: Workers) -> None:
        self.workers = workers
        self._store = store
        self._dispatcher = Dispatcher()
        self._filing = threading.Lock()
        self._live: dict[str, Job] = {}
        self._ended: dict[str, JobStatus] = {}
        self._submitting = KeyedLocks()
        self._decoded = Recent(_DECODED_BYTES)
        for key in store.keys(Keys.STATUSES):
            status = from_json(store.read(key) or b"", JobStatus)
            if status.live:
                self._resume(status)
            else:
                self._ended[status.id] = status

    def start(self) -> None:
        """Start the workers. Jobs that come sooner wait."""
        self.workers.start(self._dispatcher)

    def close(self) -> None:
        """Stop working. Live jobs stay live in the store, and resume when it is next opened."""
        self._dispatcher.close()
        self.workers.close()

    def submit(
        self,
        kind: AnyKind | str,
        request: Any,
        *,
        owner: str = "",
        reuse: bool = False,
        based_on: str | None = None,
    ) -> str:
        """Queue a job and return its id. A bad request raises InputError, and leaves no job.

        Args:
            owner: By default, the display name of the browser that asked.
            reuse: Return the live or finished job with an identical request, if there is one.
            based_on: An earlier job, whose parts stand in for identical batches.
        """
        kind = kind_named(kind) if isinstance(kind, str) else kind
        text = to_json(request)
        digest = _digest(f"{kind.name} {build()} ".encode() + text)
        with self._submitting[digest]:
            twin = self._twin(digest) if reuse else None
            return twin or self._create(kind, text, digest, owner or current_owner.get(), based_on)

    def status(self, job_id: str) -> JobStatus:
        if job := self._live_job(job_id):
            return replace(job.current_status(), notice=self.workers.notice())
        if job_id not in self._ended:
            raise InputError("There is no such run on this server; it may have been deleted.")
        return self._ended[job_id]

    def request(self, job_id: str) -> Any:
        if job := self._live_job(job_id):
            return job.request
        return self._stored_record(job_id, "request")

    def result(self, job_id: str) -> Any:
        """The merge of the parts so far. Callers share it, and must not change it."""
        if job := self._live_job(job_id):
            return job.result()
        return self._stored_record(job_id, "result")

    def stored(self, job_id: str, what: str) -> bytes | None:
        """The JSON of a `request` or `result`, which needs no release that can decode it."""
        return self._store.read(getattr(Keys(job_id), what))

    def wait(self, job_id: str, timeout_s: float | None = None) -> JobStatus:
        if job := self._live_job(job_id):
            job.ended.wait(timeout_s)
        return self.status(job_id)

    def cancel(self, job_id: str) -> None:
        if job := self._live_job(job_id):
            job.stop("cancelled")
            self._dispatcher.wake()

    def rerun(self, job_id: str) -> str:
        """Compute a job afresh, as a new one that gives the same result."""
        status, request = self.status(job_id), self.request(job_id)
        reached = kind_named(status.kind).reached
        if reached and status.state == "done":
            request = reached(request, self.result(job_id))
        return self.submit(status.kind, request)

    def delete(self, job_id: str) -> None:
        self.cancel(job_id)
        self.status(job_id)
        self._store.delete(job_id)
        self._ended.pop(job_id, None)

    def list(self) -> Sequence[JobStatus]:
        """Newest first."""
        live, notice = self._live_jobs(), self.workers.notice()
        found = {job.status.id: replace(job.current_status(), notice=notice) for job in live}
        return sorted((found | self._ended).values(), key=lambda status: -status.created)

    def _create(
        self, kind: AnyKind, text: bytes, digest: str, owner: str, based_on: str | None
    ) -> str:
        # The job runs on the request as it is stored, exactly as it would after a restart.
        request = from_json(text, kind.request_type)
        batches = kind.split(request)
        earlier_part = self._parts_of(based_on, kind) if based_on else None
        status = JobStatus(
            id=secrets.token_hex(6),
            kind=kind.name,
            route=kind.route,
            title=kind.title(request),
            owner=owner,
            build=build(),
            libraries=libraries(),
            digest=digest,
            created=time.time(),
        )
        job = Job(self._store, kind, request, status)
        self._store.write({job.keys.status: to_json(status), job.keys.request: text}, status.id)
        job.begin(batches, earlier_part)
        self._admit(job)
        return status.id

    def _admit(self, job: Job) -> None:
        self._live_jobs()  # files those that ended with nobody watching
        self._live[job.status.id] = job
        self._dispatcher.add(job)

    def _live_jobs(self) -> Sequence[Job]:
        return [job for job_id in [*self._live] if (job := self._live_job(job_id))]

    def _live_job(self, job_id: str) -> Job | None:
        """A job that has ended is filed here, which frees its parts."""
        job = self._live.get(job_id)
        if job is None or job.status.live:
            return job
        with self._filing:
            if job_id in self._live:
                self._ended[job_id] = job.status
                del self._live[job_id]
        return None

    def _twin(self, digest: str) -> str | None:
        twins = (status for status in self.list() if status.digest == digest)
        return next((twin.id for twin in twins if twin.live or twin.state == "done"), None)

    def _stored_record(self, job_id: str, what: str) -> Any:
        status = self.status(job_id)
        return self._decoded.get((job_id, what), lambda: self._decode(status, what))

    def _decode(self, status: JobStatus, what: str) -> tuple[Any, int]:
        text = self.stored(status.id, what)
        if text is None:
            raise InputError(status.error or "This run was stopped before it had a result.")
        try:
            return from_json(text, getattr(kind_named(status.kind), f"{what}_type")), len(text)
        except InputError as error:
            raise InputError(
                f"This run was made by ionsight {status.build}, and this release cannot open "
                f"it. Its bundle still downloads from the Runs page. {error}"
            ) from None

    def _parts_of(self, job_id: str, kind: AnyKind) -> Callable[[Any], bytes | None] | None:
        """A look-up from a batch to its part in another job."""
        status = self._live[job_id].status if job_id in self._live else self._ended.get(job_id)
        if status is None or (status.kind, status.build) != (kind.name, build()):
            return None
        keys = {
            _digest(to_json(batch)): Keys(job_id).part(build(), index)
            for index, batch in enumerate(self._batches_reached(job_id, kind))
        }
        return lambda batch: self._store.read(keys.get(_digest(to_json(batch)), ""))

    def _batches_reached(self, job_id: str, kind: AnyKind) -> Iterator[Any]:
        """Each round follows from the stored parts of those before it."""
        request, parts = self.request(job_id), list[Any]()
        batches = kind.split(request)
        while batches:
            yield from batches
            if not kind.extend:
                return
            for _ in batches:
                if (part := self._store.read(Keys(job_id).part(build(), len(parts)))) is None:
                    return
                parts.append(from_json(part, kind.part_type))
            batches = kind.extend(request, parts)

    def _resume(self, status: JobStatus) -> None:
        try:
            kind = kind_named(status.kind)
            request, _ = self._decode(status, "request")
            batches = kind.split(request)
        except Exception as error:
            log.warning("Job %s cannot be resumed: %s", status.id, error)
            self._ended[status.id] = replace(status, state="failed", error=str(error))
            return
        # After an upgrade the job starts again: parts are stored by build, and never mixed.
        job = Job(self._store, kind, request, replace(status, build=build(), libraries=libraries()))
        job.begin(batches)
        self._admit(job)


def _digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()
