"""The column beside the drawing: its live `precision` score, and its `paper` score on request."""

from functools import lru_cache
from typing import Any

from dash import Input, Output, State, callback, clientside_callback, dcc, html, set_props
from dash.exceptions import PreventUpdate
from msgspec.structs import replace

from backend.errors import InputError
from backend.information.learning import Learning, find_learning
from backend.information.live import live_score
from backend.information.scores import (
    Comparison,
    Method,
    Score,
    ScoreRequest,
    ScoreSettings,
    Traces,
)
from backend.information.traces import draw_traces
from backend.models.channels import load_channel
from backend.protocols.protocol import Protocol
from backend.records import from_json, from_plain, to_json
from components import mantine
from components.address import put_in_address
from components.alerts import error_alert, warning
from components.cards import card
from components.help import with_help
from components.inputs import METHODS, options
from components.jobs import JobWatcher
from components.turns import Turns
from pages.designer import rig
from pages.designer.scorecard import Scorecard
from pages.designer.state import EDITOR, RIG, SETTINGS, Visit, announce, read_settings
from tasks.kinds.score import KIND
from tasks.service import jobs

_METHOD = "designer-method"
_PIN = "designer-pin"
_COMPARE = "designer-compare"
_REDIRECT = "designer-redirect"
_LIVE_PANE = "designer-live"
_PAPER_PANE = "designer-paper"
_RESCORE = "designer-paper-again"
_ASKED, _LINKED, _ADDRESS = (f"{_PAPER_PANE}-{part}" for part in ("asked", "linked", "address"))
_PINNED_MARK = " (pinned)"
_LIVE = Scorecard(_LIVE_PANE)
_PAPER = Scorecard(_PAPER_PANE)
_PAPER_JOB = JobWatcher(_PAPER_PANE, KIND, in_address=False)
_TURNS = Turns()
_METHODS_HELP = (
    "Precision: how well would a fit to the whole noisy recording pin each parameter? It assumes "
    "that the model is right, so real errors are larger: use it to rank. Paper: how much do the "
    "current's three main shapes reveal, over a very wide prior (Jennings et al. 2024)?"
)
# A paper score is of the drawing as it was when asked for, and has an address while that holds.
_FOLLOW_PAPER = """(method, _clicks, job, drawing, pinned, settings, asked) => {
    if (!drawing) throw dash_clientside.PreventUpdate;
    const { triggered } = dash_clientside.callback_context;
    const now = JSON.stringify([drawing.protocol, pinned, settings]);
    const isAsked = !asked || triggered.some(({ prop_id: id }) => !id.endsWith(".data"));
    if (!isAsked && asked !== now) return ["outdated", asked, null];
    return ["current", now, method === "paper" ? job : null];
}"""
_SCORED = (
    State(EDITOR.drawing, "data"),
    State(EDITOR.pinned, "data"),
    State(SETTINGS, "data"),
)


def layout(paper_job: str | None) -> html.Aside:
    is_paper = paper_job is not None
    tools = [
        mantine.SegmentedControl(
            id=_METHOD, data=options(METHODS), value="paper" if is_paper else "precision"
        ),
        mantine.Button("Pin", id=_PIN, variant="default", px=10),
        mantine.Button("Compare", id=_COMPARE, variant="default", px=10),
    ]
    again = mantine.Button("Score it again", id=_RESCORE, size="compact-xs", ml=6)
    outdated = html.Div(warning(["The drawing has changed.", again]), className="designer-outdated")
    progress = html.Div(
        [_PAPER_JOB.layout(_PAPER_JOB.open(paper_job)), outdated], className="designer-summary"
    )
    label: dict[str, Any] = {"aria-label": "Score"}
    return html.Aside(
        [
            card(with_help("Score", _METHODS_HELP), None, tools=tools),
            html.Div(_LIVE.layout(), id=_LIVE_PANE, className="live", hidden=is_paper),
            html.Div([progress, *_PAPER.layout()], id=_PAPER_PANE, hidden=not is_paper),
            *(dcc.Store(store) for store in (_ASKED, _LINKED, _ADDRESS)),
            dcc.Location(_REDIRECT, refresh="callback-nav"),
        ],
        className="designer-score",
        **label,
    )


@callback(
    Output(EDITOR.response, "data"),
    Output(rig.LIMITS, "children"),
    *_LIVE.outputs,
    Input(EDITOR.drawing, "data"),
    Input(EDITOR.pinned, "data"),
    Input(SETTINGS, "data"),
    Input(RIG, "value"),
    prevent_initial_call=True,
)
def _score_live(data: Any, pinned: Any, chosen: Any, rig_name: str) -> tuple[Any, ...]:
    drawing, settings = EDITOR.read(data), read_settings(chosen)
    protocol = drawing.protocol
    limits: list[html.Li] = []
    with _TURNS.take(drawing.editor, drawing.revision):
        try:
            limits = rig.limits_used(protocol, rig_name)
            traces, score, learning = respond(protocol, settings)
            rival = pinned and _pinned_score(to_json(pinned), chosen)
        except InputError as error:
            return EDITOR.answer(drawing, None), limits, *_LIVE.refuse(error)
    cards = _LIVE.show(load_channel(settings.channel), score, rival)
    return EDITOR.answer(drawing, traces, learning), limits, *cards


def respond(protocol: Protocol, settings: ScoreSettings) -> tuple[Traces, Score, Learning]:
    traces = draw_traces(protocol, settings.channel, band=True)
    return traces, live_score(protocol, settings), find_learning(protocol, settings)


@lru_cache(maxsize=8)
def _pinned_score(protocol_json: bytes, settings: str) -> Score:
    return live_score(from_json(protocol_json, Protocol), read_settings(settings))


clientside_callback(
    "(_clicks, drawing, pinned) => (pinned ? null : drawing.protocol)",
    Output(EDITOR.pinned, "data"),
    Input(_PIN, "n_clicks"),
    *_SCORED[:2],
    prevent_initial_call=True,
)
clientside_callback(
    "(pinned) => (pinned ? 'Unpin' : 'Pin')",
    Output(_PIN, "children"),
    Input(EDITOR.pinned, "data"),
    prevent_initial_call=True,
)
clientside_callback(
    "(method) => [method === 'paper', method !== 'paper']",
    Output(_LIVE_PANE, "hidden"),
    Output(_PAPER_PANE, "hidden"),
    Input(_METHOD, "value"),
    prevent_initial_call=True,
)
clientside_callback(
    _FOLLOW_PAPER,
    Output(_PAPER_PANE, "className"),
    Output(_ASKED, "data"),
    Output(_LINKED, "data"),
    Input(_METHOD, "value"),
    Input(_RESCORE, "n_clicks"),
    Input(_PAPER_JOB.job, "data"),
    *(Input(store.component_id, "data") for store in _SCORED),
    State(_ASKED, "data"),
)
put_in_address("job", Input(_LINKED, "data"), _ADDRESS)


def reopened(job: str, request: Any) -> Visit | None:
    """What was drawn and pinned, if the request could be one of this page's paper scores."""
    if not isinstance(request, ScoreRequest) or request.settings.method != "paper":
        return None
    drawn, *rivals = request.protocols
    pinned = [replace(rival, name=rival.name.removesuffix(_PINNED_MARK)) for rival in rivals]
    return Visit(drawn, request.settings, job, *pinned) if len(pinned) <= 1 else None


def _request(method: Method, drawing: Any, pinned: Any, settings: Any) -> ScoreRequest:
    protocols = [EDITOR.read(drawing).protocol]
    if pinned:
        rival = from_plain(pinned, Protocol)
        protocols.append(replace(rival, name=rival.name + _PINNED_MARK))
    return ScoreRequest(tuple(protocols), replace(read_settings(settings), method=method))


@_PAPER_JOB.starts(Input(_RESCORE, "n_clicks"), Input(_METHOD, "value"), *_SCORED, reuse=True)
def _request_paper(_clicks: int, method: Method, *scored: Any) -> ScoreRequest:
    if method != "paper":
        raise PreventUpdate
    return _request(method, *scored)


@_PAPER_JOB.draws(*_PAPER.outputs)
def _draw_paper(request: ScoreRequest, result: Comparison) -> tuple[Any, ...]:
    drawn, *rivals = (scored.score if scored else None for scored in result.protocols)
    if not drawn:
        return _PAPER.waiting()
    return _PAPER.show(load_channel(request.settings.channel), drawn, *rivals)


@callback(Input(_COMPARE, "n_clicks"), State(_METHOD, "value"), *_SCORED, prevent_initial_call=True)
def _open_in_compare(_clicks: int, method: Method, *scored: Any) -> None:
    try:
        job = jobs().submit(KIND, _request(method, *scored), reuse=True)
        set_props(_REDIRECT, {"href": jobs().status(job).url})
    except InputError as error:
        announce(error_alert(error))
