"""A Celery worker: it needs the broker's URL, and nothing else of the server's."""

import logging
import secrets
import socket
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

from celery import Task, signals
from celery.exceptions import CPendingDeprecationWarning
from celery.worker import state
from celery.worker.consumer import Consumer
from kombu import Connection
from msgspec.structs import replace
from redis import AuthenticationError, RedisError

from backend.errors import InputError
from tasks.build import build
from tasks.execution import Outcome, execute, warm_up_all
from tasks.remote.broker import HEARTBEAT_S, TASK, Broker, Heartbeat

_KEEP_PART_S = 600  # how long a finished part waits for the broker to come back

log = logging.getLogger(__name__)


class _PromptConsumer(Consumer):
    """Celery's own waits between tries grow to 30 s, and work would resume that much later."""

    def ensure_connected(self, conn: Connection) -> Connection:
        return conn.ensure_connection(
            interval_start=HEARTBEAT_S, interval_step=0, callback=state.maybe_shutdown
        )


def work(url: str, cores: int) -> None:
    """Run batches until stopped. A broker that is down, now or later, is waited for."""
    broker = Broker(url)
    me = Heartbeat(secrets.token_hex(6), socket.gethostname(), cores, build())
    _wait_for(broker)
    warm_up_all()  # before the children fork, so that each starts warm, as does a replacement
    app = broker.celery()

    @app.task(name=TASK, bind=True)
    def run_batch(task: Task, mailbox: str, kind_name: str, batch: str) -> None:
        _deliver(broker, mailbox, task.request.id, execute(kind_name, batch))

    @signals.task_failure.connect(weak=False)
    def report_dead_child(task_id: str, args: list[str], exception: Exception, **_: Any) -> None:
        with suppress(RedisError):  # then the batch's lease runs out instead
            broker.post(args[0], task_id, Outcome("crashed", reason=str(exception)))

    stopped = threading.Event()

    @signals.worker_ready.connect(weak=False)
    def offer_cores(**_: Any) -> None:
        warnings.simplefilter("ignore", CPendingDeprecationWarning)  # on late acks, unused here
        threading.Thread(target=_beat, args=[broker, me, stopped], daemon=True).start()

    try:
        app.Worker(
            hostname=me.node,
            queues=[me.queue],
            concurrency=cores + 1,  # one is the spare, for short jobs
            consumer_cls=_PromptConsumer,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
    finally:
        stopped.set()
        with suppress(RedisError):
            broker.forget(me)


def is_working(url: str) -> bool:
    """Whether a worker on this machine is in touch with the broker."""
    with suppress(RedisError):
        return any(beat.host == socket.gethostname() for beat in Broker(url).heartbeats())
    return False


def _wait_for(broker: Broker) -> None:
    told = False
    while True:
        try:
            broker.heartbeats()
            return
        except AuthenticationError as error:
            raise InputError(broker.trouble(error)) from None
        except RedisError as error:
            if not told:
                log.warning("%s Waiting for it.", broker.trouble(error))
            told = True
            time.sleep(HEARTBEAT_S)


def _beat(broker: Broker, me: Heartbeat, stopped: threading.Event) -> None:
    told = None
    while not stopped.is_set():
        # Celery's own thread may change the set of requests while it is read.
        with suppress(RuntimeError):
            held = {*state.requests, *(request.id for request in state.active_requests)}
            try:
                news = broker.beat(replace(me, tickets=tuple(held)))
            except RedisError as error:
                news = broker.trouble(error)
            if news != told:
                ready = f"Working for {broker.address} on {me.cores} cores (ionsight {me.build})."
                log.log(logging.WARNING if news else logging.INFO, news or ready)
            told = news
        stopped.wait(HEARTBEAT_S)


def _deliver(broker: Broker, mailbox: str, ticket: str, outcome: Outcome) -> None:
    deadline = time.monotonic() + _KEEP_PART_S
    while time.monotonic() < deadline:
        with suppress(RedisError):
            broker.post(mailbox, ticket, outcome)
            return
        time.sleep(HEARTBEAT_S / 2)
