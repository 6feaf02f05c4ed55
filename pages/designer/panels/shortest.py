"""The tab that finds the shortest protocol to reach a precision."""

import math
from typing import Any

from dash import Input, Output, State, callback, ctx, html

from backend.errors import InputError
from backend.search.durations import Curve, CurveRequest, relative_error, verdict
from backend.search.requests import Constraints
from components import mantine, theme
from components.alerts import notice
from components.cards import figure_card
from components.figures import Figure, empty_figure, figure, line, log_axis
from components.frame import card_grid
from components.inputs import NumberField
from components.jobs import JobWatcher
from pages.designer.designing import KEEPS_TO, ConstraintsForm, form_card, take
from pages.designer.panels import Panel
from pages.designer.state import EDITOR, SETTINGS, Visit, read_settings
from tasks.kinds.shortest import KIND
from tasks.service import jobs

_NAME = "designer-shortest"
_JOB, _FORM = JobWatcher(_NAME, KIND), ConstraintsForm(_NAME, "At most (ms)")
_TARGET, _RUN, _TAKE, _VERDICT, _CURVE = (
    f"{_NAME}-{part}" for part in ("target", "run", "take", "verdict", "curve")
)
_PRECISION = NumberField(
    "Precision (%)", "The relative error, √EEV, that the worst parameter may have.", "any"
)


def _layout(visit: Visit) -> html.Div:
    opened = _JOB.open(visit.job)
    request = opened.request or CurveRequest(Constraints(30_000.0), target=0.005)
    percent = request.target and round(100 * request.target, 9)
    controls = [
        _PRECISION.box(_TARGET, percent),
        *_FORM.controls(request.constraints, request.parameters, visit),
        mantine.Button("Find the shortest", id=_RUN),
    ]
    return card_grid(
        [
            form_card(controls, KEEPS_TO, _JOB.layout(opened)),
            html.Div(id=_VERDICT),
            figure_card(
                _CURVE,
                "Precision against duration",
                "Each point is a design of its own, scored in simulation; lower is better. "
                "Click a point to make that design the drawing.",
                tools=mantine.Button(
                    "Use the shortest", id=_TAKE, size="compact-xs", disabled=True
                ),
                waiting="Set the precision that you need, then press Find the shortest.",
            ),
        ]
    )


@_JOB.starts(
    Input(_RUN, "n_clicks"),
    State(SETTINGS, "data"),
    State(_FORM.parameters, "value"),
    State(_TARGET, "value"),
    *_FORM.states,
    reuse=True,
    resume=True,
)
def _request(
    _clicks: int, settings: Any, parameters: list[str], percent: Any, *limits: Any
) -> CurveRequest:
    percent = _PRECISION.read(percent)
    target = None if percent is None else percent / 100
    constraints = _FORM.read(*limits, start=False)
    return CurveRequest(constraints, target, tuple(parameters or ()), read_settings(settings))


@_JOB.draws(
    Output(_CURVE, "figure"),
    Output(_VERDICT, "children"),
    Output(_TAKE, "disabled"),
    State(_JOB.revision, "data"),
)
def _draw(_request: CurveRequest, curve: Curve, revision: Any) -> tuple[Figure, Any, bool]:
    if not curve.designs:
        return empty_figure("Searching…"), None, True
    seconds = [design.score.duration_ms / 1000 for design in curve.designs]
    errors = [100 * e if e < math.inf else None for e in map(relative_error, curve.designs)]
    traces = [line(seconds, errors, "Design", theme.ACCENT, mode="lines+markers")]
    if best := curve.shortest:
        at = [best.score.duration_ms / 1000], [100 * relative_error(best)]
        marker = {"size": 12, "color": theme.CONTRAST}
        traces.append(line(*at, "Shortest", mode="markers", marker=marker, meta="decoration"))
    target = curve.target and 100 * curve.target
    if target:
        dotted: Any = {
            "line": {"dash": "dot", "width": 1},
            "meta": "decoration",
            "hoverinfo": "skip",
        }
        traces.append(line([seconds[0], seconds[-1]], [target] * 2, "", theme.NEUTRAL, **dotted))
    drawn = figure(
        traces,
        xaxis=log_axis("Duration (s)", seconds),
        yaxis=log_axis("Worst error, √EEV (%)", [*errors, target]),
        showlegend=False,
    )
    is_done = jobs().status(revision["job"]).state == "done"
    return drawn, notice(verdict(curve)) if is_done else None, curve.shortest is None


@callback(
    Input(_TAKE, "n_clicks"),
    Input(_CURVE, "clickData"),
    State(_JOB.job, "data"),
    prevent_initial_call=True,
)
def _take(_clicks: int, click: Any, job: str) -> None:
    try:
        curve: Curve = jobs().result(job)
    except InputError as error:
        EDITOR.say(str(error), is_refusal=True)
        return
    if ctx.triggered_id == _CURVE:
        wanted_ms = 1000 * click["x"]
        take(min(curve.designs, key=lambda design: abs(design.score.duration_ms - wanted_ms)))
    elif curve.shortest:
        take(curve.shortest)


PANEL = Panel(
    "Shortest", 55, _layout, KIND.name, lambda asked: (asked.constraints.drawing, asked.settings)
)
