"""Real servers and workers for tests and benchmarks, each on a free loopback port."""

import os
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager, suppress

import psutil

from tests.support import program

ROUTES = (
    "",
    "designer",
    "compare",
    "fit",
    "population",
    "regression",
    "cascade",
    "lessons",
    "runs",
)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=90, interval_s=0.05):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s: {condition}"
        time.sleep(interval_s)
    return value


def web_client():
    """It keeps cookies, and goes through no proxy."""
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    return urllib.request.build_opener(*handlers)


def logged_in(url, password):
    client = web_client()
    client.open(f"{url}/login", urllib.parse.urlencode({"password": password}).encode()).close()
    return client


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    executable = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=quiet)


def has_ended(process):
    """A zombie has too: in a container, nothing may be there to collect it."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Process:
    """A command that can be killed and started again. Its output goes to `log`."""

    def __init__(self, command, log, environment=None):
        self.command, self.log = [str(word) for word in command], log
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("IONSIGHT_")}
        self.environment = inherited | (environment or {})

    def start(self):
        with self.log.open("ab") as log:
            self.process = psutil.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.environment,
            )
        wait_until(self._ready_or_dead, interval_s=0.02)
        return self

    def ready(self):
        return True

    def _ready_or_dead(self):
        assert self.process.poll() is None, self.output()
        return self.ready()

    def cpu_s(self):
        return sum(self.process.cpu_times()[:2])

    def output(self):
        return self.log.read_text()

    def kill(self):
        """Kill the process and its children, as a power cut would."""
        with suppress(psutil.NoSuchProcess):
            for process in [self.process, *self.process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Server(Process):
    """`ionsight serve`, with its data and log in `folder`."""

    def __init__(self, folder, *options, environment=None):
        self.port, self.data_dir = free_port(), folder / "data"
        self.url = f"http://127.0.0.1:{self.port}"
        command = [sys.executable, "-m", "ionsight", "serve", "--port", self.port]
        super().__init__(
            [*command, "--data-dir", self.data_dir, *options], folder / "server.log", environment
        )

    def ready(self):
        with suppress(OSError), web_client().open(f"{self.url}/healthz", timeout=5):
            return True
        return False


class Redis(Process):
    """A broker with a password, which by default keeps nothing when it is killed."""

    PASSWORD = "broker-secret"

    def __init__(self, folder, persistent=False):
        self.port = free_port()
        self.url = f"redis://:{self.PASSWORD}@127.0.0.1:{self.port}/0"
        settings = ["--bind", "127.0.0.1", "--port", self.port, "--requirepass", self.PASSWORD]
        command = [program("redis-server"), *settings, "--dir", folder, "--save", ""]
        command += ["--appendonly", "yes" if persistent else "no"]
        super().__init__(command, folder / "redis.log")

    def ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
            return True
        return False


class Worker(Process):
    """`ionsight worker`, ready once its heartbeat is in the broker."""

    def __init__(self, folder, broker, cores=1, environment=None, name="worker"):
        command = [sys.executable, "-m", "ionsight", "worker", "--broker", broker]
        super().__init__([*command, "--workers", cores], folder / f"{name}.log", environment)

    def start(self):
        self.log.write_text("")
        return super().start()

    def ready(self):
        return "Working for" in self.output() or "turned away" in self.output()
