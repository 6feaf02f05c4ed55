"""Users' files as bytes and text, within the size limit, and writes that are all or nothing."""

import codecs
import gzip
import io
import os
import shutil
import stat
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from backend import limits
from backend.errors import InputError

_GZIP_SIGNATURE = b"\x1f\x8b"


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """A file's content as stored. `unpack` opens it if it is compressed."""
    try:
        with Path(path).open("rb") as file:
            status = os.fstat(file.fileno())
            _require_size(status.st_size, str(path))
            # Reading reserves all that is asked for; but a pipe or a device reports no size.
            size = status.st_size if stat.S_ISREG(status.st_mode) else limits.UPLOAD_BYTES + 1
            data = file.read(size)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    _require_size(len(data), str(path))
    return data


def unpack(file_name: str, data: bytes) -> tuple[str, bytes]:
    """The name without ".gz" and the content, gunzipped if need be. The limit holds for both."""
    _require_size(len(data), file_name)
    if data.startswith(_GZIP_SIGNATURE):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.UPLOAD_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{file_name} is a damaged or truncated gzip file: {error}.") from None
        if len(data) > limits.UPLOAD_BYTES:
            raise InputError(
                f"{file_name} unpacks to more than the limit of {limits.UPLOAD_BYTES:,} bytes."
            )
    return file_name[:-3] if file_name.lower().endswith(".gz") else file_name, data


def content(file_name: str, data: bytes) -> tuple[str, bytes]:
    """As `unpack`, less any byte order mark. An empty file is refused."""
    file_name, data = unpack(file_name, data)
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise InputError(f"{file_name} is empty.")
    return file_name, data


def to_text(data: bytes) -> str:
    """UTF-8 with plain line ends. Other bytes become U+FFFD, which no number holds."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read()


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # such as /dev/stdout
            with target.open("wb") as file:
                yield file
            return
        target = target.resolve()
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)  # a private file stays private
                yield file
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    with writing(path) as file:
        file.write(data)


def write_blocks(path: str | os.PathLike[str], blocks: Iterable[bytes]) -> None:
    """Write them as they come, gzipped if the name ends in ".gz"."""
    with writing(path) as file:
        if Path(path).suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                packed.writelines(blocks)
        else:
            file.writelines(blocks)


def _require_size(size: int, name: str) -> None:
    limits.require_at_most(size, limits.UPLOAD_BYTES, name, "bytes")
