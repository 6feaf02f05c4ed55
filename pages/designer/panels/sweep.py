"""The tab that scores the drawing over a range of one of its settings."""

import math
from typing import Any

from dash import Input, Output, State, callback, html
from dash.exceptions import PreventUpdate
from msgspec.structs import replace

from backend.errors import InputError
from backend.information.scores import Comparison
from backend.protocols.settings import setting_named, settings_of, spread
from backend.tables.typed import typed_number, typed_whole_number
from components import mantine, theme
from components.cards import figure_card
from components.figures import Figure, empty_figure, figure, line, log_axis
from components.frame import card_grid
from components.inputs import METHODS, number_input, select
from components.jobs import JobWatcher
from pages.designer.panels import Panel
from pages.designer.state import EDITOR, SETTINGS, TABS, Visit, read_settings
from tasks.kinds.sweep import KIND, SweepRequest
from tasks.service import jobs

_LABEL = "Sweep a setting"
_JOB = JobWatcher("designer-sweep", KIND)
_SETTING = "designer-sweep-setting"
_FIRST = "designer-sweep-first"
_LAST = "designer-sweep-last"
_COUNT = "designer-sweep-count"
_METHOD = "designer-sweep-method"
_RUN = "designer-sweep-run"
_CURVES = "designer-sweep-curves"
_WAITING = "Choose a setting and a range, then press Sweep."


def _layout(visit: Visit) -> html.Div:
    opened = _JOB.open(visit.job)
    request = opened.request
    label = request.setting if request else None
    first, last, count = (
        (request.values[0], request.values[-1], len(request.values))
        if request
        else (None, None, 13)
    )
    controls = [
        mantine.Select(
            id=_SETTING,
            label="Setting",
            data=[label] if label else [],
            value=label,
            searchable=True,
            limit=300,
            className="wide",
        ),
        number_input(_FIRST, "From", first),
        number_input(_LAST, "To", last),
        number_input(_COUNT, "Values", count),
        select(_METHOD, "Method", METHODS, request.settings.method if request else "precision"),
        mantine.Button("Sweep", id=_RUN),
    ]
    form = html.Div(controls, className="designer-form narrow")
    return card_grid(
        [
            html.Section([form, _JOB.layout(opened)], className="card"),
            figure_card(
                _CURVES,
                "Score against the setting",
                "Lower is better. The thick line is the worst parameter, √S4, and the dotted one "
                "marks the value drawn. Click a point to give the drawing that value.",
                waiting=_WAITING,
            ),
        ]
    )


@callback(
    Output(_SETTING, "data"),
    Input(TABS, "value"),
    Input(_SETTING, "dropdownOpened"),
    State(EDITOR.drawing, "data"),
    prevent_initial_call=True,
)
def _list_settings(tab: str, _is_open: bool, drawing: Any) -> list[str]:
    if tab != _LABEL:
        raise PreventUpdate
    try:
        return list(settings_of(EDITOR.read(drawing).protocol))
    except InputError:  # the score beside the drawing says why
        return []


@callback(
    Output(_FIRST, "value"),
    Output(_LAST, "value"),
    Input(_SETTING, "value"),
    State(EDITOR.drawing, "data"),
    prevent_initial_call=True,
)
def _suggest_range(label: str, drawing: Any) -> list[str]:
    try:
        ends = setting_named(EDITOR.read(drawing).protocol, label).suggested_range
    except InputError as error:
        raise PreventUpdate from error
    return [f"{end:.10g}" for end in ends]


@_JOB.starts(
    Input(_RUN, "n_clicks"),
    State(EDITOR.drawing, "data"),
    State(SETTINGS, "data"),
    *(State(control, "value") for control in (_METHOD, _SETTING, _FIRST, _LAST, _COUNT)),
    reuse=True,
)
def _request(
    _clicks: int, drawing: Any, settings: Any, method: Any, label: str | None, *span: Any
) -> SweepRequest:
    if not label:
        raise InputError("Choose a setting to sweep.")
    ends = typed_number(span[0], "From"), typed_number(span[1], "To")
    protocol = EDITOR.read(drawing).protocol
    values = spread(setting_named(protocol, label), *ends, typed_whole_number(span[2], "Values"))
    return SweepRequest(protocol, label, values, replace(read_settings(settings), method=method))


@_JOB.draws(Output(_CURVES, "figure"))
def _draw(request: SweepRequest, result: Comparison) -> Figure:
    pairs = zip(request.values, result.protocols, strict=True)
    scores = {value: scored.score for value, scored in pairs if scored}
    if not scores:
        return empty_figure("Computing…")
    values, parameters = list(scores), next(iter(scores.values())).parameters

    def curve(eevs: list[float | None], name: str, colour: str, width: float) -> dict[str, Any]:
        errors = [eev and 100 * math.sqrt(eev) for eev in eevs]
        style = {"line": {"width": width}, "marker": {"size": 2.5 * width}}
        return line(values, errors, name, colour, mode="lines+markers", **style)

    traces = [
        curve(
            [score.eev[index] for score in scores.values()], name, theme.series_colour(index), 1.2
        )
        for index, name in enumerate(parameters)
    ]
    traces.insert(0, curve([score.s4 for score in scores.values()], "Worst", theme.INK, 3))
    drawn = setting_named(request.protocol, request.setting).value
    mark = {"type": "line", "x0": drawn, "x1": drawn, "yref": "paper", "y0": 0, "y1": 1}
    return figure(
        traces,
        x=request.setting,
        yaxis=log_axis("Relative error, √EEV (%)", (y for trace in traces for y in trace["y"])),
        shapes=[mark | {"line": {"color": theme.NEUTRAL, "dash": "dot", "width": 1}}],
    )


@callback(
    Input(_CURVES, "clickData"),
    State(_JOB.job, "data"),
    State(EDITOR.drawing, "data"),
    prevent_initial_call=True,
)
def _take_value(click: dict[str, Any], job: str, data: Any) -> None:
    drawing, value = EDITOR.read(data), float(click["x"])
    try:
        setting = setting_named(drawing.protocol, jobs().request(job).setting)
        message = f"{setting.label} is now {value:g}."
        EDITOR.replace(setting.apply(value), drawing.locked, message=message)
    except InputError as error:
        EDITOR.say(str(error), is_refusal=True)


PANEL = Panel(_LABEL, 40, _layout, KIND.name, lambda request: (request.protocol, request.settings))
