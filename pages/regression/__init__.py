"""Regression: forward and reverse fits, a cell's parameters, and the experiment to do next."""

from typing import Any

import dash
from dash import Input, Output, callback, html

from components import mantine
from components.address import mirror_in_address
from components.frame import card_grid, page_frame
from pages.regression import estimate, fits, measuring, ranking
from pages.regression.shared import MEASURED, REFIT, ROUTE, SOURCE

VIEW, CARDS = "regression-view", "regression-cards"
FIT_CONTROLS, CELL_CONTROLS = "regression-fit-controls", "regression-cell-controls"
TOOLBAR, REFIT_STATUS = "regression-toolbar", "regression-refit-status"

_VIEWS = {
    "fits": ("Forward and reverse", fits.cards),
    "estimate": ("Estimate a cell", estimate.cards),
    "ranking": ("Next experiment", ranking.cards),
}


def layout(**query: Any) -> html.Div:
    opened = SOURCE.open(query, REFIT, "refit")
    refit = opened.follow_up.request
    view = str(query.get("view"))
    if view not in _VIEWS:
        view = "estimate" if refit else "fits"
    views = mantine.SegmentedControl(
        id=VIEW,
        data=[{"value": key, "label": label} for key, (label, _) in _VIEWS.items()],
        value=view,
        size="sm",
        className="view-switch",
        **{"aria-label": "View"},
    )
    return page_frame(
        "Regression",
        "How parameters shape a cell's outputs, and which outputs give the parameters back.",
        status=SOURCE.status(opened),
        controls=[
            SOURCE.controls(opened),
            html.Div(fits.controls(query), id=FIT_CONTROLS, hidden=view != "fits"),
            html.Div(
                measuring.controls(query, refit),
                id=CELL_CONTROLS,
                hidden=view == "fits",
            ),
        ],
        results=[
            html.Div(
                [
                    views,
                    html.Div(estimate.toolbar(query, refit), id=TOOLBAR, hidden=view != "estimate"),
                ],
                className="view-bar",
            ),
            html.Div(
                REFIT.layout(opened.follow_up),
                id=REFIT_STATUS,
                className="optional-job",
                hidden=view != "estimate",
            ),
            card_grid(_VIEWS[view][1](), id=CARDS),
        ],
    )


@callback(
    Output(CARDS, "children"),
    Output(FIT_CONTROLS, "hidden"),
    Output(CELL_CONTROLS, "hidden"),
    Output(TOOLBAR, "hidden"),
    Output(REFIT_STATUS, "hidden"),
    Input(VIEW, "value"),
    prevent_initial_call=True,
)
def show_view(view: str) -> tuple[Any, ...]:
    """Only the cards on show exist, so only their callbacks run."""
    return _VIEWS[view][1](), view != "fits", view == "fits", *[view != "estimate"] * 2


mirror_in_address(
    **SOURCE.address,
    view=Input(VIEW, "value"),
    r2=Input(fits.SCORE, "value"),
    parameters=Input(fits.PARAMETERS, "value"),
    outputs=Input(fits.OUTPUTS, "value"),
    measured=Input(MEASURED, "data"),
    method=Input(estimate.METHOD, "value"),
    level=Input(estimate.LEVEL, "value"),
    refit=Input(REFIT.job, "data"),
)

dash.register_page(
    __name__, path=ROUTE, name="Regression", title="Regression · ionsight", layout=layout
)
