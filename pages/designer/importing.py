"""Read a protocol from a file or a pasted table."""

from typing import Any

from dash import Input, Output, callback, clientside_callback, html

from backend.protocols.formats import read_protocol
from backend.protocols.timeline import play
from components import mantine
from components.inputs import dialog
from components.uploads import FileUpload, as_if_uploaded
from pages.designer.state import EDITOR

_ASK = "designer-import"
_DIALOG = "designer-import-dialog"
_UPLOAD = FileUpload("designer-import-file")
_FORMATS = (
    "Nanion .eph and export JSON; Axon .abf, .pro and .atf; Myokit .mmt; a step table or sampled "
    "CSV; or ionsight's own JSON. It replaces the drawing, which undo brings back."
)


def control() -> html.Div:
    body = [
        _UPLOAD.layout("Choose a file", "or drop it here"),
        html.P(_FORMATS, className="small-print"),
    ]
    button = mantine.Button("Import…", id=_ASK, variant="default")
    return html.Div([button, dialog(_DIALOG, "Import a protocol", body)])


clientside_callback(
    "() => true", Output(_DIALOG, "opened"), Input(_ASK, "n_clicks"), prevent_initial_call=True
)
_UPLOAD.forget_on(Input(_ASK, "n_clicks"))


@_UPLOAD.reads(Output(_DIALOG, "opened", allow_duplicate=True))
def _import(file_name: str, data: bytes, answers: dict[str, str]) -> bool:
    protocol = read_protocol(file_name, data, answers)
    play(protocol)
    EDITOR.replace(protocol, message=f"Read {file_name}. {protocol.note}")
    return False


@callback(
    Output(_UPLOAD.sent, "data"),
    Output(_DIALOG, "opened", allow_duplicate=True),
    Input(EDITOR.pasted, "data"),
    prevent_initial_call=True,
)
def _import_paste(pasted: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """A table with headings is read as a file would be, questions and all."""
    return as_if_uploaded("Pasted table", pasted["text"].encode(errors="replace")), True
