"""Builds the Dash app. Callbacks are global in Dash, so a process has one."""

import mimetypes
import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

import dash
import flask
from plotly.io.json import config as plotly_json

import pages
from backend.errors import InputError
from components import shell
from ionsight.server import downloads, guards, head_start, login, scripts, uploads
from tasks.build import APP_ROOT


class _App(dash.Dash):
    def interpolate_index(self, **parts: Any) -> str:  # type: ignore[override]
        parts["css"] += scripts.preloads(head_start.requested_page())
        parts["scripts"] = scripts.without_unused(parts["scripts"])
        return super().interpolate_index(**parts)


@cache
def create_app() -> dash.Dash:
    server = flask.Flask("ionsight", static_folder=None)
    for routes in (guards, login, downloads, uploads, scripts, head_start):
        server.register_blueprint(routes.blueprint)
    # A refusal that no callback expects, as of a run just deleted. assets/connection.js shows it.
    server.register_error_handler(InputError, lambda error: guards.plain(str(error), 422))
    plotly_json.default_engine = "json"  # given orjson, Plotly takes twice as long over a page
    mimetypes.add_type("text/javascript", ".mjs")  # Windows may have it as plain text
    # Dash finds its caller by resolving the path of every loaded module, which takes 20 ms.
    dash.dash.get_caller_name = lambda: "ionsight"
    app = _App(
        "ionsight",
        server=server,  # type: ignore[arg-type]
        title="ionsight",
        index_string=shell.INDEX_PAGE,
        update_title="",
        assets_folder=str(APP_ROOT / "assets"),
        assets_path_ignore=["^editor$"],  # modules that the editor imports when it opens
        external_scripts=[scripts.mantine_address()],
        use_pages=True,
        pages_folder="",
        suppress_callback_exceptions=True,
    )
    # Pages can register only once an app exists.
    for module in pkgutil.iter_modules(pages.__path__):
        import_module(f"{pages.__name__}.{module.name}")
    app.layout = shell.layout
    return app
