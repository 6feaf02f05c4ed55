"""Files that the Runs page links to."""

import io
import re

from flask import Blueprint, Response, request, send_file

from backend.errors import InputError
from backend.protocols.protocol import Protocol
from ionsight.server.guards import plain
from tasks.bundle import bundle_of
from tasks.documents import PROTOCOLS
from tasks.service import documents, jobs
from tasks.status import timestamp

blueprint = Blueprint("downloads", __name__, url_prefix="/download")


@blueprint.get("/run/<job_id>")
def run(job_id: str) -> Response:
    bundle = bundle_of(jobs(), job_id)
    return _attachment(f"ionsight {bundle.manifest.title[:60]} {job_id}.zip", bundle.packed())


@blueprint.get("/runs.csv")
def runs() -> Response:
    from backend.tables import csv_bytes

    statuses = jobs().list()
    fields = ("id", "title", "kind", "owner", "state", "progress", "error", "build")
    columns = {field: [getattr(status, field) for status in statuses] for field in fields}
    columns["started"] = [timestamp(status.created) for status in statuses]
    columns["link"] = [request.host_url.rstrip("/") + status.url for status in statuses]
    return _attachment("runs.csv", csv_bytes(columns))


@blueprint.get("/protocol")
def protocol() -> Response:
    from backend.protocols.formats import write_protocol

    export = write_protocol(documents().load(PROTOCOLS, request.args["name"], Protocol), "json")
    return _attachment(export.file_name, export.data)


@blueprint.errorhandler(InputError)
def not_found(error: InputError) -> Response:
    return plain(str(error), 404)


def _attachment(name: str, content: bytes) -> Response:
    safe_name = re.sub(r"[^\w.-]+", "-", name).lstrip(".-")
    return send_file(io.BytesIO(content), as_attachment=True, download_name=safe_name)
