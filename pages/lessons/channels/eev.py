"""Table 4: entropy equivalent variance."""

from backend.information.published import TABLE_3_MI, TABLE_4_EEV
from backend.lessons.channels import PARAMETERS, PROTOCOLS, eev_from_mi, paper_request
from components.comparison import verdict
from components.lesson_figures import OURS, PUBLISHED, beside_figure, beside_table
from pages.lessons.channels.shared import compare_link, scored
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

ROW = Card(
    "One protocol's EEV",
    "Lower is better. The crosses put the published MI of Table 3 through the paper's Eq. 18, so "
    "they should lie on the published EEV.",
    height=320,
)
TABLE = Card("Table 4", "EEV, as a variance of ln P.")


def draw(view: View, protocol: str) -> None:
    found = {one.score.name: one for one in scored(view, paper_request())}
    series = {
        OURS: found[protocol].score.eev,
        f"{PUBLISHED} (Table 4)": TABLE_4_EEV[protocol],
        f"{PUBLISHED} MI, by Eq. 18": view.computed(eev_from_mi, TABLE_3_MI[protocol]),
    }
    view.show(ROW, beside_figure(PARAMETERS, series, "EEV (variance of ln P)", logarithmic=True))
    rows = {name: one.score.eev for name, one in found.items()}
    view.show(TABLE, beside_table("Protocol", PARAMETERS, rows, TABLE_4_EEV))
    view.finding = verdict([found[protocol]], root=False)


LESSON = Lesson(
    slug="eev",
    title="From nats to an error bar",
    source="Table 4",
    summary="Entropy equivalent variance, and a published row that is out of step.",
    text=(
        "Nats are hard to picture. So imagine an instrument that reads one parameter directly, "
        "with noise. How noisy could it be and still tell you as much as the protocol does? That "
        "noise's variance is the entropy equivalent variance (EEV).",
        "EEV = σ² / (exp(2·MI) − 1), where σ² is the prior variance of ln P. Twice the EEV is an "
        "instrument with twice the variance.",
    ),
    published="Six rows follow from Table 3. Choose pr4 to see the one that does not: its values "
    "under P3–P7 are those that Eq. 18 gives for P4–P8, so they stand one column too far "
    "left. We follow the equation. The row's largest value, and so the ranking, is "
    "unaffected.",
    question="The small EEVs agree closely with the paper's, but the largest are off by as much as "
    "40%. Why?",
    answer="Near 0, EEV is about σ² / (2·MI). An MI of 0.01 or of 0.02 nat is the same within "
    "sampling error, yet one gives twice the EEV of the other. Read a huge EEV as “almost "
    "no information”, and ignore its digits.",
    controls=(choice("protocol", "Protocol", PROTOCOLS, "pr7"),),
    cards=(ROW, TABLE),
    draw=draw,
    page="Compare",
    link=lambda **_: compare_link(),
)
