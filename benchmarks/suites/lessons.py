"""How soon each lesson draws in Chromium, on a new server with an empty store."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks.harness import Measurement
from ionsight.server.factory import create_app
from tests.browser.lesson_page import HAS_FIGURE, IS_COMPLETE
from tests.processes import Server, chromium

_FIRST_FIGURE_S, _COMPLETE_S = 3, 20


def measure() -> Iterator[Measurement]:
    create_app()  # pages can be imported only once there is an app
    from pages.lessons.catalogue import LESSONS

    with tempfile.TemporaryDirectory() as kernels, chromium() as browser:
        times = {slug: _open(browser, slug, kernels) for slug in LESSONS}
    for column, (name, target) in enumerate(
        (("First figure", _FIRST_FIGURE_S), ("Complete", _COMPLETE_S))
    ):
        each = {slug: pair[column] for slug, pair in times.items()}
        detail = (
            "from the request for the page; a new, idle server and an empty store and browser "
            "cache for each, and no compiled kernels before the first: "
            + ", ".join(f"{slug} {seconds:.1f}" for slug, seconds in each.items())
        )
        slowest = f"{name}, slowest of {len(each)} lessons"
        yield Measurement(slowest, max(each.values()), "s", at_most=target, detail=detail)


def _open(browser: Browser, slug: str, kernels: str) -> list[float]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), environment={"IONSIGHT_CACHE_DIR": kernels}) as server,
        browser.new_context(base_url=server.url) as context,
    ):
        page = context.new_page()
        _wait_until_idle(server)
        page.goto(f"/lessons/{slug}", wait_until="commit")
        return [
            page.wait_for_function(
                f"{state} && performance.now() / 1000", polling=25, timeout=90_000
            ).json_value()
            for state in (HAS_FIGURE, IS_COMPLETE)
        ]


def _wait_until_idle(server: Server) -> None:
    """The workers' own start is the server's start-up, which has its own suite."""

    def cpu_seconds() -> float:
        return sum(sum(worker.cpu_times()[:2]) for worker in server.process.children())

    before = -1.0
    while (now := cpu_seconds()) > before:
        before = now
        time.sleep(0.3)
