"""Files that the Runs page links to."""

import io

from flask import Blueprint, Response, send_file
from werkzeug.utils import secure_filename

from backend.errors import InputError
from ionsight.server.guards import plain
from tasks.bundle import bundle_of
from tasks.service import jobs

blueprint = Blueprint("downloads", __name__, url_prefix="/download")


@blueprint.get("/run/<job_id>")
def run(job_id: str) -> Response:
    bundle = bundle_of(jobs(), job_id)
    name = secure_filename(f"ionsight {bundle.manifest.title[:60]} {job_id}.zip")
    return send_file(io.BytesIO(bundle.packed()), as_attachment=True, download_name=name)


@blueprint.errorhandler(InputError)
def not_found(error: InputError) -> Response:
    return plain(str(error), 404)
