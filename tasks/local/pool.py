"""The server's side of the local workers: a thread that feeds and replaces each process."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tasks.build import APP_ROOT, build
from tasks.cores import ONE_THREAD, cores_for
from tasks.dispatcher import STOP_GRACE_S, Assignment, Dispatcher
from tasks.execution import Outcome
from tasks.local.frames import receive, send
from tasks.status import WorkerStatus

_NICENESS = 10


class LocalWorkers:
    def __init__(self, cores: int | None = None) -> None:
        self._cores = cores_for(cores or None)
        self._workers: list[_Worker] = []
        self._starter: threading.Thread | None = None

    def start(self, dispatcher: Dispatcher) -> None:
        """In the background, since each process takes some milliseconds to start."""
        spares = [False] * self._cores + [True]  # here, where the caller would see it fail

        def add_workers() -> None:
            for spare in spares:
                self._workers.append(_Worker(dispatcher, spare))

        self._starter = threading.Thread(target=add_workers, daemon=True)
        self._starter.start()

    def statuses(self) -> list[WorkerStatus]:
        busy = sum(worker.busy for worker in self._workers)
        return [WorkerStatus("This server", self._cores, min(busy, self._cores), build())]

    def notice(self) -> str:
        return ""

    def close(self) -> None:
        if self._starter:
            self._starter.join()
        for worker in self._workers:
            worker.close()


class _Worker:
    def __init__(self, dispatcher: Dispatcher, spare: bool) -> None:
        self.busy = False
        self._closed = False
        self._process = _spawn(compiles=spare)
        self._thread = threading.Thread(target=self._work, args=[dispatcher, spare], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        self._process.kill()
        self._thread.join()

    def _work(self, dispatcher: Dispatcher, spare: bool) -> None:
        with ThreadPoolExecutor(1) as courier:
            while assignment := dispatcher.take(spare):
                self.busy = True
                dispatcher.settle(assignment, self._run(assignment, courier))
                self.busy = False
        _bury(self._process)

    def _run(self, assignment: Assignment, courier: ThreadPoolExecutor) -> Outcome:
        if self._process.poll() is not None:
            self._replace()  # it died while idle, through no fault of this batch
        exchange = courier.submit(self._exchange, assignment)
        while True:
            try:
                return exchange.result(STOP_GRACE_S)
            except TimeoutError:
                if not assignment.job.status.live:
                    self._process.kill()
            except (EOFError, OSError):
                code = self._replace()
                how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
                return Outcome("crashed", reason=f"its worker process {how}")
            except Exception as error:
                return Outcome("crashed", reason=f"{type(error).__name__}: {error}")

    def _exchange(self, assignment: Assignment) -> Outcome:
        assert self._process.stdin and self._process.stdout
        send(self._process.stdin, (assignment.job.kind.name, assignment.batch_json()))
        return receive(self._process.stdout, Outcome)

    def _replace(self) -> int:
        code = _bury(self._process)
        if not self._closed:
            with suppress(OSError):  # out of memory, say; the next batch tries again
                self._process = _spawn()
        return code


def _spawn(compiles: bool = False) -> subprocess.Popen[bytes]:
    """A fresh interpreter: a fork can deadlock, and multiprocessing reruns the caller's script."""
    path = os.pathsep.join(filter(None, [str(APP_ROOT), os.environ.get("PYTHONPATH")]))
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __package__, *["--compile"] * compiles],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD | {"PYTHONPATH": path},
    )
    if hasattr(os, "setpriority"):  # pages come first when the cores are all busy
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + _NICENESS)
    return process


def _bury(process: subprocess.Popen[bytes]) -> int:
    with suppress(subprocess.TimeoutExpired):
        process.wait(0.1)  # its own exit code, if it is on its way out
    process.kill()
    with suppress(OSError), process:  # closes the pipes
        pass
    return process.wait()
