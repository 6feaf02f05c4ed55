"""A run as one zip file: its request, seed, versions and result."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from backend import limits
from backend.errors import InputError
from tasks.jobs import Jobs
from tasks.status import timestamp

FORMAT = 1
_MANIFEST, _REQUEST, _RESULT = "run.json", "request.json", "result.json"


class _Stamp(msgspec.Struct):
    format: int


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    kind: str
    title: str
    owner: str = ""
    created: str
    state: str
    seed: int | None
    versions: dict[str, str]


@dataclass(frozen=True)
class Bundle:
    """The request and result stay as JSON, so that any release can pack a stored run."""

    manifest: Manifest
    request: bytes
    result: bytes | None

    def packed(self) -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_MANIFEST, msgspec.json.format(msgspec.json.encode(self.manifest)))
            for name, content in {_REQUEST: self.request, _RESULT: self.result}.items():
                if content is not None:
                    # The largest results exceed what may be unpacked, so they are not compressed.
                    is_large = len(content) > limits.UPLOAD_BYTES
                    archive.writestr(name, content, zipfile.ZIP_STORED if is_large else None)
        return file.getvalue()


def bundle_of(jobs: Jobs, job_id: str) -> Bundle:
    status = jobs.status(job_id)
    request = jobs.stored(job_id, "request") or b"null"
    manifest = Manifest(
        kind=status.kind,
        title=status.title,
        owner=status.owner,
        created=timestamp(status.created),
        state=status.state,
        seed=_seed(msgspec.json.decode(request)),
        versions={"ionsight": status.build} | status.libraries,
    )
    return Bundle(manifest, request, jobs.stored(job_id, "result"))


def read_bundle(path: Path) -> Bundle:
    file = path.open("rb")
    try:
        with file, zipfile.ZipFile(file) as archive:
            text = _unpacked(archive, _MANIFEST, path)
            if msgspec.json.decode(text, type=_Stamp).format > FORMAT:
                raise InputError(f"{path.name} was made by a newer ionsight. Upgrade to rerun it.")
            request = _unpacked(archive, _REQUEST, path)
            result = _unpacked(archive, _RESULT, path) if _RESULT in archive.namelist() else None
            return Bundle(msgspec.json.decode(text, type=Manifest), request, result)
    except InputError:
        raise
    except Exception:  # zipfile has a dozen ways to say so
        raise InputError(
            f"{path.name} is not a run's bundle, or is damaged. Download it from the Runs page, "
            "and leave it zipped."
        ) from None


def _unpacked(archive: zipfile.ZipFile, name: str, path: Path) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError  # zipfile unpacks the other kinds with no bound
    if member.file_size > max(limits.UPLOAD_BYTES, path.stat().st_size):
        raise InputError(
            f"{path.name} unpacks to more than the limit of {limits.UPLOAD_BYTES:,} bytes."
        )
    with archive.open(member) as content:
        return content.read(member.file_size)  # with no size, a false one would bound nothing


def _seed(request: Any) -> int | None:
    """The request's `seed`, however deep in its settings."""
    if not isinstance(request, dict):
        return None
    if "seed" in request:
        return request["seed"]
    return next((seed for seed in map(_seed, request.values()) if seed is not None), None)
