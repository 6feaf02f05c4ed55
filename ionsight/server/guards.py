"""Checks on every request, so that another site cannot drive or read the server."""

from urllib.parse import unquote, urlsplit

from flask import Blueprint, Response, current_app, request

from ionsight.server.access import PASSWORD_SETTING, is_loopback
from tasks.owner import OWNER_COOKIE, OWNER_LENGTH, current_owner

blueprint = Blueprint("guards", __name__)


@blueprint.get("/healthz")
def healthz() -> Response:
    return plain("ok")


@blueprint.before_app_request
def check_host() -> Response | None:
    """A hostile site can point its own name at 127.0.0.1. It cannot borrow the login that way."""
    if current_app.config.get(PASSWORD_SETTING):
        return None
    if is_loopback(urlsplit(f"//{request.host}").hostname or ""):
        return None
    return plain(
        "Without a password this server answers only at localhost. "
        "Set IONSIGHT_PASSWORD to reach it by another name.",
        403,
    )


@blueprint.before_app_request
def check_origin() -> Response | None:
    """Another site may link here, and do nothing else."""
    headers = request.headers
    if request.method == "GET" and headers.get("Sec-Fetch-Mode") == "navigate":
        return None
    origin = headers.get("Origin")
    if headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin") and (
        origin is None or origin.partition("://")[2].lower() == headers.get("Host", "").lower()
    ):
        return None
    return plain(
        "Requests from another site are refused. A proxy must pass on the Host header.", 403
    )


@blueprint.before_app_request
def note_owner() -> None:
    current_owner.set(unquote(request.cookies.get(OWNER_COOKIE, "")).strip()[:OWNER_LENGTH])


@blueprint.after_app_request
def add_headers(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = "frame-ancestors 'none'; form-action 'self'"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    return response


def plain(sentence: str, status: int = 200) -> Response:
    return Response(f"{sentence}\n", status, mimetype="text/plain")
