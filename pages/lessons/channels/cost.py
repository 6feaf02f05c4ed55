"""Table 2: computing time."""

from backend.information.published import TABLE_2_SECONDS
from backend.information.scores import Score
from backend.lessons.channels import paper_request
from components.lesson_figures import OURS, PUBLISHED, beside_figure
from components.tables import Cell, data_table, format_number
from pages.lessons.channels.shared import compare_link, scores
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

TIMES = Card(
    "Computing time", "The axis is logarithmic: each line is ten times the last.", 330, span=5
)
TABLE = Card("Time and result", "S4 is the score, ± its sampling error.", span=7)


def _s4(score: Score) -> Cell:
    error = f"±{format_number(score.s4_error, 2)}"
    return Cell(score.s4, format_number(score.s4), error=score.s4_error, detail=error)


def draw(view: View, samples: int) -> None:
    found = scores(view, paper_request(samples))
    ours = [score.seconds for score in found.values()]
    published = TABLE_2_SECONDS[samples]
    series = {OURS: ours, PUBLISHED: published}
    view.show(TIMES, beside_figure(list(found), series, "Time (s)", logarithmic=True))
    rows: list[list[Cell | str | float]] = [
        [name, score.duration_ms / 1000, seconds, score.seconds, _s4(score)]
        for (name, score), seconds in zip(found.items(), published, strict=True)
    ]
    columns = ["Protocol", "Length (s)", f"{PUBLISHED} (s)", f"{OURS} (s)", "S4"]
    view.show(TABLE, data_table(columns, rows, label="Computing times"))
    view.finding = (
        f"All seven protocols, {samples:,} samples each: {format_number(sum(ours), 2)} s of "
        f"computing on this server, and {sum(published) / 3600:.1f} hours as published."
    )


LESSON = Lesson(
    slug="cost",
    title="What a score costs",
    source="Table 2",
    summary="Computing times as published, and as measured just now.",
    text=(
        "A score needs 10,000 simulations of a protocol. The paper sets that against the 250,000 "
        "of a Markov-chain fit, and notes that its own are independent, so they can run at once.",
        "Its solver takes a step at least every 0.1 ms, so its cost follows the protocol's "
        "length. But at a fixed voltage each gate is an exact exponential. We use that, and "
        "compute the current only at a few well-placed times in each step.",
    ),
    published="The published times are for the simulations alone, scaled up from one, on one "
    "core of a Core i9-13900K. Ours are whole scores, timed on this server when the run was "
    "first asked for, with any compiling. The machines differ, so this is no benchmark.",
    question="Pr5 is almost twelve times as long as Pr7. Why does it take us no longer?",
    answer="Pr5 is made of flat steps, and a step costs about the same however long it lasts. "
    "The sine waves of Pr7 have no closed form, and must be followed in small steps.",
    controls=(choice("samples", "Samples", tuple(TABLE_2_SECONDS), 10_000),),
    cards=(TIMES, TABLE),
    draw=draw,
    page="Compare",
    link=lambda samples: compare_link(paper_request(samples)),
)
