"""The tab that searches for the best protocol."""

import math
from typing import Any

from dash import Input, Output, State, callback, html
from msgspec.structs import replace

from backend.errors import InputError
from backend.search.requests import DEFAULT_SECONDS, Constraints, Design, Goal, SearchRequest
from backend.tables.typed import typed_number
from components import mantine, theme
from components.cards import figure_card
from components.figures import Figure, empty_figure, figure, line
from components.frame import card_grid, stat, stat_row
from components.help import with_help
from components.inputs import METHODS, SEED, number_input, select
from components.jobs import JobWatcher
from components.tables import format_number, format_percent
from pages.designer.designing import KEEPS_TO, ConstraintsForm, design_figure, form_card, take
from pages.designer.panels import Panel
from pages.designer.state import EDITOR, SETTINGS, Visit, read_settings
from tasks.kinds.search import KIND
from tasks.service import jobs

_NAME = "designer-optimise"
_JOB, _FORM = JobWatcher(_NAME, KIND), ConstraintsForm(_NAME, "Duration (ms)")
_GOAL, _METHOD, _START, _SECONDS, _SEED = (
    f"{_NAME}-{part}" for part in ("goal", "method", "start", "seconds", "seed")
)
_RUN, _TAKE, _STATS, _BEST, _HISTORY = (
    f"{_NAME}-{part}" for part in ("run", "take", "stats", "best", "history")
)
_GOALS = {"s4": "S4: worst", "s1": "S1: mean", "s2": "S2: even", "s3": "S3: mean and even"}
_GOAL_HELP = (
    "S4 pins down the worst parameter as well as possible, S1 the average one, and S3 both. "
    "S2 asks only that all are known equally well, or equally badly."
)
_STARTS = {"nothing": "Nothing", "drawing": "The drawing"}
_TIME_LABEL = "Search for (s)"


def _layout(visit: Visit) -> html.Div:
    opened = _JOB.open(visit.job)
    request = opened.request or SearchRequest(Constraints(8000.0))
    controls = [
        *_FORM.controls(request.constraints, request.goal.parameters, visit),
        select(_GOAL, with_help("Goal", _GOAL_HELP), _GOALS, request.goal.criterion),
        select(_METHOD, "Method", METHODS, request.settings.method),
        select(_START, "Start from", _STARTS, "drawing" if request.from_drawing else "nothing"),
        number_input(_SECONDS, _TIME_LABEL, request.seconds or DEFAULT_SECONDS),
        SEED.box(_SEED, request.settings.seed),
        mantine.Button("Optimise", id=_RUN),
    ]
    note = f"{KEEPS_TO} Cancel stops the search, and keeps its best design."
    return card_grid(
        [
            form_card(controls, note, _JOB.layout(opened)),
            stat_row([], id=_STATS),
            figure_card(
                _BEST,
                "Best protocol",
                "The best found so far, already on the rig's grid of times and voltages. Shaded "
                "parts are the frame and any locked segments.",
                span=8,
                height=230,
                tools=mantine.Button("Use this design", id=_TAKE, size="compact-xs", disabled=True),
                waiting="Set the limits, then press Optimise.",
            ),
            figure_card(
                _HISTORY,
                "Progress",
                "On the search's own cells. Once it levels off, more time gains little.",
                span=4,
                height=230,
                waiting="",
            ),
        ]
    )


@_JOB.starts(
    Input(_RUN, "n_clicks"),
    State(SETTINGS, "data"),
    *(State(id, "value") for id in (_FORM.parameters, _GOAL, _METHOD, _START, _SECONDS, _SEED)),
    *_FORM.states,
)
def _request(_clicks: int, settings: Any, parameters: list[str], *values: Any) -> SearchRequest:
    criterion, method, start, seconds, seed, *limits = values
    return SearchRequest(
        _FORM.read(*limits, start=start == "drawing"),
        Goal(criterion, tuple(parameters or ())),
        replace(read_settings(settings), method=method, seed=SEED.read(seed)),
        from_drawing=start == "drawing",
        seconds=typed_number(seconds, _TIME_LABEL),
    )


@_JOB.draws(
    Output(_STATS, "children"),
    Output(_BEST, "figure"),
    Output(_HISTORY, "figure"),
    Output(_TAKE, "disabled"),
    without_result=lambda: ([], empty_figure("No design yet."), empty_figure(), True),
)
def _draw(request: SearchRequest, design: Design) -> tuple[list[Any], Figure, Figure, bool]:
    goal, score = request.goal, design.score
    name = goal.criterion.upper()
    segments = len(design.protocol.families[0].segments)
    over = ", ".join(goal.parameters) or "all parameters"
    worst = score.s4 and math.sqrt(score.s4)
    stats = [
        stat(f"{name}, in simulation", format_number(design.value), f"{score.method}, {over}"),
        stat("Worst error, √EEV", format_percent(worst, 3), f"{score.samples:,} fresh cells"),
        stat("Segments", segments, f"in {score.duration_ms / 1000:g} s"),
        stat("Restarts", f"{design.restarts:,}", f"in {design.seconds:.0f} s"),
    ]
    restarts = [*(milestone.restarts for milestone in design.history), design.restarts]
    values = [milestone.value for milestone in (*design.history, design.history[-1])]
    if goal.criterion == "s4":
        name, values = "√S4 (%)", [100 * math.sqrt(value) for value in values]
    else:
        name += " (nat)"
    trace = line(restarts, values, name, theme.ACCENT, line={"shape": "hv"})
    history = figure([trace], x="Restarts", y=name, xaxis={"rangemode": "tozero"}, showlegend=False)
    return stats, design_figure(design), history, False


@callback(Input(_TAKE, "n_clicks"), State(_JOB.job, "data"), prevent_initial_call=True)
def _take(_clicks: int, job: str) -> None:
    try:
        take(jobs().result(job))
    except InputError as error:
        EDITOR.say(str(error), is_refusal=True)


PANEL = Panel(
    "Optimise", 50, _layout, KIND.name, lambda asked: (asked.constraints.drawing, asked.settings)
)
