"""The Runs page, before its tables are filled."""

from typing import Any

import flask
from dash import dcc, html

from components import mantine
from components.cards import card
from components.frame import control_group, page_frame
from components.inputs import dialog, dialog_buttons
from pages.runs import ids
from tasks.owner import OWNER_LENGTH, current_owner

_REFRESH_MS = 1000
_PAGER_LABELS: dict[str, Any] = {"aria-label": "Pages of runs"}


def layout(**_query: str) -> html.Div:
    table = html.A(
        "CSV",
        href="/download/runs.csv",
        download="",
        title="Download the list as CSV",
        className="quiet-button",
    )
    pager = mantine.Pagination(id=ids.PAGER, total=1, value=1, size="sm", withControls=False)
    return page_frame(
        "Runs",
        "Everything computed or saved on this server. It all stays until someone deletes it.",
        controls=_controls(),
        status=html.Div(
            [
                html.Div(id=ids.NOTICE, className="job-error"),
                html.Div(id=ids.REFUSAL, className="job-error"),
                _delete_dialog(),
                dcc.Interval(ids.TIMER, interval=_REFRESH_MS),
                *(dcc.Store(store) for store in (ids.DRAWN, ids.ACTED, ids.DOOMED)),
            ]
        ),
        results=[
            card(
                "Jobs",
                [
                    "A title opens its result, and is the link to send. A download holds the "
                    "request, seed, versions and result; ",
                    html.Code("ionsight rerun"),
                    " repeats it.",
                ],
                html.Div(id=ids.RUNS, className="table-holder"),
                html.Nav(pager, className="runs-pager", **_PAGER_LABELS),
                tools=html.Div(table, className="runs-actions"),
            ),
            card(
                "Saved protocols",
                "A name opens the protocol in the Designer, which exports it for a rig.",
                html.Div(id=ids.PROTOCOLS),
            ),
        ],
    )


def _controls() -> list[html.Div]:
    search = mantine.TextInput(
        id=ids.SEARCH, label="Search", placeholder="Title, person, page or state", debounce=200
    )
    show = mantine.SegmentedControl(
        id=ids.SHOW,
        data=["All", "Mine", "Running"],
        value="All",
        fullWidth=True,
        **{"aria-label": "Which runs to show"},
    )
    you: list[Any] = [
        mantine.TextInput(
            id=ids.NAME,
            label="Your name",
            description="Shown beside the runs that you start from this browser.",
            value=current_owner.get(),
            inputProps={"maxLength": OWNER_LENGTH},
        )
    ]
    if flask.session:
        button = html.Button("Log out", className="quiet-button")
        you.append(html.Form(button, action="/logout", method="POST", className="runs-actions"))
    return [
        control_group("Find", search, show),
        control_group("You", *you),
        control_group("Workers", html.Div(id=ids.WORKERS, className="control-stack")),
    ]


def _delete_dialog() -> mantine.Widget:
    buttons = [
        mantine.Button("Keep", id=ids.KEEP, variant="default"),
        mantine.Button("Delete", id=ids.CONFIRM, color="red.9"),
    ]
    question = html.P(id=ids.QUESTION, className="runs-question")
    return dialog(ids.DIALOG, "Delete for everyone?", [question, dialog_buttons(*buttons)])
