"""A job outlives its server, its workers and its broker, and repeats no finished batch."""

import pickle
import signal
import socket
import sqlite3
from contextlib import closing

import psutil
import pytest
import redis

from backend.errors import InputError
from backend.search.requests import Constraints, SearchRequest
from tasks import direct
from tasks.direct import run_job
from tasks.kinds import kind_named
from tasks.remote import pool
from tasks.remote.broker import TASK, Broker
from tasks.service import opened
from tasks.store import DATABASE
from tests.jobs.toys import KIND, Held, Toy, downloaded_result, is_right
from tests.processes import Redis, Server, Worker, free_port, has_ended, wait_until

RESUME_S = 30


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture(scope="module")
def worker(tmp_path_factory, broker):
    with Worker(tmp_path_factory.mktemp("worker"), broker.url) as running:
        yield running


@pytest.fixture
def jobs(tmp_path, broker, worker):
    with opened(tmp_path / "data", broker=broker.url) as jobs:
        jobs.start()
        yield jobs


def assert_ends_right(jobs, job, request):
    assert jobs.wait(job, 90).state == "done"
    assert is_right(jobs.result(job), request)


def submit_while_stopped(server, request):
    with opened(server.data_dir) as jobs:
        return jobs.submit(KIND, request)


def test_a_killed_server_takes_its_workers_along_and_resumes(tmp_path):
    server, held = Server(tmp_path, "--workers", 1), Held(tmp_path)
    job = submit_while_stopped(server, held.request)
    with server:
        held.holder()
        workers = server.process.children()
        assert len(workers) == 2
        server.process.kill()
        wait_until(lambda: all(map(has_ended, workers)), RESUME_S)
        held.release()
        server.start()
        assert is_right(
            wait_until(lambda: downloaded_result(server.url, job), RESUME_S), held.request
        )
    assert held.starts() == [0, 1, 2, 3, 3, 4, 5]


def test_a_search_resumes_after_a_kill_and_finds_the_same_design(tmp_path):
    server, search = Server(tmp_path, "--workers", 1), kind_named("search")
    request = SearchRequest(Constraints(4000), restarts=120)
    with opened(server.data_dir) as jobs:
        job = jobs.submit(search, request)

    def stored(prefix):
        with closing(sqlite3.connect(server.data_dir / DATABASE)) as database:
            query = "SELECT key, value FROM Cache WHERE key LIKE ?"
            return dict(database.execute(query, [f"{prefix}/%"]))

    with server:
        wait_until(lambda: len(stored("part")) > 2, interval_s=0.01)  # past the first round
        server.kill()
        before = stored("part")
        assert not stored("result")
        server.start()
        design = wait_until(lambda: downloaded_result(server.url, job, kind=search))
    assert stored("part").items() > before.items()  # a part computed again has other times
    assert design.protocol == run_job(search, request).protocol


def test_a_restarted_server_collects_what_celery_finished_meanwhile(tmp_path, broker, worker):
    server, held = Server(tmp_path, "--broker", broker.url), Held(tmp_path)
    job = submit_while_stopped(server, held.request)
    with server:
        held.holder()
        server.kill()
        held.release()
        wait_until(lambda: redis.from_url(broker.url).keys(f"ionsight:outcome:{job}:*"))
        server.start()
        assert is_right(
            wait_until(lambda: downloaded_result(server.url, job), RESUME_S), held.request
        )
    assert held.starts() == [0, 1, 2, 3, 4, 5]


def test_a_killed_worker_is_replaced_by_another(jobs, worker, tmp_path):
    held = Held(tmp_path)
    job = jobs.submit(KIND, held.request)
    child = psutil.Process(held.holder())
    worker.process.kill()
    wait_until(lambda: has_ended(child), RESUME_S)
    worker.start()
    held.holder(2, RESUME_S)
    held.release()
    assert_ends_right(jobs, job, held.request)
    assert held.starts() == [0, 1, 2, 3, 3, 4, 5]
    assert len(jobs.workers.statuses()) == 1


def test_redis_killed_and_restarted_empty(jobs, broker, tmp_path):
    held = Held(tmp_path)
    job = jobs.submit(KIND, held.request)
    held.holder()
    broker.kill()
    notice = wait_until(lambda: jobs.status(job).notice, 5)
    assert f"127.0.0.1:{broker.port} is not answering" in notice and broker.PASSWORD not in notice
    meanwhile = jobs.submit(KIND, Toy(seed=3))
    held.release()  # the batch ends with nowhere to put its part
    broker.start()
    wait_until(lambda: 4 in held.starts(), RESUME_S)
    assert_ends_right(jobs, job, held.request)
    assert_ends_right(jobs, meanwhile, Toy(seed=3))
    assert held.starts() == [0, 1, 2, 3, 4, 5]


def test_a_frozen_broker_is_reported_and_the_request_kept(jobs, broker):
    wait_until(jobs.workers.statuses)
    broker.process.send_signal(signal.SIGSTOP)
    try:
        job = jobs.submit(KIND, Toy())
        assert "is not answering" in wait_until(lambda: jobs.status(job).notice, 5)
    finally:
        broker.process.send_signal(signal.SIGCONT)
    assert_ends_right(jobs, job, Toy())


def test_a_batch_lost_from_the_queue_is_sent_again(jobs, broker, worker, monkeypatch):
    monkeypatch.setattr(pool, "_BATCH_LEASE_S", 2.0)
    send, dropped = jobs.workers._celery.send_task, []
    monkeypatch.setattr(
        jobs.workers._celery,
        "send_task",
        lambda *args, **options: send(*args, **options) if dropped else dropped.append(args),
    )
    assert_ends_right(jobs, jobs.submit(KIND, Toy()), Toy())
    assert len(dropped) == 1


def test_a_worker_of_another_version_is_turned_away(tmp_path, broker, worker, monkeypatch):
    monkeypatch.setattr(pool, "build", lambda: "9.9+0123abcd")
    held = Held(tmp_path)
    with opened(tmp_path / "data", broker=broker.url) as jobs:
        jobs.start()
        job = jobs.submit(KIND, held.request)
        notice = wait_until(lambda: jobs.status(job).notice)
        assert f"worker on {socket.gethostname()} is turned away" in notice and "9.9" in notice
        assert [status.refusal for status in jobs.workers.statuses()] == [notice]
        wait_until(lambda: notice in worker.output())
    assert held.starts() == []


class _Canary:
    """Unpickling one makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_from_redis_is_unpickled(jobs, broker, worker, tmp_path):
    canary, held = _Canary(tmp_path / "unpickled"), Held(tmp_path)
    job = jobs.submit(KIND, held.request)
    held.holder()
    (heartbeat,) = Broker(broker.url).heartbeats()
    Broker(broker.url).celery().send_task(
        TASK, [canary], queue=heartbeat.queue, serializer="pickle"
    )
    mailbox = f"ionsight:outcome:{job}:{jobs.status(job).build}:3"
    redis.from_url(broker.url).rpush(mailbox, pickle.dumps(canary))
    wait_until(lambda: "Refusing to deserialize" in worker.output())
    held.release()
    assert_ends_right(jobs, job, held.request)
    assert not canary.path.exists()


def test_a_direct_run_on_celery(broker, worker):
    request, seen = Toy(batches=3, rounds=2, seed=5), []
    assert is_right(run_job(KIND, request, broker=broker.url, on_progress=seen.append), request)
    assert seen[-1] == 1
    with pytest.raises(InputError, match=r"^The toy is broken\.$"):
        run_job(KIND, Toy(fault="refuse"), broker=broker.url)


def test_ctrl_c_stops_a_direct_runs_batch_on_celery(broker, worker, tmp_path):
    held, child = Held(tmp_path), []

    def interrupt(fraction):
        child.append(psutil.Process(held.holder()))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_job(KIND, held.request, broker=broker.url, on_progress=interrupt)
    wait_until(lambda: has_ended(child[0]), RESUME_S)


def test_a_broker_that_cannot_serve_is_named(broker, monkeypatch, cli):
    monkeypatch.setattr(direct, "WAIT_FOR_WORKERS_S", 0)
    wrong_password = broker.url.replace(broker.PASSWORD, "wrong")
    for url, sentence in [
        ("amqp://127.0.0.1", "must look like redis://"),
        (f"redis://127.0.0.1:{free_port()}", "is not answering"),
        (wrong_password, "refused the password"),
        (broker.url.replace("/0", "/1"), "No worker is connected"),
    ]:
        with pytest.raises(InputError, match=sentence):
            run_job(KIND, Toy(), broker=url)
