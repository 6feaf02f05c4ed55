"""Figure 5: heat maps of MI and CMI."""

from itertools import combinations

from backend.information.scores import Score
from backend.lessons.channels import PROTOCOLS
from components import information
from pages.lessons.channels.shared import compare_link, scores
from pages.lessons.lesson import Card, Lesson, choice
from pages.lessons.view import View

MI = Card("Mutual information", information.HOW_TO_READ_MI, information.mi_height(2))
CMI = Card("Conditional mutual information", information.HOW_TO_READ_CMI, height=270)


def draw(view: View, rival: str) -> None:
    found = scores(view)
    names, pair = [rival, "pr7"], [found[rival], found["pr7"]]
    # One scale for all seven, so that a colour keeps its meaning as the rival changes.
    highest_mi = max(max(score.mi) for score in found.values())
    highest_cmi = max(max(map(max, score.cmi)) for score in found.values())
    view.show(MI, information.mi_heat_map(names, pair, highest=highest_mi))
    in_a_row = 1 if view.is_narrow else 2
    maps = information.cmi_heat_maps(names, pair, highest=highest_cmi, in_a_row=in_a_row)
    view.show(CMI, maps, 420 if view.is_narrow else None)
    view.finding = " ".join(map(_outline, pair))


def _outline(score: Score) -> str:
    names = score.parameters
    i, j = max(combinations(range(len(names)), 2), key=lambda pair: score.cmi[pair[0]][pair[1]])
    return (
        f"Under {score.name}, MI runs from {min(score.mi):.2f} to {max(score.mi):.2f} nat, and "
        f"{names[i]} and {names[j]} are the most entangled."
    )


LESSON = Lesson(
    slug="heat-maps",
    title="Information at a glance",
    source="Figure 5",
    summary="Heat maps of what is learnt, and of which parameters stay entangled.",
    text=(
        "MI says how much we learn about one parameter. Conditional mutual information (CMI) "
        "says how much two remain tied together once the current is known: if raising one can be "
        "offset by changing the other, a fit finds only their combination.",
        "A good protocol has an even, strong row of MI and a pale triangle of CMI.",
    ),
    published="As in the paper, Pr1 is uneven and Pr7 even, and under Pr1 the well-measured P7 is "
    "entangled with several others. Our CMIs follow its Eq. 13, and average a tenth of "
    "what its Table 5 implies; the lesson on that table says why.",
    question="A pair has a CMI near 0. Does that mean that both are well measured?",
    answer="No. Parameters that the current ignores are not entangled either: look at P6 and P8 "
    "under Pr1. Read CMI only beside MI.",
    controls=(choice("rival", "Set pr7 against", PROTOCOLS[:-1]),),
    cards=(MI, CMI),
    draw=draw,
    page="Compare",
    link=lambda **_: compare_link(),
)
