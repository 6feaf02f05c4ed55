"""Figure 3: parameters from outputs."""

from backend.regression.linear import regress
from backend.regression.published import POORLY_RECOVERED, REVERSE_COUNTS
from components.lesson_cell_figures import slanted
from components.regression_figures import reverse_r2_bars, scatter_plots
from pages.lessons.cells.shared import TESTED_ON, count_above, dataset, regression_link
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

_SHOWN = ("GNa", "GCa", "Gto", "KNCX")
SCATTER = Card("Estimated against true", "A dot is a cell. On the line, it is exact.", 420, span=6)
BARS = Card("Every parameter", "From three sets of outputs. The line marks 0.7.", 420, span=6)


def draw(view: View, outputs: str, r2: str) -> None:
    data, held_out = dataset(view), r2 == "held-out"
    found = regress(data)
    fits = {"all": found.reverse, "kept": found.from_kept, "rejected": found.from_rejected}
    fit = fits[outputs] or found.reverse
    scores, used = fit.scores(held_out), data.select(outputs=fit.predictors)
    plots = scatter_plots(used, "reverse", _SHOWN, scores, held_out=held_out, in_a_row=2)
    view.show(SCATTER, plots)
    view.show(BARS, slanted(reverse_r2_bars(found, held_out=held_out)))
    level, count, parameters = REVERSE_COUNTS["tnnp2004"]
    view.finding = (
        f"From these {len(fit.predictors)} outputs, R² exceeds {level} for "
        f"{count_above(scores, level)} of {len(scores)} parameters; the worst is "
        f"{min(scores, key=scores.__getitem__)}. Published, from the best 16: {count} of "
        f"{parameters}."
    )


LESSON = Lesson(
    slug="reverse",
    title="Run it backwards",
    source="Figure 3",
    summary="Recover the parameters from the outputs, and drop the outputs that add nothing.",
    text=(
        "Now regress the other way, to estimate each cell's parameters from its outputs. With "
        "enough outputs, most come back.",
        "Many outputs repeat one another. So remove the one that is missed least, refit, and go "
        "on until 16 are left. Those do nearly as well as all 32, and the rejected 16 far worse.",
    ),
    published=f"The paper recovers {', '.join(POORLY_RECOVERED)} poorly. GNab, a tiny background "
    "current, defeats us too. Our outputs are defined in our own way, so other values "
    "differ: we do better on those three, and from 16 outputs fall just short of its 0.9 "
    "for Gto and KNCX.",
    question="Upstroke velocity is the classic measure of GNa, yet it is rejected. Is it a poor "
    "measurement?",
    answer="No, only a redundant one. Outputs that stay, such as the peak voltage, hold the same "
    "information. Choose the rejected outputs: GNa is still recovered well from them.",
    controls=(
        choice(
            "outputs", "Outputs", {"all": "All", "kept": "Kept", "rejected": "Rejected"}, "kept"
        ),
        TESTED_ON,
    ),
    cards=(SCATTER, BARS),
    draw=draw,
    page="Regression",
    link=lambda **_: regression_link(),
)
