"""Table 3: each parameter's mutual information under each protocol."""

from statistics import mean

from backend.information.published import TABLE_3_MI
from backend.lessons.channels import PARAMETERS, paper_request
from components.information import HOW_TO_READ_MI, mi_heat_map
from components.lesson_figures import agreement_figure, beside_table
from pages.lessons.channels.shared import compare_link, scores
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

MAP = Card("Mutual information", HOW_TO_READ_MI, height=320, span=7)
AGREEMENT = Card("Ours against the paper's", "A dot on the line agrees.", height=320, span=5)
TABLE = Card("Table 3", "MI in nats.")


def draw(view: View, samples: int, seed: int) -> None:
    found = scores(view, paper_request(samples, seed))
    labels = [f"{name} {parameter}" for name in found for parameter in PARAMETERS]
    ours = [mi for score in found.values() for mi in score.mi]
    published = [mi for name in found for mi in TABLE_3_MI[name]]
    view.show(MAP, mi_heat_map(list(found), list(found.values())))
    view.show(AGREEMENT, agreement_figure(labels, published, ours, "MI (nat)"))
    rows = {name: score.mi for name, score in found.items()}
    view.show(TABLE, beside_table("Protocol", PARAMETERS, rows, TABLE_3_MI))
    gaps = [abs(one - other) for one, other in zip(ours, published, strict=True)]
    view.finding = (
        f"Our {len(gaps)} values differ from the published ones by {mean(gaps):.3f} nat on "
        f"average, and by {max(gaps):.3f} at most."
    )


LESSON = Lesson(
    slug="mutual-information",
    title="What each protocol reveals",
    source="Table 3",
    summary="The mutual information between each parameter and the current.",
    text=(
        "Mutual information (MI) is how much seeing the current shrinks our uncertainty about a "
        "parameter. At 0 the current says nothing about it. Each 0.69 nat halves its plausible "
        "range.",
        "MI is estimated from each sample's nearest neighbours, so it carries sampling error. "
        "Try another draw, or fewer samples, to see how many digits deserve trust.",
    ),
    published="The paper's random draw is not ours, and at 10,000 samples a draw moves each entry "
    "by about 0.01 nat. That is the size of most differences. Our Pr6 is also an approximation "
    "of the original waveform.",
    question="Pr1 has the highest MI in the table. Does that make it the best protocol?",
    answer="No: it also has the lowest. It says much about P7 and P1 and almost nothing about P6, "
    "and a model is only as good as its worst parameter. Pr7 has no high entry, but no gap.",
    controls=(
        choice("samples", "Samples", (300, 1_000, 10_000), 10_000),
        choice("seed", "Random draw", {0: "A", 1: "B", 2: "C", 3: "D"}),
    ),
    cards=(MAP, AGREEMENT, TABLE),
    draw=draw,
    page="Compare",
    link=lambda samples, seed: compare_link(paper_request(samples, seed)),
)
