"""What noise does to reverse regression."""

from backend.lessons.cells import r2_under_noise
from components.lesson_cell_figures import slanted
from components.regression_figures import r2_bars
from components.tables import format_number
from pages.lessons.cells.shared import dataset, regression_link
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

_GOOD = 0.7
_LEVELS = {0: "None", 1: "1%", 3: "3%", 10: "10%", 30: "30%", 100: "Usual"}
BARS = Card(
    "Parameters recovered from noisy outputs",
    "On cells held out of the fit. A missing bar is an R² below 0: worse than guessing the mean.",
    height=400,
)


def draw(view: View, noise: int) -> None:
    data = dataset(view)
    naive, aware = r2_under_noise(data, noise / 100)
    series = {
        name: dict(zip(data.parameters, r2.tolist(), strict=True))
        for name, r2 in (("Fitted to noisy outputs", aware), ("Fitted to exact outputs", naive))
    }
    view.show(BARS, slanted(r2_bars(series, guide=_GOOD, held_out=True)))
    view.finding = (
        f"Mean R² is {format_number(naive.mean(), 2)} for the inverse fitted to exact outputs, and "
        f"{format_number(aware.mean(), 2)} for the one fitted to noisy outputs, which still "
        f"recovers {(aware > _GOOD).sum()} of {len(aware)} parameters."
    )


LESSON = Lesson(
    slug="noise",
    title="Now add noise",
    source="After Sarkar and Sobie",
    summary="A trace of measurement error ruins the reverse regression. Here is the cure.",
    text=(
        "The paper's outputs are exact. Real ones are not: we take as usual about 1 mV on a "
        "voltage, 2% on an APD and 10% on calcium. Add a share of those errors to the outputs, "
        "and estimate the parameters again.",
        "One inverse is fitted to exact outputs, as in the paper. The other is fitted to outputs "
        "that are as noisy as those it will be given.",
    ),
    question="Why does a tenth of the usual error ruin the first inverse?",
    answer="It reads parameters from tiny differences between closely related outputs, with huge "
    "weights of opposite sign, and the noise is multiplied by those weights. The second "
    "inverse learns to avoid them. Even so, at the usual errors only about four parameters "
    "survive.",
    controls=(choice("noise", "Errors, against the usual", _LEVELS, 10),),
    cards=(BARS,),
    draw=draw,
    page="Regression",
    link=lambda **_: f"{regression_link()}&view=estimate",
)
