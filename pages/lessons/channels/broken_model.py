"""A deliberately wrong model, as a check of the method."""

from backend.information.scores import ScoreRequest, ScoreSettings
from backend.lessons.channels import faulty_channel
from backend.protocols.library import library_protocol
from components.information import HOW_TO_READ_MI, mi_heat_map, mi_height
from pages.lessons.channels.shared import compare_link, scores
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

_PROTOCOLS = ("pr3", "pr5", "pr7")
_LOST_BELOW = 0.03  # nats: three sampling errors
_FAULTS = {
    "inactivation": "Inactivation in volts",
    "activation": "Activation in volts",
    "seconds": "Activation per second",
}
SOUND = Card("The sound model", HOW_TO_READ_MI, mi_height(len(_PROTOCOLS)))
BROKEN = Card("The broken model", "On the same colour scale.", mi_height(len(_PROTOCOLS)))


def _request(fault: str) -> ScoreRequest:
    settings = ScoreSettings("paper", faulty_channel(fault))
    return ScoreRequest(tuple(map(library_protocol, _PROTOCOLS)), settings)


def draw(view: View, fault: str) -> None:
    sound = [scores(view)[name] for name in _PROTOCOLS]
    highest = max(max(score.mi) for score in sound)
    view.show(SOUND, mi_heat_map(_PROTOCOLS, sound, highest=highest))
    broken = list(scores(view, _request(fault)).values())
    view.show(BROKEN, mi_heat_map(_PROTOCOLS, broken, highest=highest))
    columns = zip(broken[0].parameters, *(score.mi for score in broken), strict=True)
    lost = [name for name, *mis in columns if max(mis) < _LOST_BELOW]
    view.finding = (
        f"No protocol reveals anything about {', '.join(lost)}: suspect the model."
        if lost
        else "Every parameter still shows some information, so this fault could pass unseen."
    )


LESSON = Lesson(
    slug="broken-model",
    title="Break the model",
    source="Appendix 4.6",
    summary="Put a slip of units into the equations, and see whether the scores notice.",
    text=(
        "Every score comes from simulation, so it is only as right as the model. Here we break "
        "the model with a common slip of units: a gate is given the voltage in volts where it "
        "expects mV, or its rates per second are read as per ms.",
        "A voltage a thousand times too small leaves a gate's slopes with almost no effect. A "
        "sound estimator must then find no information about them, under any protocol.",
    ),
    published="The paper's broken model also gives MIs near 0, alike for two protocols. Its "
    "faults are in a supplement that we have not seen, so these are our own.",
    question="If the scores look reasonable, is the model right?",
    answer="No. Choose “Activation per second”: that gate is a thousand times too fast, yet every "
    "parameter keeps some information. A column that is blank under every protocol exposes a "
    "fault, but only real recordings can support a model.",
    controls=(choice("fault", "Fault", _FAULTS),),
    cards=(SOUND, BROKEN),
    draw=draw,
    page="Compare",
    link=lambda fault: compare_link(_request(fault)),
)
