"""Uploaded recordings, held on the server so that the browser passes only their keys."""

import time
import uuid

from backend.errors import InputError
from backend.fitting.recordings import Recording
from tasks.service import documents

_RECORDINGS = "uploaded recordings"
_KEPT_S = 24 * 3600  # a job keeps its own copy of what it fits


def hold_recordings(recordings: list[Recording]) -> list[str]:
    """Their keys. This also drops those held for over a day."""
    for document in documents().list(_RECORDINGS):
        if document.saved < time.time() - _KEPT_S:
            documents().delete(_RECORDINGS, document.name)
    keys = [uuid.uuid4().hex for _ in recordings]
    for key, recording in zip(keys, recordings, strict=True):
        documents().save(_RECORDINGS, key, recording)
    return keys


def held_recording(key: str) -> Recording:
    if not documents().exists(_RECORDINGS, key):
        raise InputError("An uploaded recording is kept for a day. Upload it again.")
    return documents().load(_RECORDINGS, key, Recording)
