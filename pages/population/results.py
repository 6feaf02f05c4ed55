"""The beats, histograms and failures of a population, drawn as its batches arrive."""

from typing import Any

from dash import Input, Output, State, callback, dcc, html
from dash.exceptions import PreventUpdate

from backend.cells.population import columns
from backend.cells.study import OK, Population, PopulationRequest
from backend.errors import InputError
from backend.tables import csv_bytes
from components import mantine
from components import population_figures as figures
from components.cards import figure_card, graph_height, table_card
from components.figures import empty_figure
from components.frame import stat, stat_row
from components.histograms import grid_height
from components.jobs import JobWatcher
from components.tables import data_table, format_percent
from tasks.kinds.population import KIND
from tasks.service import jobs

JOB = JobWatcher("population", KIND)

STATS, VOLTAGE, CALCIUM = "population-stats", "population-voltage", "population-calcium"
EXPERIMENT, HISTOGRAMS = "population-shown-experiment", "population-histograms"
FAILURES, LEGEND = "population-failures", "population-legend"
SAVE, DOWNLOAD, DRAWN = "population-save", "population-download", "population-beats-drawn"

_FAILURES_CARD = "population-failures-card"
_COLUMNS = 5


def cards() -> list[Any]:
    waiting = "Waiting for the first cells…"
    experiments = mantine.Select(id=EXPERIMENT, w=100, **{"aria-label": "Experiment to show"})
    failures = table_card(
        FAILURES,
        "Failed cells",
        "They keep their rows, but regression leaves them out, which biases it against "
        "factors like theirs.",
    )
    return [
        html.Div(id=STATS),
        figure_card(
            VOLTAGE,
            "Action potentials",
            "Each line is the measured beat of one cell, from a sample of them.",
            span=6,
            height=236,
            tools=experiments,
            waiting=waiting,
        ),
        figure_card(
            CALCIUM,
            "Calcium transients",
            "Cells with like action potentials can differ widely here.",
            span=6,
            height=236,
            waiting=waiting,
        ),
        figure_card(
            HISTOGRAMS,
            "Outputs",
            "How each output is spread over the cells that gave it, with its median on the right.",
            waiting=waiting,
            tools=mantine.Button(
                "Download every cell", id=SAVE, variant="default", size="compact-xs"
            ),
        ),
        html.Div(failures, id=_FAILURES_CARD, hidden=True),
        table_card(LEGEND, "What the outputs are", "The definitions are ours, not the paper's."),
        html.Div([dcc.Download(DOWNLOAD), dcc.Store(DRAWN)], hidden=True),
    ]


@JOB.draws(
    Output(STATS, "children"),
    Output(HISTOGRAMS, "figure"),
    Output(HISTOGRAMS, "style"),
    Output(FAILURES, "children"),
    Output(_FAILURES_CARD, "hidden"),
    Output(LEGEND, "children"),
    State(JOB.job, "data"),
)
def draw_outputs(request: PopulationRequest, cells: Population, job: str) -> tuple[Any, ...]:
    done = len(cells.statuses)
    origin = f"seed {request.seed}" if request.scales is None else "with given factors"
    failed = done - cells.statuses.count(OK)
    onwards: list[Any] = [
        dcc.Link("Regression", href=f"/regression?job={job}"),
        " · ",
        dcc.Link("Cascade", href=f"/cascade?job={job}"),
    ]
    stats = [
        stat("Cells", f"{done:,}", f"of {request.size:,}, {origin}"),
        stat("Failed", f"{failed:,}", format_percent(failed / done) if failed else "none"),
        stat("Outputs", str(len(cells.outputs)), f"from {len(cells.parameters)} parameters"),
        stat("Analyse these cells", html.Span(onwards, className="onward-links")),
    ]
    header = ["Output", "Experiment", "Unit", "Meaning"]
    legend = [[one.name, one.experiment, one.unit, one.description] for one in cells.outputs]
    return (
        stat_row(stats),
        figures.output_histograms(cells, _COLUMNS) if done else empty_figure("No cell yet"),
        graph_height(grid_height(len(cells.outputs), _COLUMNS) - 30),
        figures.failure_table(cells) if failed else None,
        not failed,
        data_table(header, legend, label="Outputs", max_height=240),
    )


@JOB.draws(
    Output(VOLTAGE, "figure"),
    Output(CALCIUM, "figure"),
    Output(EXPERIMENT, "data"),
    Output(EXPERIMENT, "value"),
    Output(DRAWN, "data"),
    Input(EXPERIMENT, "value"),
    State(JOB.revision, "data"),
    State(DRAWN, "data"),
)
def draw_beats(
    _request: Any, cells: Population, chosen: str | None, revision: Any, drawn: Any
) -> tuple[Any, ...]:
    traced = {trace.experiment for trace in cells.traces}
    names = [one.name for one in cells.study.experiments or () if one.name in traced]
    shown = chosen if chosen in names else next(iter(names), None)
    traces = [trace for trace in cells.traces if trace.experiment == shown]
    # Only the first batches bring traces, and these figures are the page's heaviest.
    key = [revision["job"], shown, len(traces)]
    if key == drawn:
        raise PreventUpdate
    beats = figures.beat_plot(traces, "voltage"), figures.beat_plot(traces, "calcium")
    return *beats, names, shown, key


@callback(
    Output(DOWNLOAD, "data"),
    Input(SAVE, "n_clicks"),
    State(JOB.job, "data"),
    prevent_initial_call=True,
)
def save(_clicks: int, job: str | None) -> Any:
    try:
        table = columns(jobs().result(job or ""))
    except InputError as error:
        raise PreventUpdate from error
    return dcc.send_bytes(csv_bytes(table), "ionsight-population.csv")
