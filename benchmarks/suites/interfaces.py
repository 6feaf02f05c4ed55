"""Each feature through the command line, the API and its page: cold and warm, small and large.

Cold is a new process with no parsed models or compiled kernels on disk. The inputs are drawn
here, and no other suite or test uses them.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser

import ionsight
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Ramp, Step
from benchmarks.harness import Measurement, run_python, seconds
from tests.processes import ROUTES, Server, chromium

# The command's words, and the same work through the API, with {} for the size: small or large.
_FEATURES: dict[str, tuple[str, Callable[[str], object]]] = {
    "score, precision": ("score {}.eph", lambda size: ionsight.score(f"{size}.eph")),
    "score, paper": (
        "score {}.eph --method paper",
        lambda size: ionsight.score(f"{size}.eph", method="paper"),
    ),
    "score, Markov model": (
        "score {}.eph --model wang1997",
        lambda size: ionsight.score(f"{size}.eph", model="wang1997"),
    ),
    "simulate": ("simulate {}.eph -o out.csv", lambda size: ionsight.simulate(f"{size}.eph")),
    "convert to ATF": (
        "convert {}.eph -o out.atf",
        lambda size: ionsight.convert(f"{size}.eph", "out.atf"),
    ),
    "fit": (
        "fit {0}-recording.csv --protocol {0}.eph",
        lambda size: ionsight.fit(f"{size}-recording.csv", f"{size}.eph"),
    ),
    "optimise": (
        "optimise --duration 5000 --restarts {restarts} -o out.json",
        lambda size: ionsight.optimise(5000, restarts=_SIZES[size]["restarts"]),
    ),
    "pace": (
        "pace hund2004 --beats {beats} -o out.csv",
        lambda size: ionsight.pace("hund2004", beats=_SIZES[size]["beats"]),
    ),
    "population": (
        "population bernus2002 --cells {cells} -o out.csv",
        lambda size: ionsight.population("bernus2002", cells=_SIZES[size]["cells"]),
    ),
    "regress": ("regress {}-cells.csv", lambda size: ionsight.regress(f"{size}-cells.csv")),
    "infer": (
        "infer {}-cells.csv -m APD=340",
        lambda size: ionsight.infer(f"{size}-cells.csv", {"APD": 340}),
    ),
}
_SIZES = {
    "small": {"sweeps": 1, "restarts": 2, "beats": 30, "cells": 200},
    "large": {"sweeps": 10, "restarts": 20, "beats": 300, "cells": 2000},
}
_SHOWS_A_PAGE = "document.querySelector('h1') && performance.now()"
# No job is live, and every figure on the first screen is drawn.
_SHOWS_ITS_RESULT = """() => {
    const graphs = [...document.querySelectorAll(".graph")].filter(
        (graph) => graph.clientWidth && graph.getBoundingClientRect().top < innerHeight);
    return !document.querySelector(".job-bar[data-state=live]") && graphs.length
        && graphs.every((graph) => graph.querySelector(".trace, .hm")) && performance.now();
}"""


def measure() -> Iterator[Measurement]:
    yield from _start_up()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for size in _SIZES:
            _write_inputs(size)
        for name, (words, call) in _FEATURES.items():
            for size in _SIZES:
                yield _feature(
                    f"{name}, {size}", words.format(size, **_SIZES[size]), partial(call, size)
                )
    with chromium() as browser:
        for route in ROUTES:
            yield _page(browser, route)


def _best(*arguments: str, repeats: int = 9) -> float:
    return min(run_python(*arguments)[0] for _ in range(repeats))


def _start_up() -> Iterator[Measurement]:
    numpy = _best("-c", "import numpy")
    for name, arguments, target in (
        ("`ionsight --help`", [str(Path(sys.executable).with_name("ionsight")), "--help"], 2),
        ("`import ionsight`", ["-c", "import ionsight"], None),
    ):
        ours = _best(*arguments)
        detail = f"{1000 * ours:.0f} ms against {1000 * numpy:.0f} ms"
        yield Measurement(
            f"{name}, against `import numpy`", ours / numpy, "×", None, target, detail
        )


def _write_inputs(size: str) -> None:
    rng = np.random.default_rng(20)
    shapes = rng.choice([Step, Step, Step, Ramp], 40)
    segments = [s(float(rng.integers(20, 600)), float(rng.integers(-120, 60))) for s in shapes]
    protocol = Protocol(size, -80, (Family(tuple(segments), _SIZES[size]["sweeps"], 20_000),))
    ionsight.convert(protocol, f"{size}.eph")
    recording = ionsight.simulate(f"{size}.eph")[["sweep", "time_ms"]]
    current = ionsight.simulate(f"{size}.eph", values={"P1": 5e-4, "P5": 0.06}).current
    recording["current_nA"] = (current + rng.normal(0, 0.02, len(current))).round(5)
    recording.to_csv(f"{size}-recording.csv", index=False)
    cells = ionsight.population("bernus2002", cells=_SIZES[size]["cells"], seed=20)
    cells.to_csv(f"{size}-cells.csv", index=False)


def _feature(name: str, words: str, call: Callable[[], object]) -> Measurement:
    with tempfile.TemporaryDirectory() as cache:
        (cold, _), (warm, megabytes) = (
            run_python("-m", "ionsight", *words.split(), IONSIGHT_CACHE_DIR=cache) for _ in range(2)
        )
    detail = f"cold {cold:.2f} s; {megabytes:.0f} MB; a repeated API call {seconds(call, 2):.3f} s"
    return Measurement(f"Command: {name}", warm, "s", detail=detail)


def _page(browser: Browser, route: str) -> Measurement:
    """A new server, store, kernel cache and browser cache; then the same page again."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), environment={"IONSIGHT_CACHE_DIR": f"{folder}/cache"}) as server,
        browser.new_context(base_url=server.url) as context,
    ):
        page, times = context.new_page(), []
        for _ in range(2):
            page.goto(f"/{route}", wait_until="commit")
            states = [
                _SHOWS_A_PAGE,
                _SHOWS_A_PAGE if route in ("lessons", "runs") else _SHOWS_ITS_RESULT,
            ]
            times += [page.wait_for_function(s, polling=20).json_value() / 1000 for s in states]
            time.sleep(1)
    detail = f"title after {times[2]:.2f} s; cold {times[0]:.2f} s and {times[1]:.2f} s"
    return Measurement(f"Page: /{route} with its result", times[3], "s", detail=detail)
