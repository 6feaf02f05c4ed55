"""The server's side of the Celery workers: a thread for each core that a heartbeat offers."""

import logging
import secrets
import threading
import time
from dataclasses import dataclass, field

from kombu import Connection
from kombu.exceptions import OperationalError
from redis import RedisError

from tasks.build import build
from tasks.dispatcher import STOP_GRACE_S, Assignment, Dispatcher
from tasks.execution import Outcome
from tasks.remote.broker import TASK, Broker, Heartbeat
from tasks.status import WorkerStatus

_LOOK_EVERY_S = 0.5
# These count only time for which the broker has been up, since a worker is mute without it.
_WORKER_GRACE_S = 4.0  # after its heartbeat expires
_BATCH_LEASE_S = 10.0  # after a heartbeat last named the batch

_BROKER_ERRORS = (RedisError, OperationalError, OSError)

log = logging.getLogger(__name__)


@dataclass
class _Machine:
    heartbeat: Heartbeat
    seen: float = field(default_factory=time.monotonic)
    refusal: str = ""
    gone: bool = False


class CeleryWorkers:
    def __init__(self, url: str) -> None:
        self._broker = Broker(url)
        self._celery = self._broker.celery()
        self._machines: dict[str, _Machine] = {}
        self._in_flight: list[Assignment] = []
        self._up_since: float | None = None
        self._notice = ""
        self._closed = threading.Event()

    def start(self, dispatcher: Dispatcher) -> None:
        threading.Thread(target=self._watch, args=[dispatcher], daemon=True).start()

    def statuses(self) -> list[WorkerStatus]:
        found = []
        for machine in list(self._machines.values()) if self._up_since else []:
            beat = machine.heartbeat
            busy = min(len(beat.tickets), beat.cores)
            found.append(WorkerStatus(beat.host, beat.cores, busy, beat.build, machine.refusal))
        return found

    def notice(self) -> str:
        return self._notice

    def close(self) -> None:
        """Batches of live jobs run on, for a restarted server; those of stopped jobs must end."""
        deadline = time.monotonic() + 4 * STOP_GRACE_S
        while time.monotonic() < deadline and any(
            not assignment.job.status.live for assignment in list(self._in_flight)
        ):
            time.sleep(0.02)
        self._closed.set()

    def _watch(self, dispatcher: Dispatcher) -> None:
        while not self._closed.is_set():
            try:
                self._look(dispatcher)
            except RedisError as error:
                self._up_since = None
                self._notice = f"{self._broker.trouble(error)} Runs are kept, and wait for it."
            self._closed.wait(_LOOK_EVERY_S)

    def _look(self, dispatcher: Dispatcher) -> None:
        heartbeats = self._broker.heartbeats()
        self._up_since = self._up_since or time.monotonic()
        for heartbeat in heartbeats:
            if heartbeat.id not in self._machines:
                self._machines[heartbeat.id] = self._admit(heartbeat, dispatcher)
            machine = self._machines[heartbeat.id]
            machine.heartbeat, machine.seen = heartbeat, time.monotonic()
            if machine.refusal:
                self._broker.refuse(heartbeat, machine.refusal)
        for machine in list(self._machines.values()):
            if self._silent_for(machine.seen) > _WORKER_GRACE_S:
                log.warning("The worker on %s has gone", machine.heartbeat.host)
                self._broker.forget(self._machines.pop(machine.heartbeat.id).heartbeat)
                machine.gone = True
                dispatcher.wake()
        refusals = [machine.refusal for machine in self._machines.values()]
        if refusals:
            self._notice = refusals[0] if all(refusals) else ""
        else:
            self._notice = (
                f"No worker is connected to the broker at {self._broker.address}. "
                "Start one with: ionsight worker --broker URL"
            )

    def _admit(self, heartbeat: Heartbeat, dispatcher: Dispatcher) -> _Machine:
        machine = _Machine(heartbeat)
        if heartbeat.build != build():
            machine.refusal = (
                f"The worker on {heartbeat.host} is turned away: it runs ionsight "
                f"{heartbeat.build}, and the server runs {build()}. Install the same version."
            )
            log.warning(machine.refusal)
            return machine
        for spare in [False] * heartbeat.cores + [True]:
            arguments = [dispatcher, machine, spare]
            threading.Thread(target=self._feed, args=arguments, daemon=True).start()
        return machine

    def _silent_for(self, last_heard: float) -> float:
        up_since = self._up_since
        return time.monotonic() - max(last_heard, up_since) if up_since else 0.0

    def _feed(self, dispatcher: Dispatcher, machine: _Machine, spare: bool) -> None:
        with self._celery.connection_for_write() as connection:
            while assignment := dispatcher.take(spare, lambda: machine.gone):
                self._in_flight.append(assignment)
                try:
                    outcome = self._run(assignment, machine, connection)
                except _BROKER_ERRORS:
                    connection.collect()
                    outcome = Outcome("lost")
                    self._closed.wait(_LOOK_EVERY_S)
                except Exception as error:
                    outcome = Outcome("crashed", reason=f"{type(error).__name__}: {error}")
                self._in_flight.remove(assignment)
                dispatcher.settle(assignment, outcome)

    def _run(self, assignment: Assignment, machine: _Machine, connection: Connection) -> Outcome:
        job, ticket = assignment.job, secrets.token_hex(8)
        mailbox = f"{job.status.id}:{build()}:{assignment.index}"
        # The batch may have ended while the server was down, or its worker out of reach.
        if outcome := self._broker.collect(mailbox, ticket):
            return outcome
        self._celery.send_task(
            TASK,
            [mailbox, job.kind.name, assignment.batch_json().decode()],
            task_id=ticket,
            queue=machine.heartbeat.queue,
            connection=connection,
            argsrepr=mailbox,
        )
        last_held = time.monotonic()
        while not self._closed.is_set():
            if outcome := self._await(mailbox, ticket):
                return outcome
            if not job.status.live:
                self._stop(ticket, machine, connection)
                break
            if machine.gone:
                return Outcome("crashed", reason=f"the worker on {machine.heartbeat.host} vanished")
            if ticket in machine.heartbeat.tickets:
                last_held = time.monotonic()
            elif self._silent_for(last_held) > _BATCH_LEASE_S:
                break
        return Outcome("lost")

    def _await(self, mailbox: str, ticket: str) -> Outcome | None:
        """A worker carries on while the broker is down, so an outage loses no batch."""
        try:
            return self._broker.collect(mailbox, ticket, STOP_GRACE_S)
        except RedisError:
            self._closed.wait(STOP_GRACE_S)
            return None

    def _stop(self, ticket: str, machine: _Machine, connection: Connection) -> None:
        self._celery.control.revoke(
            ticket,
            destination=[machine.heartbeat.node],
            terminate=True,
            signal="SIGKILL",  # a kernel would not notice a gentler one
            connection=connection,
        )
