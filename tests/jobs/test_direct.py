"""Jobs run by a command or an API call, and runs repeated from their bundles."""

import json
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import ionsight
from backend.errors import InputError
from backend.records import Record, to_json
from ionsight.printing import progress_bar
from tasks.bundle import bundle_of
from tasks.direct import run_job
from tasks.repeat import difference
from tasks.service import opened
from tests.jobs.toys import KIND, Held, Toy, is_right, toy


def test_threads_do_not_change_the_result(capsys):
    request = Toy(batches=20, rounds=2, seed=4)
    with progress_bar("Playing") as on_progress:
        assert is_right(run_job(KIND, request, workers=3, on_progress=on_progress), request)
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.splitlines()[-1] == "Playing: 100%"


def test_a_failed_batch_ends_the_run_without_waiting_for_earlier_ones(tmp_path):
    release = threading.Event()

    def run(batch):
        if batch.index == 1:
            raise InputError("No good.")
        assert release.wait(60)

    with pytest.raises(InputError, match="No good"):
        run_job(replace(KIND, run=run), Toy(batches=50), workers=2)
    release.set()


def test_ctrl_c_starts_no_more_batches(tmp_path):
    held = Held(tmp_path, at=1, batches=50)

    def interrupt(fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_job(KIND, held.request, workers=1, on_progress=interrupt)
    held.release()
    for thread in threading.enumerate():
        if thread.name.startswith("batch"):
            thread.join()
    assert held.starts() in ([0], [0, 1])


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("data"), workers=2) as jobs:
        jobs.start()
        job = jobs.submit(KIND, Toy(batches=6, rounds=2, seed=11, seconds=0.001), owner="Bench 2")
        jobs.wait(job, 90)
        return bundle_of(jobs, job)


def test_a_bundle_from_two_workers_reruns_identically_on_one(bundle, tmp_path, cli):
    (tmp_path / "run.zip").write_bytes(bundle.packed())
    manifest = json.loads(zipfile.ZipFile(tmp_path / "run.zip").read("run.json"))
    assert (manifest["seed"], manifest["owner"]) == (11, "Bench 2")
    assert manifest["versions"]["numpy"] == np.__version__

    ran = cli("rerun", tmp_path / "run.zip", "--workers", 1, "-o", tmp_path / "again.zip")
    assert ran.stdout == "The result is identical to the bundle's.\n"
    report = json.loads(cli("rerun", tmp_path / "again.zip", "--json").stdout)
    assert report["difference"] == 0 and len(report["result"]["values"]) == 36


def test_a_rerun_that_differs_says_by_how_much(bundle, tmp_path):
    values = run_job(KIND, Toy(batches=6, rounds=2, seed=11)).values
    (tmp_path / "run.zip").write_bytes(
        replace(bundle, result=to_json(toy.Numbers(values * 0.999))).packed()
    )
    assert ionsight.rerun(tmp_path / "run.zip").difference == pytest.approx(0.001)


def test_a_damaged_bundle_is_refused(bundle, tmp_path, cli):
    whole, rng = bundle.packed(), np.random.default_rng(0)
    damaged = [b"", whole[:200], replace(bundle, request=b'{"colour": 1}').packed()]
    for _ in range(150):
        changed = bytearray(whole)
        changed[rng.integers(len(whole))] ^= 1 << rng.integers(8)
        damaged.append(changed)
    refusals = 0
    for content in damaged:
        (tmp_path / "run.zip").write_bytes(content)
        ran = cli("rerun", tmp_path / "run.zip")
        refusals += ran.exit_code == 2
        assert ran.exit_code == 2 or "identical" in ran.stdout or "no finished" in ran.stdout
    assert refusals > 100


class Timed(Record, frozen=True):
    values: dict
    seconds: float


def test_difference_ignores_timings_and_nothing_else():
    def timed(value, seconds=1.0):
        return Timed({"a": [value]}, seconds)

    gappy = np.array([np.nan, np.inf, 0])
    assert difference(timed(gappy), timed(gappy.copy(), seconds=2.0)) == 0
    assert difference(timed(4.0), timed(5.0)) == pytest.approx(0.2)
    for other in (None, "4", np.zeros(2), float("nan"), [4.0]):
        assert difference(timed(4.0), timed(other)) == 1
