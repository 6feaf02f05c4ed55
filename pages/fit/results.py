"""The cards of a fit. With many cells, a table of them all, and the chosen one in full."""

from typing import Any

from dash import Input, Output, State, clientside_callback, ctx, dcc, html, no_update
from dash.exceptions import PreventUpdate

from backend.fitting.requests import Failure, FitRequest, Fits
from backend.fitting.results import Fit, finished
from components import fitting, mantine
from components.alerts import notice, notices, warning
from components.cards import figure_card, table_card
from components.figures import empty_figure
from components.frame import stat_row
from pages.fit import taking_home
from pages.fit.experiments import FITTED
from pages.fit.job import JOB, SHOWN, shown_fit

TRACE, PREDICTION = "fit-trace", "fit-prediction"
HEADLINES, NOTES, PARAMETERS, CELLS = "fit-headlines", "fit-notes", "fit-parameters", "fit-cells"
FRACTIONS, TIME_CONSTANTS = "fit-fractions", "fit-time-constants"

_MANY, _PREDICTED, _CAUTIONS = "fit-many", "fit-predicted", "fit-cautions"
_NOT_FITTED = "There is no fit to show."
_SIMULATED = "This recording is simulated: the hERG model plus noise. Upload your own to fit it."
_MOST_FAILURES_SHOWN = 5

# A figure also reports its size. Sent to the server, that would displace a drawing on its way.
_VIEW_OF_ZOOM = """(change) => {
    if (change?.["xaxis.autorange"]) return [];
    const ends = [0, 1].map((end) => change?.[`xaxis.range[${end}]`]);
    return ends.includes(undefined) ? dash_clientside.no_update : ends;
}"""


def _view(id: str) -> str:
    return f"{id}-view"


def layout(is_coming: bool) -> list[Any]:
    def figure(id: str, title: str, how_to_read: str, **options: Any) -> html.Section:
        waiting = "Fitting…" if is_coming else "Press Fit to start."
        return figure_card(id, title, how_to_read, waiting=waiting, **options)

    shown = mantine.Select(id=SHOWN, searchable=True, w=240, **{"aria-label": "Cell shown"})
    cells = table_card(
        CELLS,
        "All cells",
        "A value with a question mark is not determined. Choose a cell to see it in full below.",
        tools=shown,
    )
    prediction = figure(
        PREDICTION,
        "Prediction",
        "The fitted model against a recording that it never saw: the real test of a model.",
        height=380,
    )
    return [
        html.Div(cells, id=_MANY, hidden=True),
        html.Div(id=_CAUTIONS),
        stat_row([], id=HEADLINES),
        html.Div(id=NOTES),
        figure(
            TRACE,
            "Recording and fit",
            "Voltage, current and residuals. A right model leaves only noise in the residuals. "
            "Drag to zoom, down to single samples.",
            height=380,
        ),
        table_card(
            PARAMETERS,
            "Parameters",
            "The intervals allow for correlated residuals, so a misfit widens them.",
            span=7,
        ),
        taking_home.layout(),
        figure(
            FRACTIONS,
            "Activation and steady states",
            "Where each gate or state of the fitted model settles at each voltage.",
            span=6,
        ),
        figure(TIME_CONSTANTS, "Time constants", "How long they take to settle there.", span=6),
        html.Div(prediction, id=_PREDICTED, hidden=True),
        *(dcc.Store(_view(id)) for id in (TRACE, PREDICTION)),
    ]


@JOB.draws(
    Output(_MANY, "hidden"),
    Output(CELLS, "children"),
    Output(SHOWN, "data"),
    Output(SHOWN, "value"),
    Output(_CAUTIONS, "children"),
    State(SHOWN, "value"),
)
def _list_cells(request: FitRequest, result: Fits, shown: str | None) -> tuple[Any, ...]:
    cells = finished(request, result)
    options = [
        {"value": str(index), "label": cell.name}
        for index, cell in enumerate(cells)
        if isinstance(cell, Fit)
    ]
    values = [option["value"] for option in options]
    reasons = [cell.reason for cell in cells if isinstance(cell, Failure)]
    if len(reasons) > _MOST_FAILURES_SHOWN:
        more = len(reasons) - _MOST_FAILURES_SHOWN
        reasons[-more:] = [f"{more} more were not fitted; the table's download says why."]
    label = notice(_SIMULATED) if all(map(FITTED.is_example, request.fitted.recordings)) else None
    return (
        len(cells) == 1,
        fitting.cells_table([cell for cell in cells if cell]),
        options,
        no_update if shown in values or not values else values[0],
        warning([html.P(reason) for reason in reasons]) if reasons else label,
    )


def _nothing() -> tuple[Any, ...]:
    return [], None, None, empty_figure(_NOT_FITTED), empty_figure(_NOT_FITTED), True


@JOB.draws(
    Output(HEADLINES, "children"),
    Output(NOTES, "children"),
    Output(PARAMETERS, "children"),
    Output(FRACTIONS, "figure"),
    Output(TIME_CONSTANTS, "figure"),
    Output(_PREDICTED, "hidden"),
    Input(SHOWN, "value"),
    State(JOB.revision, "data"),
    without_result=_nothing,
)
def _describe(request: FitRequest, result: Fits, shown: str | None, revision: Any) -> Any:
    fit = _to_draw(request, result, shown, revision)
    if fit is None:
        return _nothing()
    curves = fit.curves()
    return (
        fitting.headlines(fit),
        notices(fit.notes),
        fitting.parameter_table(fit),
        fitting.fractions_figure(curves),
        fitting.time_constants_figure(curves),
        fit.predicted_rmse is None,
    )


def _to_draw(request: FitRequest, result: Fits, shown: str | None, revision: Any) -> Fit | None:
    """While a new fit is on its way, the last one stays in view."""
    fit = shown_fit(request, result, shown)
    if fit is None and revision["live"]:
        raise PreventUpdate
    return fit


def _draw_traces(id: str, predicted: bool) -> None:
    clientside_callback(_VIEW_OF_ZOOM, Output(_view(id), "data"), Input(id, "relayoutData"))

    @JOB.draws(
        Output(id, "figure"),
        Input(SHOWN, "value"),
        Input(_view(id), "data"),
        State(JOB.revision, "data"),
        without_result=lambda: empty_figure(_NOT_FITTED),
    )
    def draw(request: FitRequest, result: Fits, shown: str | None, view: Any, revision: Any) -> Any:
        fit = _to_draw(request, result, shown, revision)
        if fit is None or (predicted and fit.predicted_rmse is None):
            return empty_figure(_NOT_FITTED)
        name = "Prediction" if predicted else "Fit"
        view_ms = view if list(ctx.triggered_prop_ids.values()) == [_view(id)] else None
        key = f"{revision['job']} {revision['revision']} {shown}"
        return fitting.trace_figure(fit.trace(predicted), fit.unit, name, view_ms, key)


_draw_traces(TRACE, predicted=False)
_draw_traces(PREDICTION, predicted=True)
