"""Files that a browser has sent, from their arrival until a page has read them.

Each waits in a temporary file with no name, which goes with the process however that ends.
"""

import shutil
import tempfile
import threading
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO

from backend.errors import InputError

KEPT_S = 1800  # time enough to answer a question about the file
MOST_WAITING = 100

_waiting: dict[str, tuple[IO[bytes], threading.Timer]] = {}
_lock = threading.RLock()


def receive(stream: IO[bytes]) -> str:
    """Keep what the stream holds, and give its key. The oldest upload makes way if need be."""
    try:
        with ExitStack() as unless_complete:
            file = unless_complete.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, file, 1 << 20)
            file.flush()
            unless_complete.pop_all()
    except OSError as error:
        raise InputError(f"The server could not keep the upload: {error.strerror}.") from None
    key = uuid.uuid4().hex
    expiry = threading.Timer(KEPT_S, discard, [key])
    expiry.daemon = True
    with _lock:
        if len(_waiting) >= MOST_WAITING:
            discard(next(iter(_waiting)))
        _waiting[key] = file, expiry
        expiry.start()
    return key


def contents(key: str, sizes: Sequence[int]) -> list[bytes]:
    """The files of these sizes, which were sent end to end."""
    with _lock:
        if key not in _waiting:
            raise InputError("The server no longer holds this upload. Choose the file again.")
        file = _waiting[key][0]
        if min(sizes, default=-1) < 0 or sum(sizes) != file.seek(0, 2):
            raise InputError("The upload did not arrive whole. Choose the file again.")
        file.seek(0)
        return [file.read(size) for size in sizes]


def discard(key: str) -> None:
    with _lock:
        if key in _waiting:
            file, expiry = _waiting.pop(key)
            expiry.cancel()
            file.close()
