"""Cascade: narrow a population by ranges of its outputs, and watch its parameters follow."""

from typing import Any

import dash
from dash import (
    ClientsideFunction,
    Input,
    Output,
    State,
    callback,
    clientside_callback,
    dcc,
    html,
    no_update,
)
from dash.exceptions import PreventUpdate

from backend.errors import InputError
from backend.regression.cascade import ExtraCells, Stage, applies, shortage
from backend.regression.resampling import ResamplingRequest, resampling_request
from backend.tables import csv_bytes
from components import cascade_figures as figures
from components import mantine
from components.address import from_address, mirror_in_address
from components.alerts import error_alert, notices, warning
from components.cards import figure_card, graph_height, table_card
from components.figures import empty_figure
from components.frame import action_bar, control_group, page_frame, stat, stat_row
from components.help import with_help
from components.histograms import grid_height
from components.jobs import JobWatcher
from components.loaded_cells import load_cells
from components.tables import format_number, format_percent
from pages.cascade import ranges
from pages.cascade.ranges import RANGES, SOURCE, Stored
from tasks.kinds import resampling
from tasks.service import jobs

MORE = JobWatcher("cascade-more", resampling.KIND, in_address=False)

# assets/cascade.js names these two stores as well.
ASKED, ANSWERED = "cascade-asked", "cascade-answered"
SUMMARY, GRID, STEPS = "cascade-summary", "cascade-grid", "cascade-steps"
STAGES, PARAMETERS, FOLLOWED = "cascade-stages", "cascade-parameters", "cascade-followed"
SIMULATE, PREDICT = "cascade-simulate", "cascade-predict"
SAVE, DOWNLOAD = "cascade-save", "cascade-download"

_SIMULATED_CELLS, _PREDICTED_CELLS = 200, 5_000


def layout(**query: Any) -> html.Div:
    opened = SOURCE.open(query, MORE, "more")
    linked = opened.follow_up.request
    followed = list(dict.fromkeys(from_address(query.get("follow"), list[str], [])))
    waiting = "Waiting for cells…"
    more_help = (
        "Both draw from the population's distribution and keep what meets the ranges. Simulate "
        "runs the model. Predict is far quicker, but trusts a quadratic emulator of it."
    )
    return page_frame(
        "Cascade",
        "Keep the cells whose outputs lie in your ranges, and see which parameters that pins down.",
        status=html.Div(
            [
                SOURCE.status(opened),
                html.Div(MORE.layout(opened.follow_up), className="optional-job"),
                dcc.Store(ASKED),
                dcc.Store(ANSWERED),
                dcc.Download(DOWNLOAD),
            ]
        ),
        controls=[
            SOURCE.controls(opened),
            ranges.controls(query, linked.ranges if linked else None),
            control_group(
                "More cells within the ranges", html.P(more_help, className="small-print")
            ),
            action_bar(
                mantine.Button("Simulate more", id=SIMULATE),
                mantine.Button("Predict more", id=PREDICT, variant="default"),
            ),
        ],
        results=[
            html.Div(id=SUMMARY, className="card-grid"),
            figure_card(
                GRID,
                "Parameters of the cells left",
                "A histogram that is narrower than the grey one is a parameter that the ranges "
                "constrain. SD is that of the ln factor.",
                height=grid_height(16, _columns(16)),
                tools=mantine.Button(
                    "Download these cells", id=SAVE, variant="default", size="compact-xs"
                ),
                waiting=waiting,
            ),
            figure_card(
                STEPS,
                "Step by step",
                "Each column adds the next range, so a sudden narrowing names the output that "
                "carries the information.",
                height=grid_height(2, 1),
                waiting=waiting,
                tools=mantine.MultiSelect(
                    id=FOLLOWED,
                    data=followed,
                    value=followed,
                    placeholder="Parameters",
                    maxValues=4,
                    miw=200,
                    **{"aria-label": "Parameters to follow"},
                ),
            ),
            table_card(STAGES, "Stages", "What each range adds to those above it.", span=6),
            table_card(
                PARAMETERS, "Parameters", "Factors, and the SD of their logarithms.", span=6
            ),
        ],
    )


clientside_callback(
    ClientsideFunction("cascade", "ask"),
    Input(SOURCE.ready, "data"),
    Input(RANGES, "data"),
    Input(FOLLOWED, "value"),
    Input(MORE.revision, "data"),
    Input(ANSWERED, "data"),
    State(ASKED, "data"),
)


def _columns(parameters: int) -> int:
    return 3 if parameters in (5, 6, 9) else min(parameters, 4)


def _extra_cells(revision: Any, ready: Any) -> ExtraCells | None:
    """The cells sampled so far, if they have the columns of the cells on show."""
    if not revision:
        return None
    try:
        request, extra = jobs().request(revision["job"]), jobs().result(revision["job"])
    except InputError:
        return None
    cells = load_cells(ready)
    same = request.origin == cells.source.origin and request.outputs == cells.data.outputs
    return extra if same else None


@callback(
    Output(ANSWERED, "data"),
    Output(SUMMARY, "children"),
    Output(GRID, "figure"),
    Output(STEPS, "figure"),
    Output(STAGES, "children"),
    Output(PARAMETERS, "children"),
    Input(ASKED, "data"),
    prevent_initial_call=True,
)
def draw(asked: dict[str, Any]) -> tuple[Any, ...]:
    try:
        cascade = load_cells(asked["ready"]).cascade
        extra, given = _extra_cells(asked["more"], asked["ready"]), ranges.read(asked["ranges"])
        stages = cascade.stages(given, extra)
    except InputError as error:
        blank = empty_figure("Nothing to show: see the message above")
        return asked["number"], error_alert(error), blank, blank, None, None
    data, notes = cascade.data, list(cascade.data.notes)
    if extra and not applies(extra, given):
        notes.append("The extra cells are set aside, since they were sampled in narrower ranges.")
    elif extra and not asked["more"]["live"] and not len(extra.factors):
        notes.append(f"None of {extra.drawn:,} further cells meets these ranges.")
    few = shortage(stages)
    offer = " Widen a range, or sample more within the ranges: Simulate more or Predict more."
    followed = [name for name in asked["followed"] if name in data.parameters]
    summary = [_stats(stages, data.parameters, extra), few and warning(few + offer), notices(notes)]
    grid = figures.parameter_histograms(cascade, stages, _columns(len(data.parameters)))
    steps = figures.stage_histograms(cascade, stages, followed or data.parameters[:1])
    if asked["dragging"]:  # the tables and the rows for downloads follow on release
        del grid["layout"]["meta"], steps["layout"]["meta"]
        return asked["number"], summary, grid, steps, no_update, no_update
    tables = figures.stage_table(cascade, stages), figures.parameter_table(cascade, stages)
    return asked["number"], summary, grid, steps, *tables


def _stats(stages: list[Stage], parameters: tuple[str, ...], extra: ExtraCells | None) -> html.Div:
    first, last = stages[0], stages[-1]
    among = f"of {first.cells:,}"
    if extra and last.extra:
        kind = "simulated" if extra.simulated else "predicted, not simulated,"
        among = f"{last.extra:,} of them {kind} within the ranges"
    narrowest, detail = "–", "too few cells to tell" if last.few else "add a range"
    if not last.few and len(stages) > 1 and last.sd_ln is not None and first.sd_ln is not None:
        ratios = last.sd_ln / first.sd_ln
        narrowest = parameters[int(ratios.argmin())]
        detail = f"{format_percent(float(ratios.min()))} of its spread is left"
    gained = "–" if last.information is None else f"{format_number(last.information, 2)} nat"
    return stat_row(
        [
            stat("Cells left", f"{last.cells:,}", among),
            stat(
                with_help("Information gained", figures.INFORMATION_HELP), gained, "all parameters"
            ),
            stat("Narrowest", narrowest, detail),
        ]
    )


@callback(
    Output(FOLLOWED, "data"),
    Output(FOLLOWED, "value"),
    Output(GRID, "style"),
    Output(STEPS, "style"),
    Input(SOURCE.ready, "data"),
    Input(FOLLOWED, "value"),
)
def follow(ready: Any, chosen: list[str]) -> tuple[Any, ...]:
    try:
        names = load_cells(ready).data.parameters
    except InputError as error:
        raise PreventUpdate from error
    # The paper follows these two.
    usual = sorted(names, key=lambda name: name.casefold() not in ("gna", "gca"))[:2]
    chosen = [name for name in chosen if name in names] or usual
    heights = grid_height(len(names), _columns(len(names))), grid_height(len(chosen), 1)
    return names, chosen, *map(graph_height, heights)


def _more(ready: Any, stored: Stored, revision: Any, *, simulate: bool) -> ResamplingRequest:
    cells = load_cells(ready)
    if simulate and cells.study is None:
        raise InputError(
            "These cells cannot be simulated, since the table's model is not a bundled one. "
            "Predict more instead."
        )
    given = cells.cascade.checked(ranges.read(stored))
    wanted = _SIMULATED_CELLS if simulate else _PREDICTED_CELLS
    shown = _extra_cells(revision, ready)
    if shown and shown.ranges == given and bool(shown.simulated) == simulate:
        wanted = max(wanted, 2 * len(shown.factors))  # asked again, so those were too few
    study = cells.study if simulate else None
    return resampling_request(cells.data, study, given, cells=wanted, origin=cells.source.origin)


_SHOWN = State(SOURCE.ready, "data"), State(RANGES, "data"), State(MORE.revision, "data")


@MORE.starts(Input(SIMULATE, "n_clicks"), *_SHOWN, reuse=True)
def simulate_more(_clicks: int, *shown: Any) -> ResamplingRequest:
    return _more(*shown, simulate=True)


@MORE.starts(Input(PREDICT, "n_clicks"), *_SHOWN, reuse=True)
def predict_more(_clicks: int, *shown: Any) -> ResamplingRequest:
    return _more(*shown, simulate=False)


@callback(
    Output(DOWNLOAD, "data"),
    Input(SAVE, "n_clicks"),
    *_SHOWN,
    prevent_initial_call=True,
)
def save(_clicks: int, ready: Any, stored: Stored, revision: Any) -> Any:
    try:
        cascade, extra = load_cells(ready).cascade, _extra_cells(revision, ready)
        factors, values = cascade.survivors(ranges.read(stored), extra)
        added = cascade.stages(ranges.read(stored), extra)[-1].extra
    except InputError as error:
        raise PreventUpdate from error
    names = cascade.data.parameters + cascade.data.output_names
    kind = "simulated" if extra and extra.simulated else "predicted"
    columns = dict(zip(names, [*factors.T, *values.T], strict=True))
    origins = ["population"] * (len(factors) - added) + [kind] * added
    return dcc.send_bytes(csv_bytes(columns | {"origin": origins}), "ionsight-cascade.csv")


mirror_in_address(
    **SOURCE.address,
    ranges=Input(RANGES, "data"),
    follow=Input(FOLLOWED, "value"),
    more=Input(MORE.job, "data"),
)

dash.register_page(
    __name__, path=resampling.KIND.route, name="Cascade", title="Cascade · ionsight", layout=layout
)
