"""Builds the Dash app. Callbacks are global in Dash, so a process has one."""

import pkgutil
from functools import cache
from importlib import import_module

import dash

import pages
from components.shell import INDEX_PAGE
from tasks.build import APP_ROOT


@cache
def create_app() -> dash.Dash:
    app = dash.Dash(
        "ionsight",
        title="ionsight",
        index_string=INDEX_PAGE,
        update_title="",
        assets_folder=str(APP_ROOT / "assets"),
        use_pages=True,
        pages_folder="",
        suppress_callback_exceptions=True,
    )
    # Pages can register only once an app exists.
    for module in pkgutil.iter_modules(pages.__path__):
        import_module(f"{pages.__name__}.{module.name}")
    app.layout = import_module("components.shell").layout
    app.server.add_url_rule("/healthz", "healthz", lambda: ("ok\n", {"Content-Type": "text/plain"}))
    return app
