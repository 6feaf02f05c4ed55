"""What pages are told about jobs and workers."""

from datetime import UTC, datetime
from typing import Literal

from backend.records import Record

State = Literal["queued", "running", "done", "failed", "cancelled"]


class JobStatus(Record, frozen=True, kw_only=True):
    """Times are seconds since 1970.

    Attributes:
        digest: Identifies the kind, request and build, so that a result can be reused.
        progress: The fraction done, from 0 to 1.
        revision: Rises whenever the result may have changed.
        error: Why the job failed, as a sentence.
        notice: Why a live job is held up, as a sentence.
    """

    id: str
    kind: str
    route: str
    title: str
    owner: str
    build: str
    libraries: dict[str, str] = {}
    digest: str
    created: float
    ended: float | None = None
    state: State = "queued"
    progress: float = 0.0
    batches_done: int = 0
    revision: int = 0
    seconds_left: float | None = None
    error: str = ""
    notice: str = ""

    @property
    def live(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def url(self) -> str:
        return f"{self.route}{'&' if '?' in self.route else '?'}job={self.id}"


class WorkerStatus(Record, frozen=True):
    """One machine's workers. `refusal` says why they are given no work."""

    name: str
    cores: int
    busy: int
    build: str
    refusal: str = ""


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
