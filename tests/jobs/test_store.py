"""What is kept, for how long, and what a full disk or a backup does to it."""

import pickle
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import diskcache
import pytest

from backend.errors import InputError
from backend.records import to_json
from tasks import jobs as jobs_module
from tasks.dispatcher import Dispatcher
from tasks.execution import execute
from tasks.jobs import Jobs
from tasks.owner import current_owner
from tasks.service import documents, opened
from tasks.sharing import Recent
from tasks.store import DATABASE, Store
from tests.jobs.toys import KIND, Toy, is_right


class ByHand:
    """A back end on which the test runs each batch itself."""

    def start(self, dispatcher: Dispatcher):
        self.dispatcher = dispatcher

    def notice(self):
        return ""

    def close(self):
        pass

    def run(self, count):
        ran = []
        for _ in range(count):
            assignment = self.dispatcher.take(spare=False)
            self.dispatcher.settle(assignment, execute("toy", assignment.batch_json()))
            ran.append(assignment.index)
        return ran


@pytest.fixture
def reopen(tmp_path):
    """Each call stops the server, if it runs, and starts it on the same data."""
    stores = []

    def start(folder=tmp_path / "data"):
        if stores:
            stores.pop().close()
        stores.append(Store(folder))
        jobs = Jobs(stores[0], ByHand())
        jobs.start()
        return jobs

    yield start
    stores.pop().close()


def finished(jobs, request):
    job = jobs.submit(KIND, request)
    jobs.workers.run(request.batches * request.rounds)
    return job


def test_rounds_resume_where_they_were(reopen):
    request, jobs = Toy(batches=3, rounds=3), reopen()
    job = jobs.submit(KIND, request)
    jobs.workers.run(4)
    jobs = reopen()
    assert jobs.status(job).batches_done == 4
    assert jobs.workers.run(5) == [4, 5, 6, 7, 8]
    assert is_right(reopen().result(job), request)


def test_an_upgrade_keeps_results_and_mixes_no_parts(reopen, monkeypatch):
    jobs = reopen()
    done, live = finished(jobs, Toy()), jobs.submit(KIND, Toy(seed=1))
    jobs.workers.run(2)
    monkeypatch.setattr(jobs_module, "build", lambda: "9.9+0123abcd")
    jobs = reopen()
    assert jobs.workers.run(4) == [0, 1, 2, 3]
    assert jobs.status(live).build == "9.9+0123abcd"
    assert is_right(jobs.result(done), Toy())
    assert jobs.submit(KIND, Toy(), reuse=True) != done


def test_reuse_finds_a_live_or_finished_twin_only(reopen):
    jobs = reopen()
    job = jobs.submit(KIND, Toy())
    assert jobs.submit("toy", Toy(), reuse=True) == job
    jobs.workers.run(4)
    assert reopen().submit(KIND, Toy(), reuse=True) == job
    jobs = reopen()
    cancelled = jobs.submit(KIND, Toy(seed=1), reuse=True)
    jobs.cancel(cancelled)
    assert len({job, cancelled, jobs.submit(KIND, Toy(seed=1), reuse=True)}) == 3


def test_a_job_grows_from_an_earlier_one_and_outlives_it(reopen):
    jobs = reopen()
    small = finished(jobs, Toy(batches=3))
    large = jobs.submit(KIND, Toy(batches=5), based_on=small)
    jobs.delete(small)
    jobs = reopen()
    assert jobs.workers.run(2) == [3, 4]
    assert is_right(jobs.result(large), Toy(batches=5))
    assert jobs.status(jobs.submit(KIND, Toy(seed=9), based_on=large)).batches_done == 0
    assert jobs.status(jobs.submit(KIND, Toy(batches=2), based_on=large)).state == "done"


def test_a_stopped_job_continues_from_its_last_round(reopen):
    request, jobs = Toy(batches=3, rounds=3), reopen()
    stopped = jobs.submit(KIND, request)
    jobs.workers.run(7)
    jobs.cancel(stopped)
    continued = jobs.submit(KIND, request, based_on=stopped)
    assert jobs.workers.run(2) == [7, 8]
    assert is_right(jobs.result(continued), request)


def test_a_rerun_computes_again_what_was_reached(reopen):
    jobs = reopen()
    again = jobs.rerun(finished(jobs, Toy(seconds=0.001)))
    assert jobs.request(again) == Toy(seconds=0)
    assert jobs.status(again).batches_done == 0


def test_a_short_job_goes_first(reopen):
    jobs = reopen()
    long = jobs.submit(KIND, Toy(batches=50, seconds=0.3))
    jobs.workers.run(1)
    short = jobs.submit(KIND, Toy(batches=3))
    jobs.workers.run(3)
    assert (jobs.status(short).state, jobs.status(long).batches_done) == ("done", 1)


def test_a_new_long_job_takes_turns_with_an_old_one(reopen, monkeypatch):
    monkeypatch.setattr("tasks.dispatcher.SHORT_JOB_S", 0)
    jobs = reopen()
    jobs.submit(KIND, Toy(batches=50, seconds=0.02))
    jobs.workers.run(5)
    jobs.submit(KIND, Toy(batches=50))
    assert jobs.workers.run(6) == [0, 5, 1, 6, 2, 7]


def test_polling_merges_once_for_each_change(reopen):
    merges, jobs = [], reopen()
    counting = replace(KIND, merge=lambda *parts: merges.append(1) or KIND.merge(*parts))
    job = jobs.submit(counting, Toy())
    jobs.workers.run(2)
    assert len({id(jobs.result(job)) for _ in range(30)}) == len(merges) == 1


def test_a_failing_merge_fails_the_job_with_its_reason(reopen):
    jobs = reopen()
    job = jobs.submit(replace(KIND, merge=lambda *_: 1 / 0), Toy())
    jobs.workers.run(4)
    assert "ZeroDivisionError" in reopen().status(job).error


def test_delete_leaves_nothing_of_a_job(reopen, tmp_path):
    jobs = reopen()
    done, live = finished(jobs, Toy()), jobs.submit(KIND, Toy(seed=1))
    in_flight = jobs.workers.dispatcher.take(spare=False)
    jobs.delete(done)
    jobs.delete(live)
    jobs.workers.dispatcher.settle(in_flight, execute("toy", in_flight.batch_json()))
    with pytest.raises(InputError, match="no such run"):
        jobs.result(done)
    with closing(sqlite3.connect(tmp_path / "data" / DATABASE)) as database:
        assert database.execute("SELECT key FROM Cache").fetchall() == [("format",)]


def test_nothing_is_evicted(tmp_path):
    with diskcache.Cache(tmp_path, size_limit=1000):  # as if the store had passed 1 GiB
        pass
    with closing(Store(tmp_path)) as store:
        for number in range(30):
            store.write({f"part/{number}": bytes(100_000)})
        assert len(list(store.keys("part/"))) == 30


def test_a_value_too_large_for_one_row_is_kept_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr("tasks.store._PIECE_BYTES", 4)
    with closing(Store(tmp_path)) as store:
        for length in (13, 8, 4, 3, 0, 9):
            store.write({"result/a": bytes(range(length))}, "a")
            assert store.read("result/a") == bytes(range(length))
        store.delete("a")
        assert list(store.keys("")) == ["format"]


def test_a_class_that_asks_at_once_shares_one_job(reopen):
    jobs = reopen()
    slow = replace(KIND, split=lambda request: time.sleep(0.05) or KIND.split(request))
    with ThreadPoolExecutor(30) as browsers:
        assert (
            len(set(browsers.map(lambda _: jobs.submit(slow, Toy(), reuse=True), range(30)))) == 1
        )


def test_decoded_results_are_kept_up_to_a_total_size():
    recent, loads = Recent(10), []
    for key in "aabacab":
        assert recent.get(key, lambda key=key: loads.append(key) or (key, 5)) == key
    assert loads == list("abcb")


def test_a_stored_pickle_stays_bytes(tmp_path):
    with diskcache.Cache(tmp_path) as cache:
        cache["planted"] = {"a": 1}
    with closing(Store(tmp_path)) as store:
        assert store.read("planted").startswith(pickle.PROTO)


def test_a_full_disk_fails_the_job_and_harms_nothing(reopen):
    jobs = reopen()
    earlier = finished(jobs, Toy())
    # SQLite answers a write past this count exactly as it does one to a full disk.
    jobs._store._cache._sql("PRAGMA max_page_count = 100")
    job = jobs.submit(KIND, Toy(batches=9, numbers=15_000))
    while jobs.status(job).live:
        jobs.workers.run(1)
    assert jobs.status(job).state == "failed"
    assert "disk is full" in jobs.status(job).error and "Free some space" in jobs.status(job).error
    with pytest.raises(InputError, match="disk is full"):
        jobs.submit(KIND, Toy(name="x" * 500_000))
    jobs.delete(job)
    assert jobs.status(finished(jobs, Toy(seed=2))).state == "done"
    assert is_right(reopen().result(earlier), Toy())


def test_a_backup_of_a_running_server_restores(reopen, tmp_path, cli):
    jobs, backup, restored = reopen(), tmp_path / "backup.db", tmp_path / "restored"
    done, live = finished(jobs, Toy()), jobs.submit(KIND, Toy(seed=1))
    jobs.workers.run(1)
    assert cli("backup", "--data-dir", tmp_path / "data", "-o", backup).exit_code == 0
    assert cli("restore", backup, "--data-dir", restored).exit_code == 0
    jobs = reopen(restored)
    assert jobs.workers.run(3) == [1, 2, 3]
    assert is_right(jobs.result(done), Toy()) and is_right(jobs.result(live), Toy(seed=1))

    (tmp_path / "notes.txt").write_text("not a backup, but long enough to hold a header" * 9)
    for arguments, sentence in [
        (["restore", backup, "--data-dir", restored], "already exists"),
        (["restore", tmp_path / "notes.txt", "--data-dir", tmp_path / "new"], "not a database"),
        (["backup", "--data-dir", tmp_path / "none", "-o", tmp_path / "b"], "no ionsight data"),
    ]:
        refused = cli(*arguments)
        assert refused.exit_code == 2 and sentence in refused.stderr


def test_a_folder_takes_one_server(tmp_path):
    with closing(Store(tmp_path)):
        command = [sys.executable, "-m", "ionsight", "serve", "--port", "0", "--data-dir", tmp_path]
        second = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert second.returncode == 2 and "Another ionsight server is using" in second.stderr


def test_a_newer_store_is_refused(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.write({"format": b"2"})
    with pytest.raises(InputError, match="newer ionsight"):
        Store(tmp_path)


def test_a_result_of_an_unknown_form_is_explained_and_still_there(reopen):
    jobs = reopen()
    job = finished(jobs, Toy())
    jobs._store.write({f"result/{job}": to_json({"old": 1})})
    with pytest.raises(InputError, match="bundle still downloads"):
        jobs.result(job)


def test_documents_keep_any_name_and_their_owner(tmp_path):
    names = ["plain", "../up/and\\over", "=SUM(A1)", "<b>Größe</b>", "plain/more"]
    token = current_owner.set("Bench 2")
    with opened(tmp_path) as jobs:
        for seed, name in enumerate(names):
            documents().save("toys", name, Toy(seed=seed))
        documents().save("toys2", "other", Toy())
        documents().delete("toys", "plain")
        assert jobs.status(jobs.submit(KIND, Toy())).owner == "Bench 2"
    current_owner.reset(token)
    with opened(tmp_path):
        saved = documents().list("toys")
        assert [(item.name, item.owner) for item in saved] == [(n, "Bench 2") for n in names[:0:-1]]
        assert documents().load("toys", names[1], Toy) == Toy(seed=1)
        with pytest.raises(InputError, match="'plain' is not among the saved toys"):
            documents().load("toys", "plain", Toy)
