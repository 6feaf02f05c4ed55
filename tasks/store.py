"""The data folder: one SQLite file of JSON values, which never evicts and never unpickles."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Any

import diskcache

from backend.errors import InputError

FORMAT = 1
DATABASE = diskcache.core.DBNAME
_FORMAT_KEY = "format"
_PIECE_BYTES = 2**28  # SQLite holds at most 1 GB in a value, and a result can be larger


class StoreError(InputError):
    """The data folder cannot be written. What it held is unharmed."""


class _BytesOnly(diskcache.Disk):
    """Keeps every value inside the database, where a write is atomic, and as plain bytes."""

    def store(self, value: bytes, read: bool, key: Any = None) -> tuple[int, int, None, bytes]:
        return 0, diskcache.core.MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: bytes, read: bool) -> bytes:
        return value

    def get(self, key: str, raw: bool) -> str:
        return key

    def remove(self, file_path: str) -> None:
        """No value is a file, whatever path a row of a restored backup names."""


class Store:
    """Bytes by key. Keys written under one tag are deleted together."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.folder = folder
        self._claim = _claim(folder)
        self._writing = threading.Lock()  # SQLite's own lock makes a waiting writer sleep
        try:
            self._cache = diskcache.Cache(
                folder, disk=_BytesOnly, eviction_policy="none", cull_limit=0, tag_index=True
            )
            found = self.read(_FORMAT_KEY)
            if found is None:
                self.write({_FORMAT_KEY: b"%d" % FORMAT})
            elif int(found) > FORMAT:
                self.close()
                raise InputError(
                    f"The data in {folder} was written by a newer ionsight. Upgrade to open it."
                )
        except sqlite3.Error as error:
            self._claim.close()
            raise StoreError(f"The data in {folder} cannot be opened: {error}.") from None

    def read(self, key: str) -> bytes | None:
        pieces = [self._cache.get(key, retry=True)]
        while pieces[-1] is not None and len(pieces[-1]) == _PIECE_BYTES:
            pieces.append(self._cache.get(_piece_key(key, len(pieces)), retry=True))
        return None if pieces[-1] is None else b"".join(pieces)

    def write(self, values: Mapping[str, bytes], tag: str | None = None) -> None:
        """Write all the values or none."""
        try:
            with self._writing, self._cache.transact(retry=True):
                for key, value in values.items():
                    for number, start in enumerate(range(0, len(value) + 1, _PIECE_BYTES)):
                        piece = value[start : start + _PIECE_BYTES]
                        self._cache.set(_piece_key(key, number), piece, tag=tag)
        except sqlite3.Error as error:
            # SQLite rolls back by itself when the disk fills, so the cause is the first error.
            cause = error.__context__ if isinstance(error.__context__, sqlite3.Error) else error
            raise StoreError(
                f"The server could not save this ({cause}). Free some space on the disk of its "
                "data folder, then try again; nothing stored has been harmed."
            ) from None

    def delete(self, tag: str) -> None:
        try:
            with self._writing, self._cache.transact(retry=True):
                self._cache.evict(tag)
        except sqlite3.Error as error:
            raise StoreError(f"The server could not delete this ({error}).") from None

    def keys(self, prefix: str) -> Iterator[str]:
        """Keys come in order, so a listing of early ones never walks the many parts."""
        early = takewhile(lambda key: key[: len(prefix)] <= prefix, self._cache.iterkeys())
        return (key for key in early if key.startswith(prefix))

    def close(self) -> None:
        self._cache.close()
        self._claim.close()


def _piece_key(key: str, number: int) -> str:
    return f"~{number}/{key}" if number else key


def _claim(folder: Path) -> sqlite3.Connection:
    """Take the folder for this process, with a lock that ends however the process does."""
    try:
        lock = sqlite3.connect(folder / "server.lock", timeout=0, check_same_thread=False)
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise StoreError(f"The data folder {folder} cannot be written: {error}.") from None
        raise InputError(
            f"Another ionsight server is using {folder}. Stop it, or choose another --data-dir."
        ) from None
    return lock


def copy_database(source: Path, target: Path) -> None:
    """Copy one consistent state of a store, even while a server writes to it."""
    if not source.is_file():
        raise InputError(f"There is no ionsight data at {source}.")
    if target.exists():
        raise InputError(f"{target} already exists, and is left as it is. Choose another place.")
    try:
        with closing(sqlite3.connect(source)) as database:
            if not database.execute("SELECT 1 FROM Cache WHERE key = ?", [_FORMAT_KEY]).fetchone():
                raise InputError(f"{source} does not hold ionsight data.")
            database.execute("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        target.unlink(missing_ok=True)
        raise InputError(f"{source} could not be copied to {target}: {error}.") from None
