"""From the command to the first page, beside a Dash app with only a title in it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks.harness import Measurement
from tests.processes import Process, Server, chromium, wait_until, web_client

_EMPTY_APP = """
import sys, dash, waitress
app = dash.Dash(include_assets_files=False)  # or it would take ours, from this folder
app.layout = dash.html.H1("Empty")
waitress.serve(app.server, host="127.0.0.1", port=int(sys.argv[1]))
"""


def measure(folder: Path) -> Iterator[Measurement]:
    # Both sides start from compiled bytecode, as they do from a user's second start on.
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    ours = Server(folder, environment=cached)
    empty = Process([sys.executable, "-c", _EMPTY_APP, ours.port], folder / "log", cached)

    def compare(
        name: str, timed: Callable[[Process, Server], float], rounds: int, at_most: float | None
    ) -> Measurement:
        times = [[timed(app, ours) for app in (ours, empty)] for _ in range(rounds)]
        ours_s, empty_s = map(min, zip(*times, strict=True))
        detail = f"{ours_s:.2f} s against {empty_s:.2f} s"
        return Measurement(name, ours_s / empty_s, "×", at_most=at_most, detail=detail)

    yield compare("First page served, against an empty Dash app", _served_s, 12, 1.5)
    with chromium() as browser:
        drawn_s = partial(_drawn_s, browser)
        yield compare("Home's title drawn in a new browser, against the same", drawn_s, 5, None)


def _served_s(app: Process, address: Server) -> float:
    client, start = web_client(), time.perf_counter()
    with app:
        while app.process.poll() is None:
            with suppress(OSError):
                for path in ("/", "/_dash-layout", "/_dash-dependencies"):
                    client.open(address.url + path).read()
                return time.perf_counter() - start
            time.sleep(0.01)
    raise RuntimeError(app.output())


def _drawn_s(browser: Browser, app: Process, address: Server) -> float:
    with browser.new_context() as context:
        page, start = context.new_page(), time.perf_counter()
        with app:
            wait_until(address.ready, interval_s=0.01)
            page.goto(address.url, wait_until="commit")
            page.wait_for_function("document.querySelector('h1')", polling=10)
            return time.perf_counter() - start
