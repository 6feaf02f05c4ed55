"""Figure 2: the channel's states under a protocol."""

from backend.lessons.channels import PROTOCOLS, changed_channel, changed_traces, occupancies
from components.lesson_figures import states_figure
from pages.lessons.lesson import Card, Lesson, choice, slider
from pages.lessons.view import View
from tasks.saved import designer_link

STATES = Card(
    "Voltage, states and current",
    "The four shares add up to 1, and only the open channels conduct.",
    height=430,
)


def draw(view: View, protocol: str, rate: int) -> None:
    traces = view.computed(changed_traces, protocol, "P5", rate / 100)
    shares = occupancies(traces)
    view.show(STATES, states_figure(traces, shares))
    peak = shares["Open"].argmax()
    view.finding = (
        f"At most {shares['Open'][peak]:.0%} of the channels are open at once, at "
        f"{traces.times_ms[peak] / 1000:.2f} s. Up to {shares['Inactivated'].max():.0%} are "
        "inactivated."
    )


LESSON = Lesson(
    slug="states",
    title="Inside the hERG channel",
    source="Figure 2",
    summary="Two gates, four states and eight parameters, under a sine-wave protocol.",
    text=(
        "The hERG potassium channel has two gates. A slow one opens when the voltage rises; its "
        "rates are set by P1–P4. A fast one inactivates when the voltage rises; its rates are set "
        "by P5–P8. Each rate is a size (odd P) times an exponential of voltage (even P).",
        "The experimenter sets the voltage and records only the current. The states stay hidden, "
        "so a good protocol must move both gates in ways that the current reveals.",
    ),
    published="The model, the cell and Pr7 are the paper's. We start at rest at −80 mV. The paper "
    "starts every channel closed and inactivated, which matters only for the first 50 "
    "ms.",
    question="Pr7 holds +40 mV from 0.5 to 1.5 s, yet the largest current comes just after the "
    "voltage drops. Why?",
    answer="At +40 mV nearly every channel is activated but also inactivated. On the drop, the "
    "fast gate recovers long before the slow one closes, so most channels pass through the open "
    "state. Set the inactivation rate to 0% and the current flows during the step instead.",
    controls=(
        choice("protocol", "Protocol", PROTOCOLS, "pr7"),
        slider("rate", "Inactivation rate, P5", range(0, 201, 10), 100, "%"),
    ),
    cards=(STATES,),
    draw=draw,
    page="Designer",
    # A rate of 0 has no logarithm, so it cannot be scored.
    link=lambda protocol, rate: designer_link(protocol, changed_channel("P5", max(rate, 1) / 100)),
)
