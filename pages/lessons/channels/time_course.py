"""Figure 7: EEV along a protocol."""

import math

from backend.information.scores import Method, ScoreRequest, ScoreSettings
from backend.protocols.library import library_protocol
from components.comparison import protocol_figure
from pages.lessons.channels.shared import METHOD, compare_link, scored
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

_PROTOCOLS = ("pr3", "pr5", "pr7")
_CLEAR_RISE = 1.2  # well beyond sampling error
COURSE = Card(
    "EEV had the protocol stopped here",
    "Lower is better. A missing point is a parameter with no information yet.",
    height=440,
)


def _request(method: Method, slices: int) -> ScoreRequest:
    settings = ScoreSettings(method, time_points=slices)
    return ScoreRequest(tuple(map(library_protocol, _PROTOCOLS)), settings)


def draw(view: View, protocol: str, method: Method, slices: int) -> None:
    found = scored(view, _request(method, slices))[_PROTOCOLS.index(protocol)]
    view.show(COURSE, protocol_figure(found, root=False))
    assert found.score.time_course
    courses = zip(found.score.parameters, *found.score.time_course.eev, strict=True)
    risen = [
        name
        for name, *eevs in courses
        if eevs[-1] > _CLEAR_RISE * min(eev or math.inf for eev in eevs)
    ]
    view.finding = (
        f"By the end of {protocol}, these are at least 20% above their lowest EEV: "
        f"{', '.join(risen)}."
        if risen
        else f"Every parameter ends {protocol} at or near its lowest EEV."
    )


LESSON = Lesson(
    slug="time-course",
    title="When is it learnt?",
    source="Figure 7",
    summary="EEV along a protocol, and why it can rise.",
    text=(
        "Cells decay during a recording, so it matters when a protocol earns its information. Cut "
        "it short at several points, and score each beginning as a protocol of its own.",
        "The worst EEV is far lower by the end of each protocol. But some of the others get "
        "worse, as though recording for longer had made us forget.",
    ),
    published="The paper cuts Pr3, Pr5 and Pr7 into five slices, and it too finds that some EEVs "
    "rise. It suggests that one parameter's information comes at the cost of another's.",
    question="More data can never hold less information. So how can an EEV rise?",
    answer="Each slice is squeezed into three modes of its own. When later currents take those "
    "modes over, early features are dropped. The loss is in the squeezing. Switch to the "
    "precision method, which keeps the whole trace, and no line ever rises.",
    controls=(
        choice("protocol", "Protocol", _PROTOCOLS, "pr7"),
        METHOD,
        choice("slices", "Slices", (5, 20)),
    ),
    cards=(COURSE,),
    draw=draw,
    page="Compare",
    link=lambda protocol, method, slices: compare_link(_request(method, slices)),
)
