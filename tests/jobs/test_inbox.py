import io

import psutil
import pytest

from backend.errors import InputError
from tasks import inbox
from tests.processes import wait_until


def test_files_wait_until_they_are_discarded():
    key = inbox.receive(io.BytesIO(b"onethree"))
    open_files = psutil.Process().num_fds()
    for _ in range(2):
        assert inbox.contents(key, [3, 0, 5]) == [b"one", b"", b"three"]
    for sizes in ([3], [9], [9, -1], []):
        with pytest.raises(InputError, match="did not arrive whole"):
            inbox.contents(key, sizes)
    inbox.discard(key)
    assert psutil.Process().num_fds() < open_files
    with pytest.raises(InputError, match="Choose the file again"):
        inbox.contents(key, [8])


def is_waiting(key):
    try:
        return inbox.contents(key, [1]) == [b"x"]
    except InputError:
        return False


def test_an_upload_that_nobody_reads_expires(monkeypatch):
    monkeypatch.setattr(inbox, "KEPT_S", 0.01)
    key = inbox.receive(io.BytesIO(b"x"))
    wait_until(lambda: not is_waiting(key), timeout_s=10)


def test_the_oldest_upload_makes_way():
    keys = [inbox.receive(io.BytesIO(b"x")) for _ in range(inbox.MOST_WAITING + 1)]
    assert list(map(is_waiting, keys)) == [False] + [True] * inbox.MOST_WAITING
    for key in keys:
        inbox.discard(key)


def test_a_full_disk_is_named(monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", lambda: open("/dev/full", "r+b"))  # noqa: PTH123, SIM115
    with pytest.raises(InputError, match="No space left"):
        inbox.receive(io.BytesIO(b"x"))
