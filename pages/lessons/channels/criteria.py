"""Table 5: four ways to make one number of a protocol."""

from backend.information.published import TABLE_5_CRITERIA
from components.lesson_figures import OURS, PUBLISHED, beside_figure, beside_table
from pages.lessons.channels.shared import compare_link, scores
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

_CRITERIA = ("S1", "S2", "S3", "S4")
ONE = Card("One criterion", "Higher is better for S1 and S3, and lower for S2 and S4.", height=320)
TABLE = Card("Table 5", "S1–S3 are in nats; S4 is a variance of ln P. S3 uses η = 1.")


def draw(view: View, criterion: str) -> None:
    ours = {name: (one.s1, one.s2, one.s3, one.s4) for name, one in scores(view).items()}
    column = _CRITERIA.index(criterion)
    series = {
        source: [table[name][column] for name in ours]
        for source, table in ((OURS, ours), (PUBLISHED, TABLE_5_CRITERIA))
    }
    is_variance = criterion == "S4"
    title = "S4 (variance of ln P)" if is_variance else f"{criterion} (nat)"
    view.show(ONE, beside_figure(list(ours), series, title, logarithmic=is_variance))
    view.show(TABLE, beside_table("Protocol", _CRITERIA, ours, TABLE_5_CRITERIA))
    sign = -1 if criterion in ("S1", "S3") else 1
    ranks = {
        source: [name for _, name in sorted(zip(_signed(values, sign), ours, strict=True))]
        for source, values in series.items()
    }
    view.finding = (
        f"Best by {criterion}: {', '.join(ranks[OURS][:3])} here, and "
        f"{', '.join(ranks[PUBLISHED][:3])} as published. Worst: {ranks[OURS][-1]} here, and "
        f"{ranks[PUBLISHED][-1]} as published."
    )


def _signed(values: list[float | None], sign: int) -> list[float]:
    return [float("inf") if value is None else sign * value for value in values]


LESSON = Lesson(
    slug="criteria",
    title="One number for a protocol",
    source="Table 5",
    summary="Four criteria that disagree, and why the worst parameter decides.",
    text=(
        "To rank protocols, or to optimise one, we need a single number. S1 is the mean MI less "
        "the mean CMI, which measures how entangled two parameters remain. S2 is the spread of "
        "the MIs. S3 is S1 − S2. S4 is the largest EEV: the worst parameter's.",
        "They disagree, and the paper settles on S4, by which the 8 s of Pr7 beat protocols of "
        "up to 93 s.",
    ),
    published="S2 and S4 agree, apart from sampling error. S1 and S3 do not: ours are positive, "
    "and the published ones negative. The paper's Eq. 13 gives a mean CMI near 0.03 nat, but its "
    "S1 needs 0.3 to 0.5. That is about the size of another quantity, the MI between one "
    "parameter and the current given another, in bits. We follow the equation.",
    question="Which protocol wins by the published S1, and which loses by S4? What does that say "
    "about averages?",
    answer="Pr1, both times. Two well-measured parameters lift its mean and hide the one that it "
    "cannot see. A model needs every parameter, so judge a protocol by its worst.",
    controls=(choice("criterion", "Criterion", _CRITERIA, "S4"),),
    cards=(ONE, TABLE),
    draw=draw,
    page="Compare",
    link=lambda **_: compare_link(),
)
