"""From the command to the first page, beside a Dash app with nothing in it."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.harness import Measurement
from tests.processes import Process, Server, web_client

_EMPTY_APP = """
import sys, dash, waitress
app = dash.Dash()
app.layout = dash.html.Div()
waitress.serve(app.server, host="127.0.0.1", port=int(sys.argv[1]))
"""


def measure(folder: Path) -> Iterator[Measurement]:
    # Both sides start from compiled bytecode, as they do from a user's second start on.
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    ours = Server(folder, environment=cached)
    empty = Process([sys.executable, "-c", _EMPTY_APP, ours.port], folder / "log", cached)
    rounds = [[_first_page_s(app, ours.url) for app in (ours, empty)] for _ in range(12)]
    ours_s, empty_s = map(min, zip(*rounds, strict=True))
    yield Measurement(
        "First page, against an empty Dash app",
        ours_s / empty_s,
        "×",
        at_most=1.5,
        detail=f"{ours_s:.2f} s against {empty_s:.2f} s",
    )


def _first_page_s(app: Process, url: str) -> float:
    client, start = web_client(), time.perf_counter()
    with app:
        while app.process.poll() is None:
            with suppress(OSError):
                for path in ("/", "/_dash-layout", "/_dash-dependencies"):
                    client.open(url + path).read()
                return time.perf_counter() - start
            time.sleep(0.01)
    raise RuntimeError(app.output())
