"""Write the drawing as a file. What a format cannot hold exactly is approximated only by choice."""

from typing import Any

from dash import Input, Output, State, callback, ctx, dcc, html, set_props

from backend.errors import InputError
from backend.protocols.formats import FORMATS, Inexact, write_protocol
from backend.protocols.protocol import Protocol
from backend.protocols.rigs import RIGS, check_rig
from components import mantine
from components.alerts import error_alert, notice, notices, warning
from components.frame import control_row
from components.inputs import NumberField, dialog, dialog_buttons, select
from pages.designer.state import EDITOR, RIG

_ASK = "designer-export"
_DIALOG = "designer-export-dialog"
_FORMAT = "designer-export-format"
_INTERVAL = "designer-export-interval"
_OUTCOME = "designer-export-outcome"
_OFFER = "designer-export-offer"
_EXACT = "designer-export-exact"
_APPROXIMATE = "designer-export-approximate"
_PREVIEW = "designer-export-preview"
_DOWNLOAD = "designer-export-download"
_SAMPLING = NumberField("Sampling interval (ms)")
_CAVEAT = (
    "Exports are checked against published files, not on a rig. "
    "Look at the waveform in your rig's software before you play it on a cell."
)


def controls() -> html.Div:
    formats = {key: entry.label for key, entry in FORMATS.items()}
    choices = control_row(select(_FORMAT, "Format", formats, "eph"), _SAMPLING.box(_INTERVAL, 0.1))
    offer = [
        mantine.Button("Show it in the editor", id=_PREVIEW, variant="default"),
        mantine.Button("Download the approximation", id=_APPROXIMATE),
    ]
    body = [
        choices,
        html.P(_CAVEAT, className="small-print"),
        html.Div(id=_OUTCOME, className="control-stack"),
        html.Div(dialog_buttons(*offer), id=_OFFER, hidden=True),
        dialog_buttons(mantine.Button("Download", id=_EXACT)),
    ]
    return html.Div(
        [
            mantine.Button("Export…", id=_ASK),
            dialog(_DIALOG, "Export the protocol", body),
            dcc.Download(_DOWNLOAD),
        ]
    )


@callback(
    Output(_DIALOG, "opened"),
    Output(_FORMAT, "value"),
    Input(_ASK, "n_clicks"),
    State(RIG, "value"),
    State(_FORMAT, "value"),
    prevent_initial_call=True,
)
def _ask(_clicks: int, rig: str, last_format: str) -> tuple[bool, str]:
    return True, RIGS[rig].export_format if rig in RIGS else last_format


@callback(
    Output(_OUTCOME, "children"),
    Output(_OFFER, "hidden"),
    Output(_EXACT, "display"),
    Input(_FORMAT, "value"),
    Input(_ASK, "n_clicks"),
    *(Input(button, "n_clicks") for button in (_EXACT, _APPROXIMATE, _PREVIEW)),
    State(_INTERVAL, "value"),
    State(RIG, "value"),
    State(EDITOR.drawing, "data"),
    prevent_initial_call=True,
)
def _export(key: str, *values: Any) -> tuple[list[Any], bool, str | None]:
    """Say at once what a format would refuse, and download only on a click."""
    interval, rig, drawing = values[-3:]
    protocol, clicked = EDITOR.read(drawing).protocol, ctx.triggered_id
    alerts = []
    try:
        interval_ms = _SAMPLING.read(interval)
        alerts += _broken_limits(protocol, rig)
        if clicked in (_EXACT, _APPROXIMATE):
            alerts.append(_download(protocol, key, interval_ms, clicked == _APPROXIMATE))
        elif not FORMATS[key].sampled:  # samples are never inexact, and are slow to write
            alerts.append(notices(write_protocol(protocol, key, interval_ms=interval_ms).notes))
    except Inexact as refusal:
        alerts = [error_alert(refusal.reason)]
        if offer := refusal.offer:
            alerts.append(notice(offer.summary))
            if clicked == _PREVIEW:
                EDITOR.replace(offer.protocol, message=offer.summary)
                set_props(_DIALOG, {"opened": False})
        return alerts, not offer, "none"
    except InputError as error:
        alerts.append(error_alert(error))
    return alerts, True, None


def _broken_limits(protocol: Protocol, rig: str) -> list[Any]:
    uses = check_rig(protocol, rig) if rig in RIGS else ()
    return [
        warning(f"Past a limit of {RIGS[rig].label}. {use.label}: {use.text}")
        for use in uses
        if use.broken
    ]


def _download(protocol: Protocol, key: str, interval_ms: float, approximate: bool) -> Any:
    export = write_protocol(protocol, key, interval_ms=interval_ms, approximate=approximate)
    set_props(_DOWNLOAD, {"data": dcc.send_bytes(export.data, export.file_name)})
    return notices([f"Downloaded {export.file_name}.", *export.notes])
