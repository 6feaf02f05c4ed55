"""Figure 2: the matrices of the regression."""

from backend.regression.linear import regress, z_scores
from backend.regression.published import FORWARD_COUNT
from components.lesson_cell_figures import z_score_map
from components.regression_figures import coefficient_map, r2_bars
from pages.lessons.cells.shared import count_above, dataset, regression_link
from pages.lessons.lesson import Card, Lesson, slider
from pages.lessons.view import View

X = Card("X: parameters", "A row for each cell, drawn at random.", height=270, span=5)
Y = Card("Y: outputs", "The same cells, simulated.", height=270, span=7, least_width=640)
B = Card(
    "B: the link", "Y ≈ X·B. Red raises an output, and blue lowers it.", height=380, least_width=640
)
FIT = Card(
    "How well X·B gives Y",
    "R² is 1 for a perfect fit. The line marks 0.9.",
    height=280,
    least_width=640,
)


def draw(view: View, cells: int) -> None:
    data = dataset(view).subset(slice(cells))
    forward = regress(data).forward
    view.show(X, z_score_map(data.parameters, z_scores(data.x)))
    view.show(Y, z_score_map(data.output_names, z_scores(data.y)))
    view.show(B, coefficient_map(data.parameters, data.output_names, forward.coefficients))
    level, count, outputs = FORWARD_COUNT
    fitted, held_out = forward.scores(held_out=False), forward.scores(held_out=True)
    view.show(FIT, r2_bars({"Forward": held_out}, guide=level, held_out=True))
    view.finding = (
        f"With {data.cells} cells, R² exceeds {level} for {count_above(fitted, level)} of "
        f"{len(fitted)} outputs, and for {count_above(held_out, level)} on cells held out of the "
        f"fit. Published, with 300 cells: {count} of {outputs}."
    )


LESSON = Lesson(
    slug="matrices",
    title="A model as a matrix",
    source="Figure 2",
    summary="Vary every parameter at once, and regress the outputs on them.",
    text=(
        "Scale all 16 parameters at random, by about 15%, in each of 300 cells, and list them in "
        "X. Simulate every cell, and list its 32 outputs in Y. Take logarithms where they make "
        "sense, and express each column in standard deviations.",
        "Least squares then finds the matrix B for which X·B is nearest to Y. Each entry says "
        "how strongly one parameter moves one output.",
    ),
    published="More of our outputs are fitted well than the paper's. The spread of the parameters "
    "and the definitions of the outputs are our own choices, and either can change the "
    "count. The paper uses partial least squares, which with every component is plain "
    "least squares.",
    question="The model is far from linear. How can one matrix describe it so well?",
    answer="Over changes of 15%, a smooth output is nearly a straight line in the logarithms. B "
    "is a local summary: it holds near the published cell, and says little about cells far from "
    "it, as the lesson on heart failure shows.",
    controls=(slider("cells", "Cells", range(40, 301, 20), 300),),
    cards=(X, Y, B, FIT),
    draw=draw,
    page="Regression",
    link=lambda **_: regression_link(),
)
