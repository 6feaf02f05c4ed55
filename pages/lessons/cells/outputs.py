"""Table 1 and Figure S1: how each output is measured."""

from backend.cells.bundled import BUNDLED
from backend.cells.outputs import standard_outputs
from backend.cells.study import PopulationRequest
from backend.lessons.measuring import construct
from backend.regression import published
from components.lesson_cell_figures import construction_figure
from components.tables import format_number
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View, job_link
from tasks.kinds import population

_CONDITIONS = {
    "base": "after 30 beats at 1 Hz",
    "hypo": "after 10 beats in 3 mM potassium",
    "hyper": "after 10 beats in 8 mM potassium",
    "threshold": "found by bisection",
    "rate": "after 10 beats at 2 Hz",
    "pause": "after 60 s with no stimulus",
    "restitution": "from seven pairs of beats",
    "alternans": "in trials of 8 beats",
}
TRACE = Card("The measurement", "On the published cell, with every factor at 1.", height=420)


def draw(view: View, output: str) -> None:
    drawn, column = view.computed(construct, output), standard_outputs()[output]
    amount = f"{format_number(drawn.value, 4)} {column.unit}".strip()
    view.show(TRACE, construction_figure(drawn, output))
    view.finding = f"{output} = {amount}. {column.description}, {_CONDITIONS[column.experiment]}."
    if output in published.OUTPUTS:
        view.finding += f" Published example: {published.OUTPUTS[output]} {column.unit}."


LESSON = Lesson(
    slug="outputs",
    title="Thirty-two measurements",
    source="Table 1",
    summary="Each output, drawn on the trace that it is read from.",
    text=(
        "If one action potential cannot fix 16 parameters, measure more. The paper takes 32 "
        "outputs from experiments that a laboratory can do on one cell, with no drugs.",
        "Some describe a steady beat: its duration (APD), its spike, notch and dome, and its "
        "calcium. The others stress the cell with a pause, a faster rate, an early beat, or low "
        "or high potassium.",
    ),
    published="The list is the paper's. Its definitions are in a supplement that we have not "
    "seen, so the pulses, numbers of beats and levels are ours, and values differ: our APD is "
    "about 270 ms, and the paper's typical cell has about 296 ms.",
    question="Why measure the APD again in low and in high potassium?",
    answer="The potassium currents respond differently to the bath: IK1 and IKr grow with "
    "external potassium, and IKs only loses driving force. So each APD weighs the conductances "
    "in other proportions, and gives one more equation for the same unknowns.",
    controls=(choice("output", "Output", BUNDLED["tnnp2004"].outputs or ()),),
    cards=(TRACE,),
    draw=draw,
    page="Population",
    link=lambda **_: job_link(population.KIND, PopulationRequest()),
)
