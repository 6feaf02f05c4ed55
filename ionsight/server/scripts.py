"""The scripts that a page loads: few of them, early, and kept by the browser."""

import gzip
import json
import re
from functools import lru_cache
from importlib import resources
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, request, send_file

from components import mantine
from ionsight.server.access import is_loopback
from tasks.build import APP_ROOT

blueprint = Blueprint("scripts", __name__)

_MANTINE, _PLOTLY = "/assets/mantine.js", "/assets/plotly.js"
# Dash always adds these. Its polyfill even swaps the browser's own functions for slower ones.
_UNUSED = re.compile(r'<script src="[^"]*/(?:deps/polyfill@|dash_table/)[^"]*"></script>\n')
# Chromium then compiles all of a script as it arrives, and off the page's own thread.
_COMPILE_AT_ONCE = b"//# allFunctionsCalledOnLoad\n"


def mantine_address() -> str:
    return _dated(_MANTINE, mantine.script())


def preloads(page: dict[str, Any]) -> str:
    """Tags for the head of a page in Dash's registry, whose `uses` name what to fetch early."""
    uses = page.get("uses", ("figures",))
    plotly = _dated(_PLOTLY, _plotly_script())
    files = sorted((APP_ROOT / "assets" / "editor").glob("*.mjs"))
    paths = {f"/assets/editor/{file.name}": file for file in files}
    modules = {path: _dated(path, file) for path, file in paths.items()}
    # The map gives the editor's imports their dates. assets/graph.js turns data-src into src.
    source = "src" if "figures" in uses else "data-src"
    tags = [
        f'<script type="importmap">{json.dumps({"imports": modules})}</script>',
        f'<script id="plotly" async fetchpriority="low" {source}="{plotly}"></script>',
    ]
    if "editor" in uses:
        tags += [f'<link rel="modulepreload" href="{module}">' for module in modules.values()]
    return "\n".join(tags)


def without_unused(tags: str) -> str:
    return _UNUSED.sub("", tags)


@blueprint.get(_MANTINE)
def serve_mantine() -> Response:
    return send_file(mantine.script())


@blueprint.get(_PLOTLY)
def serve_plotly() -> Response:
    return Response(_COMPILE_AT_ONCE + _plotly_script().read_bytes(), mimetype="text/javascript")


@blueprint.after_app_request
def keep_and_compress(response: Response) -> Response:
    """An asset's time of change is in its address, so a kept copy is never stale."""
    is_dated = request.path.startswith("/assets/") and "m" in request.args
    if response.status_code != 200:
        return response
    if is_dated:
        response.headers["Cache-Control"] = "private, max-age=86400"
    is_static = is_dated or request.path.startswith("/_dash-component-suites/")
    if (
        is_static
        and request.accept_encodings["gzip"]
        and not is_loopback(request.remote_addr or "")
    ):
        response.direct_passthrough = False
        response.set_data(_compressed(response.get_data()))
        response.content_encoding = "gzip"
        response.vary.add("Accept-Encoding")
    return response


@lru_cache(64)
def _compressed(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=4)


def _dated(path: str, file: Path) -> str:
    return f"{path}?m={file.stat().st_mtime}"


def _plotly_script() -> Path:
    return Path(str(resources.files("plotly") / "package_data" / "plotly.min.js"))
