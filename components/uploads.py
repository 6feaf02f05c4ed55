"""The upload control, and reading what it sends."""

import base64
from typing import Any

from dash import dcc, html

from backend import limits
from components.icons import icon


def upload_control(id: Any, label: str, hint: str = "", *, multiple: bool = False) -> dcc.Upload:
    """A drop zone. Callbacks take `Input(id, "contents")` and `State(id, "filename")`.

    It accepts any suffix, so that the reader can say why a file is wrong; a filter would drop
    it in silence. assets/uploads.js refuses a file past the limit before it is read.
    """
    limit: dict[str, Any] = {"data-limit-bytes": limits.UPLOAD_BYTES}
    text = html.Span([html.Strong(label), html.Small(hint)])
    return dcc.Upload(
        html.Button([icon("upload"), text], className="upload-button", type="button", **limit),
        id=id,
        multiple=multiple,
        max_size=limits.UPLOAD_BYTES,
        className="upload",
        className_active="upload upload-active",
        style_active={},
    )


def uploaded_bytes(contents: str) -> bytes:
    """The file inside an upload's `contents`, which is a data URL."""
    encoded = contents.partition(",")[2]
    size = len(encoded) * 3 // 4 - encoded[-2:].count("=")
    limits.require_at_most(size, limits.UPLOAD_BYTES, "The file", "bytes")
    return base64.b64decode(encoded)
