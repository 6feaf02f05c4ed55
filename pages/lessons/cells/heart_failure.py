"""Figure 5: recover the changes of heart failure."""

from backend.cells.study import Population
from backend.lessons.cells import exact_measurements, healthy_and_failing, population_of
from backend.regression.inverse import Inference, infer
from backend.regression.refit import refit_request
from components.inference_figures import interval_plot
from components.lesson_cell_figures import beats_figure
from pages.lessons.cells.shared import dataset, regression_link
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View, drawn
from tasks.kinds import population, refit
from tasks.service import jobs

_MODEL = "hund2004"
_CLOSE = 0.15
BEATS = Card("The two cells", "The last of 30 beats.", height=420, span=5)
ESTIMATES = Card(
    "The failing cell's parameters",
    "A dot on its black line is right. Grey covers 90% of the population.",
    height=420,
    span=7,
)


def draw(view: View, severity: int) -> None:
    pair = view.finished(population.KIND, healthy_and_failing(severity / 100))
    _show_beats(view, pair)
    data, truth = dataset(view, _MODEL), pair.scales[1].tolist()
    measured = exact_measurements(pair, 1, data)
    linear = infer(data, measured, method="linear")
    view.show(ESTIMATES, interval_plot(data, [linear], truth))
    place = "outside" if linear.outside else "within"
    view.finding = (
        f"This cell lies {place} the population. Right to {_CLOSE:.0%}: {_close(linear, truth)} "
        f"of {len(truth)} parameters by the paper's linear inverse"
    )
    opening, view.finding = view.finding, f"{view.finding}. Refitting…"
    request = refit_request(data, population_of(_MODEL).study, measured, linear)
    refitted = view.finished(refit.KIND, request).inference
    view.show(ESTIMATES, interval_plot(data, [linear, refitted], truth))
    view.finding = f"{opening}, and {_close(refitted, truth)} after a refit by simulation."


def _show_beats(view: View, pair: Population) -> None:
    names = ("Healthy", "Failing")
    beats = {
        names[beat.cell]: (beat.times_ms, beat.voltage_mV, beat.calcium_uM)
        for beat in pair.traces
        if beat.experiment == "base" and beat.calcium_uM is not None
    }
    view.show(BEATS, beats_figure(beats, until_ms=500))


def _close(found: Inference, truth: list[float]) -> int:
    pairs = zip(found.estimates, truth, strict=True)
    return sum(abs(estimate.value / true - 1) <= _CLOSE for estimate, true in pairs)


def link(severity: int) -> str:
    """With the failing cell's measurements, once the lesson has got as far as its refit."""
    job = drawn(LESSON, {"severity": severity}).job
    is_refit = job and jobs().status(job).kind == refit.KIND.name
    return f"{regression_link(_MODEL)}&view=estimate" + (f"&refit={job}" if is_refit else "")


LESSON: Lesson = Lesson(
    slug="heart-failure",
    title="Diagnose a failing cell",
    source="Figure 5",
    summary="Recover seven changes from a cell's outputs, and meet the limit of a linear inverse.",
    text=(
        "Change seven parameters of a dog's ventricular cell (Hund–Rudy) as heart failure does. "
        "Then pretend not to know them, and estimate them from 33 exact outputs, by a regression "
        "on 300 random cells.",
        "The refit starts from that estimate, and adjusts it by simulating the model itself "
        "until the outputs match.",
    ),
    published="The paper recovers 5 of the 7, to no stated tolerance, and overestimates the "
    "changes in GKs and Kleak. It uses a later version of the model. Its sizes of change "
    "are in a supplement that we have not seen, so ours are our own, and other "
    "parameters go wrong.",
    question="The outputs are exact. Is the linear inverse wrong because they hold too little "
    "information?",
    answer="No: the refit finds all seven from the same outputs. The failing cell lies far from "
    "the cells that were regressed, where a straight line no longer fits. Lower the severity, "
    "and the linear inverse does better.",
    controls=(choice("severity", "Severity", {n: f"{n}%" for n in (25, 50, 75, 100)}, 100),),
    cards=(BEATS, ESTIMATES),
    draw=draw,
    page="Regression",
    link=link,
)
