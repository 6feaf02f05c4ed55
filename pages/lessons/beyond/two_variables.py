"""What MI and EEV mean, on two variables."""

from typing import Any

import numpy as np

from backend.lessons.two_variables import draw_pair, exact_mi_of_line
from components import theme
from components.figures import figure, line
from components.tables import format_number
from pages.lessons.channels.shared import compare_link
from pages.lessons.lesson import Card, Lesson, choice, slider
from pages.lessons.view import View

_NOISES = range(10, 201, 10)
_POINTS_SHOWN = 1_500
CLOUD = Card("Parameter and output", "Given an output, how wide is the cloud?", 400, span=6)
CURVE = Card("MI against noise", "The dot is estimated from 10,000 samples.", 400, span=6)


def draw(view: View, noise: int, shape: str) -> None:
    sd = noise / 100
    pair = view.computed(draw_pair, shape, sd)
    (mi,), (eev,) = pair.information.mi, pair.information.eev
    x, y = (values[:_POINTS_SHOWN].round(3) for values in (pair.parameter, pair.output))
    dots = {"mode": "markers", "marker": {"size": 4, "color": theme.translucent(theme.ACCENT, 0.5)}}
    axes: dict[str, Any] = {"xaxis": {"range": [-4, 4]}, "yaxis": {"range": [-6, 6]}}
    view.show(CLOUD, figure([dots | {"x": x, "y": y}], x="Parameter (SD)", y="Output (SD)", **axes))
    noises = np.linspace(_NOISES[0], _NOISES[-1], 96)
    exact = line(noises, exact_mi_of_line(noises / 100), "Exact, for a line", theme.NEUTRAL)
    estimate = line([noise], [mi], "Estimated", mode="markers")
    estimate["marker"] = {"size": 12, "color": theme.ACCENT}
    view.show(CURVE, figure([exact, estimate], x="Noise (% of the signal's SD)", y="MI (nat)"))
    view.finding = (
        f"MI is {mi:.2f} nat, and the correlation {abs(pair.correlation):.2f}. EEV is "
        f"{format_number(eev, 2)}, and the noise's variance {format_number(sd**2, 2)}."
    )


LESSON = Lesson(
    slug="two-variables",
    title="MI and EEV in a nutshell",
    source="A primer of ours",
    summary="One parameter, one noisy output, and an exact answer to check against.",
    text=(
        "Draw a parameter at random, and measure an output that depends on it, with noise. "
        "Mutual information (MI) says how much the output tells us about the parameter: much if "
        "the cloud is thin, and 0 if they are unrelated.",
        "EEV turns MI back into a variance: that of a direct reading which would tell us as "
        "much. A straight line is such a reading, so there EEV equals the noise's variance.",
    ),
    question="Choose the parabola. The correlation falls to 0. Does the output now say nothing?",
    answer="It still says much: it gives the parameter's size, and hides only its sign. "
    "Correlation sees only straight lines, and MI sees any dependence, which is why it suits "
    "channel models. But a good MI or EEV does not promise a single answer.",
    controls=(
        slider("noise", "Noise", _NOISES, 50, "%"),
        choice("shape", "Shape", {"line": "Line", "parabola": "Parabola"}),
    ),
    cards=(CLOUD, CURVE),
    draw=draw,
    page="Compare",
    link=lambda **_: compare_link(),
)
