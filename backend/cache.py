"""A disk cache for what is slow to derive and never a result: parsed models and machine code."""

import os
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from itertools import accumulate
from pathlib import Path

import msgspec
import platformdirs

_SUFFIX = ".ionsight-cache"
_CHECKSUM_BYTES = 16
_MOST_ENTRIES, _MOST_BYTES = 1000, 200_000_000
_IMPORTED_AT = time.time()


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
    raise TypeError(f"{type(part).__name__} has no stable fingerprint")


@cache
def _sources_digest() -> bytes:
    """Any change to the backend retires all entries, so none can be stale."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    digest = blake2b(b"".join(source.read_bytes() for source in sources)).digest()
    # After an upgrade under a running server, the files no longer tell what its code makes.
    replaced = any(_IMPORTED_AT < source.stat().st_ctime <= time.time() for source in sources)
    return os.urandom(len(digest)) if replaced else digest


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    """The stored bytes for a key, made first if need be. With nowhere to write, it only makes."""
    folder = Path(os.environ.get("IONSIGHT_CACHE_DIR") or platformdirs.user_cache_dir("ionsight"))
    path = folder / (fingerprint(key, _sources_digest()) + _SUFFIX)
    with suppress(OSError):
        stored = path.read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == _checksum(path.name, content):
            return content
    content = make()
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _prune(folder)
        # A draft has the suffix too, so that pruning removes one that a crash leaves.
        with tempfile.NamedTemporaryFile(dir=folder, suffix=_SUFFIX, delete=False) as draft:
            draft.write(_checksum(path.name, content) + content)
        Path(draft.name).replace(path)
    return content


def _checksum(name: str, content: bytes) -> bytes:
    """Of the name too, since running another key's machine code would corrupt memory."""
    return blake2b(content, key=name.encode(), digest_size=_CHECKSUM_BYTES).digest()


def _prune(folder: Path) -> None:
    """Delete the oldest entries beyond the limits. The folder may hold other people's files."""
    entries = {}
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(OSError):  # another process may be pruning too
            entries[path] = path.stat()
    newest_first = sorted(entries, key=lambda path: entries[path].st_mtime, reverse=True)
    totals = accumulate(entries[path].st_size for path in newest_first)
    for count, (path, total) in enumerate(zip(newest_first, totals, strict=True), 1):
        if count > _MOST_ENTRIES or total > _MOST_BYTES:
            with suppress(OSError):
                path.unlink()
