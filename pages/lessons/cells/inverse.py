"""Figure 4: B and its inverse."""

from backend.cells.bundled import BUNDLED
from backend.regression.linear import literal_inverse, regress
from backend.regression.published import REVERSE_COUNTS
from components.regression_figures import coefficient_bars, coefficient_map
from pages.lessons.cells.shared import dataset, regression_link
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

_HEIGHT = 350
FORWARD = Card("B", "Along a row: what one parameter does to each output.", _HEIGHT, span=6)
INVERSE = Card("Its inverse", "Along a row: the recipe for one parameter.", _HEIGHT, span=6)
EFFECTS = Card("The parameter's effects", "The framed row of B.", height=300, span=6)
RECIPE = Card("Its recipe", "The framed row of the inverse.", height=300, span=6)


def draw(view: View, inverse: str, parameter: str) -> None:
    everything = dataset(view)
    data = everything.select(outputs=regress(everything).kept)
    found = regress(data)
    literal, literal_r2, condition = literal_inverse(data)
    backward = literal if inverse == "literal" else found.reverse.coefficients
    row, outputs = data.parameters.index(parameter), data.output_names
    for whole, one_row, matrix in (
        (FORWARD, EFFECTS, found.forward.coefficients),
        (INVERSE, RECIPE, backward.T),
    ):
        view.show(whole, coefficient_map(data.parameters, outputs, matrix, parameter=parameter))
        view.show(one_row, coefficient_bars(outputs, matrix[row], parameter))
    level = REVERSE_COUNTS["tnnp2004"][0]
    view.finding = (
        f"R² exceeds {level} for {(literal_r2 > level).sum()} of {len(literal_r2)} parameters by "
        f"B⁻¹, and for {(found.reverse.r2 > level).sum()} by reverse regression. B's condition "
        f"number is {condition:,.0f}."
    )


LESSON = Lesson(
    slug="inverse",
    title="B and its inverse",
    source="Figure 4",
    summary="What a parameter does, and which outputs give it back, are different things.",
    text=(
        "With 16 outputs for 16 parameters, B is square and can be inverted. B says what each "
        "parameter does. Its inverse is a recipe: add up the outputs with these weights, and "
        "you have the parameter.",
        "A recipe may lean on outputs that its parameter hardly affects. They are there to "
        "cancel the effects of the other parameters.",
    ),
    published="The paper recovers 12 parameters, and draws B⁻¹. Our B⁻¹ recovers fewer than "
    "reverse regression does, and how many depends much on the cells drawn. So every "
    "estimate in ionsight comes from reverse regression, which the paper uses to choose "
    "its outputs.",
    question="X·B fits Y closely. Why, then, does Y·B⁻¹ not give all of X back?",
    answer="Some combinations of parameters barely move any output, so B⁻¹ must magnify those "
    "directions hundreds of times, and with them the little that X·B misses. Reverse regression "
    "minimises the error in X itself, and so gives up on what it cannot see.",
    controls=(
        choice("inverse", "Inverse", {"literal": "B⁻¹", "regression": "Reverse regression"}),
        choice("parameter", "Parameter", BUNDLED["tnnp2004"].parameters or (), "GCa"),
    ),
    cards=(FORWARD, INVERSE, EFFECTS, RECIPE),
    draw=draw,
    page="Regression",
    link=lambda **_: regression_link(),
)
