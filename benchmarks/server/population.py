"""A long real job: what Celery adds to it, and how a class fares while it runs."""

import csv
import http.client
import os
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from backend.cells.study import PopulationRequest
from benchmarks.harness import Measurement, seconds
from tasks.jobs import Jobs
from tasks.service import opened
from tests.processes import Redis, Server, Worker, chromium, web_client

_BROWSERS = 30
_CLASS_S = 20
_STAY_S = 4  # on each page
_CALLBACK = "/_dash-update-component"


@dataclass
class _Request:
    at_s: float  # from the opening of its page
    path: str
    body: str | None


def measure(folder: Path) -> Iterator[Measurement]:
    yield _celery_overhead(folder)
    yield from _class_of_browsers(folder)


def _celery_overhead(folder: Path) -> Measurement:
    cores, request = len(os.sched_getaffinity(0)), PopulationRequest(cells=1024)

    def run_s(jobs: Jobs, request: PopulationRequest) -> float:
        def run() -> None:
            assert jobs.wait(jobs.submit("population", request)).state == "done"

        return seconds(run, 1)

    def rounds_on_new_workers(folder: Path) -> list[list[float]]:
        folder.mkdir()
        with (
            Redis(folder, persistent=True) as redis,
            Worker(folder, redis.url, cores),
            opened(folder / "local", workers=cores) as local,
            opened(folder / "celery", broker=redis.url) as celery,
        ):
            for jobs in (local, celery):
                jobs.start()
                run_s(jobs, PopulationRequest(cells=64 * cores))
            return [[run_s(jobs, request) for jobs in (local, celery)] for _ in range(2)]

    # A kernel that lands on unlucky pages of memory is slow for its process's life, on either side.
    rounds = [one for n in range(3) for one in rounds_on_new_workers(folder / f"workers-{n}")]
    local_s, celery_s = np.min(rounds, axis=0)
    detail = f"{request.cells:,} cells on {cores} cores: {celery_s:.2f} s against {local_s:.2f} s"
    added = 100 * (celery_s / local_s - 1)
    return Measurement("Time that Celery adds to a population", added, "%", None, 10, detail)


def _class_of_browsers(folder: Path) -> Iterator[Measurement]:
    """One real browser's requests are recorded, then replayed thirty times over."""
    server = Server(folder)

    def queue_population() -> str:
        with opened(server.data_dir) as jobs:
            for status in jobs.list():
                jobs.cancel(status.id)
            return jobs.submit("population", PopulationRequest(cells=10_000))

    recorded_job = queue_population()
    with server:
        visits = _record(server.url, f"/population?job={recorded_job}")
    job = queue_population()
    for request in chain(*visits):
        request.path = request.path.replace(recorded_job, job)
        request.body = request.body and request.body.replace(recorded_job, job)
    dismissed = threading.Event()
    with server, ThreadPoolExecutor(_BROWSERS) as browsers:
        began, cpu_before_s = time.monotonic(), server.cpu_s()
        replays = [
            browsers.submit(_replay, server.port, visits, seed, dismissed)
            for seed in range(_BROWSERS)
        ]
        try:
            while (class_s := time.monotonic() - began) < _CLASS_S and _is_live(server.url, job):
                time.sleep(0.5)
        finally:
            dismissed.set()
        answers = [answer for replay in replays for answer in replay.result()]
        cpu_s = server.cpu_s() - cpu_before_s

    waits = [wait_s for path, _, wait_s in answers if path.startswith(_CALLBACK)]
    median, p95 = np.percentile(waits, [50, 95])
    detail = (
        f"{len(waits):,} callbacks in {class_s:.0f} s, median {1000 * median:.0f} ms, while 10,000 "
        f"cells run; the server used {cpu_s:.1f} s of processor time; clients on the same cores"
    )
    name = f"A class of {_BROWSERS} browsers"
    yield Measurement(f"{name}: 95th percentile of a callback", p95, "s", None, 1, detail)
    errors = sum(status >= 400 for _, status, _ in answers)
    yield Measurement(f"{name}: errors", errors, "", None, 0, f"of {len(answers):,} requests")


def _is_live(url: str, job: str) -> bool:
    listing = web_client().open(f"{url}/download/runs.csv").read().decode("utf-8-sig")
    (state,) = (row["state"] for row in csv.DictReader(listing.splitlines()) if row["id"] == job)
    assert state != "failed"
    return state != "done"


def _record(url: str, population_page: str) -> list[list[_Request]]:
    visits: list[list[_Request]] = []
    with chromium() as browser:
        page = browser.new_page()

        def note(request):
            address = urlsplit(request.url)
            if address.scheme == "http":
                path = request.url.removeprefix(url)
                visits[-1].append(_Request(time.monotonic() - began, path, request.post_data))

        page.on("request", note)
        for path in (population_page, "/compare", "/designer", "/runs"):
            visits.append([])
            began = time.monotonic()
            page.goto(url + path)
            page.wait_for_selector("h1")
            page.wait_for_timeout(1000 * _STAY_S)
    return visits


def _replay(
    port: int, visits: list[list[_Request]], seed: int, dismissed: threading.Event
) -> list[tuple[str, int, float]]:
    """The path, status and wait of each request. A browser fetches each script or style once."""
    rng, connection = random.Random(seed), http.client.HTTPConnection("127.0.0.1", port)
    answers, cached = [], set()
    time.sleep(rng.uniform(0, 3))
    while True:
        began = time.monotonic()
        for request in rng.choice(visits):
            if request.path in cached:
                continue
            if request.path.startswith(("/assets/", "/_dash-component-suites/")):
                cached.add(request.path)
            if dismissed.wait(max(0, began + request.at_s - time.monotonic())):
                return answers
            start, body = time.monotonic(), request.body and request.body.encode()
            headers = {"Content-Type": "application/json"}
            connection.request("POST" if body else "GET", request.path, body, headers)
            response = connection.getresponse()
            response.read()
            answers.append((request.path, response.status, time.monotonic() - start))
