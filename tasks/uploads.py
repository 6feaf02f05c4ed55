"""Uploaded recordings, held on the server so that the browser passes only their keys."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from backend.errors import InputError
from backend.fitting.recordings import Recording
from tasks.service import documents

_RECORDINGS = "uploaded recordings"
_KEPT_S = 24 * 3600  # a job keeps its own copy of what it fits
_CLEARED_EVERY_S = 600


def hold_recordings(recordings: list[Recording]) -> list[str]:
    """Their keys."""
    keys = [uuid.uuid4().hex for _ in recordings]
    for key, recording in zip(keys, recordings, strict=True):
        documents().save(_RECORDINGS, key, recording)
    return keys


def held_recording(key: str) -> Recording:
    if not documents().exists(_RECORDINGS, key):
        raise InputError("An uploaded recording is kept for a day. Upload it again.")
    return documents().load(_RECORDINGS, key, Recording)


@contextmanager
def clearing_old_recordings() -> Iterator[None]:
    """Drop those held for over a day, at once and from then on."""
    stopped = threading.Event()

    def clear() -> None:
        while not stopped.is_set():
            with suppress(InputError):  # a full disk, which may have room next time
                for document in documents().list(_RECORDINGS):
                    if document.saved < time.time() - _KEPT_S:
                        documents().delete(_RECORDINGS, document.name)
            stopped.wait(_CLEARED_EVERY_S)

    thread = threading.Thread(target=clear, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
