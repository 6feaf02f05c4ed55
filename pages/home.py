"""Home: what the product is for, a live result, and a way into each of its uses."""

from typing import Any, NamedTuple

import dash
from dash import Output, dcc, html

from backend.information.scores import Comparison, ScoreRequest
from components import comparison
from components.cards import figure_card
from components.figures import empty_figure
from components.icons import icon
from components.jobs import JobWatcher
from pages.compare.protocols import linked_request
from tasks.kinds.score import KIND

_JOB = JobWatcher("home", KIND, in_address=False)
_RANKING, _VERDICT = "home-ranking", "home-verdict"


class _Use(NamedTuple):
    audience: str
    title: str
    sentence: str
    pages: tuple[str, ...]  # the first is where the title leads


_USES = (
    _Use(
        "At the rig",
        "Design a protocol",
        "Draw or optimise a voltage protocol, watch its score follow, and leave with a file "
        "that your rig plays.",
        ("Designer", "Compare", "Fit"),
    ),
    _Use(
        "For whole cells",
        "Choose what to measure",
        "Simulate a population of myocytes, and find the outputs that constrain each conductance.",
        ("Population", "Regression", "Cascade"),
    ),
    _Use(
        "In the lab",
        "Share the work",
        "Queue long runs on one server and send links: every result has its own address.",
        ("Runs",),
    ),
    _Use(
        "In the lecture hall",
        "Teach both papers",
        "The figures of Jennings et al. (2024) and Sarkar and Sobie (2010), computed live.",
        ("Lessons",),
    ),
)


def layout(**_query: Any) -> html.Div:
    # Compare opens with the same request, so its result is ready by the time it is wanted.
    opened = _JOB.open(default=linked_request())
    actions = [
        dcc.Link(["Compare protocols", icon("arrow")], href=KIND.route, className="call primary"),
        dcc.Link("Design your own", href="/designer", className="call"),
    ]
    pitch = [
        html.H1("Which experiment pins down your model?"),
        html.P(
            "ionsight tells you, before you record, how much a voltage protocol or a set of "
            "cell measurements will reveal about each parameter of a cardiac model."
        ),
        html.Div(actions, className="calls"),
    ]
    live = figure_card(
        _RANKING,
        "How precisely would each protocol fit the hERG channel?",
        [
            "Each dot is the expected error of one parameter, in simulation; left is better. ",
            html.Span(id=_VERDICT),
        ],
        height=310,
    )
    hero = [html.Div(pitch, className="pitch"), html.Div([live, _JOB.layout(opened)])]
    uses = [_use_card(use) for use in _USES]
    return html.Div(
        [html.Div(hero, className="hero"), html.Div(uses, className="uses")], className="page home"
    )


def _use_card(use: _Use) -> html.Section:
    links = [dcc.Link(name, href=f"/{name.lower()}") for name in use.pages]
    title = dcc.Link([use.title, icon("arrow")], href=f"/{use.pages[0].lower()}")
    return html.Section(
        [
            html.Div(use.audience, className="audience"),
            html.H2(title),
            html.P(use.sentence),
            html.Div(links, className="use-links"),
        ],
        className="card use",
    )


@_JOB.draws(Output(_RANKING, "figure"), Output(_VERDICT, "children"))
def _draw(_request: ScoreRequest, result: Comparison) -> tuple[Any, str]:
    scored = [protocol for protocol in result.protocols if protocol]
    if not scored:
        return empty_figure("Computing…"), ""
    is_whole = len(scored) == len(result.protocols)
    verdict = comparison.verdict(scored, root=True) if is_whole else ""
    return comparison.ranking_figure(scored, root=True), verdict


dash.register_page(__name__, path="/", name="Home", title="ionsight", layout=layout)
