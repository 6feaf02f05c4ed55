"""Uploads, held on the server so that the browser passes only their names or keys."""

import time
import uuid
from itertools import chain, count

from msgspec.structs import replace

from backend.errors import InputError
from backend.fitting.recordings import Recording
from backend.protocols.library import LIBRARY
from backend.protocols.protocol import Protocol
from backend.records import from_json, to_json
from tasks.saved import NameTaken, named_protocol, save_protocol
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


def save_under_a_free_name(protocol: Protocol, file_name: str) -> str:
    names = chain([protocol.name, file_name], (f"{file_name} ({n})" for n in count(2)))
    while True:
        name = next(name for name in names if name.lower() not in LIBRARY)
        try:
            save_protocol(replace(protocol, name=name))
        except NameTaken:
            continue
        return name


def is_stored(protocol: Protocol) -> bool:
    """Whether its name still finds it. It may have been changed or deleted since the run."""
    try:
        return _as_read_back(named_protocol(protocol.name)) == _as_read_back(protocol)
    except InputError:
        return False


def _as_read_back(protocol: Protocol) -> bytes:
    """Storing turns a duration of 81 into 81.0, which is other JSON for the same protocol."""
    return to_json(from_json(to_json(protocol), Protocol))
