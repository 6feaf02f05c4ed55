"""Line icons. Each is a mask in assets/icons.css, so it takes the colour of the text around it."""

from typing import Literal

from dash import html

IconName = Literal[
    "sun", "moon", "upload", "download", "play", "arrow", "plus", "trash", "link", "alert", "info"
]


def icon(name: IconName) -> html.Span:
    return html.Span(className=f"icon icon-{name}")
