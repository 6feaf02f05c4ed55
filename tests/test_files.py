import gzip

import pytest

from backend import files, limits
from backend.errors import InputError


def test_gzip_is_known_by_its_content():
    assert files.unpack("a.CSV.GZ", gzip.compress(b"1,2")) == ("a.CSV", b"1,2")
    assert files.unpack("a.csv.gz", b"1,2") == ("a.csv", b"1,2")


def test_a_truncated_gzip_file_is_named():
    with pytest.raises(InputError, match=r"a\.gz is a damaged or truncated"):
        files.unpack("a.gz", gzip.compress(b"1,2" * 100)[:-9])


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused():
    ten_gigabytes = gzip.compress(bytes(10_000_000)) * 1000
    with pytest.raises(InputError, match="unpacks to more than the limit of 200,000,000"):
        files.unpack("a.gz", ten_gigabytes)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    with pytest.raises(InputError, match="200,000,001 bytes"):
        files.read_bytes(tmp_path / "big")


def test_missing_places_are_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent"):
        files.read_bytes(tmp_path / "absent")
    with pytest.raises(InputError, match=r"Cannot write .*absent"):
        files.write_bytes(tmp_path / "absent" / "a.csv", b"")


def test_a_rewritten_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "a.csv"
    path.touch(0o600)
    files.write_bytes(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.csv"
    files.write_bytes(path, b"old")
    with pytest.raises(KeyboardInterrupt), files.writing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]
