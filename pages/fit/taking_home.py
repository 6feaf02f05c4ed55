"""What a user leaves with: the fitted model, tables, and a prior for the next design."""

from typing import Any

from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update

from backend.errors import InputError
from backend.fitting.results import finished, fit_table, prior_from
from backend.protocols.formats.draft import one_line
from backend.tables import csv_bytes
from components import mantine
from components.alerts import error_alert
from components.cards import card
from components.frame import control_row
from components.icons import icon
from pages.fit.job import JOB, SHOWN, shown_fit
from tasks.saved import designer_link
from tasks.service import jobs

_DOWNLOAD, _LEAVE, _REFUSAL = "fit-download", "fit-leave", "fit-take-refusal"
_PRIOR_OF_ONE, _PRIOR_OF_ALL = "prior of one", "prior of all"
_MMT, _CELLML, _TABLE, _SAMPLES = ".mmt", ".cellml", "table", "samples"


def _id(action: Any) -> dict[str, Any]:
    return {"fit-take": action}


def layout() -> html.Section:
    def download(action: str, label: str) -> mantine.Widget:
        return mantine.Button(
            label, id=_id(action), variant="default", leftSection=icon("download")
        )

    def design(action: str, label: str, **style: Any) -> mantine.Widget:
        return mantine.Button(label, id=_id(action), rightSection=icon("arrow"), **style)

    body = [
        control_row(download(_MMT, "Myokit .mmt"), download(_CELLML, "CellML")),
        control_row(download(_TABLE, "Table of fits"), download(_SAMPLES, "All samples")),
        html.P(
            "As a prior, a fit centres the Designer on your cell. A set of fits also tells it "
            "how much your cells differ.",
            className="small-print",
        ),
        design(_PRIOR_OF_ONE, "Use this fit as the prior"),
        design(_PRIOR_OF_ALL, "Use all the fits as the prior", display="none"),
        html.Div(id=_REFUSAL),
    ]
    return card(
        "Take it further",
        "Download the fitted model and its numbers, or design the next protocol for it.",
        html.Div(body, className="control-stack"),
        dcc.Download(_DOWNLOAD),
        dcc.Location(_LEAVE, refresh="callback-nav"),
        span=5,
    )


@callback(Output(_id(_PRIOR_OF_ALL), "display"), Input(SHOWN, "data"))
def _offer_all(options: list[Any] | None) -> str:
    return "block" if len(options or ()) > 1 else "none"


@callback(
    Output(_DOWNLOAD, "data"),
    Output(_LEAVE, "href"),
    Output(_REFUSAL, "children"),
    Input(_id(ALL), "n_clicks"),
    State(JOB.job, "data"),
    State(SHOWN, "value"),
    prevent_initial_call=True,
)
def _take(clicks: list[int | None], job_id: str | None, shown: str | None) -> tuple[Any, ...]:
    if not any(clicks):
        return no_update, no_update, no_update
    (action,) = ctx.triggered_id.values()
    try:
        request, result = jobs().request(job_id or ""), jobs().result(job_id or "")
        fit = shown_fit(request, result, shown)
        if fit is None:
            raise InputError("There is no finished fit yet.")
        cells = [cell for cell in finished(request, result) if cell]
        if action in (_PRIOR_OF_ONE, _PRIOR_OF_ALL):
            prior = prior_from(cells if action == _PRIOR_OF_ALL else fit)
            return no_update, designer_link(channel=prior), None
        if action == _TABLE:
            name, data = "fits.csv", csv_bytes(fit_table(cells))
        elif action == _SAMPLES:
            name, data = f"{one_line(fit.name)}-fit.csv", csv_bytes(fit.trace())
        else:
            name, data = f"{one_line(fit.name)}{action}", fit.model_file(action)
    except InputError as error:
        return no_update, no_update, error_alert(error)
    return dcc.send_bytes(data, name), no_update, None
