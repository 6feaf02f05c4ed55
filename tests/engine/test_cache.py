"""The disk cache: damage, sharing and its limits."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from backend import cache
from backend.cache import cached


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("IONSIGHT_CACHE_DIR", str(tmp_path))
    return tmp_path


def stored(key):
    return cached(key, lambda: b"made again")


@pytest.mark.parametrize("length", [0, 5, 16, -1])
def test_a_cut_file_is_made_again(folder, length):
    cached("a", lambda: b"content")
    assert stored("a") == b"content"
    (path,) = folder.iterdir()
    path.write_bytes(path.read_bytes()[:length])
    assert stored("a") == b"made again"


def test_the_sound_file_of_another_key_is_not_believed(folder):
    cached("a", lambda: b"of a")
    cached("b", lambda: b"of b")
    of_a, of_b = sorted(folder.iterdir(), key=lambda path: path.read_bytes()[-1])
    of_a.write_bytes(of_b.read_bytes())
    assert stored("a") == b"made again"


def test_writers_of_one_key_leave_one_whole_entry(folder):
    together = threading.Barrier(4)

    def make(byte):
        together.wait(10)
        return bytes([byte]) * 1_000_000

    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda byte: cached("a", lambda: make(byte)), range(4)))
    assert stored("a") in made
    assert len(list(folder.iterdir())) == 1


@pytest.mark.parametrize(("limit", "value"), [("_MOST_ENTRIES", 2), ("_MOST_BYTES", 2500)])
def test_the_oldest_entries_go_and_other_files_stay(folder, monkeypatch, limit, value):
    monkeypatch.setattr(cache, limit, value)
    (folder / "notes.txt").write_text("mine" * 1000)
    for key in "abcde":
        cached(key, lambda: bytes(1000))
        for path in folder.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 60))
    assert [stored(key) for key in "edcb"] == [bytes(1000)] * 3 + [b"made again"]
    assert (folder / "notes.txt").exists()


def test_code_that_was_replaced_while_it_ran_shares_no_entry(monkeypatch):
    monkeypatch.setattr(cache, "_sources_digest", cache._sources_digest.__wrapped__)
    with monkeypatch.context() as before_the_upgrade:
        before_the_upgrade.setattr(cache, "_IMPORTED_AT", 0.0)
        cached("a", lambda: b"by the old code")
    assert stored("a") == b"made again"
