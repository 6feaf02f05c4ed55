"""The tab that checks the drawing's predicted precision by fits to simulated recordings."""

from typing import Any

from dash import Input, Output, State, html

from backend.protocols.library import LIBRARY
from backend.search.check import DEFAULT_CELLS, REPEATS, Check, CheckRequest, Checks, verdict
from backend.tables.typed import typed_whole_number
from components import mantine, theme
from components.alerts import notices
from components.cards import figure_card, table_card
from components.figures import Figure, Trace, empty_figure, figure, log_axis, plain
from components.frame import card_grid
from components.inputs import number_input
from components.jobs import JobWatcher
from components.tables import Cell, Column, data_table, format_percent
from pages.designer.designing import form_card
from pages.designer.panels import Panel
from pages.designer.state import EDITOR, SETTINGS, Visit, read_settings
from tasks.kinds.check import KIND
from tasks.saved import named_protocol, saved_names

_NAME = "designer-check"
_JOB = JobWatcher(_NAME, KIND)
_OTHERS, _CELLS, _RUN, _VERDICT, _SCATTER, _TABLE = (
    f"{_NAME}-{part}" for part in ("others", "cells", "run", "verdict", "scatter", "table")
)
_NOTE = (
    f"Each cell is new, is recorded {REPEATS} times with noise, and is fitted from the prior. "
    "The model is right here, so real errors will be larger."
)
_MOST_OTHERS = 3


def _layout(visit: Visit) -> html.Div:
    opened = _JOB.open(visit.job)
    request, names = opened.request, [*LIBRARY, *saved_names()]
    others = [protocol.name for protocol in request.protocols[1:]] if request else ["pr7"]
    beside = mantine.MultiSelect(
        id=_OTHERS,
        label="Beside",
        data=names,
        value=[name for name in others if name in names],
        maxValues=_MOST_OTHERS,
        size="xs",
    )
    controls = [
        html.Div(beside, className="wide"),
        number_input(
            _CELLS,
            "Cells",
            request.cells if request else DEFAULT_CELLS,
        ),
        mantine.Button("Check the drawing", id=_RUN),
    ]
    return card_grid(
        [
            form_card(controls, _NOTE, _JOB.layout(opened)),
            html.Div(id=_VERDICT),
            figure_card(
                _SCATTER,
                "Scatter of the fits",
                "Dots are the scatter of simulated fits around the truth, with two standard "
                "errors. Bars are the prediction. They should agree; lower is better.",
                waiting="Press Check the drawing.",
            ),
            table_card(
                _TABLE, "Scatter and prediction", "A ratio near 1 bears the prediction out."
            ),
        ]
    )


@_JOB.starts(
    Input(_RUN, "n_clicks"),
    State(EDITOR.drawing, "data"),
    State(SETTINGS, "data"),
    State(_OTHERS, "value"),
    State(_CELLS, "value"),
    reuse=True,
    resume=True,
)
def _request(_clicks: int, data: Any, settings: Any, others: list[str], cells: Any) -> CheckRequest:
    protocols = EDITOR.read(data).protocol, *map(named_protocol, others or ())
    return CheckRequest(protocols, read_settings(settings), typed_whole_number(cells, "Cells"))


@_JOB.draws(Output(_SCATTER, "figure"), Output(_TABLE, "children"), Output(_VERDICT, "children"))
def _draw(request: CheckRequest, result: Checks) -> tuple[Figure, Any, Any]:
    checks = result.protocols
    if len(checks) < len(request.protocols):
        return empty_figure("Fitting…"), None, None
    return _scatter(checks), _table(checks), notices([verdict(checks), *result.notes])


def _scatter(checks: tuple[Check, ...]) -> Figure:
    parameters = checks[0].parameters
    traces: list[Trace] = []
    for index, check in enumerate(checks):
        colour, name = theme.series_colour(index), plain(check.name)
        places = [n + 0.18 * (index - (len(checks) - 1) / 2) for n in range(len(parameters))]
        shared: Trace = {
            "type": "scatter",
            "mode": "markers",
            "x": places,
            "legendgroup": str(index),
        }
        shared |= {"text": list(map(plain, parameters)), "hovertemplate": "%{text}: %{y:.3g}%"}
        bar = {"symbol": "line-ew", "size": 20, "line": {"width": 2, "color": colour}}
        errors = {"array": _percent(check.observed_error, 2), "color": colour, "thickness": 1}
        traces += [
            shared | {"y": _percent(check.predicted), "name": f"{name}, predicted", "marker": bar},
            shared
            | {
                "y": _percent(check.observed),
                "name": f"{name}, fitted",
                "error_y": errors | {"width": 0},
            }
            | {"marker": {"size": 8, "color": colour}},
        ]
    rows = [
        [check.name, *row]
        for check in checks
        for row in zip(
            parameters, check.predicted, check.observed, check.observed_error, strict=True
        )
    ]
    ticks = {"tickvals": list(range(len(parameters))), "ticktext": list(map(plain, parameters))}
    return figure(
        traces,
        x="Parameter",
        csv=[["protocol", "parameter", "predicted_sd", "observed_sd", "observed_error"], *rows],
        xaxis=ticks | {"showgrid": False, "zeroline": False},
        yaxis=log_axis("Relative error (%)", (y for trace in traces for y in trace["y"])),
        showlegend=True,
    )


def _percent(fractions: tuple[float, ...], times: int = 1) -> list[float]:
    return [100 * times * fraction for fraction in fractions]


def _table(checks: tuple[Check, ...]) -> html.Div:
    columns: list[Column | str] = ["Parameter"]
    rows: list[list[Cell | str]] = [[name] for name in checks[0].parameters]
    for check in checks:
        columns += [check.name, Column("Ratio", f"{check.name}: the scatter over the prediction.")]
        for row, predicted, observed in zip(rows, check.predicted, check.observed, strict=True):
            detail, ratio = f"predicted {format_percent(predicted)}", observed / predicted
            row += [
                Cell(observed, format_percent(observed), detail=detail),
                Cell(ratio, f"{ratio:.2f}"),
            ]
    return data_table(columns, rows, label="Scatter and prediction")


PANEL = Panel("Check", 60, _layout, KIND.name, lambda asked: (asked.protocols[0], asked.settings))
