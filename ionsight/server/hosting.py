"""Serving the app with waitress."""

import gc
import logging
import socket
import webbrowser
from pathlib import Path

import waitress
from flask import Flask
from threadpoolctl import threadpool_limits

from backend.errors import InputError
from backend.limits import UPLOAD_BYTES
from ionsight.server.access import PASSWORD_SETTING, Access, access_for
from tasks.service import opened
from tasks.uploads import clearing_old_recordings


def host_dashboard(
    host: str, port: int, data_dir: Path, workers: int | None, broker: str | None, browse: bool
) -> None:
    with _listen(host, port) as listener, opened(data_dir, workers=workers, broker=broker) as jobs:
        port = listener.getsockname()[1]
        access = access_for(host, data_dir)
        app = _load_app()  # slow, so after what may fail
        app.config.update(
            {PASSWORD_SETTING: access.password},
            SECRET_KEY=access.signing_key or None,
            SESSION_COOKIE_NAME=f"ionsight_login_{port}",  # cookies are shared between ports
            SESSION_COOKIE_SAMESITE="Lax",
            SESSION_REFRESH_EACH_REQUEST=False,
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a queue is no fault
        server = waitress.create_server(
            app,
            sockets=[listener],
            threads=8,
            connection_limit=500,  # a browser holds six
            asyncore_use_poll=True,
            max_request_body_size=UPLOAD_BYTES + 1,  # the smallest that is refused
            recv_bytes=1 << 18,  # an upload takes a turn of the loop for each piece
            ident="ionsight",
        )
        url = _url(host, port)
        _announce(url, data_dir, access)
        jobs.start()
        if browse:
            webbrowser.open(url)
        # One thread as in workers, so that a merge is the same everywhere.
        with threadpool_limits(1), clearing_old_recordings():
            server.run()


def _load_app() -> Flask:
    """What is imported lives for ever, so the collector need not walk it, now or later."""
    gc.disable()
    try:
        from ionsight.server.factory import create_app

        return create_app().server
    finally:
        gc.freeze()
        gc.enable()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None


def _url(host: str, port: int) -> str:
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else host
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def _announce(url: str, data_dir: Path, access: Access) -> None:
    print(f"ionsight is at {url}\nRuns are kept in {data_dir}")
    if access.generated:
        print(f"The password is {access.password} (set {PASSWORD_SETTING} to choose your own)")
    print("Press Ctrl-C to stop. Unfinished runs carry on at the next start.", flush=True)
