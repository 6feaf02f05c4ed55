"""What local and Celery workers both promise, with real processes and a real Redis."""

import time
from contextlib import ExitStack

import psutil
import pytest

from backend.errors import InputError
from tasks.service import opened
from tests.jobs.toys import KIND, Held, Toy, is_right
from tests.processes import Redis, Worker, has_ended, wait_until


@pytest.fixture(scope="module", params=["local", "celery"])
def jobs(request, tmp_path_factory):
    """A server's jobs, on one core."""
    folder = tmp_path_factory.mktemp(request.param)
    with ExitStack() as stack:
        broker = None
        if request.param == "celery":
            broker = stack.enter_context(Redis(folder)).url
            stack.enter_context(Worker(folder, broker))
        jobs = stack.enter_context(opened(folder / "data", workers=1, broker=broker))
        jobs.start()
        yield jobs


def finish(jobs, job_id):
    status = jobs.wait(job_id, 90)
    assert not status.live
    return status


def test_rounds_give_the_result_of_a_direct_run(jobs):
    request = Toy(batches=5, rounds=3, seed=7)
    job = jobs.submit(KIND, request)
    status = finish(jobs, job)
    assert (status.state, status.progress, status.batches_done) == ("done", 1, 15)
    assert is_right(jobs.result(job), request)


def test_a_large_part_arrives_whole(jobs):
    request = Toy(batches=1, numbers=2_000_000)
    job = jobs.submit(KIND, request)
    finish(jobs, job)
    assert is_right(jobs.result(job), request)


def test_a_live_job_shows_progress_and_a_partial_result(jobs, tmp_path):
    held = Held(tmp_path, batches=4, rounds=1)
    job = jobs.submit(KIND, held.request)
    held.holder()
    status = jobs.status(job)
    assert (status.state, status.progress) == ("running", 0.75)
    assert status.seconds_left > 0
    assert len(jobs.result(job).values) == 9
    wait_until(lambda: [worker.busy for worker in jobs.workers.statuses()] == [1])
    held.release()
    finish(jobs, job)


def test_a_killed_child_costs_only_its_batch(jobs, tmp_path):
    held = Held(tmp_path)
    job = jobs.submit(KIND, held.request)
    psutil.Process(held.holder()).kill()
    held.holder(2, timeout_s=30)
    held.release()
    finish(jobs, job)
    assert is_right(jobs.result(job), held.request)
    assert held.starts() == [0, 1, 2, 3, 3, 4, 5]


@pytest.mark.parametrize(
    ("fault", "reason"), [("raise", "ZeroDivisionError: nothing to share"), ("die", "signal 9")]
)
def test_a_batch_that_always_crashes_fails_its_job_alone(jobs, tmp_path, fault, reason):
    crashing = Held(tmp_path, batches=2, rounds=1, fault=fault)
    bad, good = jobs.submit(KIND, crashing.request), jobs.submit(KIND, Toy(seconds=0.02))
    status = finish(jobs, bad)
    assert status.state == "failed"
    assert status.error.startswith("Batch 2 failed on each of 3 tries") and reason in status.error
    assert sorted(crashing.starts()) == [0, 1, 1, 1]
    assert finish(jobs, good).state == "done"


def test_bad_input_in_a_batch_fails_the_job_at_once(jobs, tmp_path):
    refused = Held(tmp_path, batches=2, fault="refuse")
    job = jobs.submit(KIND, refused.request)
    assert finish(jobs, job).error == "The toy is broken."
    assert refused.starts() == [0, 1]
    assert len(jobs.result(job).values) == 3


def test_cancel_frees_the_worker_and_keeps_the_partial_result(jobs, tmp_path):
    held = Held(tmp_path)
    job = jobs.submit(KIND, held.request)
    worker = psutil.Process(held.holder())
    jobs.cancel(job)
    assert jobs.status(job).state == "cancelled"
    wait_until(lambda: has_ended(worker), 30)
    assert len(jobs.result(job).values) == 9
    assert finish(jobs, jobs.submit(KIND, Toy())).state == "done"
    assert held.starts() == [0, 1, 2, 3]


def test_a_short_job_does_not_wait_for_a_long_batch(jobs, tmp_path):
    held = Held(tmp_path, batches=20, rounds=1)
    long = jobs.submit(KIND, held.request)
    held.holder()
    time.sleep(0.2)
    assert held.starts() == [0, 1, 2, 3]  # the spare worker is not for a job on its own
    assert finish(jobs, jobs.submit(KIND, Toy())).state == "done"
    assert jobs.status(long).live
    held.release()
    finish(jobs, long)


def test_a_bad_request_leaves_no_job(jobs):
    before = len(jobs.list())
    with pytest.raises(InputError, match="needs a batch"):
        jobs.submit(KIND, Toy(batches=0))
    assert len(jobs.list()) == before
