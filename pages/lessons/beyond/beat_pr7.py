"""Beat Pr7 by hand, then let the optimiser try."""

import math
from typing import Any

from dash import Input, Output, callback, html
from msgspec.structs import replace

from backend.errors import InputError
from backend.information.learning import find_learning
from backend.information.live import live_score
from backend.information.scores import Score, ScoredProtocol, ScoreSettings
from backend.information.traces import draw_traces
from backend.protocols.library import HOLDING_MV, library_protocol
from backend.protocols.protocol import Family, Protocol
from backend.protocols.segments import Step
from backend.search.requests import Constraints, SearchRequest
from components.alerts import error_alert
from components.cards import card
from components.comparison import protocol_figure, ranking_figure
from components.editor import ProtocolEditor
from components.tables import format_number, format_percent
from components.turns import Turns
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View, job_link
from tasks.kinds import search
from tasks.saved import DESIGNER_ROUTE

LENGTH_MS = 8000.0
_LEVELS_MV = (-80, 0, -80, 0, -60, 0, -80, 0, -60, -80)
START = Protocol(
    "First try",
    HOLDING_MV,
    (Family(tuple(Step(LENGTH_MS / len(_LEVELS_MV), float(mV)) for mV in _LEVELS_MV)),),
)
RANKING = Card("The rivals", "Each dot is a parameter, the large one the worst.", height=190)
LEADER = Card("The one to beat", "Pr7, until the optimiser has had its turn.", height=320)

_SETTINGS = ScoreSettings()
_EDITOR, _TURNS = ProtocolEditor("lesson-editor"), Turns()
_STANDING = "lesson-standing"


def _scored(protocol: Protocol) -> ScoredProtocol:
    return ScoredProtocol(live_score(protocol, _SETTINGS), draw_traces(protocol, _SETTINGS.channel))


def _pr7() -> ScoredProtocol:
    return View().computed(_scored, library_protocol("pr7"))


def _against_pr7(score: Score) -> str:
    if score.s4 is None:
        return "leaves a parameter with no information."
    weakest, ratio = score.parameters[score.eev.index(score.s4)], score.s4 / (_pr7().score.s4 or 1)
    times = format_number(math.sqrt(max(ratio, 1 / ratio)), 2)
    standing = f"{times} times {'better' if ratio < 1 else 'worse'} than Pr7"
    if score.duration_ms > LENGTH_MS + 1:
        standing += f", but it takes {score.duration_ms / 1000:.1f} s"
    return f"leaves {format_percent(math.sqrt(score.s4))} on {weakest}: {standing}."


def exercise() -> list[Any]:
    standing = html.Div("Scoring…", id=_STANDING, className="lesson-standing", role="status")
    return [card("Your protocol", None, standing, _EDITOR.layout(START))]


@callback(
    Output(_EDITOR.response, "data"),
    Output(_STANDING, "children"),
    Input(_EDITOR.drawing, "data"),
    prevent_initial_call=True,
)
def _score_drawing(data: Any) -> tuple[Any, Any]:
    drawing = _EDITOR.read(data)
    with _TURNS.take(drawing.editor, drawing.revision):
        try:
            found, learning = _scored(drawing.protocol), find_learning(drawing.protocol, _SETTINGS)
        except InputError as error:
            return _EDITOR.answer(drawing, None), error_alert(error)
    sentences = [f"It {_against_pr7(found.score)}", *found.score.notes]
    return _EDITOR.answer(drawing, found.traces, learning), " ".join(sentences)


def _request(restarts: int) -> SearchRequest:
    return SearchRequest(Constraints(LENGTH_MS), settings=_SETTINGS, restarts=restarts)


def _link(restarts: int) -> str:
    """The Designer takes over the drawing, and pins its rival."""
    if restarts:
        return f"{job_link(search.KIND, _request(restarts))}&rival=pr7"
    return f"{DESIGNER_ROUTE}?rival=pr7"


def draw(view: View, restarts: int) -> None:
    rivals = [_pr7(), view.computed(_scored, START)]
    view.show(RANKING, ranking_figure(rivals, root=True))
    view.show(LEADER, protocol_figure(rivals[0], root=True))
    if not restarts:
        error = format_percent(math.sqrt(rivals[0].score.s4 or 0))
        view.finding = f"In 8 s, Pr7 leaves an error of {error} on its worst parameter. Beat that."
        return
    design = view.so_far(search.KIND, _request(restarts))
    found = view.computed(_scored, replace(design.protocol, name="Optimiser"))
    view.show(RANKING, ranking_figure([*rivals, found], root=True))
    view.show(LEADER, protocol_figure(found, root=True))
    view.finding = (
        f"In simulation, the optimiser's protocol, below yours, {_against_pr7(found.score)}"
    )


LESSON = Lesson(
    slug="beat-pr7",
    title="Beat Pr7",
    source="Your turn",
    summary="Draw a better 8 s by hand, then let the optimiser try.",
    text=(
        "Drag the steps up and down, or drag their edges, and keep to 8 s. The score is the "
        "error that a fit to a noisy recording would leave on your worst parameter. The map "
        "under the current shows when each parameter is learnt.",
        "Then let the optimiser try. Its gain is in simulation, and assumes that the model is "
        "right: a real cell will gain less.",
    ),
    question="The optimiser keeps returning to +60 mV, and drops from it to many different levels. "
    "Why?",
    answer="A high voltage activates the channels quickly. Each drop then gives a current far "
    "above the noise, and shows the rates at the new level; a slope needs several levels. "
    "By hand, 40, −120, 40, −60, 0, −40, 60, −40, 20 and −120 mV about halve the error of "
    "Pr7.",
    controls=(choice("restarts", "Optimiser", {0: "Not yet", 4: "Let it try"}),),
    cards=(LEADER, RANKING),
    draw=draw,
    page="Designer",
    link=_link,
    exercise=exercise,
    draws_progress=True,
)
