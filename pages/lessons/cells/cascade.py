"""Figure 6: narrow a population by one output after another."""

from backend.cells.study import PopulationRequest, Study
from backend.regression.cascade import Cascade, paper_ranges
from backend.regression.sources import population_dataset
from components.cascade_figures import stage_histograms, stage_table
from components.histograms import grid_height
from pages.lessons.cells.shared import dataset
from pages.lessons.lesson import Card, Lesson, choice, slider
from pages.lessons.view import View, job_link
from tasks.kinds import population, resampling

_OUTPUTS, _SHOWN = ("APD", "Vrest", "Vpeak"), ("GNa", "GCa")
STEPS = Card(
    "Step by step",
    "Each column adds a range. A histogram narrower than the grey one is constrained.",
    height=grid_height(3, 1),
    least_width=520,
)
STAGES = Card("The ranges", "In ms and mV, around the cell that the regression fits best.")


def _request(cells: int) -> PopulationRequest:
    """More cells extend the paper's 300, and need only steady pacing."""
    usual = PopulationRequest()
    return usual if cells == usual.cells else PopulationRequest(Study(outputs=_OUTPUTS), cells)


def draw(view: View, cells: int, points: int) -> None:
    ranges = paper_ranges(dataset(view), _OUTPUTS, points)
    cascade = Cascade(population_dataset(view.finished(population.KIND, _request(cells))))
    stages = cascade.stages(ranges)
    view.show(STEPS, stage_histograms(cascade, stages, _SHOWN))
    view.show(STAGES, stage_table(cascade, stages))
    view.finding = f"Cells left: {' → '.join(f'{stage.cells:,}' for stage in stages)}. "
    before, after = stages[0].sd_ln, stages[-1].sd_ln
    if stages[-1].few or before is None or after is None:
        view.finding += "So few make any histogram look narrow."
    else:
        kept = dict(zip(cascade.data.parameters, after / before, strict=True))
        shares = " and ".join(f"{name} {kept[name]:.0%}" for name in _SHOWN)
        view.finding += f"Of its spread, each keeps: {shares}."


LESSON = Lesson(
    slug="cascade",
    title="Narrow it down",
    source="Figure 6",
    summary="Bayes's theorem by counting cells, and a certainty that is only a small sample.",
    text=(
        "Here is a way that needs no straight lines. Keep only the cells whose APD is near a "
        "target's. Of those, keep the ones whose resting voltage is near it too, and then their "
        "peak voltage.",
        "The survivors' parameters are a sample of what those measurements allow. GNa ignores "
        "the APD, but narrows sharply with the peak.",
    ),
    published="The paper has 300 cells and ranges of ±5 percentile points, and finds both "
    "conductances certain after three outputs, as they appear here. Its target has an APD of "
    "295–298 ms; ours differs, as our pacing and definitions do.",
    question="With 300 cells, three outputs seem to fix both GNa and GCa. Do they?",
    answer="Each range keeps a fifth of the cells or fewer, so hardly any is left, and one cell "
    "always looks certain. Choose 15,000 cells: GNa really is pinned down, but GCa keeps "
    "most of its spread.",
    controls=(
        choice("cells", "Cells", (300, 15_000)),
        slider("points", "Range (± percentile points)", range(5, 31, 5), 5),
    ),
    cards=(STEPS, STAGES),
    draw=draw,
    page="Cascade",
    link=lambda cells, points: job_link(population.KIND, _request(cells), resampling.KIND.route),
)
