"""The page that every lesson is shown in. One set of callbacks serves them all."""

import re
from typing import Any

from dash import (
    ALL,
    MATCH,
    Input,
    Output,
    State,
    callback,
    clientside_callback,
    ctx,
    dcc,
    html,
    no_update,
)
from dash.exceptions import PreventUpdate

from backend.errors import InputError
from components import mantine
from components.alerts import error_alert
from components.cards import figure_card, graph_height, table_card
from components.figures import empty_figure
from components.frame import card_grid
from components.icons import icon
from components.jobs import JobWatcher
from components.projection import SCALE, enlarged
from pages.lessons.catalogue import LESSONS, course_of
from pages.lessons.lesson import ROUTE, Card, Control, Lesson
from pages.lessons.view import View, drawn
from tasks.kinds import score
from tasks.service import jobs

_PROJECTOR, _PROJECTED = "lesson-projector", "lesson-projected"
_SLUG, _SCREEN, _SHOWN = "lesson-slug", "lesson-screen", "lesson-shown"
_RESULTS, _FINDING = "lesson-results", "lesson-finding"
_OPEN, _REDIRECT, _ADDRESS = "lesson-open", "lesson-redirect", "lesson-address"
_MOST_SEGMENTS = 8
_MOST_MARKS = 6
_NARROW_PIXELS = 700
_USUAL_SCREEN = (1280, 720)  # which the heights of the cards suit
_PROJECTED_STRETCH = 1.1
_BEFORE_UNIT = re.compile(r"(?<=\d) (?=(s|ms|mV|nA|nat|µM|mM|Hz)\b)")
_WAITING = "Computing…"
# It follows jobs of any kind here: a watcher needs its own kind only to start one.
_JOB = JobWatcher("lesson", score.KIND, in_address=False)

# Dash does not see replaceState, so the address changes and the page stays as it is.
_SHOW_IN_ADDRESS = """(values) => {
    const controls = dash_clientside.callback_context.inputs_list[0];
    const query = new URLSearchParams(controls.map(({ id }, i) => [id.key, values[i]]));
    history.replaceState(history.state, "", `${location.pathname}?${query}`);
    return query.toString();
}"""
# Sizes are in rem, so the class goes on the root. It goes again when the switch leaves the page.
_PROJECT = """(isOn, id) => {
    if (document.documentElement.classList.toggle("projector", isOn)) {
        new MutationObserver((_, observer) => {
            if (document.getElementById(id)) return;
            document.documentElement.classList.remove("projector");
            observer.disconnect();
        }).observe(document.querySelector("main"), { childList: true, subtree: true });
    }
    return isOn;
}"""
# Not from the server, where even a superseded call's set_props would count and name an old job.
_FOLLOW_JOB = """({ awaited }, store) => {
    if (awaited) dash_clientside.set_props(store, { data: awaited });
}"""


def _id(part: str, key: Any = ALL) -> dict[str, Any]:
    return {"lesson": part, "key": key}


def layout(lesson: Lesson, /, **query: Any) -> html.Div:
    settings = lesson.settings(query)
    controls = [_control(control, settings[control.name]) for control in lesson.controls]
    results = [
        html.Div([*controls, _JOB.layout()], className="card lesson-controls"),
        html.Div(id=_FINDING, className="lesson-finding", role="status"),
        card_grid([*lesson.exercise(), *(_card(*entry) for entry in enumerate(lesson.cards))]),
    ]
    body = [
        html.Div([_paragraph(text) for text in lesson.text], className="lesson-text"),
        html.Div(results, id=_RESULTS, className="results"),
        _afterword(lesson),
    ]
    return html.Div(
        [
            _heading(lesson),
            html.Div(body, className="lesson-body"),
            dcc.Store(_SLUG, data=lesson.slug),
            *(dcc.Store(store) for store in (_SCREEN, _SHOWN, _ADDRESS, _PROJECTED)),
            dcc.Location(_REDIRECT, refresh="callback-nav"),
        ],
        className="page lesson",
        key=lesson.slug,
    )


def _heading(lesson: Lesson) -> html.Div:
    order = list(LESSONS.values())
    place = order.index(lesson)
    neighbours = {"Previous": order[max(place - 1, 0) : place], "Next": order[place + 1 :][:1]}
    links = [dcc.Link("All lessons", href=ROUTE)]
    links += [
        dcc.Link(word, href=other.path, title=other.title)
        for word, others in neighbours.items()
        for other in others
    ]
    # The mode belongs to the screen and not to the address, which a lecturer hands to the class.
    projector = mantine.Switch(
        id=_PROJECTOR,
        label="Projector",
        checked=False,
        persistence=True,
        persistence_type="session",
    )
    label: dict[str, Any] = {"aria-label": "Lessons"}
    return html.Div(
        [
            html.H1(lesson.title),
            html.P(f"{course_of(lesson).authors} · {lesson.source}"),
            html.Nav([projector, *links], **label),
        ],
        className="page-heading",
    )


def _control(control: Control, value: Any) -> html.Div:
    id, values = _id("control", control.name), list(control.options)
    data: Any = [{"value": str(one), "label": text} for one, text in control.options.items()]
    named: dict[str, Any] = {"aria-label": control.label}
    widget: Any
    if control.is_slider:
        marked = values[:: -(-len(values) // _MOST_MARKS)]
        marks: Any = [{"value": one, "label": control.options[one]} for one in marked]
        steps = {"min": values[0], "max": values[-1], "step": values[1] - values[0]}
        track = mantine.Slider(id=id, value=value, marks=marks, thumbLabel=control.label, **steps)
        labels = dcc.Store(_id("labels", control.name), data=dict(control.options))
        widget = html.Div(
            [track, html.Span(id=_id("reading", control.name)), labels], className="lesson-slider"
        )
    elif len(values) <= _MOST_SEGMENTS:
        widget = mantine.SegmentedControl(id=id, value=str(value), data=data, **named)
    else:
        widget = mantine.Select(id=id, value=str(value), data=data, **named)
    return html.Div([html.Span(control.label), widget], className="lesson-control")


def _card(place: int, card: Card) -> html.Section:
    words = card.title, card.how_to_read
    if card.height is None:
        return table_card(_id("table", place), *words, span=card.span)
    return figure_card(_id("figure", place), *words, height=card.height, span=card.span)


def _afterword(lesson: Lesson) -> html.Div:
    answer = html.Details([html.Summary("Show the answer"), _paragraph(lesson.answer)])
    question = [html.H2("Question"), _paragraph(lesson.question), answer]
    published = [html.H2("Beside the paper"), _paragraph(lesson.published)]
    return html.Div(
        [
            html.Section(question, className="lesson-question"),
            html.Section(published) if lesson.published else None,
            mantine.Button(
                f"Open in {lesson.page}", id=_OPEN, variant="default", rightSection=icon("arrow")
            ),
        ],
        className="lesson-afterword",
    )


def _paragraph(text: str) -> html.P:
    return html.P(_BEFORE_UNIT.sub("\N{NO-BREAK SPACE}", text))


def _settings(lesson: Lesson, values: list[Any]) -> dict[str, Any]:
    return lesson.settings(dict(zip((one.name for one in lesson.controls), values, strict=False)))


clientside_callback(
    "() => [innerWidth, innerHeight]", Output(_SCREEN, "data"), Input(_SLUG, "data")
)
clientside_callback(
    "(value, labels) => labels[value]",
    Output(_id("reading", MATCH), "children"),
    Input(_id("control", MATCH), "value"),
    State(_id("labels", MATCH), "data"),
)
clientside_callback(
    _PROJECT, Output(_PROJECTED, "data"), Input(_PROJECTOR, "checked"), State(_PROJECTOR, "id")
)
# Dash keeps the scroll position when a callback changes the page.
clientside_callback(
    "() => { scrollTo(0, 0); }", Input(_OPEN, "n_clicks"), prevent_initial_call=True
)
clientside_callback(
    _FOLLOW_JOB, Input(_SHOWN, "data"), State(_JOB.job, "id"), prevent_initial_call=True
)
clientside_callback(
    _SHOW_IN_ADDRESS,
    Output(_ADDRESS, "data"),
    Input(_id("control"), "value"),
    prevent_initial_call=True,
)


@callback(
    Output(_id("figure"), "figure"),
    Output(_id("figure"), "style"),
    Output(_id("table"), "children"),
    Output(_FINDING, "children"),
    Output(_RESULTS, "data-state"),
    Output(_SHOWN, "data"),
    Input(_id("control"), "value"),
    Input(_PROJECTOR, "checked"),
    Input(_SCREEN, "data"),
    Input(_JOB.revision, "data"),
    State(_SLUG, "data"),
    State(_SHOWN, "data"),
    running=_JOB.busy_flag(),
)
def _draw(
    values: list[Any], is_projected: bool, screen: list[int], _revision: Any, slug: str, shown: Any
) -> tuple[Any, ...]:
    lesson, asked = LESSONS[slug], [values, is_projected, screen]
    if shown and shown["asked"] == asked and not _has_news(lesson, shown["awaited"]):
        raise PreventUpdate
    try:
        view = drawn(lesson, _settings(lesson, values), screen[0] < _NARROW_PIXELS)
        finding: Any = _paragraph(view.finding or _WAITING)
    except InputError as error:
        view, finding = View(), error_alert(error)

    plots, tables = (
        [lesson.cards[output["id"]["key"]] for output in ctx.outputs_list[at]] for at in (0, 2)
    )
    room = min(pixels / usual for pixels, usual in zip(screen, _USUAL_SCREEN, strict=True))
    stretch = max(min(room, SCALE), _PROJECTED_STRETCH if is_projected else 1)
    # Each figure that is sent is plotted again, so one that is blank and stays so is not.
    blank, filled = (
        empty_figure(_WAITING if view.is_waiting else ""),
        shown["filled"] if shown else [],
    )
    figures = [
        view.shown.get(card, no_update if view.is_waiting and at not in filled else blank)
        for at, card in enumerate(plots)
    ]
    return (
        list(map(enlarged, figures)) if is_projected else figures,
        [_size(view, card, stretch) for card in plots],
        [view.shown.get(card) for card in tables],
        finding,
        "waiting" if view.is_waiting else "complete",
        {
            "asked": asked,
            "awaited": view.job if view.is_waiting else None,
            "filled": [at for at, card in enumerate(plots) if card in view.shown],
        },
    )


def _size(view: View, card: Card, stretch: float) -> dict[str, str]:
    size = graph_height(round(stretch * view.heights.get(card, card.height or 0)))
    return size | {"minWidth": f"{card.least_width * view.is_narrow}px"}


def _has_news(lesson: Lesson, awaited: str | None) -> bool:
    """A job that failed or was stopped has none: drawing would only start it again."""
    try:
        status = jobs().status(awaited) if awaited else None
    except InputError:
        return False
    if status is None:
        return False
    return lesson.draws_progress if status.live else status.state == "done"


@callback(
    Output(_REDIRECT, "href"),
    Input(_OPEN, "n_clicks"),
    State(_id("control"), "value"),
    State(_SLUG, "data"),
    prevent_initial_call=True,
)
def _open_in_full_page(clicks: int | None, values: list[Any], slug: str) -> str:
    if not clicks:
        raise PreventUpdate
    return LESSONS[slug].link(**_settings(LESSONS[slug], values))
