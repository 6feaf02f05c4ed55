"""Figures S3 and S4: the Bernus and Luo–Rudy models."""

import math

from backend.cells.bundled import BUNDLED
from backend.regression.linear import regress
from backend.regression.published import REVERSE_COUNTS
from components.regression_figures import scatter_plots
from pages.lessons.cells.shared import TESTED_ON, count_above, dataset, regression_link
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

_ROW_PIXELS = 215
SCATTER = Card("Estimated against true", "A dot is a cell. On the line, it is exact.", height=430)


def draw(view: View, model: str, r2: str) -> None:
    data, held_out = dataset(view, model), r2 == "held-out"
    names, scores = data.parameters, regress(data).reverse.scores(held_out)
    in_a_row = 2 if view.is_narrow else len(names) // 2
    plots = scatter_plots(data, "reverse", names, scores, held_out=held_out, in_a_row=in_a_row)
    view.show(SCATTER, plots, _ROW_PIXELS * math.ceil(len(names) / in_a_row))
    level, count, parameters = REVERSE_COUNTS[model]
    view.finding = (
        f"R² exceeds {level} for {count_above(scores, level)} of {len(names)} parameters. "
        f"Published: {count} of {parameters}."
    )
    if failed := data.total - data.cells:
        view.finding += f" Left out for failing an experiment: {failed} of {data.total} cells."


LESSON = Lesson(
    slug="other-models",
    title="Other cell models",
    source="Figures S3 and S4",
    summary="The same regression on the Bernus and Luo–Rudy models.",
    text=(
        "Was that success a quirk of one model? Try two simpler ones. Neither follows calcium in "
        "detail, so we use 15 outputs of voltage alone, from steady pacing, a faster rate, the "
        "threshold, and low and high potassium.",
        "Most parameters come back again. As before, the exception is a small background current.",
    ),
    published="The paper too loses GNab in the Bernus model, and recovers every Luo–Rudy "
    "parameter with an R² above 0.65. Its outputs are listed in a supplement that we have not "
    "seen; ours do a little better in both models.",
    question="Some Luo–Rudy cells never repolarise, and are left out. What does that do to the R² "
    "that you see?",
    answer="It describes only the survivors. The failed cells are no random few: they have more "
    "inward Gsi and less outward GK. The regression knows nothing of such cells, which are the "
    "ones that matter in arrhythmia.",
    controls=(
        choice("model", "Model", {name: BUNDLED[name].title for name in ("bernus2002", "lr1991")}),
        TESTED_ON,
    ),
    cards=(SCATTER,),
    draw=draw,
    page="Regression",
    link=lambda model, r2: regression_link(model),
)
