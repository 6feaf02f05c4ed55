"""Keeps the Runs page current, and carries out its buttons."""

import json
import math
import time
from typing import Any

from dash import ALL, Input, Output, State, callback, clientside_callback, ctx, dcc, no_update
from dash.exceptions import PreventUpdate

from backend.errors import InputError
from components.alerts import error_alert, warning
from pages.runs import ids, rows
from tasks.documents import PROTOCOLS
from tasks.owner import OWNER_COOKIE, current_owner
from tasks.service import documents, jobs
from tasks.status import JobStatus

_PAGE_ROWS = 10
_NO_MATCH = "Nothing matches."
_NO_JOBS = [
    "Nothing has been run yet. ",
    dcc.Link("Compare some protocols", href="/compare"),
    " to start.",
]
_NO_PROTOCOLS = ["None yet. Save one in the ", dcc.Link("Designer", href="/designer"), "."]

clientside_callback(
    f"""(name) => {{
        document.cookie = {json.dumps(OWNER_COOKIE)} + "=" + encodeURIComponent(name.trim())
            + "; path=/; max-age=31536000; samesite=lax";
    }}""",
    Input(ids.NAME, "value"),
    prevent_initial_call=True,
)


@callback(
    output={
        "runs": Output(ids.RUNS, "children"),
        "protocols": Output(ids.PROTOCOLS, "children"),
        "workers": Output(ids.WORKERS, "children"),
        "notice": Output(ids.NOTICE, "children"),
        "pages": Output(ids.PAGER, "total"),
        "page": Output(ids.PAGER, "value"),
        "drawn": Output(ids.DRAWN, "data"),
        "states": Output(ids.changing("state", ALL), "children"),
        "ages": Output(ids.changing("started", ALL), "children"),
        "bars": Output(ids.changing("progress", ALL), "value"),
    },
    inputs={
        "search": Input(ids.SEARCH, "value"),
        "show": Input(ids.SHOW, "value"),
        "page": Input(ids.PAGER, "value"),
        "_changes": (Input(ids.TIMER, "n_intervals"), Input(ids.ACTED, "data")),
        "drawn": State(ids.DRAWN, "data"),
    },
    running=[(Output(ids.TIMER, "disabled"), True, False)],  # a slow answer is not overtaken
)
def refresh(search: str | None, show: str, page: int, _changes: Any, drawn: Any) -> dict[str, Any]:
    words, drawn = (search or "").casefold().split(), drawn or {}

    def wanted(owner: str, *texts: str) -> bool:
        haystack = " ".join([owner, *texts]).casefold()
        mine = show != "Mine" or owner == current_owner.get()
        return mine and all(word in haystack for word in words)

    every_job, every_protocol = jobs().list(), documents().list(PROTOCOLS)
    found = [
        job
        for job in every_job
        if wanted(job.owner, job.title, rows.page_name(job), job.state, job.id)
        and (show != "Running" or job.live)
    ]
    saved = [protocol for protocol in every_protocol if wanted(protocol.owner, protocol.name)]
    pages = max(1, math.ceil(len(found) / _PAGE_ROWS))
    page = 1 if ctx.triggered_id in (ids.SEARCH, ids.SHOW) else min(page, pages)
    shown = found[(page - 1) * _PAGE_ROWS : page * _PAGE_ROWS]
    workers, notice = jobs().workers.statuses(), jobs().workers.notice()

    # Each part is drawn again only when what it shows has changed.
    contents = {
        "runs": repr([bool(every_job), *((job.id, job.live) for job in shown)]),
        "protocols": repr([bool(every_protocol), *((p, rows.ago(p.saved)) for p in saved)]),
        "workers": repr(workers),
        "notice": notice,
    }
    builders = {
        "runs": lambda: rows.job_table(shown, _NO_MATCH if every_job else _NO_JOBS),
        "protocols": lambda: rows.protocol_table(
            saved, _NO_MATCH if every_protocol else _NO_PROTOCOLS
        ),
        "workers": lambda: rows.worker_list(workers),
        "notice": lambda: warning(notice) if notice else None,
    }
    parts = {
        name: no_update if contents[name] == drawn.get(name) else build()
        for name, build in builders.items()
    }
    in_place = shown if parts["runs"] is no_update else []
    return parts | _row_updates(in_place) | {"pages": pages, "page": page, "drawn": contents}


def _row_updates(statuses: list[JobStatus]) -> dict[str, list[Any]]:
    by_id = {status.id: status for status in statuses}
    values = {
        "states": rows.state_in_words,
        "ages": lambda status: rows.ago(status.created),
        "bars": lambda status: 100 * status.progress,
    }
    return {
        name: [
            value(by_id[job]) if (job := output["id"]["job"]) in by_id else no_update
            for output in ctx.outputs_grouping[name]
        ]
        for name, value in values.items()
    }


@callback(
    output={
        "acted": Output(ids.ACTED, "data"),
        "refusal": Output(ids.REFUSAL, "children"),
        "doomed": Output(ids.DOOMED, "data"),
        "asking": Output(ids.DIALOG, "opened"),
        "question": Output(ids.QUESTION, "children"),
    },
    inputs={
        "_clicks": (
            Input(ids.button(ALL, ALL), "n_clicks"),
            Input(ids.CONFIRM, "n_clicks"),
            Input(ids.KEEP, "n_clicks"),
        ),
        "doomed": State(ids.DOOMED, "data"),
    },
    prevent_initial_call=True,
)
def act(_clicks: Any, doomed: list[str] | None) -> dict[str, Any]:
    # Drawing a table calls this too, with no click, or with the old clicks of the other table.
    if len(ctx.triggered) != 1 or not ctx.triggered[0]["value"]:
        raise PreventUpdate
    done: dict[str, Any] = {"acted": time.time(), "refusal": None, "doomed": None, "asking": False}
    question: Any = no_update
    try:
        if ctx.triggered_id == ids.CONFIRM and doomed:
            _delete(*doomed)
        elif isinstance(ctx.triggered_id, dict):
            action, target = (ctx.triggered_id[key] for key in ids.button("", ""))
            if action.startswith("delete"):
                question = _question(action, target)
                done |= {"doomed": [action, target], "asking": True}
            else:
                _change(action, target)
    except InputError as error:
        done["refusal"] = error_alert(error)
    return done | {"question": question}


def _change(action: str, job_id: str) -> None:
    if action == "cancel":
        jobs().cancel(job_id)
    elif action == "rerun":
        jobs().rerun(job_id)
    elif action == "continue":
        jobs().submit(jobs().status(job_id).kind, jobs().request(job_id), based_on=job_id)


def _question(action: str, target: str) -> str:
    if action == "delete-run":
        return f"“{jobs().status(target).title}” and its result will be gone, and so will its link."
    return f"The protocol “{bytes.fromhex(target).decode()}” will be gone. Its runs stay."


def _delete(action: str, target: str) -> None:
    if action == "delete-run":
        jobs().delete(target)
    else:
        documents().delete(PROTOCOLS, bytes.fromhex(target).decode())
