"""What each release stored still opens, whole."""

import json
import lzma
from dataclasses import replace
from pathlib import Path

import pytest

import ionsight
from backend.records import to_plain
from backend.regression.sources import CellTable
from tasks.bundle import bundle_of
from tasks.repeat import repeat
from tasks.saved import saved_protocol
from tasks.service import documents, opened
from tests.released.write import EVERY_SHAPE

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/backup.db.xz"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def holds(now, then):
    """A later release may add fields, but loses and changes none."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_the_first_release_is_among_them():
    assert "0.1.0" in [release.name for release in RELEASES]


@each_release
def test_a_backup_restores_every_run_and_document(release, cli, tmp_path):
    (tmp_path / "backup.db").write_bytes(lzma.decompress((release / "backup.db.xz").read_bytes()))
    assert cli("restore", tmp_path / "backup.db", "--data-dir", tmp_path / "data").exit_code == 0
    with opened(tmp_path / "data") as jobs:
        assert len(jobs.list()) >= 9
        for run in jobs.list():
            assert run.state == "done"
            for what, record in (
                ("request", jobs.request(run.id)),
                ("result", jobs.result(run.id)),
            ):
                assert holds(to_plain(record), json.loads(jobs.stored(run.id, what))), run.kind
        assert to_plain(saved_protocol("every shape")) == to_plain(EVERY_SHAPE)
        assert "APD" in json.dumps(
            to_plain(documents().load("tables of cells", "cells", CellTable))
        )


@each_release
def test_a_protocol_opens_and_a_bundle_reruns(release):
    assert to_plain(ionsight.load_protocol(release / "protocol.json")) == to_plain(EVERY_SHAPE)
    (scored,) = ionsight.rerun(release / "run.zip").result.protocols
    assert scored.score.mi == ionsight.score(EVERY_SHAPE, samples=128, seed=5).mi


@each_release
def test_a_rerun_is_compared_only_on_what_both_versions_give(release, cli, tmp_path):
    (tmp_path / "backup.db").write_bytes(lzma.decompress((release / "backup.db.xz").read_bytes()))
    cli("restore", tmp_path / "backup.db", "--data-dir", tmp_path / "data")
    with opened(tmp_path / "data") as jobs:
        bundles = {run.kind: bundle_of(jobs, run.id) for run in jobs.list()}
    for kind in ("sweep", "population"):
        assert repeat(bundles[kind]).difference < 0.01, kind
    stored = json.loads(bundles["sweep"].result)
    stored["protocols"][0]["score"]["s1"] *= 2
    changed = replace(bundles["sweep"], result=json.dumps(stored).encode())
    assert repeat(changed).difference == pytest.approx(0.5, abs=0.01)
