"""The tables of jobs and saved protocols, and the list of workers."""

import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode, urlsplit

from dash import dcc, html

from components import mantine
from components.jobs import state_in_words
from pages.runs import ids
from tasks.documents import Document
from tasks.status import JobStatus, WorkerStatus, timestamp

_UNITS_S = (("d", 86400), ("h", 3600), ("min", 60))


def job_table(statuses: Sequence[JobStatus], empty: Any) -> Any:
    headings = ["Run", "Started", "State", "Actions"]
    return _table(headings, [_job_row(status) for status in statuses], empty)


def protocol_table(saved: Sequence[Document], empty: Any) -> Any:
    return _table(["Protocol", "Saved", "Actions"], [*map(_protocol_row, saved)], empty)


def worker_list(workers: Sequence[WorkerStatus]) -> list[Any]:
    return [*map(_worker, workers)] or [html.P("None is connected.", className="small-print")]


def page_name(status: JobStatus) -> str:
    return urlsplit(status.route).path.split("/")[1].capitalize()


def ago(moment: float) -> str:
    """Relative, since the browser's time zone need not be the server's."""
    seconds = time.time() - moment
    for unit, length in _UNITS_S:
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "Just now"


def _table(headings: list[str], rows: list[html.Tr], empty: Any) -> Any:
    if not rows:
        return html.P(empty, className="runs-empty")
    head = html.Thead(html.Tr([html.Th(heading, scope="col") for heading in headings]))
    return html.Div(html.Table([head, html.Tbody(rows)]), className="runs-table")


def _job_row(status: JobStatus) -> html.Tr:
    state: list[Any] = [html.Div(state_in_words(status), id=ids.changing("state", status.id))]
    if status.live:
        label: dict[str, Any] = {"aria-label": f"Progress of {status.title}"}
        progress = ids.changing("progress", status.id)
        state.append(mantine.Progress(id=progress, value=100 * status.progress, size=4, **label))
        actions: list[Any] = [_button("Cancel", "cancel", status.id, status.title)]
    else:
        actions = [_button("Rerun", "rerun", status.id, status.title)]
        if status.state != "done" and status.batches_done:
            actions.insert(0, _button("Continue", "continue", status.id, status.title))
    actions += [
        _download(f"/download/run/{status.id}", status.title),
        _button("Delete", "delete-run", status.id, status.title),
    ]
    origin = " · ".join(filter(None, [page_name(status), status.owner]))
    started = ids.changing("started", status.id)
    return html.Tr(
        [
            _row_heading(status.title, status.url, origin, status.error),
            html.Td(ago(status.created), id=started, title=timestamp(status.created)),
            html.Td(
                html.Div(state, className=f"runs-state {'live' if status.live else status.state}")
            ),
            html.Td(html.Div(actions, className="runs-actions")),
        ]
    )


def _protocol_row(saved: Document) -> html.Tr:
    actions = [
        _download(f"/download/protocol?{urlencode({'name': saved.name})}", saved.name),
        # Dash cannot match an id that holds quotes or accents, so the name goes in hexadecimal.
        _button("Delete", "delete-protocol", saved.name.encode().hex(), saved.name),
    ]
    return html.Tr(
        [
            _row_heading(saved.name, f"/designer?{urlencode({'saved': saved.name})}", saved.owner),
            html.Td(ago(saved.saved), title=timestamp(saved.saved)),
            html.Td(html.Div(actions, className="runs-actions")),
        ]
    )


def _worker(worker: WorkerStatus) -> html.Div:
    cores = f"{worker.cores} core{'s' * (worker.cores != 1)}"
    use = f"{worker.busy} of {cores} busy" if worker.busy else f"{cores}, idle"
    state = "failed" if worker.refusal else "live" if worker.busy else "done"
    detail = html.P(worker.refusal or use, className="small-print")
    return html.Div([html.Div(worker.name), detail], className=f"runs-state {state}")


def _row_heading(title: str, href: str, *details: str) -> html.Th:
    lines = [html.P(detail, className="small-print") for detail in details if detail]
    return html.Th([dcc.Link(title, href=href), *lines], scope="row")


def _button(text: str, action: str, target: str, subject: str) -> html.Button:
    label: dict[str, Any] = {"aria-label": f"{text} {subject}"}
    return html.Button(text, id=ids.button(action, target), className="quiet-button", **label)


def _download(href: str, subject: str) -> html.A:
    label: dict[str, Any] = {"aria-label": f"Download {subject}"}
    return html.A("Download", href=href, download="", className="quiet-button", **label)
