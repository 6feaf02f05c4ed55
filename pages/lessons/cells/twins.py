"""Figure 1: two cells with one action potential and different calcium."""

from backend.cells.study import PopulationRequest
from backend.lessons.twins import find_twins
from components.lesson_cell_figures import beats_figure, factors_figure
from pages.lessons.lesson import Card, Lesson, choice, slider
from pages.lessons.view import View, job_link
from tasks.kinds import population

_NAMES = ("Cell A", "Cell B")
BEATS = Card("Their beats", "Above, one line all but hides the other.", height=420, span=5)
FACTORS = Card("Their parameters", "As multiples of the published model's.", height=420, span=7)


def draw(view: View, ratio: int, pair: int) -> None:
    twins = view.computed(find_twins, ratio / 100, pair)
    beats = {
        name: (twins.times_ms, twins.voltage_mV[row], twins.calcium_uM[row])
        for row, name in enumerate(_NAMES)
    }
    view.show(BEATS, beats_figure(beats, until_ms=450))
    factors = dict(zip(_NAMES, twins.factors, strict=True))
    view.show(FACTORS, factors_figure(list(twins.study.parameters or ()), factors))
    view.finding = (
        f"After the upstroke the voltages are never more than {twins.largest_gap_mV:.1f} mV apart. "
        f"The calcium transients are {twins.transient_uM[0]:.2f} and "
        f"{twins.transient_uM[1]:.2f} µM."
    )


def link(ratio: int, pair: int) -> str:
    twins = View().computed(find_twins, ratio / 100, pair)
    return job_link(population.KIND, PopulationRequest(twins.study, scales=twins.factors))


LESSON = Lesson(
    slug="twins",
    title="Two cells, one action potential",
    source="Figure 1",
    summary="Different conductances can give the same voltage. Calcium tells them apart.",
    text=(
        "A human ventricular cell model (ten Tusscher 2004) has 16 conductances and transport "
        "rates. Suppose that we tune them until the action potential matches a recording. Have "
        "we found the right ones?",
        "Here a search takes two random cells, and moves each as little as will give the "
        "published model's action potential, with calcium transients in the ratio that you ask.",
    ),
    published="The paper came upon its pair among random cells, and gives it only as a figure. "
    "Ours are found afresh, so they differ from it, and make the same point.",
    question="Which parameters can differ most between the twins, and why those?",
    answer="Those of the calcium store, above all its release (Krel1), which pass no current "
    "across the cell's membrane, and the pumps and background currents, which pass little. "
    "GCa and GK1 shape the voltage, and stay close. Voltage cannot fix what it barely "
    "feels.",
    controls=(
        slider("ratio", "Calcium of B, against A", range(100, 301, 25), 200, "%"),
        choice("pair", "Pair", {0: "First", 1: "Second", 2: "Third"}),
    ),
    cards=(BEATS, FACTORS),
    draw=draw,
    page="Population",
    link=link,
)
