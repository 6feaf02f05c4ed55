"""What dispatchers and workers keep in Redis, and how Celery is set up on it."""

import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec
import redis
from celery import Celery
from redis.backoff import NoBackoff
from redis.retry import Retry

from backend.errors import InputError
from tasks.execution import Outcome

TASK = "ionsight.batch"
HEARTBEAT_S = 1.0
_HEARTBEAT_LIFE_S = 6
_OUTCOME_LIFE_S = 3600  # long enough for a restarted server to collect it
_QUICK_S = 2  # how long a small command may take before the broker counts as down
_BULK_S = 60  # the same for one that carries a batch or a part


class Heartbeat(msgspec.Struct, frozen=True):
    """A worker's sign of life. Every release must read these fields, to turn the others away."""

    id: str
    host: str
    cores: int
    build: str
    tickets: tuple[str, ...] = ()  # the batches that it holds

    @property
    def queue(self) -> str:
        return f"ionsight:queue:{self.id}"

    @property
    def node(self) -> str:
        return f"{self.id}@{self.host}"


class Broker:
    """Its methods raise RedisError while Redis is down or frozen."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("redis", "rediss") or not parts.hostname:
                raise ValueError
            self.address = f"{parts.hostname}:{parts.port or 6379}"  # never shows the password
            self._quick, self._bulk = _client(url, _QUICK_S), _client(url, _BULK_S)
        except ValueError:
            raise InputError(
                "The broker's URL must look like redis://:PASSWORD@HOST:6379/0, with any "
                "punctuation in the password percent-encoded."
            ) from None
        self._url, self._is_encrypted = url, parts.scheme == "rediss"

    def celery(self) -> Celery:
        app = Celery("ionsight", broker=self._url, set_as_current=False)
        app.conf.update(
            # These outrank a CELERY_BROKER_URL that is set for some other program.
            broker_read_url=self._url,
            broker_write_url=self._url,
            # Left alone, Celery accepts any certificate.
            broker_use_ssl=self._is_encrypted and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
            accept_content=["json"],
            task_serializer="json",
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_retry_on_startup=True,
            broker_transport_options={
                "socket_timeout": _BULK_S,
                "socket_connect_timeout": 1,
                "socket_keepalive": True,
                "max_retries": 0,
                "ack_emulation": False,  # nothing is redelivered, so Redis need keep no copy
            },
            # The queue is the worker's own; taking all of it lets the heartbeat name all of it.
            worker_prefetch_multiplier=0,
            worker_lost_wait=0.5,
            worker_proc_alive_timeout=30,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )
        return app

    def trouble(self, error: Exception) -> str:
        if isinstance(error, redis.AuthenticationError):
            return f"The broker at {self.address} refused the password in its URL."
        if isinstance(error, redis.ResponseError):
            return f"The broker at {self.address} refuses to work: {str(error).rstrip('.')}."
        return f"The broker at {self.address} is not answering."

    def require(self) -> None:
        try:
            self._quick.ping()
        except redis.RedisError as error:
            raise InputError(self.trouble(error)) from None

    def beat(self, heartbeat: Heartbeat) -> str:
        """Say that a worker lives, and learn why it is turned away, if it is."""
        text = msgspec.json.encode(heartbeat)
        self._quick.set(f"ionsight:worker:{heartbeat.id}", text, ex=_HEARTBEAT_LIFE_S)
        return (self._quick.get(f"ionsight:refusal:{heartbeat.id}") or b"").decode()

    def heartbeats(self) -> list[Heartbeat]:
        keys = list(self._quick.scan_iter("ionsight:worker:*", count=1000))
        found = []
        for text in filter(None, self._quick.mget(keys) if keys else []):
            with suppress(msgspec.DecodeError):
                found.append(msgspec.json.decode(text, type=Heartbeat))
        return found

    def refuse(self, worker: Heartbeat, sentence: str) -> None:
        self._quick.set(f"ionsight:refusal:{worker.id}", sentence, ex=_HEARTBEAT_LIFE_S)

    def forget(self, worker: Heartbeat) -> None:
        bindings = (f"_kombu.{table}.{worker.queue}" for table in ("binding", "binding_permanent"))
        self._quick.delete(f"ionsight:worker:{worker.id}", worker.queue, *bindings)

    def post(self, mailbox: str, ticket: str, outcome: Outcome) -> None:
        key, message = f"ionsight:outcome:{mailbox}", msgspec.msgpack.encode((ticket, outcome))
        self._bulk.pipeline().rpush(key, message).expire(key, _OUTCOME_LIFE_S).execute()

    def collect(self, mailbox: str, ticket: str, wait_s: float = 0) -> Outcome | None:
        """A part is good whichever sending made it; a failure counts only under its own ticket."""
        key = f"ionsight:outcome:{mailbox}"
        if wait_s:
            _, message = self._bulk.blpop([key], wait_s) or (key, None)
        else:
            message = self._bulk.lpop(key)
        if message is None:
            return None
        try:
            posted_ticket, outcome = msgspec.msgpack.decode(message, type=tuple[str, Outcome])
        except msgspec.DecodeError:
            return None
        return outcome if outcome.verdict == "done" or posted_ticket == ticket else None


def _client(url: str, timeout_s: float) -> Any:
    """Untyped, since redis-py's annotations cover replies as text too, and these are bytes."""
    return redis.Redis.from_url(
        url,
        socket_timeout=timeout_s,
        socket_connect_timeout=1,
        retry=Retry(NoBackoff(), 0),
        max_connections=100_000,  # each of a lab's cores has a thread waiting for its outcome
    )
