"""A disk cache for what is slow to derive and never a result: parsed models and machine code."""

import dataclasses
import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

import msgspec
import platformdirs

_CHECKSUM_BYTES = 16


def fingerprint(*parts: object) -> str:
    """A digest of plain values, containers, records and objects that have a `digest`."""
    return blake2b(repr(_described(parts)).encode(), digest_size=16).hexdigest()


def _described(part: object) -> object:
    if hasattr(part, "digest"):
        return part.digest
    if part is None or isinstance(part, str | bytes | int | float):
        return part
    if isinstance(part, Mapping):
        return [_described(item) for item in part.items()]
    if isinstance(part, tuple | list):
        return [_described(item) for item in part]
    if isinstance(part, msgspec.Struct):
        return type(part).__name__, _described(msgspec.structs.astuple(part))
    if dataclasses.is_dataclass(part):
        values = [getattr(part, field.name) for field in dataclasses.fields(part)]
        return type(part).__name__, _described(values)
    raise TypeError(f"{type(part).__name__} has no stable fingerprint")


@cache
def _sources_digest() -> bytes:
    """Any change to the backend retires all entries, so none can be stale."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return blake2b(b"".join(source.read_bytes() for source in sources)).digest()


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    """The stored bytes for a key, made first if need be. With nowhere to write, it only makes."""
    folder = Path(os.environ.get("IONSIGHT_CACHE_DIR") or platformdirs.user_cache_dir("ionsight"))
    path = folder / fingerprint(key, _sources_digest())
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:_CHECKSUM_BYTES] == _checksum(stored[_CHECKSUM_BYTES:]):
            return stored[_CHECKSUM_BYTES:]
    content = make()
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            draft.write(_checksum(content) + content)
        Path(draft.name).replace(path)
    return content


def _checksum(content: bytes) -> bytes:
    return blake2b(content, digest_size=_CHECKSUM_BYTES).digest()
