"""Open a library or saved protocol, and save the drawing under a name and a link."""

from typing import Any
from urllib.parse import urlencode

from dash import Input, Output, State, callback, ctx, dcc, html, set_props
from dash.exceptions import PreventUpdate
from msgspec.structs import replace

from backend.errors import InputError
from backend.information.scores import ScoreSettings
from backend.protocols.library import LIBRARY
from components import mantine
from components.alerts import error_alert, notice, warning
from components.inputs import dialog, dialog_buttons
from pages.designer.state import EDITOR, SETTINGS, announce, read_settings
from tasks.saved import (
    NameTaken,
    designer_link,
    named_protocol,
    save_protocol,
    save_settings,
    saved_names,
)

APPENDABLE = "designer-appendable"  # another select that lists the stored protocols
_OPEN = "designer-open"
_ASK = "designer-save"
_DIALOG = "designer-save-dialog"
_NAME = "designer-save-name"
_CONFIRM = "designer-save-confirm"
_REPLACE = "designer-save-replace"
_OUTCOME = "designer-save-outcome"
_HIDDEN = {"display": "none"}


def stored_protocols() -> list[dict[str, Any]]:
    groups = {"Saved": saved_names(), "Library": list(LIBRARY)}
    return [{"group": group, "items": names} for group, names in groups.items() if names]


def opener() -> mantine.Widget:
    return mantine.Select(
        id=_OPEN,
        data=stored_protocols(),
        placeholder="Open…",
        searchable=True,
        nothingFoundMessage="No such protocol",
        w=150,
        **{"aria-label": "Open a protocol"},
    )


def controls() -> html.Div:
    buttons = [
        mantine.Button("Replace it", id=_REPLACE, variant="default", style=_HIDDEN),
        mantine.Button("Save", id=_CONFIRM),
    ]
    name = mantine.TextInput(id=_NAME, label="Name", inputProps={"data-autofocus": True})
    body = [name, html.Div(id=_OUTCOME), dialog_buttons(*buttons)]
    return html.Div(
        [
            mantine.Button("Save…", id=_ASK, variant="default"),
            dialog(_DIALOG, "Save the protocol", body),
        ]
    )


@callback(
    Output(_OPEN, "value"),
    Output(_OPEN, "searchValue"),
    Input(_OPEN, "value"),
    prevent_initial_call=True,
)
def _open(name: str | None) -> tuple[None, str]:
    if not name:
        raise PreventUpdate
    try:
        protocol = named_protocol(name)
        EDITOR.replace(protocol, message=protocol.note, saved_as=name)
        announce(None)
    except InputError as error:
        announce(error_alert(error))
    return None, ""


@callback(Input(_ASK, "n_clicks"), State(EDITOR.drawing, "data"), prevent_initial_call=True)
def _ask_for_name(_clicks: int, drawing: Any) -> None:
    name = EDITOR.read(drawing).protocol.name
    set_props(_NAME, {"value": f"My {name}" if name.lower() in LIBRARY else name})
    _show_outcome(None)
    set_props(_DIALOG, {"opened": True})


@callback(
    Input(_CONFIRM, "n_clicks"),
    Input(_NAME, "n_submit"),
    Input(_REPLACE, "n_clicks"),
    State(_NAME, "value"),
    State(EDITOR.drawing, "data"),
    State(SETTINGS, "data"),
    prevent_initial_call=True,
)
def _save(_save: int, _enter: int, _replace: int, name: str, data: Any, settings: Any) -> None:
    protocol = replace(EDITOR.read(data).protocol, name=(name or "").strip())
    try:
        save_protocol(protocol, replace=ctx.triggered_id == _REPLACE)
    except NameTaken as error:
        _show_outcome(warning(str(error)), may_replace=True)
        return
    except InputError as error:
        _show_outcome(error_alert(error))
        return
    EDITOR.mark_saved(protocol.name)
    for select in (_OPEN, APPENDABLE):
        set_props(select, {"data": stored_protocols()})
    _show_outcome(_links(protocol.name, read_settings(settings)))


def _show_outcome(alert: Any, may_replace: bool = False) -> None:
    set_props(_OUTCOME, {"children": alert})
    set_props(_REPLACE, {"style": {} if may_replace else _HIDDEN})


def _links(name: str, settings: ScoreSettings) -> html.Div:
    chosen = "" if settings == ScoreSettings() else f"&settings={save_settings(settings)}"
    link = designer_link(name) + chosen
    address = f"{ctx.origin or ''}{link}"
    compare = dcc.Link(
        "Open it in Compare", href=f"/compare?{urlencode({'protocol': name})}{chosen}"
    )
    return notice([html.P(["Saved at ", html.A(address, href=link)]), html.P(compare)])
