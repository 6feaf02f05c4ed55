"""Where a library's own habits would do harm, and what keeps them in check."""

import json
import os
import sqlite3
import ssl
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from backend.cells.planning import plain_pacing
from backend.cells.population import simulate
from backend.cells.study import Study
from backend.models.choice import LogNormal
from backend.models.myokit_loading import without_warnings
from tasks.remote.broker import Broker
from tasks.store import DATABASE, Store
from tests.cells.toy_models import PASSIVE, toy


def ionsight(*arguments, **environment):
    command = [sys.executable, "-m", "ionsight", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_models_are_read_with_nowhere_to_write(tmp_path):
    nowhere = {"HOME": os.devnull, "IONSIGHT_CACHE_DIR": f"{os.devnull}/cache"}
    ran = ionsight("simulate", "pr7", "--dt", 100, "-o", tmp_path / "out.csv", **nowhere)
    assert ran.returncode == 0, ran.stderr


def test_threads_that_read_models_leave_warnings_on():
    before, entered = list(warnings.filters), threading.Event()

    def read(seconds):
        with without_warnings():
            entered.set()
            time.sleep(seconds)

    with ThreadPoolExecutor(2) as pool:
        pool.submit(read, 0.05)
        entered.wait()
        pool.submit(read, 0.1)  # unguarded, it would end last and restore the other's filters
    assert warnings.filters == before


def test_sundials_warnings_stay_out_of_json(tmp_path):
    pace = ["pace", "lr1991", "--beats=1", "--solver=cvode", "--json", "-o", tmp_path / "out.csv"]
    for harsh in ("--amplitude=-1e12", "--set=GNa=1e18"):
        ran = ionsight(*pace, harsh)
        assert json.loads(ran.stdout) if ran.returncode == 0 else ran.stdout == ""


def test_cvode_fails_without_printing(capsys):
    cell = toy(PASSIVE.replace("g_leak * (V + 85)", "g_leak * sqrt(-V)"))
    study = plain_pacing(Study(cell, {"g_leak": LogNormal(1, 0.1)}, solver="cvode"), 1)
    assert simulate(study, [[1.0]]).statuses == ("solver_failure:base",)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("direction", ["connection_for_read", "connection_for_write"])
def test_celery_keeps_to_the_given_broker_and_checks_its_certificate(monkeypatch, direction):
    """Connections are lazy: none is opened here."""
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    plain, encrypted = (
        getattr(Broker(f"{scheme}://127.0.0.1:1/0").celery(), direction)()
        for scheme in ("redis", "rediss")
    )
    assert (plain.transport_cls, plain.port, bool(plain.ssl)) == ("redis", 1, False)
    assert encrypted.ssl == {"ssl_cert_reqs": ssl.CERT_REQUIRED}


def test_deleting_a_run_touches_no_file_that_its_row_names(tmp_path):
    (kept := tmp_path / "thesis.txt").write_text("mine")
    with closing(Store(tmp_path / "data")) as store:
        store.write({"job/1": b"{}"}, tag="1")
        with closing(sqlite3.connect(tmp_path / "data" / DATABASE)) as database, database:
            database.execute("UPDATE Cache SET filename = ? WHERE tag = '1'", [str(kept)])
        store.delete("1")
        assert store.read("job/1") is None
    assert kept.exists()
