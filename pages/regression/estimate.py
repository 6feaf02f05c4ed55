"""The view that estimates one cell's parameters from its measurements."""

from typing import Any, get_args

from dash import Input, Output, State, callback, html
from dash.exceptions import PreventUpdate

from backend.errors import InputError
from backend.regression import refit
from backend.regression.inverse import Inference, Method, infer
from backend.regression.refit import Refit, RefitRequest
from components import inference_figures as figures
from components import mantine
from components.alerts import error_alert, notice, warning
from components.cards import figure_card, table_card
from components.figures import empty_figure
from components.frame import stat, stat_row
from components.grids import ROWS
from components.help import help_tip
from components.loaded_cells import Cells, load_cells
from components.population_figures import beat_plot
from components.tables import format_number, format_percent
from pages.regression import measuring
from pages.regression.shared import MEASURED, REFIT, SOURCE, Typed, measurements
from tasks.service import jobs

METHOD, LEVEL, REFIT_BUTTON = "estimate-method", "estimate-level", "estimate-refit"
SUMMARY, INTERVALS, ESTIMATES = "estimate-summary", "estimate-intervals", "estimate-table"
AGREEMENT, VOLTAGE, CALCIUM = "estimate-agreement", "estimate-voltage", "estimate-calcium"

_LEVELS = ("0.5", "0.8", "0.9", "0.95", "0.99")
_NO_MODEL = "These cells cannot be simulated, since the table's model is not a bundled one."
_INPUTS = (
    Input(SOURCE.ready, "data"),
    Input(MEASURED, "data"),
    Input(METHOD, "value"),
    Input(LEVEL, "value"),
    Input(REFIT.revision, "data"),
)


def toolbar(query: dict[str, Any], linked: RefitRequest | None) -> list[Any]:
    method = query.get("method", linked and linked.start.method)
    level = query.get("level", linked and f"{linked.start.level:g}")
    explanation = (
        "Linear is the paper's reverse regression, with your errors taken into account. "
        "Nonlinear inverts a quadratic model of the population. A refit starts from the chosen "
        "one, and searches on the model itself."
    )
    return [
        help_tip(explanation),
        mantine.Select(
            id=METHOD,
            data=[{"value": way, "label": figures.METHOD_NAMES[way]} for way in get_args(Method)],
            value=method if method in get_args(Method) else "nonlinear",
            w=116,
            **{"aria-label": "Inverse"},
        ),
        mantine.Select(
            id=LEVEL,
            data=[{"value": one, "label": f"{float(one):.0%} intervals"} for one in _LEVELS],
            value=level if level in _LEVELS else "0.9",
            w=136,
            **{"aria-label": "Level of the intervals"},
        ),
        mantine.Button("Refit by simulation", id=REFIT_BUTTON),
    ]


def cards() -> list[Any]:
    return [
        html.Div(id=SUMMARY, className="card-grid"),
        figure_card(
            INTERVALS,
            "Estimated parameters",
            "Each line is an interval. One as long as the grey bar behind it, which is the "
            "population's, means that the measurements say nothing about that parameter.",
            height=260,
        ),
        table_card(
            ESTIMATES, "Factors and intervals", "By the chosen inverse, or by the refit.", span=6
        ),
        table_card(
            AGREEMENT,
            "The estimate, simulated",
            "The model with these factors should match within your errors.",
            span=6,
        ),
        figure_card(
            VOLTAGE, "Its action potential", "The last beat of the first experiment.", span=6
        ),
        figure_card(CALCIUM, "Its calcium transient", "The same beat.", span=6),
    ]


def _inferred(cells: Cells, typed: Typed | None, method: Method, level: str) -> Inference:
    if typed is None:
        raise PreventUpdate
    given = measurements(typed)
    return infer(cells.data, given, method=method, level=float(level))


def _refit_request(cells: Cells, typed: Typed, start: Inference, steps: int) -> RefitRequest:
    if cells.study is None:
        raise InputError(_NO_MODEL)
    return refit.refit_request(
        cells.data, cells.study, measurements(typed), start, steps=steps, origin=cells.source.origin
    )


def _refitted(revision: Any, typed: Typed, level: str) -> Refit | None:
    """The refit so far, unless the measurements have changed since it began."""
    if not revision:
        return None
    try:
        request, result = jobs().request(revision["job"]), jobs().result(revision["job"])
    except InputError:
        return None
    same = request.measurements == measurements(typed)
    return result if same and request.start.level == float(level) else None


@REFIT.starts(
    Input(REFIT_BUTTON, "n_clicks"),
    State(SOURCE.ready, "data"),
    State(measuring.GRID, ROWS),  # the click may itself end an edit, ahead of the store
    State(METHOD, "value"),
    State(LEVEL, "value"),
    reuse=True,
)
def start_refit(_clicks: int, ready: Any, rows: str, method: Method, level: str) -> RefitRequest:
    cells, typed = load_cells(ready), measuring.read(rows)
    return _refit_request(cells, typed, _inferred(cells, typed, method, level), refit.MOST_STEPS)


@callback(
    Output(SUMMARY, "children"),
    Output(INTERVALS, "figure"),
    Output(ESTIMATES, "children"),
    *_INPUTS,
)
def draw_estimates(
    ready: Any, typed: Typed, method: Method, level: str, revision: Any
) -> tuple[Any, ...]:
    try:
        cells = load_cells(ready)
        results = {way: _inferred(cells, typed, way, level) for way in get_args(Method)}
        refitted = _refitted(revision, typed, level)
    except InputError as error:
        alert = notice(str(error)) if typed == [] else error_alert(error)
        return alert, empty_figure("No estimate"), None
    shown = refitted.inference if refitted else results[method]
    alerts = [warning([html.P(sentence) for sentence in shown.warnings])] if shown.warnings else []
    if [tuple(row) for row in typed] == measuring.example(cells.data):
        alerts.append(
            notice("These measurements are one of the population's cells. Type your own.")
        )
    together = [*results.values(), *([shown] if refitted else [])]
    return (
        [_stats(shown, refitted), *alerts],
        figures.interval_plot(cells.data, together),
        figures.estimate_table(shown),
    )


def _stats(result: Inference, refitted: Refit | None) -> html.Div:
    verdicts = [estimate.verdict for estimate in result.estimates]
    explained = sum(estimate.explained for estimate in result.estimates) / len(verdicts)
    effort = f"{refitted.simulations} cells simulated" if refitted else "inverse"
    distance = (
        f"distance {format_number(result.distance, 2)}; "
        f"farthest cell {format_number(result.largest_distance, 2)}"
    )
    return stat_row(
        [
            stat(
                "Constrained",
                f"{verdicts.count('constrained')} of {len(verdicts)}",
                f"{verdicts.count('not constrained')} not constrained at all",
            ),
            stat("Variance explained", format_percent(explained), "mean over parameters"),
            stat("In the population?", "Outside" if result.outside else "Inside", distance),
            stat("Method", figures.METHOD_NAMES[result.method], effort),
        ]
    )


@callback(
    Output(AGREEMENT, "children"), Output(VOLTAGE, "figure"), Output(CALCIUM, "figure"), *_INPUTS
)
def draw_simulation(
    ready: Any, typed: Typed, method: Method, level: str, revision: Any
) -> tuple[Any, ...]:
    """One cell is too short a run to queue, unless its experiments are long."""
    try:
        cells = load_cells(ready)
        start = _inferred(cells, typed, method, level)
        result = _refitted(revision, typed, level)
    except InputError:
        return None, *[empty_figure("No estimate")] * 2
    try:
        if result is None:
            request = _refit_request(cells, typed, start, steps=0)
            if not request.simulator.quick:
                raise InputError("These experiments are long, so only a refit simulates them.")
            result = refit.run_here(request)
    except InputError as error:
        return [notice(str(error)), figures.agreement_table(start)], *[
            empty_figure("Not simulated")
        ] * 2
    beat = result.traces[:1]
    return (
        figures.agreement_table(result.inference),
        beat_plot(beat, "voltage"),
        beat_plot(beat, "calcium"),
    )
