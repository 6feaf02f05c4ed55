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
_LARGEST_MEMBER_BYTES = 20 * limits.UPLOAD_BYTES  # room for the result of the largest population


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
            archive.writestr(_REQUEST, self.request)
            if self.result is not None:
                archive.writestr(_RESULT, self.result)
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
    content = io.BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            for member in archive.infolist():
                limits.require_at_most(member.file_size, _LARGEST_MEMBER_BYTES, path.name, "bytes")
            text = archive.read(_MANIFEST)
            if msgspec.json.decode(text)["format"] > FORMAT:
                raise InputError(f"{path.name} was made by a newer ionsight. Upgrade to rerun it.")
            result = archive.read(_RESULT) if _RESULT in archive.namelist() else None
            return Bundle(msgspec.json.decode(text, type=Manifest), archive.read(_REQUEST), result)
    except InputError:
        raise
    except Exception:  # zipfile has a dozen ways to say so
        raise InputError(
            f"{path.name} is not a run's bundle, or is damaged. Download it from the Runs page, "
            "and leave it zipped."
        ) from None


def _seed(request: Any) -> int | None:
    """The request's `seed`, however deep in its settings."""
    if not isinstance(request, dict):
        return None
    if "seed" in request:
        return request["seed"]
    return next((seed for seed in map(_seed, request.values()) if seed is not None), None)
