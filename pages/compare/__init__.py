"""Compare: voltage protocols side by side."""

from typing import Any

import dash
from dash import html

from backend.errors import InputError
from components.frame import page_frame
from components.jobs import Opened
from pages.compare import controls, results
from pages.compare.job import JOB
from pages.compare.protocols import linked_request
from tasks.kinds.score import KIND


def layout(
    job: str | None = None, protocol: Any = None, settings: str | None = None, **_query: Any
) -> html.Div:
    try:
        linked = linked_request() if job else linked_request(protocol, settings)
        opened = JOB.open(job, default=linked)
    except InputError as error:
        opened = Opened(error=str(error))
    request = opened.request or linked_request()
    return page_frame(
        "Compare",
        "See which voltage protocol pins down your channel's parameters best.",
        controls=controls.layout(request, opened.job_id),
        status=JOB.layout(opened),
        results=results.layout(request, is_coming=opened.job_id is not None),
    )


dash.register_page(
    __name__, path=KIND.route, name="Compare", title="Compare · ionsight", layout=layout
)
