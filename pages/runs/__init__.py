"""Runs: every job and saved protocol on the server, and the workers that are alive."""

import dash

from pages.runs import callbacks as callbacks
from pages.runs.layout import layout

dash.register_page(
    __name__, path="/runs", name="Runs", title="Runs · ionsight", layout=layout, uses=()
)
