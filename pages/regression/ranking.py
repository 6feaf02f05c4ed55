"""The view that ranks experiments by what they would add to the measurements."""

from typing import Any

from dash import Input, Output, callback, html
from dash.exceptions import PreventUpdate

from backend.errors import InputError
from backend.regression.ranking import rank_experiments
from components import inference_figures as figures
from components import information
from components.alerts import error_alert, notice
from components.cards import figure_card, graph_height, table_card
from components.figures import empty_figure
from components.loaded_cells import load_cells
from pages.regression.shared import MEASURED, SOURCE, Typed, measurements, planned_errors

MESSAGE, BARS, GAINS = "ranking-message", "ranking-bars", "ranking-gains"
MI, CMI, EEV = "ranking-mi", "ranking-cmi", "ranking-eev"


def cards() -> list[Any]:
    return [
        html.Div(id=MESSAGE),
        figure_card(
            BARS,
            "What each experiment would add",
            "The longest coloured bar is the experiment to do next, given the outputs that have a "
            "value and every output's error.",
            span=6,
        ),
        table_card(GAINS, "Ranking", "Gain in the mean share of variance explained.", span=6),
        figure_card(MI, information.MI_TITLE, information.HOW_TO_READ_MI),
        table_card(EEV, information.EEV_TITLE, information.HOW_TO_READ_EEV),
        figure_card(CMI, information.CMI_TITLE, information.HOW_TO_READ_CMI),
    ]


@callback(
    Output(MESSAGE, "children"),
    Output(BARS, "figure"),
    Output(GAINS, "children"),
    Output(MI, "figure"),
    Output(MI, "style"),
    Output(EEV, "children"),
    Output(CMI, "figure"),
    Output(CMI, "style"),
    Input(SOURCE.ready, "data"),
    Input(MEASURED, "data"),
)
def draw(ready: Any, typed: Typed | None) -> tuple[Any, ...]:
    try:
        cells = load_cells(ready)
        if typed is None:
            raise PreventUpdate
        given = measurements(typed)
        ranking = rank_experiments(cells.data, given, errors=planned_errors(typed))
    except InputError as error:
        blank, height = empty_figure("No ranking"), graph_height(120)
        return error_alert(error), blank, None, blank, height, None, blank, height
    message = None
    if not ranking.additions:
        message = notice("Every output is measured, so no experiment is left to add.")
    elif not given:
        message = notice(f"Taken as measured: {', '.join(ranking.measured.outputs)}.")
    names = figures.plan_names(ranking)
    plans = [ranking.measured, *ranking.additions, ranking.everything]
    results = [plan.information for plan in plans]
    return (
        message,
        figures.ranking_bars(ranking),
        figures.ranking_table(ranking),
        information.mi_heat_map(names, results),
        graph_height(information.mi_height(len(plans))),
        information.eev_table(names, results, by_parameter=True),
        information.cmi_heat_maps(names[:2], results[:2]),
        graph_height(information.cmi_height(2, len(cells.data.parameters))),
    )
