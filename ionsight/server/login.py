"""The login page, and the check that keeps everything else behind it."""

import hmac
import re
import threading
import time
from collections import deque
from datetime import timedelta
from urllib.parse import quote

from flask import Blueprint, current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from ionsight.server.access import PASSWORD_SETTING
from ionsight.server.guards import plain
from tasks.owner import OWNER_COOKIE, OWNER_LENGTH, current_owner

_OPEN_PATHS = ("/healthz", "/login", "/assets/theme.css", "/assets/favicon.svg")
_GUESSES, _GUESS_WINDOW_S = 10, 30  # by address; a whole class may share one

blueprint = Blueprint("login", __name__, template_folder="templates")
_wrong_guesses: deque[tuple[float, str | None]] = deque()
_guessing = threading.Lock()


@blueprint.before_app_request
def require_login() -> ResponseReturnValue | None:
    if not _password() or request.path in _OPEN_PATHS or session.get("admitted"):
        return None
    if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
        return redirect(url_for("login.form", next=request.full_path.removesuffix("?")))
    return plain("Log in first, at /login.", 401)


@blueprint.get("/login")
def form() -> ResponseReturnValue:
    return _page(current_owner.get()) if _password() else redirect("/")


@blueprint.post("/login")
def submit() -> ResponseReturnValue:
    if not _password():
        return redirect("/", 303)
    request.max_content_length = 10_000
    name = request.form.get("name", "").strip()[:OWNER_LENGTH]
    with _guessing:
        while _wrong_guesses and _wrong_guesses[0][0] < time.monotonic() - _GUESS_WINDOW_S:
            _wrong_guesses.popleft()
        if sum(address == request.remote_addr for _, address in _wrong_guesses) >= _GUESSES:
            return _page(name, "Too many wrong passwords. Wait half a minute."), 429
        if not hmac.compare_digest(request.form.get("password", "").encode(), _password().encode()):
            _wrong_guesses.append((time.monotonic(), request.remote_addr))
            return _page(name, "That is not this server's password."), 401
    session.permanent = session["admitted"] = True
    response = redirect(_local_path(request.args.get("next", "")), 303)
    response.set_cookie(OWNER_COOKIE, quote(name), max_age=timedelta(days=365), samesite="Lax")
    return response


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    if _password():
        session.clear()
    return redirect(url_for("login.form"), 303)


def _password() -> str:
    return current_app.config.get(PASSWORD_SETTING, "")


def _page(name: str, error: str = "") -> str:
    return render_template("login.html", name=name, name_length=OWNER_LENGTH, error=error)


def _local_path(target: str) -> str:
    """Browsers read //host and /\\host, even with a tab between, as another site."""
    return target if re.fullmatch(r"/(?![/\\])[^\x00-\x1f]*", target) else "/"
