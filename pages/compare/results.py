"""The cards of a comparison, which fill in as each protocol is scored."""

from typing import Any

from dash import Input, Output, clientside_callback, html, no_update

from backend.information.scores import Comparison, Score, ScoredProtocol, ScoreRequest
from backend.protocols.library import LIBRARY
from backend.protocols.timeline import play
from components import comparison, information, mantine
from components.alerts import notices
from components.cards import figure_card, graph_height, table_card
from components.figures import empty_figure
from components.frame import card_grid
from components.help import with_help
from components.tables import Cell, Column, data_table, format_percent
from pages.compare.job import AGAINST_TIME, JOB, METHOD
from tasks.saved import is_stored

RANKING, MI, CMI = "compare-ranking", "compare-mi", "compare-cmi"
EEV, CRITERIA, DETAILS = "compare-eev", "compare-criteria", "compare-details"
COURSE, TRACES, CLOSE_UP = "compare-course", "compare-traces", "compare-close-up"
VERDICT, NOTES, SCALE, SHOWN = "compare-verdict", "compare-notes", "compare-scale", "compare-shown"

_FIRST_ROW = "compare-first-row"
_MOST_PARAMETERS_AT_HALF_WIDTH = 10
_ROOT = "√EEV"
_NOT_YET = "No protocol has been scored yet."
_CAVEAT = (
    "The precision method assumes that the model is right, so real errors are larger. "
    "Use it to rank protocols."
)


def layout(request: ScoreRequest, is_coming: bool) -> list[Any]:
    heights = _heights(len(request.protocols))
    waiting = "Computing…" if is_coming else "Press Compare to score the protocols."

    def figure(id: str, title: Any, how_to_read: Any, **options: Any) -> html.Section:
        options.setdefault("height", heights.get(id))
        return figure_card(id, title, how_to_read, waiting=waiting, **options)

    scale = mantine.SegmentedControl(
        id=SCALE,
        data=[_ROOT, "EEV"],
        value="EEV" if request.settings.method == "paper" else _ROOT,
    )
    shown = mantine.Select(
        id=SHOWN, value=None, allowDeselect=True, w=200, **{"aria-label": "Protocol shown"}
    )
    timed = mantine.Switch(
        id=AGAINST_TIME, label="Compute", checked=request.settings.time_points > 0
    )
    ranking = figure(
        RANKING,
        with_help("Ranking", "S4"),
        "Each dot is a parameter; the large one is the weakest. Left is better.",
        span=6,
    )
    mi = figure(MI, information.MI_TITLE, information.HOW_TO_READ_MI, span=6)
    return [
        html.P("Scoring the protocols…" if is_coming else "", id=VERDICT, className="verdict"),
        card_grid([ranking, mi], id=_FIRST_ROW),
        table_card(
            EEV,
            information.EEV_TITLE,
            "What is left unknown of each parameter, ± its sampling error. Lower is better, and "
            "the tint marks weak spots. Click a heading to sort.",
            tools=scale,
        ),
        html.Div(id=NOTES),
        figure(CMI, information.CMI_TITLE, information.HOW_TO_READ_CMI),
        table_card(CRITERIA, "Criteria S1–S4", information.HOW_TO_READ_CRITERIA, span=6),
        figure(
            COURSE,
            "EEV against time",
            "The weakest parameter ± its sampling error, had the recording stopped early. A line "
            "starts once every parameter has some information.",
            height=300,
            tools=timed,
            span=6,
        ),
        figure(TRACES, "Voltage and current", "The reference cell, on shared scales."),
        figure(
            CLOSE_UP,
            "One protocol, close up",
            "A parameter's line falls where the protocol reveals it. Drag to zoom.",
            height=480,
            tools=shown,
        ),
        table_card(DETAILS, "How each was scored", "The size and cost of each score."),
    ]


# The paper's prior is so wide that √EEV no longer reads as a relative error, and its EEV against
# time costs a whole estimate at each point.
clientside_callback(
    f"(method) => method === 'paper' ? ['EEV', false] : ['{_ROOT}', true]",
    Output(SCALE, "value"),
    Output(AGAINST_TIME, "checked"),
    Input(METHOD, "value"),
    prevent_initial_call=True,
)


def _heights(protocols: int, parameters: int = 8) -> dict[str, int]:
    return {
        RANKING: information.mi_height(protocols) + 10,
        MI: information.mi_height(protocols) + 10,
        CMI: information.cmi_height(protocols, parameters),
        TRACES: comparison.traces_height(protocols),
    }


def _scored(result: Comparison) -> list[ScoredProtocol]:
    return [protocol for protocol in result.protocols if protocol]


@JOB.draws(
    Output(VERDICT, "children"),
    Output(RANKING, "figure"),
    Output(MI, "figure"),
    Output(RANKING, "style"),
    Output(MI, "style"),
    Output(EEV, "children"),
    Output(CRITERIA, "children"),
    Output(DETAILS, "children"),
    Output(NOTES, "children"),
    Output(_FIRST_ROW, "className"),
    Input(SCALE, "value"),
)
def _draw_scores(request: ScoreRequest, result: Comparison, scale: str) -> tuple[Any, ...]:
    protocols, root = _scored(result), scale == _ROOT
    height = graph_height(_heights(len(request.protocols))[MI])
    if not protocols:
        return _NOT_YET, empty_figure(), empty_figure(), height, height, *[None] * 4, no_update
    scores = [protocol.score for protocol in protocols]
    names = [score.name for score in scores]
    is_partial = len(protocols) < len(request.protocols)
    is_wide = len(scores[0].parameters) > _MOST_PARAMETERS_AT_HALF_WIDTH
    is_narrower_turned = len(scores) < len(scores[0].parameters)
    so_far = f"Of the {len(protocols)} scored so far: " if is_partial else ""
    return (
        so_far + comparison.verdict(protocols, root),
        comparison.ranking_figure(protocols, root),
        information.mi_heat_map(names, scores),
        height,
        height,
        information.eev_table(
            names, scores, root=root, by_parameter=is_wide and is_narrower_turned
        ),
        information.criteria_table(names, scores),
        _details_table(scores),
        notices([*_reading_notes(request), *_notes(request, scores)]),
        "card-grid one-column" if is_wide else "card-grid",
    )


@JOB.draws(
    Output(CMI, "figure"),
    Output(COURSE, "figure"),
    Output(TRACES, "figure"),
    Output(CMI, "style"),
    Output(TRACES, "style"),
    Input(SCALE, "value"),
)
def _draw_figures(request: ScoreRequest, result: Comparison, scale: str) -> tuple[Any, ...]:
    protocols = _scored(result)
    scores = [protocol.score for protocol in protocols]
    if not protocols:
        heights = _heights(len(request.protocols))
        return *[empty_figure()] * 3, graph_height(heights[CMI]), graph_height(heights[TRACES])
    heights = _heights(len(scores), len(scores[0].parameters))
    return (
        information.cmi_heat_maps([score.name for score in scores], scores),
        comparison.time_course_figure(scores, scale == _ROOT)
        if request.settings.time_points
        else empty_figure("Switch on Compute to see this."),
        comparison.traces_figure(protocols),
        graph_height(heights[CMI]),
        graph_height(heights[TRACES]),
    )


@JOB.draws(
    Output(CLOSE_UP, "figure"),
    Output(SHOWN, "data"),
    Output(SHOWN, "placeholder"),
    Input(SHOWN, "value"),
    Input(SCALE, "value"),
)
def _draw_close_up(
    _request: ScoreRequest, result: Comparison, shown: str | None, scale: str
) -> tuple[Any, ...]:
    protocols = _scored(result)
    if not protocols:
        return empty_figure(), [], ""
    by_name = {protocol.score.name: protocol for protocol in protocols}
    best = comparison.ranked(protocols)[0]
    figure = comparison.protocol_figure(by_name.get(shown or "", best), scale == _ROOT)
    return figure, list(by_name), f"{best.score.name} (the best)"


def _reading_notes(request: ScoreRequest) -> list[str]:
    """What was assumed in reading the user's own protocols. The library's are on their buttons."""
    own = [protocol for protocol in request.protocols if protocol.name not in LIBRARY]
    return [f"{protocol.name}: {protocol.note}" for protocol in own if protocol.note]


def _notes(request: ScoreRequest, scores: list[Score]) -> list[str]:
    """A note that holds for only some of the protocols names them."""
    library = [one for one in request.protocols if one.name in LIBRARY and is_stored(one)]
    on_buttons = {(one.name, sentence) for one in library for sentence in play(one).warnings}
    names_by_note: dict[str, list[str]] = {}
    for score in scores:
        for note in score.notes:
            if (score.name, note) not in on_buttons:
                names_by_note.setdefault(note, []).append(score.name)
    return [
        note if len(names) == len(scores) else f"{', '.join(names)}: {note}"
        for note, names in names_by_note.items()
    ] + [_CAVEAT] * (scores[0].method == "precision")


def _details_table(scores: list[Score]) -> html.Div:
    columns: list[Column | str] = ["Protocol", "Model", "Method", "Duration (s)", "Samples"]
    columns.append("Computing time (s)")
    rows: list[list[Any]] = [
        [one.name, one.model, one.method, one.duration_ms / 1000, one.samples, one.seconds]
        for one in scores
    ]
    if scores[0].variance_explained:
        columns.append(Column("Variance explained", "The share of the currents in the modes."))
        for row, score in zip(rows, scores, strict=True):
            share = sum(score.variance_explained or ())
            row.append(Cell(share, format_percent(share, 4)))
    return data_table(columns, rows, label="How each protocol was scored")
