"""Pr2 to Pr5, played one after another."""

from backend.information.scores import Method, ScoreRequest, ScoreSettings
from backend.lessons.channels import appended
from backend.protocols.library import library_protocol
from components.comparison import ranking_figure, verdict
from components.information import HOW_TO_READ_MI, mi_heat_map, mi_height
from pages.lessons.channels.shared import METHOD, compare_link, scored
from pages.lessons.lesson import Card, Lesson
from pages.lessons.view import View

_PARTS = ("pr2", "pr3", "pr4", "pr5")
RANKING = Card("Ranking", "Each dot is a parameter, the large one the worst. Left is better.", 250)
MAP = Card("Mutual information", HOW_TO_READ_MI, mi_height(len(_PARTS) + 2))


def _request(method: Method) -> ScoreRequest:
    protocols = (*map(library_protocol, _PARTS), appended(*_PARTS), library_protocol("pr7"))
    return ScoreRequest(protocols, ScoreSettings(method))


def draw(view: View, method: Method) -> None:
    found, root = scored(view, _request(method)), method == "precision"
    view.show(RANKING, ranking_figure(found, root))
    view.show(MAP, mi_heat_map([one.score.name for one in found], [one.score for one in found]))
    view.finding = verdict(found, root)


LESSON = Lesson(
    slug="appended",
    title="Four protocols in a row",
    source="Appendix 4.5",
    summary="Pr2–Pr5 were made to be used together. Does appending them beat Pr7?",
    text=(
        "Each classical protocol isolates one process: Pr2 and Pr3 activation, Pr4 inactivation "
        "and Pr5 deactivation. It is fairer to judge them as a set, played one after another.",
        "The set fills its members' gaps. But it takes 228 s against the 8 s of Pr7, and a cell "
        "runs down while it is recorded.",
    ),
    published="The paper reports this in a supplement that we have not seen, so there is no "
    "published value here.",
    question="By the paper's method, 28 times the recording barely beats Pr7. Is the extra data "
    "really worth so little?",
    answer="No: three modes hold only three numbers, however long the recording. By the precision "
    "method the set's worst error is about a sixth of Pr7's. Repeating Pr7 for as long would "
    "give a fifth, by averaging alone, so the two are about equal for their length.",
    controls=(METHOD,),
    cards=(RANKING, MAP),
    draw=draw,
    page="Compare",
    link=lambda method: compare_link(_request(method)),
)
