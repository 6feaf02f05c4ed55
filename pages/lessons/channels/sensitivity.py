"""Figure 6: change one parameter, and look at the current."""

from backend.lessons import channels
from components.lesson_figures import changed_current_figure
from components.tables import format_number
from pages.lessons.lesson import Card, Lesson, choice, slider
from pages.lessons.view import View
from tasks.saved import designer_link

_ENLARGED_MS = {"pr1": (26_500, 27_750), "pr7": (4_170, 4_440)}
CARDS = {
    name: Card(f"Under {name}", "The shaded part is enlarged beneath.", height=430, span=6)
    for name in _ENLARGED_MS
}


def draw(view: View, parameter: str, change: int) -> None:
    factor, label = 1 + change / 100, f"{parameter} {change:+}%".replace("-", "−")
    moves = []
    for protocol, card in CARDS.items():
        before = view.computed(channels.changed_traces, protocol, parameter, 1.0)
        after = view.computed(channels.changed_traces, protocol, parameter, factor)
        view.show(card, changed_current_figure(before, after, label, _ENLARGED_MS[protocol]))
        largest = view.computed(channels.largest_change_nA, protocol, parameter, factor)
        moves.append(f"{format_number(largest, 2)} nA under {protocol}")
    view.finding = (
        f"{label} moves the current by at most {' and '.join(moves)}. A recording's noise is "
        f"about {channels.NOISE_NA} nA."
    )


LESSON = Lesson(
    slug="sensitivity",
    title="Check it by eye",
    source="Figure 6",
    summary="Raise P6 by 25%, and see which protocol notices.",
    text=(
        "The scores say that Pr1 is blind to P6, and that Pr7 is not. If so, changing P6 should "
        "leave the current under Pr1 almost as it was, and visibly change it under Pr7.",
        "This needs no estimator, so it is an independent check. It is also a weaker one: it "
        "looks at one cell, and cannot tell whether another parameter would mimic the change.",
    ),
    published="As in the paper, 25% more P6 barely moves the current under Pr1 and plainly moves "
    "it under Pr7. The paper gives traces and no numbers.",
    question="P6 sets the inactivation rate, P5·exp(P6·V). Pr1 opens the channels at 0 mV. Why "
    "is it blind to P6?",
    answer="At 0 mV, exp(P6·V) is 1 whatever P6 is. The only other voltage with a sizeable current "
    "is −120 mV, where few channels inactivate. In this cell P2, the slope of opening, "
    "hides in the same way. The sine waves of Pr7 pass through every voltage between.",
    controls=(
        slider("change", "Change", range(-50, 51, 5), 25, "%"),
        choice("parameter", "Parameter", channels.PARAMETERS, "P6"),
    ),
    cards=tuple(CARDS.values()),
    draw=draw,
    page="Designer",
    link=lambda parameter, change: designer_link(
        "pr1", channels.changed_channel(parameter, 1 + change / 100)
    ),
)
