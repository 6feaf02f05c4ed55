"""Fit: a channel model against recordings."""

from typing import Any

import dash
from dash import html

from backend.fitting.example import example_request
from components.frame import page_frame
from pages.fit import controls, results
from pages.fit.job import JOB
from tasks.kinds.fit import KIND


def layout(job: str | None = None, **_query: Any) -> html.Div:
    opened = JOB.open(job, default=example_request())
    return page_frame(
        "Fit",
        "Fit a channel model to your recordings, test it on another protocol, and take it home.",
        controls=controls.layout(opened.request or example_request(), opened.job_id),
        status=JOB.layout(opened),
        results=results.layout(is_coming=opened.job_id is not None),
    )


dash.register_page(__name__, path=KIND.route, name="Fit", title="Fit · ionsight", layout=layout)
