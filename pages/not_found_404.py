"""What an unknown address shows. Dash finds this page by the module's name."""

import dash
from dash import dcc, html

from components.frame import page_frame


def layout(**_query: str) -> html.Div:
    links: list[str | dcc.Link] = [
        "Go to ",
        dcc.Link("Home", href="/"),
        ", or look for a result under ",
        dcc.Link("Runs", href="/runs"),
        ".",
    ]
    return page_frame("Page not found", "There is no page at this address.", results=html.P(links))


dash.register_page(__name__, title="Page not found · ionsight", layout=layout, in_navigation=False)
