"""The Designer: draw a protocol, see its score follow, and leave with a file for the rig."""

from typing import Any

import dash
from dash import dcc, html
from msgspec.structs import replace

from backend.errors import InputError
from backend.information.scores import ScoreSettings
from backend.protocols.library import library_protocol
from components import mantine
from components.alerts import error_alert
from components.frame import card_grid
from pages.designer import exporting, importing, rig, saving, score
from pages.designer.panels import Panel, all_panels
from pages.designer.state import EDITOR, NEWS, SETTINGS, TABS, Visit, settings_data
from tasks.saved import DESIGNER_ROUTE, named_protocol, saved_channel, saved_settings
from tasks.service import jobs

_FIRST_PROTOCOL = "staircase"
_PANELS = all_panels()


def layout(**query: Any) -> html.Div:
    query = {key: str(value) for key, value in query.items() if value}
    visit, shown, refusal = Visit(library_protocol(_FIRST_PROTOCOL), ScoreSettings()), None, None
    is_linked = False
    try:
        if name := query.get("protocol") or query.get("saved") or query.get("rival"):
            visit, is_linked = Visit(named_protocol(name), visit.settings), True
        if "job" in query:
            (visit, shown), is_linked = _visit_to_job(query["job"], visit, is_linked), True
        visit = replace(visit, settings=_linked_settings(query, visit.settings))
    except InputError as error:
        refusal = error_alert(error)

    actions = [saving.opener(), importing.control(), saving.controls(), exporting.controls()]
    heading = [
        html.H1("Designer"),
        html.P("Draw a voltage protocol, and see what it will reveal."),
        html.Div(actions, className="designer-actions"),
    ]
    editor = EDITOR.layout(
        visit.protocol, pinned=visit.pinned, keeps_drafts=True, is_linked=is_linked
    )
    drawing = html.Section([editor, rig.layout()], className="card designer-drawing")
    main = html.Div(card_grid([drawing, _tabs(visit, shown)]), className="results")
    return html.Div(
        [
            html.Div(heading, className="page-heading"),
            html.Div(refusal, id=NEWS, className="designer-news"),
            html.Div([main, score.layout(None if shown else visit.job)], className="page-body"),
            dcc.Store(SETTINGS, data=settings_data(visit.settings)),
        ],
        className="page designer",
    )


def _visit_to_job(job: str, given: Visit, keeps_protocol: bool) -> tuple[Visit, Panel | None]:
    """With the tab that shows the job; None for a paper score, which is beside the drawing."""
    kind, request = jobs().status(job).kind, jobs().request(job)
    if scored := score.reopened(job, request):
        return scored, None
    for panel in _PANELS:
        if panel.job_kind == kind and panel.reopens:
            protocol, settings = panel.reopens(request)
            drawn = given.protocol if keeps_protocol or protocol is None else protocol
            return Visit(drawn, settings, job), panel
    raise InputError("That run belongs to another page. Open it from Runs.")


def _linked_settings(query: dict[str, str], settings: ScoreSettings) -> ScoreSettings:
    if "settings" in query:
        return saved_settings(query["settings"])
    if "channel" in query:
        return replace(settings, channel=saved_channel(query["channel"]))
    return replace(settings, method="precision")


def _tabs(visit: Visit, shown: Panel | None) -> mantine.Widget:
    others = Visit(visit.protocol, visit.settings)
    labels = [mantine.TabsTab(panel.label, value=panel.label) for panel in _PANELS]
    bodies = [
        mantine.TabsPanel(
            panel.layout(visit if panel is shown else others),
            value=panel.label,
            className="designer-panel",
        )
        for panel in _PANELS
    ]
    return mantine.Tabs(
        [mantine.TabsList(labels), *bodies], id=TABS, value=(shown or _PANELS[0]).label
    )


def _begin(**_query: Any) -> None:
    """Only the browser knows the drawing, but any one loads the kernels."""
    score.respond(library_protocol(_FIRST_PROTOCOL), ScoreSettings())


dash.register_page(
    __name__,
    path=DESIGNER_ROUTE,
    name="Designer",
    title="Designer · ionsight",
    layout=layout,
    head_start=_begin,
    uses=("figures", "editor"),
)
