"""Builds the Dash app. Callbacks are global in Dash, so a process has one."""

import mimetypes
import pkgutil
from functools import cache
from importlib import import_module

import dash
import flask
from plotly.io.json import config as plotly_json

import pages
from components import mantine, shell
from ionsight.server import downloads, guards, login, uploads
from tasks.build import APP_ROOT


@cache
def create_app() -> dash.Dash:
    server = flask.Flask("ionsight", static_folder=None)
    for routes in (guards, login, downloads, uploads):
        server.register_blueprint(routes.blueprint)
    server.after_request(_let_browsers_keep_assets)
    plotly_json.default_engine = "json"  # given orjson, Plotly takes twice as long over a page
    mimetypes.add_type("text/javascript", ".mjs")  # Windows may have it as plain text
    app = dash.Dash(
        "ionsight",
        server=server,  # type: ignore[arg-type]
        title="ionsight",
        index_string=shell.INDEX_PAGE,
        update_title="",
        assets_folder=str(APP_ROOT / "assets"),
        assets_path_ignore=["^editor$"],  # modules that the editor imports when it opens
        external_scripts=[_serve_mantine(server)],
        use_pages=True,
        pages_folder="",
        suppress_callback_exceptions=True,
    )
    # Pages can register only once an app exists.
    for module in pkgutil.iter_modules(pages.__path__):
        import_module(f"{pages.__name__}.{module.name}")
    app.layout = shell.layout
    return app


def _serve_mantine(server: flask.Flask) -> str:
    """The script's address, which changes with the file, as an asset's does."""
    script, path = mantine.script(), "/assets/mantine.js"
    server.add_url_rule(path, "mantine", lambda: flask.send_file(script))
    return f"{path}?m={script.stat().st_mtime}"


def _let_browsers_keep_assets(response: flask.Response) -> flask.Response:
    """Dash puts an asset's time of change in its address, so a kept copy is never stale."""
    request = flask.request
    if response.status_code == 200 and request.path.startswith("/assets/") and "m" in request.args:
        response.headers["Cache-Control"] = "private, max-age=86400"
    return response
