"""Figures 3 and 4: the modes of the current, and the densities of their scores."""

from backend.information.published import MEAN_VARIANCE_EXPLAINED, PR7_VARIANCE_EXPLAINED
from backend.lessons.channels import PROTOCOLS, find_modes
from components.lesson_figures import densities_figure, modes_figure
from pages.lessons.channels.shared import compare_link
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

MANY = 20_000
SHAPES = Card(
    "The three modes",
    "Where one line hides the other, more samples would change nothing. Units are arbitrary.",
    height=400,
    span=7,
)
DENSITIES = Card(
    "Their scores",
    "How much of each mode a current holds. No power makes them exactly normal.",
    height=400,
    span=5,
)


def draw(view: View, protocol: str, samples: int) -> None:
    many = view.computed(find_modes, protocol, MANY, 1)
    fewer = view.computed(find_modes, protocol, samples, 0)
    view.show(SHAPES, modes_figure({f"{MANY:,} samples": many, f"{samples:,} others": fewer}))
    view.show(DENSITIES, densities_figure(many))
    view.finding = (
        f"Three modes hold {many.variance_explained.sum():.1%} of the variance. With {samples:,} "
        f"samples, the worst mode overlaps its counterpart by {min(abs(many.overlaps(fewer))):.1%}."
    )


LESSON = Lesson(
    slug="modes",
    title="A current in three numbers",
    source="Figures 3 and 4",
    summary="Reduce thousands of currents to three shapes, and see how many samples that takes.",
    text=(
        "A recording of Pr7 has 80,000 points: far too many for an estimator of information. So "
        "the paper draws parameters from a wide prior, simulates each current, and finds the "
        "three shapes, or modes, that best add up to them all.",
        "Each current is then three scores. These are skewed or peaked, so a power transform makes "
        "them nearer to normal, which suits the estimator and changes no true information.",
    ),
    published=f"The paper's three modes hold {MEAN_VARIANCE_EXPLAINED:.0%} on average, as ours do. "
    f"For Pr7 it gives {PR7_VARIANCE_EXPLAINED:.1%} and we find 97%. We count variance "
    "about zero; about the mean current, we too find 95%. The paper does not say which "
    "it uses.",
    question="If three modes hold 97% of the variance, do they hold 97% of the information?",
    answer="No. Variance favours large, slow currents. A brief transient adds almost none, yet it "
    "may be all that reveals a fast rate. And three numbers can never fix eight parameters. "
    "The precision method keeps the whole trace for this reason.",
    controls=(
        choice("samples", "Samples", (20, 100, 1_000, 10_000), 10_000),
        choice("protocol", "Protocol", PROTOCOLS, "pr7"),
    ),
    cards=(SHAPES, DENSITIES),
    draw=draw,
    page="Compare",
    link=lambda **_: compare_link(),
)
